package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name: "eval", Usage: "audit every stage of a dataset",
		Flags: append(engineFlags("data", "stage", "rubric", "context", "gate", "baseline"), junitFlag()),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c), err); err != nil {
				return err
			}
			o.Kind, o.Name = results.Audit, runner.AuditName
			return start(c, o)
		},
	}
}
