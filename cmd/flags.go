package cmd

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/temporal"
)

// shared returns flags that mean the same in every command. Each call makes new
// ones, because the library keeps state in them.
func shared(names ...string) []cli.Flag {
	flags := make([]cli.Flag, len(names))
	for i, name := range names {
		flags[i] = sharedFlag(name)
	}
	return flags
}

func sharedFlag(name string) cli.Flag {
	text := func(usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
	list := func(usage string) cli.Flag { return &cli.StringSliceFlag{Name: name, Usage: usage} }
	toggle := func(usage string) cli.Flag { return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true} }
	switch name {
	case "data":
		return text("episodes in `FILE`: JSONL, JSON, CSV, a workbook, Parquet, a folder, or - for standard input")
	case "stage":
		return text("the stage `NAME`, or the field that holds the stored output")
	case "rubric":
		return text("judge by the rubric `NAME|FILE`")
	case "context":
		return list("show the judge this `FIELD` of the episode")
	case "below":
		return text("take only episodes whose stored output scores below `[DIMENSION=]X`")
	case "through":
		return text("carry both arms' outputs on to the later `STAGE`, which gives the verdict")
	case "episodes":
		return &cli.IntFlag{Name: name, Base: 10, Usage: "take a seeded sample of `N` episodes", DefaultText: "all"}
	case "where":
		return list("take only episodes with `FIELD=VALUE`, or FIELD!=VALUE")
	case "split":
		return text("take only the episodes that exp improve tunes on, or holds out: `tune|holdout`")
	case "holdout":
		return &cli.Float64Flag{Name: name, Usage: "hold out this `SHARE` of the episodes", DefaultText: "0.5"}
	case "max-calls":
		return &cli.IntFlag{Name: name, Base: 10, Usage: "make at most `N` calls, the verdict's included", DefaultText: "600, or no limit with --max-cost"}
	case "by":
		return list("break the result down by `FIELD`")
	case "repeats":
		return &cli.IntFlag{Name: name, Base: 10, Usage: "run each trial `K` times", Value: 1}
	case "seed":
		return &cli.Uint64Flag{Name: name, Base: 10, Usage: "the seed `S` of sampling and order"}
	case "model":
		return list("bind one role, or all, to a model: `[ROLE=]PROVIDER:MODEL`")
	case "offline":
		return toggle("use rule-based stand-ins in place of models")
	case "concurrency":
		return &cli.IntFlag{Name: name, Base: 10, Usage: "at most `N` calls in flight per provider", DefaultText: "the provider's"}
	case "max-cost":
		return &cli.Float64Flag{Name: name, Usage: "stop before the whole run costs more than `USD`", DefaultText: "no cap"}
	case "flex":
		return toggle("ask for the half-price tier, which is slower, of the models that have one")
	case "dry-run":
		return toggle("check the input and estimate the cost, without any call")
	case "no-cache":
		return toggle("neither read nor fill the cache")
	case "pairwise":
		return toggle("have the judge choose between the two outputs, in both orders")
	case "stop-early":
		return toggle("stop paying once the overall verdict is settled, and for arms that are shown to be worse")
	case "margin":
		return &cli.Float64Flag{Name: name, Usage: "ask whether B is no more than `X` worse than A or, of many arms, which is the cheapest within X of the best", DefaultText: "none"}
	case "effect":
		return &cli.Float64Flag{Name: name, Usage: "with --dry-run, plan for a difference of `X`", DefaultText: "a fifth of a level"}
	case "like":
		return text("with --dry-run, plan by the spread of this `RUN` (default: the last like it)")
	case "gate":
		return list("exit 1 unless `CONDITION` holds: 'overall>=3.5', 'hallucination<=5%', no-regression")
	case "baseline":
		return text("hold no-regression against this archived `RUN`")
	case "label":
		return text("note this `TEXT` on the run, for exp list and exp trend")
	case "results":
		return text("the folder `DIR` of archives (default: results)")
	case "give-up":
		return toggle("count trials that a service keeps failing as failed or unscored, and try them no more")
	case "temporal":
		return text("spread the trials over exp workers, through the Temporal server at `ADDRESS`")
	case "slack":
		return text("post nothing, a labelled test, or only show the message: `off|test|preview`")
	case "format":
		return &cli.StringFlag{Name: name, Usage: "print as `text|json|markdown`", Value: "text"}
	}
	panic("no shared flag is named " + name)
}

