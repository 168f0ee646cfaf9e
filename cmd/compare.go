package cmd

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner/table"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "compare two arms of a score table", ArgsUsage: "SCORES.csv",
		Description: "The table has the columns episode, arm, dimension and score, and may have rater and repeat.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "a", Usage: "the control `ARM`"},
			&cli.StringFlag{Name: "b", Usage: "the candidate `ARM`"},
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
	o := table.Options{
		A: c.String("a"), B: c.String("b"), Raters: c.StringSlice("rater"),
		Where: c.StringSlice("where"), By: c.StringSlice("by"), Seed: c.Uint64("seed"), Margin: c.Float64("margin"),
	}
	if c.IsSet("scale") {
		scale, err := results.ParseScale(c.String("scale"))
		if err != nil {
			return err
		}
		o.Scale = &scale
	}
	name, file := "standard input", os.Stdin
	if path := c.Args().First(); path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
		name = path
	}
	r, err := table.Compare(name, file, o)
	if err != nil {
		return err
	}
	return report.Write(os.Stdout, f, r)
}
