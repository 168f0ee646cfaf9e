package cmd

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "say whether the second run is better than the first, and what changed", ArgsUsage: "RUN1 RUN2", Description: runHelp,
		Flags: shared("results", "format"),
		Action: func(c *cli.Context) error {
			f, err := format(c)
			if err = errors.Join(wantArgs(c, "RUN1", "RUN2"), err); err != nil {
				return err
			}
			before, err := findRun(c, c.Args().Get(0))
			if err != nil {
				return err
			}
			after, err := findRun(c, c.Args().Get(1))
			if err != nil {
				return err
			}
			d, err := results.Diff(before, after)
			if err != nil {
				return err
			}
			return report.WriteDiff(os.Stdout, f, d)
		},
	}
}
