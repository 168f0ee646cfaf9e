package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "print a run's report, one of its episodes, or its scores", ArgsUsage: "RUN", Description: runHelp,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "episode", Usage: "print the outputs, scores, evidence and calls of episode `ID`"},
			&cli.StringFlag{Name: "format", Usage: "print as `text|json|markdown|csv`", Value: "text"},
		}, shared("results")...),
		Action: show,
	}
}

func show(c *cli.Context) error {
	if err := wantArgs(c, runArg); err != nil {
		return err
	}
	archive, err := findRun(c, c.Args().First())
	if err != nil {
		return err
	}
	if strings.EqualFold(c.String("format"), "csv") {
		return showScores(c, archive)
	}
	f, err := format(c)
	if err != nil {
		return fmt.Errorf("%w, or csv", err)
	}
	if c.IsSet("episode") {
		dossier, err := archive.Episode(strings.TrimSpace(c.String("episode")))
		if err != nil {
			return err
		}
		return report.WriteEpisode(os.Stdout, f, dossier)
	}
	r, err := archive.Report()
	if err != nil {
		return err
	}
	return report.Write(os.Stdout, f, r)
}

func showScores(c *cli.Context, archive *results.Archive) error {
	if c.IsSet("episode") {
		return errors.New("--format csv is the score table of the whole run; drop --episode, or choose json")
	}
	tally, err := archive.Tally()
	if err != nil {
		return err
	}
	if r, err := archive.Report(); err != nil || r.Status != results.Complete {
		fmt.Fprintln(os.Stderr, "exp: the journal lacks some of the run's trials, so the table does too")
	}
	return tally.WriteScores(os.Stdout)
}
