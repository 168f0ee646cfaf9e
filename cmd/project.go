package cmd

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/cmd/internal/project"
	"github.com/exp/exp/results/words"
)

// needProject lists the commands that may use a project's experiments or
// scorers. No other command ever waits for a build.
var needProject = []string{"run", "improve", "resume", "worker", "eval", "rejudge", "test", "calibrate", "serve"}

func handOver() error {
	if len(os.Args) < 2 || !slices.Contains(needProject, os.Args[1]) {
		return nil
	}
	return project.HandOver(func(notice string) { fmt.Fprintln(os.Stderr, words.Printable(notice)) })
}

func sayLine(line string) { fmt.Println(words.Printable(line)) }

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "make this folder a project, with settings, a rubric and a dataset to edit", ArgsUsage: " ",
		Flags: []cli.Flag{&cli.StringFlag{Name: "from", Usage: "the clone of exp in `DIR` that go.mod points at", DefaultText: "where exp was built"}},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c); err != nil {
				return err
			}
			if err := project.Init(".", c.String("from"), sayLine); err != nil {
				return err
			}
			sayLine("Next: exp eval --offline, or exp new NAME")
			return nil
		},
	}
}

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "add an experiment file and its prompt to the project", ArgsUsage: "NAME",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, "NAME, such as tighten_intro"); err != nil {
				return err
			}
			p, err := project.Find(".")
			if err != nil {
				return err
			}
			if err := p.New(c.Args().First(), sayLine); err != nil {
				return err
			}
			sayLine("Next: edit them, then exp run " + c.Args().First() + " --offline")
			return nil
		},
	}
}
