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

func fromFlag() cli.Flag {
	return &cli.StringFlag{Name: "from", Usage: "build the project's Go experiments with the clone of exp in `DIR`", DefaultText: "where exp was built"}
}

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "make this folder a project, with settings, a rubric and a dataset to edit", ArgsUsage: " ",
		Flags: []cli.Flag{fromFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c); err != nil {
				return err
			}
			if err := project.Init(".", c.String("from"), sayLine); err != nil {
				return err
			}
			sayLine("Next: exp eval --offline")
			return nil
		},
	}
}

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "add an experiment file and its prompt to the project", ArgsUsage: "NAME",
		Flags: []cli.Flag{fromFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, "NAME, such as tighten_intro"); err != nil {
				return err
			}
			if err := project.New(".", c.Args().First(), c.String("from"), sayLine); err != nil {
				return err
			}
			sayLine("Next: edit them, then exp run " + c.Args().First() + " --offline")
			return nil
		},
	}
}