// engineFlags are the flags of every command that starts a run, after its own.
func engineFlags(own ...string) []cli.Flag {
	return shared(append(own, "episodes", "where", "split", "holdout", "by", "repeats", "seed", "model", "offline",
		"concurrency", "max-cost", "flex", "dry-run", "no-cache", "label", "slack", "results", "format")...)
}

// options reads the shared flags; those that a command lacks stay zero.
func options(c *cli.Context) (runner.Options, error) {
	// To the runner 0 means "not set", which is the opposite of what a user who types it wants.
	for _, name := range []string{"episodes", "repeats", "concurrency", "max-cost", "margin", "effect", "holdout", "max-calls"} {
		if v := c.Float64(name); c.IsSet(name) && !(v > 0 && v <= math.MaxFloat64) {
			return runner.Options{}, fmt.Errorf("--%s must be above 0", name)
		}
	}
	if (c.IsSet("effect") || c.IsSet("like")) && !c.Bool("dry-run") {
		return runner.Options{}, errors.New("--effect and --like plan a run; add --dry-run")
	}
	o := runner.Options{
		Label: c.String("label"), Data: c.String("data"), Stage: c.String("stage"), Rubric: c.String("rubric"), Context: c.StringSlice("context"),
		Through: c.String("through"), Episodes: c.Int("episodes"), Where: c.StringSlice("where"), By: c.StringSlice("by"),
		Split: strings.ToLower(c.String("split")), Holdout: c.Float64("holdout"), MaxCalls: c.Int("max-calls"),
		Repeats: c.Int("repeats"), Seed: c.Uint64("seed"), Models: c.StringSlice("model"), Offline: c.Bool("offline"),
		NoCache: c.Bool("no-cache"), Concurrency: c.Int("concurrency"), MaxCost: c.Float64("max-cost"), Flex: c.Bool("flex"),
		Pairwise: c.Bool("pairwise"), StopEarly: c.Bool("stop-early"), Margin: c.Float64("margin"),
		Gates: c.StringSlice("gate"), Baseline: c.String("baseline"), Like: c.String("like"), Effect: c.Float64("effect"),
		Slack: strings.ToLower(c.String("slack")), Temporal: c.String("temporal"), GiveUp: c.Bool("give-up"),
		Session: runner.Session{Results: c.String("results"), Command: append([]string{"exp"}, os.Args[1:]...), Stdin: os.Stdin, Dial: temporal.Dial},
	}
	if c.IsSet("below") {
		number := c.String("below")
		if dimension, rest, named := strings.Cut(number, "="); named {
			o.BelowOn, number = strings.TrimSpace(dimension), rest
		}
		below, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return o, fmt.Errorf("--below %s: write a number such as 3.0, or DIMENSION=3.0", c.String("below"))
		}
		o.Below = &below
	}
	return o, nil
}

func format(c *cli.Context) (report.Format, error) {
	f, err := report.ParseFormat(c.String("format"))
	if f == report.Text && isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" {
		f = report.Terminal
	}
	return f, err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func resultsDir(c *cli.Context) (string, error) {
	if dir := c.String("results"); dir != "" {
		return dir, nil
	}
	settings, err := config.Load(".")
	if err != nil {
		return "", err
	}
	return config.Relative(settings.ResultsDir()), nil
}

// runArg names the argument that findRun reads.
const runArg = "RUN (an id, a prefix, a date or latest)"

func findRun(c *cli.Context, ref string) (*results.Archive, error) {
	dir, err := resultsDir(c)
	if err != nil {
		return nil, err
	}
	return results.Find(dir, ref)
}

func junitFlag() cli.Flag {
	return &cli.StringFlag{Name: "junit", Usage: "write the result as JUnit XML to `FILE`"}
}

func commentFlag() cli.Flag {
	return &cli.StringFlag{Name: "pr-comment", Usage: "write the result as short Markdown, for a pull request, to `FILE`"}
}
