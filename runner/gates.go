package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
	if j.Kind == results.Suite && (regression || j.Baseline == "") {
		j.gates = results.Cover(j.gates, arms[0])
	}
	switch {
	case j.StopEarly && (len(j.gates) > 0 || j.Baseline != ""):
		return errors.New("a gate needs all the episodes, since the overall verdict can be settled before it is; drop --stop-early")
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

// findBaseline takes "latest", a date or a month as the newest run of this name
// that passed. Otherwise trying a failed gate again would hold it against itself.
func (j *job) findBaseline() (*results.Archive, error) {
	prefix := strings.TrimPrefix(j.Baseline, "latest")
	if j.Baseline != "latest" && !regexp.MustCompile(`^\d{4}-\d\d(-\d\d)?$`).MatchString(prefix) {
		return results.Find(j.resultsDir(), j.Baseline)
	}
	for _, a := range j.earlier(j.Name, prefix) {
		var then Options
		if json.Unmarshal(a.Manifest.Options, &then) != nil || then.Episodes != j.Episodes || !slices.Equal(then.Where, j.Where) {
			continue // a sample is no baseline for the whole
		}
		if r, err := a.Report(); err == nil && r.Answered() && r.GateOutcome() == results.GatePassed {
			return a, nil
		}
	}
	return nil, fmt.Errorf("none of the last runs of %s that match %q is complete, passed its gates and has the same --episodes and --where; name a run by its id", j.Name, j.Baseline)
}

func (j *job) openBaseline() (err error) {
	if j.baseline, err = j.findBaseline(); err != nil {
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
		against := e.baseline.Manifest.ID
		if arm.Method == results.TwoSample {
			against += " (two samples)"
		}
		contests = append(contests, results.Contest{Comparison: arm.Comparison, B: r.Arm(arm.Arm), Against: against, Unpaired: arm.NewFailures})
	}
	for _, g := range e.archive.Manifest.Gates {
		if g.Test == results.NoRegression {
			r.Gates = append(r.Gates, e.tally.Regressions(g, r, contests)...)
		}
	}
}
