// Package cmd is the command line. A program that imports its own experiments
// and calls [Main] is an exp with those experiments in it.
package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/cmd/internal/notify"
	_ "github.com/exp/exp/experiments" // the built-in experiments
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/postgres"
)

// Exit statuses. Any other error is bad usage or input, before any spending.
const (
	exitGate       = 1
	exitUsage      = 2
	exitIncomplete = 3
)

// Main runs the command line and exits. In a project, it first hands over to the
// project's own program if the command needs it.
func Main() {
	err := handOver()
	if err == nil {
		err = run(os.Args)
	}
	status := 0
	if err != nil {
		status = exitUsage
		if e, ok := errors.AsType[exitError](err); ok {
			status, err = e.status, e.err
		}
	}
	if err != nil {
		var lines []string
		for line := range strings.SplitSeq(err.Error(), "\n") {
			lines = append(lines, words.Printable(postgres.Redact(line)))
		}
		fmt.Fprintln(os.Stderr, "exp:", strings.Join(lines, "\nexp: "))
		if status == exitUsage {
			notify.DidNotRun(givenValue(os.Args, "junit"), givenValue(os.Args, "pr-comment"), errors.New(strings.Join(lines, "\n")))
		}
	}
	os.Exit(status)
}

func run(args []string) error {
	app := newApp()
	args = flagsFirst(app.Commands, args)
	if err := refuseRepeats(app.Commands, args); err != nil {
		return err
	}
	return app.Run(args)
}

// givenValue finds a flag's value in a command line that may not parse.
func givenValue(args []string, flag string) string {
	if command, _ := findCommand(commands(), args[1:]); command == nil || !takesValue(command, flag) {
		return ""
	}
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case name != "--"+flag && name != "-"+flag:
		case joined:
			return value
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			return args[i+1]
		}
	}
	return ""
}

// An exitError carries a status; err is nil when the report has said it all.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// commands lists all of them, under the headings of the help.
func commands() []*cli.Command {
	return slices.Concat(
		under("Evaluate", runCommand(), improveCommand(), evalCommand(), testCommand(), resumeCommand(), compareCommand(), calibrateCommand(), rejudgeCommand(), workerCommand()),
		under("Read archives", listCommand(), showCommand(), diffCommand(), trendCommand(), viewCommand(), alertCommand()),
		under("Set up", initCommand(), newCommand(), extractCommand(), completionCommand(), completeCommand()),
		under("Watch production", serveCommand(), tracesCommand(), driftCommand()),
	)
}

func under(heading string, commands ...*cli.Command) []*cli.Command {
	for _, c := range commands {
		c.Category = heading
	}
	return commands
}

func newApp() *cli.App {
	app := &cli.App{
		Name:     "exp",
		Usage:    "find out whether a change to an LLM pipeline made its output better",
		Version:  results.Version(),
		Commands: commands(),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("no command is named %q; see exp --help", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
		DisableSliceFlagSeparator: true, // values may hold commas
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // Main exits
	}
	harden(app.Commands)
	cli.FlagStringer = flagHelp
	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	return app
}

var libraryFlagHelp = cli.FlagStringer

// flagHelp names a repeatable flag once, and gives a flag of one letter the two dashes that the docs do.
func flagHelp(f cli.Flag) string {
	name, usage, _ := strings.Cut(libraryFlagHelp(f), "\t")
	name, _, repeats := strings.Cut(name, " [ ")
	if repeats && !strings.Contains(usage, "repeat") {
		usage += " (repeatable)"
	}
	return "--" + strings.TrimLeft(name, "-") + "\t" + usage
}

// harden keeps help off standard output when a command is misused, lets an
// argument be the word "help", and lets no flag go unread.
func harden(commands []*cli.Command) {
	for _, c := range commands {
		c.OnUsageError, c.HideHelpCommand, c.Before = usageError, true, refuseIdle
		harden(c.Subcommands)
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	problem := err.Error()
	for _, f := range c.Command.Flags {
		if value, bad := strings.CutSuffix(problem, " for flag -"+f.Names()[0]+": parse error"); bad {
			problem = fmt.Sprintf("%s for --%s: write %s", value, f.Names()[0], valueForm(f))
		}
	}
	if name, unknown := strings.CutPrefix(problem, "flag provided but not defined: -"); unknown {
		problem = "unknown flag --" + name
		if c.Command.Name == "run" {
			problem += " here: " + errFlagsFirst.Error()
		}
	}
	return fmt.Errorf("%s; see %s --help", problem, c.Command.HelpName)
}

func valueForm(f cli.Flag) string {
	switch f.(type) {
	case *cli.Float64Flag:
		return "a number, such as 0.5"
	case *cli.DurationFlag:
		return "a time, such as 30s"
	}
	return "a whole number"
}
