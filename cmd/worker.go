package cmd

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/temporal"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "worker", Usage: "carry out the trials of runs on Temporal", ArgsUsage: "[EXPERIMENT]...",
		Description: "With names, it takes only those experiments. One that runs commands from its flags must be named.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "temporal", Usage: "the Temporal server at `ADDRESS`", DefaultText: "TEMPORAL_ADDRESS, or localhost:7233"},
			&cli.IntFlag{Name: "concurrency", Usage: "at most `N` trials at once", Value: 8},
		},
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err != nil {
				return err
			}
			w := runner.Worker{Concurrency: o.Concurrency, Experiments: c.Args().Slice()}
			for _, name := range w.Experiments {
				if !slices.ContainsFunc(runner.Experiments(), func(s runner.Spec) bool { return s.Name == name }) {
					return runner.UnknownExperiment(name)
				}
			}
			display := newDisplay(os.Stderr)
			ctx, stop, release := onSignals(c.Context, display)
			defer release()
			return temporal.Serve(ctx, stop, o.Temporal, w, func(code string) {
				display.notice(fmt.Sprintf("Worker %s is ready for %d trials at once.", code, w.Concurrency))
			})
		},
	}
}
