package cmd

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"
)

func improveCommand() *cli.Command {
	own := []cli.Flag{
		&cli.StringFlag{Name: "system", Usage: "send the system prompt `FILE` before PROMPT, unchanged"},
		&cli.StringFlag{Name: "prompt", Usage: "take PROMPT as the system prompt, and send the template `FILE` after it, unchanged"},
	}
	common := slices.DeleteFunc(experimentFlags(), func(f cli.Flag) bool { return f.Names()[0] == "split" })
	return &cli.Command{
		Name: "improve", Usage: "search for a better prompt, and prove it on held-out episodes", ArgsUsage: "PROMPT",
		Description: "The role writer runs the prompt, improver rewrites it, judge scores the search, and referee gives the verdict.",
		Flags:       slices.Concat(own, shared("max-calls"), common),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c, "PROMPT (a prompt file)"), err); err != nil {
				return err
			}
			if o.Temporal != "" && o.Concurrency > 0 {
				return errRemoteConcurrency
			}
			o.Name, o.Improve = "improve", c.Args().First()
			o.Flags = map[string]string{"prompt": c.String("prompt"), "system": c.String("system")}
			return start(c, o)
		},
	}
}
