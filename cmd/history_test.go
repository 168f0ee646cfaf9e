package cmd_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

func init() { scriptCommands["backdate"], scriptCommands["samejson"] = backdate, sameJSON }

// backdate DIR DAY moves the latest run of a results folder to an earlier day.
func backdate(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	a, err := results.Find(ts.MkAbs(args[0]), "latest")
	ts.Check(err)
	day := filepath.Dir(a.Dir)
	for _, path := range []string{a.Path(results.ManifestFile), a.Path(results.SummaryFile)} {
		ts.Check(writeFile(path, strings.ReplaceAll(ts.ReadFile(path), filepath.Base(day), args[1])))
	}
	ts.Check(os.Rename(day, filepath.Join(filepath.Dir(day), args[1])))
}

// samejson FILE PATH... holds values in the last standard output against those in a file.
func sameJSON(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 2)
	for _, path := range args[1:] {
		got, want := gjson.Get(ts.ReadFile("stdout"), path), gjson.Get(ts.ReadFile(args[0]), path)
		if !got.Exists() || got.Raw != want.Raw {
			ts.Fatalf("%s is %s, and in %s it is %s", path, got.Raw, args[0], want.Raw)
		}
	}
}
