package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/cmd/internal/labels"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/planners"
	"github.com/exp/exp/runner/table"
)

func calibrateCommand() *cli.Command {
	return &cli.Command{
		Name: "calibrate", Usage: "measure how far the judge can be trusted", ArgsUsage: "[SCORES.csv | RUN [OTHER]]",
		Description: `exp calibrate [--data F --stage S] [--rubric R]...    judge stored outputs repeatedly: the spread
exp calibrate SCORES.csv --rater R                    the spread of a table's repeats
exp calibrate SCORES.csv --rater R --reference human  agreement with people
exp calibrate RUN --export SHEET.html                 a blind page for people to label; or SHEET.csv
exp calibrate RUN --labels SAVED.csv...               agreement with their labels, and their own verdict
exp calibrate RUN OTHER --labels SAVED.csv...         which run's judge agrees better`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "rubric", Usage: "judge by the rubric `NAME|FILE`; give two to compare their spreads"},
			&cli.IntFlag{Name: "repeats", Usage: "judge each output `K` times", Value: planners.CalibrationRepeats},
			&cli.IntFlag{
				Name: "episodes", Usage: "take a seeded sample of `N`",
				DefaultText: strconv.Itoa(planners.CalibrationEpisodes) + " episodes, or " + strconv.Itoa(labels.DefaultRows) + " for a sheet",
			},
			&cli.StringSliceFlag{Name: "rater", Usage: "the table's rater `R` to measure; give two to see which agrees better"},
			&cli.StringSliceFlag{Name: "reference", Usage: "the table's rater `R` to measure it against; repeat to pool people"},
			&cli.StringFlag{Name: "scale", Usage: "the table's range `MIN-MAX`", DefaultText: "1-5"},
			&cli.StringFlag{Name: "export", Usage: "write a label sheet to a new `FILE`, .html or .csv"},
			&cli.StringSliceFlag{Name: "labels", Usage: "read the filled sheet `FILE`; once for each person"},
			&cli.Float64Flag{Name: "threshold", Usage: "count the outputs that only one side scores below `X`", DefaultText: "the run's --below, or the middle of the scale"},
		}, shared("data", "stage", "context", "where", "seed", "model", "offline", "concurrency", "max-cost", "flex", "dry-run", "no-cache", "results", "format")),
		Action: calibrate,
	}
}

// calibrate tells its uses apart so that a forgotten argument never starts a paid run.
func calibrate(c *cli.Context) error {
	o, err := options(c)
	f, formatErr := format(c)
	if err = errors.Join(err, formatErr); err != nil {
		return err
	}
	switch {
	case c.IsSet("export"):
		return exportSheet(c, f)
	case c.IsSet("labels"):
		return readLabels(c, f)
	case c.Args().Present() || slices.ContainsFunc([]string{"rater", "reference", "scale", "threshold"}, c.IsSet):
		return calibrateTable(c, f)
	}
	o.Slack = "off" // the scores are about the judge, and no cause to alert anyone
	return start(c, planners.Calibration(o, c.StringSlice("rubric")))
}

// takes checks the one argument of a use, and refuses the flags of other uses.
func takes(c *cli.Context, use, argument string, flags ...string) error {
	if err := only(c, use, append(flags, "format", "seed")...); err != nil {
		return err
	}
	return wantArgs(c, argument)
}

func threshold(c *cli.Context) *float64 {
	if !c.IsSet("threshold") {
		return nil
	}
	return new(c.Float64("threshold"))
}

// wholeRun refuses a run that lacks outputs, since a sheet would miss them without a word.
func wholeRun(c *cli.Context, name string) (*results.Archive, error) {
	archive, err := findRun(c, name)
	if err != nil {
		return nil, err
	}
	r, err := archive.Report()
	if err != nil {
		return nil, err
	}
	return archive, cmp.Or(archive.NeedTexts(), r.Damage())
}

// labelling finds the runs that are named, and reads the flags of a label sheet.
func labelling(c *cli.Context) (archive *results.Archive, o labels.Options, err error) {
	o = labels.Options{Context: c.StringSlice("context"), Rows: c.Int("episodes"), Seed: c.Uint64("seed"), Threshold: threshold(c)}
	if rubrics := c.StringSlice("rubric"); len(rubrics) > 1 {
		return nil, o, errors.New("a sheet is for one rubric; give --rubric once")
	} else if len(rubrics) == 1 {
		o.Rubric = rubrics[0]
	}
	if archive, err = wholeRun(c, c.Args().First()); err != nil {
		return nil, o, err
	}
	if c.NArg() > 1 {
		if o.Rival, err = wholeRun(c, c.Args().Get(1)); err != nil {
			return nil, o, err
		}
		if o.Rival.Manifest.ID == archive.Manifest.ID && o.Rival.Manifest.Token == archive.Manifest.Token {
			return nil, o, fmt.Errorf("both names stand for %s; name two runs to compare their judges", archive.Ref())
		}
	}
	if archive.Manifest.Kind == results.Traces || o.Rival != nil && o.Rival.Manifest.Kind == results.Traces {
		o.Settings, err = config.Load(".")
	}
	return archive, o, err
}

func exportSheet(c *cli.Context, f report.Format) error {
	if err := takes(c, "--export", "a RUN", "export", "results", "rubric", "context", "episodes"); err != nil {
		return err
	}
	archive, o, err := labelling(c)
	if err != nil {
		return err
	}
	done, err := labels.Export(archive, c.String("export"), o)
	if err != nil {
		return err
	}
	return done.Write(os.Stdout, f)
}

func readLabels(c *cli.Context, f report.Format) error {
	runs := []string{"a RUN", "another"}[:min(max(c.NArg(), 1), 2)]
	if err := cmp.Or(only(c, "--labels", "labels", "results", "rubric", "threshold", "format", "seed"), wantArgs(c, runs...)); err != nil {
		return err
	}
	archive, o, err := labelling(c)
	if err != nil {
		return err
	}
	a, err := labels.Agree(archive, c.StringSlice("labels"), o)
	if err != nil {
		return err
	}
	return a.Write(os.Stdout, f)
}

func calibrateTable(c *cli.Context, f report.Format) error {
	if info, err := os.Stat(c.Args().First()); c.Args().Present() && (err != nil || info.IsDir()) && c.Args().First() != "-" {
		return fmt.Errorf("%s is not a file: name a score table, or a run with --export or --labels", c.Args().First())
	}
	if err := takes(c, "a score table", "a score table", "rater", "reference", "scale", "where", "threshold"); err != nil {
		return err
	}
	if c.IsSet("threshold") && !c.IsSet("reference") {
		return errors.New("--threshold needs --reference")
	}
	return withTable(c, func(name string, file io.Reader, o table.Options) error {
		if !c.IsSet("reference") {
			r, err := table.Consistency(name, file, o)
			if err != nil {
				return err
			}
			return report.Write(os.Stdout, f, r)
		}
		o.Threshold = threshold(c)
		a, err := table.Agree(name, file, c.StringSlice("reference"), o)
		if err != nil {
			return err
		}
		return a.Write(os.Stdout, f)
	})
}
