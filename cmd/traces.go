package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/cmd/internal/extracts"
	"github.com/exp/exp/results/production"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
)

func tracesCommand() *cli.Command {
	return &cli.Command{
		Name: "traces", Usage: "search the traces from production, or show one", ArgsUsage: "[ID]",
		Description: "A trace is taken if any of --below, --score, --blocked, --rating and --bad picks it.",
		Flags: append(append(pickFlags(),
			&cli.IntFlag{Name: "limit", Usage: "list `N` traces a page", Value: 20},
			&cli.IntFlag{Name: "page", Usage: "list page `N`, counting from the newest", Value: 1},
		), filterFlags()...),
		Action: searchTraces,
	}
}

func pickFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "operation", Usage: "only traces of the operation `NAME`"},
		whereFlag(),
		&cli.StringFlag{Name: "search", Usage: "only traces that hold `TEXT` in their inputs, output, transcript, comments or ids"},
		&cli.Float64Flag{Name: "below", Usage: "traces with an overall score below `X`", DefaultText: "none"},
		&cli.StringSliceFlag{Name: "score", Usage: "traces whose score meets `CONDITION`: 'clarity<3', 'tone.overall>=4'"},
		&cli.BoolFlag{Name: "blocked", Usage: "traces that a guardrail blocked", DisableDefaultText: true},
		&cli.StringFlag{Name: "rating", Usage: "traces that a person rated `good|bad|any`"},
		&cli.BoolFlag{Name: "bad", Usage: "traces that were blocked, rated bad, failed a check or scored in the worse half", DisableDefaultText: true},
	}
}

func whereFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "where", Usage: "only traces with `FIELD=VALUE`, or FIELD!=VALUE: a tag, an input, operation or conversation"}
}

func traceFilter(c *cli.Context) (f production.TraceFilter, dir string, err error) {
	which, filterErr := filter(c)
	f = production.TraceFilter{
		Period: which.Period, Operation: c.String("operation"), Scores: c.StringSlice("score"),
		Blocked: c.Bool("blocked"), Rating: c.String("rating"), Bad: c.Bool("bad"), Where: c.StringSlice("where"), Text: c.String("search"),
	}
	if c.IsSet("below") {
		f.Below = new(c.Float64("below"))
	}
	for _, name := range []string{"operation", "search", "rating", "out"} {
		if c.IsSet(name) && strings.TrimSpace(c.String(name)) == "" {
			return f, "", fmt.Errorf("--%s is empty", name)
		}
	}
	dir, err = resultsDir(c)
	return f, dir, errors.Join(filterErr, err)
}

// skipper names the first few things that could not be read.
func skipper() func(error) {
	const most = 10
	var n int
	return func(err error) {
		if n++; n <= most {
			fmt.Fprintln(os.Stderr, "exp:", words.Printable(err.Error()))
		} else if n == most+1 {
			fmt.Fprintln(os.Stderr, "exp: more was skipped than is named here")
		}
	}
}

func searchTraces(c *cli.Context) error {
	const most = 1_000_000
	f, formatErr := format(c)
	which, dir, err := traceFilter(c)
	if err = errors.Join(formatErr, err); err != nil {
		return err
	}
	if c.Args().Present() {
		t, err := production.FindTrace(dir, which.Period, c.Args().First(), skipper())
		if err != nil {
			return err
		}
		return production.WriteTrace(os.Stdout, f, t)
	}
	limit, number := c.Int("limit"), c.Int("page")
	if limit < 1 || number < 1 || number > most/limit {
		return errors.New("--limit and --page count from 1, and reach back a million traces; --until goes further")
	}
	page, err := production.SearchTraces(dir, which, (number-1)*limit, limit, skipper())
	if err != nil {
		return err
	}
	return page.Write(os.Stdout, f)
}

// harvestFlags are those of exp extract --traces.
func harvestFlags() []cli.Flag {
	flags := append(pickFlags(), &cli.BoolFlag{Name: "cases", Usage: "write golden cases for exp test", DisableDefaultText: true})
	return append(flags, filterFlags()[:3]...) // all but --format
}

func extractTraces(c *cli.Context) error {
	if c.IsSet("query") || c.IsSet("query-file") || c.IsSet("database") {
		return errors.New("--traces reads no database; drop it, or the query")
	}
	which, dir, filterErr := traceFilter(c)
	settings, err := config.Load(".")
	if err = errors.Join(wantArgs(c), filterErr, err); err != nil {
		return err
	}
	picks, err := which.Picks(dir, skipper())
	if err != nil {
		return err
	}
	h := extracts.Writer{Cases: c.Bool("cases"), Settings: settings}
	if path := c.String("out"); path == "" || path == "-" {
		err = h.Write(os.Stdout, picks)
	} else {
		err = h.Save(path, c.Bool("force"), picks)
	}
	if err == nil {
		fmt.Fprintln(os.Stderr, words.Printable(h.Summary()))
	}
	return err
}
