package runner

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/exp/exp/results"
)

// bindGates refuses, before any call, a gate that could never be decided.
func (j *job) bindGates(texts []string) error {
	arms := j.describeArms()
	for _, text := range texts {
		g, err := results.ParseGate(text, arms)
		if err != nil {
			return err
		}
		j.gates = append(j.gates, g)
	}
	regression := slices.ContainsFunc(j.gates, func(g results.Gate) bool { return g.Test == results.NoRegression })
	switch {
	case j.Baseline != "":
		if !regression {
			j.gates = append(j.gates, results.Gate{Test: results.NoRegression})
		}
		return j.openBaseline()
	case regression && len(j.contrasts) == 0:
		return errors.New("no-regression needs something to compare with: a second arm, or --baseline RUN")
	}
	return nil
}

func (j *job) openBaseline() (err error) {
	if j.baseline, err = results.Find(j.resultsDir(), j.Baseline); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	// On resume, "latest" would be this run itself.
	if j.Baseline, err = filepath.Abs(j.baseline.Dir); err != nil {
		return err
	}
	if r, err := j.baseline.Report(); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	} else if !r.Answered() {
		return fmt.Errorf("--baseline: %s is incomplete or has no scores", r.ID)
	}
	this := &results.Archive{Manifest: j.describe()}
	this.Manifest.ID = "this run"
	if _, err := results.SharedArms(j.baseline, this); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	return nil
}

// baselineGates holds each arm against the same arm of the baseline.
func (e *engine) baselineGates(r *results.Report) {
	if e.baseline == nil {
		return
	}
	diff, err := results.DiffLive(e.baseline, e.archive, e.tally)
	if err != nil {
		diff = &results.Difference{Warnings: []string{err.Error()}}
	}
	for _, w := range diff.Warnings {
		if !slices.Contains(r.Warnings, w) {
			r.Warnings = append(r.Warnings, "Against the baseline: "+w)
		}
	}
	var contests []results.Contest
	for _, arm := range diff.Arms {
		contests = append(contests, results.Contest{Comparison: arm.Comparison, B: r.Arm(arm.Arm), Against: e.baseline.Manifest.ID})
	}
	for _, g := range e.archive.Manifest.Gates {
		if g.Test == results.NoRegression {
			r.Gates = append(r.Gates, e.tally.Regressions(g, r, contests)...)
		}
	}
}
