package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner/planners"
)

func rejudgeCommand() *cli.Command {
	return &cli.Command{
		Name: "rejudge", Usage: "judge a run's stored outputs again with today's judge, into a new archive", ArgsUsage: "RUN", Description: runHelp,
		Flags: shared("rubric", "context", "model", "offline", "concurrency", "max-cost", "flex", "dry-run", "no-cache", "results", "format"),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c, runArg), err); err != nil {
				return err
			}
			archive, err := findRun(c, c.Args().First())
			if err != nil {
				return err
			}
			if o, err = planners.Rejudging(o, archive); err != nil {
				return err
			}
			return start(c, o)
		},
	}
}
