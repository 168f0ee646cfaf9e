package cmd

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/history"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
)

// runHelp tells how the commands that read archives name one.
const runHelp = "RUN is an id, a unique prefix, a day or a month (its newest run), or latest."

// filterFlags are those of the commands that read many archives.
func filterFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "label", Usage: "only runs that were given this --label `TEXT`"},
		&cli.StringFlag{Name: "since", Usage: "from `DATE` on: 2026-12-01, 2026-12, yesterday, 30d"},
		&cli.StringFlag{Name: "until", Usage: "up to the end of `DATE`"},
	}, shared("results", "format")...)
}

// filter reads the optional NAME and the filter flags.
func filter(c *cli.Context) (f history.Filter, err error) {
	if c.NArg() > 1 {
		return f, wantArgs(c, "NAME")
	}
	since, sinceErr := period(c, "since")
	until, untilErr := period(c, "until")
	f = history.Filter{Name: c.Args().First(), Label: c.String("label"), Period: results.Period{First: since.First, Last: until.Last}, Dimension: c.String("dimension")}
	if f.Last != "" && f.First > f.Last {
		return f, fmt.Errorf("--since %s is after --until %s", f.First, f.Last)
	}
	return f, errors.Join(sinceErr, untilErr)
}

func period(c *cli.Context, flag string) (results.Period, error) {
	if !c.IsSet(flag) {
		return results.Period{}, nil
	}
	p, err := results.ParsePeriod(c.String(flag), time.Now())
	if err != nil {
		return p, fmt.Errorf("--%s: %w", flag, err)
	}
	return p, nil
}

// readMany prints what read makes of the archives, and names those that it skipped.
func readMany[T any](c *cli.Context, read func(string, history.Filter) (T, []error, error), show func(report.Format, T) (empty bool, err error)) error {
	which, filterErr := filter(c)
	f, formatErr := format(c)
	dir, err := resultsDir(c)
	if err = errors.Join(filterErr, formatErr, err); err != nil {
		return err
	}
	v, skipped, err := read(dir, which)
	for _, err := range skipped {
		fmt.Fprintln(os.Stderr, "exp:", words.Printable(err.Error()))
	}
	if err != nil {
		return err
	}
	empty, err := show(f, v)
	if empty {
		fmt.Fprintln(os.Stderr, "exp:", words.Printable(which.NoneIn(dir)))
	}
	return err
}
