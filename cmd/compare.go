package cmd

import (
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner/table"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "compare two arms of a score table, or rank all", ArgsUsage: "SCORES.csv",
		Description: "The table has the columns episode, arm, dimension and score, and may have rater and repeat.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "a", Usage: "the control `ARM`", DefaultText: "the table's first"},
			&cli.StringFlag{Name: "b", Usage: "the candidate `ARM`", DefaultText: "all others, ranked"},
			&cli.StringSliceFlag{Name: "rater", Usage: "take only the scores of rater `R`"},
			&cli.StringFlag{Name: "scale", Usage: "the scores' range `MIN-MAX`", DefaultText: "1-5"},
		}, shared("margin", "where", "by", "seed", "format")...),
		Action: compare,
	}
}

func compare(c *cli.Context) error {
	f, err := format(c)
	if err = errors.Join(wantArgs(c, "a score table"), err); err != nil {
		return err
	}
	if _, err := options(c); err != nil {
		return err
	}
	spareMemory(commandRoom)
	return withTable(c, func(name string, file io.Reader, o table.Options) error {
		o.A, o.B, o.By, o.Margin = c.String("a"), c.String("b"), c.StringSlice("by"), c.Float64("margin")
		r, err := table.Compare(name, file, o)
		if err != nil {
			return err
		}
		return report.Write(os.Stdout, f, r)
	})
}
