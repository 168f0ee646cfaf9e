package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/suite"
)

func testCommand() *cli.Command {
	own := []cli.Flag{
		&cli.StringSliceFlag{Name: "prompt", Usage: "test the prompt `FILE` on the role writer; repeat it to compare prompts"},
		&cli.StringSliceFlag{Name: "system", Usage: "test the system prompt `FILE`, before --prompt or each case's input; repeat it to compare"},
		&cli.StringSliceFlag{Name: "command", Usage: "test a `COMMAND` that reads a case as JSON and prints its answer"},
		&cli.StringSliceFlag{Name: "url", Usage: "test an endpoint, by posting each case to its `URL`"},
		&cli.StringSliceFlag{Name: "output", Usage: "test the outputs stored in this `FIELD` of the cases"},
		&cli.StringSliceFlag{Name: "header", Usage: "with --url, send `'NAME: VALUE'`, with secrets as $VARIABLE"},
		&cli.StringFlag{Name: "field", Usage: "with --url, take the answer from this `FIELD` of the JSON reply"},
		junitFlag(), commentFlag(),
	}
	return &cli.Command{
		Name: "test", Usage: "check golden cases, as a gate for CI", ArgsUsage: "SUITE",
		Description: "SUITE is a YAML suite, a promptfoo config, or a dataset of cases. A flag that names a target replaces the suite's own.\n" +
			"Of two targets the first is the before, and only the second is gated; to gate both, pass --gate 'each.overall>=100%'.",
		Flags: append(own, engineFlags("data", "gate", "baseline", "margin")...),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c, "SUITE (a YAML file or a dataset)"), err); err != nil {
				return err
			}
			return start(c, suite.Options(o, runner.Suite{
				File: c.Args().First(), Prompts: c.StringSlice("prompt"), Systems: c.StringSlice("system"),
				Commands: c.StringSlice("command"), URLs: c.StringSlice("url"),
				Outputs: c.StringSlice("output"), Headers: c.StringSlice("header"), Field: c.String("field"),
			}))
		},
	}
}
