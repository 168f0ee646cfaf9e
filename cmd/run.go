package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner"
)

var errRemoteConcurrency = errors.New("--concurrency does not reach the workers of a run on Temporal; give it to exp worker")

var errFlagsFirst = errors.New("flags go after the experiment's name")

func runCommand() *cli.Command {
	run := &cli.Command{
		Name: "run", Usage: "run an experiment; with no name, list them", ArgsUsage: "[NAME] [flags]",
		Description: "Flags go after the experiment's name. For an experiment's own, see exp run NAME --help.",
		Flags:       shared("format"),
		Action:      listExperiments,
	}
	// They are shown but not taken, since they belong after the name.
	var help strings.Builder
	for _, f := range experimentFlags() {
		fmt.Fprintf(&help, "   %s\n", flagHelp(f))
	}
	run.CustomHelpTemplate = fmt.Sprintf("%s\nFLAGS OF EVERY EXPERIMENT:\n{{%q}}", cli.SubcommandHelpTemplate, help.String())
	for _, spec := range runner.Experiments() {
		run.Subcommands = append(run.Subcommands, experimentCommand(spec))
	}
	return run
}

func listExperiments(c *cli.Context) error {
	if c.Args().Present() {
		return runner.UnknownExperiment(c.Args().First())
	}
	f, err := format(c)
	if err != nil {
		return err
	}
	var entries []report.Entry
	for _, spec := range runner.Experiments() {
		entries = append(entries, report.Entry{Name: spec.Name, Doc: spec.Doc})
	}
	return report.WriteList(os.Stdout, f, "experiment", entries)
}

func experimentFlags() []cli.Flag {
	flags := engineFlags("data", "stage", "rubric", "context", "below", "through", "pairwise", "stop-early", "margin", "effect", "like", "gate", "baseline", "temporal")
	return append(flags, junitFlag(), commentFlag())
}

func experimentCommand(spec runner.Spec) *cli.Command {
	command := &cli.Command{Name: spec.Name, Usage: spec.Doc}
	common := experimentFlags()
	for _, f := range spec.AllFlags() {
		if slices.ContainsFunc(common, func(c cli.Flag) bool { return c.Names()[0] == f.Name }) {
			command.SkipFlagParsing = true
			command.Action = func(*cli.Context) error {
				return fmt.Errorf("%s declares --%s, which every experiment already has; rename it", spec.Name, f.Name)
			}
			return command
		}
		if f.Repeats {
			command.Flags = append(command.Flags, &cli.StringSliceFlag{Name: f.Name, Usage: f.Usage})
		} else {
			command.Flags = append(command.Flags, &cli.StringFlag{Name: f.Name, Usage: f.Usage, Value: f.Default})
		}
	}
	command.Flags = append(command.Flags, common...)
	command.Action = func(c *cli.Context) error {
		if c.Lineage()[1].NumFlags() > 0 {
			return errFlagsFirst
		}
		o, err := options(c)
		if err = errors.Join(wantArgs(c), err); err != nil {
			return err
		}
		if o.Temporal != "" && o.Concurrency > 0 {
			return errRemoteConcurrency
		}
		o.Name, o.Flags = spec.Name, map[string]string{}
		for _, f := range spec.AllFlags() {
			o.Flags[f.Name] = c.String(f.Name)
			if f.Repeats {
				o.Flags[f.Name] = strings.Join(c.StringSlice(f.Name), "\n")
			}
		}
		return start(c, o)
	}
	return command
}

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "finish a run that was cut short", ArgsUsage: "RUN",
		Flags: append(shared("give-up", "max-cost", "concurrency", "temporal", "slack", "results", "format"), junitFlag(), commentFlag()),
		Action: func(c *cli.Context) error {
			o, err := options(c)
			if err = errors.Join(wantArgs(c, runArg), err); err != nil {
				return err
			}
			archive, err := findRun(c, c.Args().First())
			if err != nil {
				return err
			}
			if o.Concurrency > 0 && (o.Temporal != "" || gjson.GetBytes(archive.Manifest.Options, "temporal").Exists()) {
				return errRemoteConcurrency
			}
			return supervise(c, o, func(ctx context.Context, o runner.Options) (*results.Report, error) {
				return runner.Resume(ctx, archive, o)
			})
		},
	}
}
