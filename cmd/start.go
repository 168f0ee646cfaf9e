package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/exp/exp/cmd/internal/notify"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner"
)

// start begins a run of any kind, or estimates it.
func start(c *cli.Context, o runner.Options) error {
	if !c.Bool("dry-run") {
		return supervise(c, o, runner.Run)
	}
	f, err := format(c)
	if err != nil {
		return err
	}
	if _, err := slack(c, o); err != nil {
		return err
	}
	o.Session.Notice = slackNotice
	estimate, err := runner.DryRun(o)
	if err != nil {
		return err
	}
	return report.WriteEstimate(os.Stdout, f, estimate)
}

// supervise shows a run's progress, passes signals on, and prints its report.
func supervise(c *cli.Context, o runner.Options, run func(context.Context, runner.Options) (*results.Report, error)) error {
	spareMemory(commandRoom)
	f, err := format(c)
	if err != nil {
		return err
	}
	files, err := notify.OpenCI(c.String("junit"), c.String("pr-comment"), os.Getenv("GITHUB_STEP_SUMMARY"))
	if err != nil {
		return err
	}
	tell, err := slack(c, o)
	if err != nil {
		return errors.Join(err, files.Write(nil, err))
	}
	display := newDisplay(os.Stderr)
	spans, flush := export(display.notice)
	defer flush()
	o.Session.Trial = spans.Trial
	ctx, stop, release := onSignals(c.Context, display)
	defer release()
	o.Session.Stop, o.Session.Notice, o.Session.Progress = stop, display.notice, display.progress
	stdout := os.Stdout
	os.Stdout = os.Stderr // what an experiment prints is no part of the result
	r, err := run(ctx, o)
	os.Stdout = stdout
	display.close()
	if r == nil {
		return errors.Join(err, files.Write(nil, err))
	}
	err = errors.Join(err, report.Write(os.Stdout, f, r), files.Write(r, err))
	release() // Ctrl-C now ends the wait for Slack
	tell(r)
	if err == nil && f == report.JSON && r.Stopped != "" {
		err = fmt.Errorf("incomplete: %s\nto finish: exp resume %s", r.Stopped, r.Ref())
	}
	switch gates := r.GateOutcome(); {
	case err == nil && r.Status == results.Complete && gates == results.GateFailed:
		return exitError{status: exitGate}
	case err != nil || !r.Answered() || gates != results.GatePassed:
		return exitError{exitIncomplete, err}
	}
	return nil
}
