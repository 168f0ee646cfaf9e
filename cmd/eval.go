package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner/planners"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name: "eval", Usage: "audit every stage of a dataset",
		Flags: append(engineFlags("data", "stage", "rubric", "context", "gate", "baseline"), junitFlag(), commentFlag()),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c), err); err != nil {
				return err
			}
			return start(c, planners.Audit(o))
		},
	}
}
