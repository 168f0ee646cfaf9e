package cmd_test

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/exp/exp/runner/postgres/postgrestest"
)

func TestAQueryBecomesADatasetThatRuns(t *testing.T) {
	database := postgrestest.Start(t)
	testscript.Run(t, testscript.Params{
		Files: []string{filepath.Join("testdata", "extract.txtar")},
		Cmds:  map[string]scriptCommand{"exits": exitsCommand, "json": jsonCommand},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, isolated(env.WorkDir)...)
			env.Setenv("URL", database)
			env.Setenv("PASSWORD", postgrestest.Password)
			return nil
		},
	})
}
