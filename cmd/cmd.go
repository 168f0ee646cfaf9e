// Package cmd is the command line. A program that imports its own experiments
// and calls [Main] is an exp with those experiments in it.
package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	_ "github.com/exp/exp/experiments" // registers the built-in experiments
	"github.com/exp/exp/results/report"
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
		app := newApp()
		err = app.Run(flagsFirst(app.Commands, os.Args))
	}
	status := 0
	if err != nil {
		status = exitUsage
		if e, ok := errors.AsType[exitError](err); ok {
			status, err = e.status, e.err
		}
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, "exp:", report.Printable(postgres.Redact(line)))
		}
	}
	os.Exit(status)
}

// An exitError carries a status; err is nil when the report has said it all.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// more holds the commands that files add from init.
var more []func() *cli.Command

func newApp() *cli.App {
	app := &cli.App{
		Name:  "exp",
		Usage: "find out whether a change to an LLM pipeline made its output better",
		Commands: []*cli.Command{
			runCommand(),
			resumeCommand(),
			compareCommand(),
			completionCommand(),
			completeCommand(),
		},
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
	for _, command := range more {
		app.Commands = append(app.Commands, command())
	}
	harden(app.Commands)
	return app
}

// harden keeps help off standard output when a command is misused, and lets an
// argument be the word "help".
func harden(commands []*cli.Command) {
	for _, c := range commands {
		c.OnUsageError, c.HideHelpCommand = usageError, true
		harden(c.Subcommands)
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%s; see %s --help", strings.Replace(err.Error(), "flag provided but not defined: -", "unknown flag --", 1), c.Command.HelpName)
}
