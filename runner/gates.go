package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/history"
)

// bindGates refuses, before any call, a gate that could never be decided.
func (j *job) bindGates() error {
	arms := j.describeArms()
	var ofBefore []results.Gate // these stand beside the candidate's, and never for them
	for _, text := range slices.Concat(j.plan.Gates, j.opts.Gates) {
		g, err := results.ParseGate(text, arms)
		switch {
		case err != nil:
			return err
		case j.plan.Questions.Cases && j.plan.Questions.Control && g.Arm == arms[0].Name:
			ofBefore = append(ofBefore, g)
		default:
			j.gates = append(j.gates, g)
		}
	}
	if ofBefore != nil && j.gates == nil && j.opts.Baseline == "" {
		j.gates = []results.Gate{{Dimension: results.Overall, Test: results.Floor, Limit: 1}}
	}
	regression := slices.ContainsFunc(j.gates, func(g results.Gate) bool { return g.Test == results.NoRegression })
	if j.plan.Questions.Cases && len(j.gates) > 0 && (regression || j.opts.Baseline == "") {
		j.gates = results.AddImpliedGates(j.gates, arms[0])
	}
	j.gates = append(ofBefore, j.gates...)
	switch {
	// Among many arms, those that are left then go on to the end.
	case j.opts.StopEarly && (len(j.gates) > 0 && j.plan.compares() <= 2 || j.opts.Baseline != ""):
		return errors.New("a gate needs all the episodes, since the overall verdict can be settled before it is; drop --stop-early")
	case j.opts.Baseline != "":
		if !regression {
			j.gates = append(j.gates, results.Gate{Test: results.NoRegression})
		}
		return j.openBaseline()
	case regression && len(j.plan.Contrasts) == 0:
		return errors.New("no-regression needs something to compare with: a second arm, or --baseline RUN")
	}
	return nil
}

func (j *job) openBaseline() (err error) {
	if j.baseline, err = j.findBaseline(); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	if r, err := j.baseline.Report(); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	} else if r.Status == results.Damaged {
		return fmt.Errorf("--baseline: %w", r.Damage())
	} else if !r.Answered() {
		return fmt.Errorf("--baseline: %s is incomplete or has no scores", r.ID)
	}
	if err := j.comparable(j.baseline); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	return nil
}

// findBaseline takes "latest", a date or a month as the newest run like this one
// that passed. Otherwise trying a failed gate again would hold it against itself.
// A run that was judged again counts as its original, and at that one's date.
func (j *job) findBaseline() (*results.Archive, error) {
	filter := history.Filter{Name: j.opts.Name}
	if j.opts.Baseline != "latest" {
		if !regexp.MustCompile(`^\d{4}-\d\d(-\d\d)?$`).MatchString(j.opts.Baseline) {
			return results.Find(j.resultsDir(), j.opts.Baseline)
		}
		var err error
		if filter.Period, err = results.ParsePeriod(j.opts.Baseline, time.Now()); err != nil {
			return nil, err
		}
	}
	entries, _, err := history.List(j.resultsDir(), filter)
	if err != nil {
		return nil, err
	}
	var newest *results.Archive
	var passedOver string
	for _, e := range entries {
		a, err := results.Open(e.Archive)
		if err != nil {
			continue
		}
		if newest != nil && a.Source().Token != newest.Source().Token {
			break
		}
		if why := j.unfit(a); why != "" {
			passedOver = cmp.Or(passedOver, fmt.Sprintf(" (the newest, %s, %s)", e.ID, why))
		} else if j.comparable(a) == nil {
			return a, nil
		} else {
			newest = cmp.Or(newest, a) // another judging of its outputs may have this run's judge
		}
	}
	if newest == nil {
		return nil, fmt.Errorf("no run of %s that matches %q is like this one, complete and passed its gates%s; name a run by its id", j.opts.Name, j.opts.Baseline, passedOver)
	}
	return newest, nil
}

func (j *job) comparable(baseline *results.Archive) error {
	this := &results.Archive{Manifest: j.describe()}
	this.Manifest.ID = "this run"
	_, err := results.SharedArms(baseline, this)
	return err
}

// unfit says why a run is no baseline unless it is named, and is empty if it is one.
func (j *job) unfit(a *results.Archive) string {
	m := a.Source()
	then, err := OptionsOf(m)
	if err != nil {
		return "has damaged options"
	}
	sameData := m.Dataset.Name == j.inputs.Identity.Name || m.Dataset.Hash == j.inputs.Identity.Hash || then.Data == "" && j.opts.Data == "" && then.Dir == j.opts.Dir
	sameBelow := then.Below == j.opts.Below || then.Below != nil && j.opts.Below != nil && *then.Below == *j.opts.Below
	switch {
	case m.Kind != j.opts.Kind || then.Pairwise != j.opts.Pairwise:
		return "is another kind of run"
	case !sameData:
		return "has another dataset"
	case then.Episodes != j.opts.Episodes || !slices.Equal(then.Where, j.opts.Where) || !sameBelow || then.BelowOn != j.opts.BelowOn:
		return "has another --episodes, --where or --below"
	case then.Split != j.opts.Split || then.holdout() != j.opts.holdout():
		return "has another --split"
	case then.Stage != j.opts.Stage && (then.Stage != "" || !j.plan.Questions.Findings): // a whole audit has each stage
		return "has another --stage"
	case then.Through != j.opts.Through:
		return "has another --through"
	case then.Offline != j.offline:
		return "differs in being offline"
	case a.Manifest.Episodes == nil || *a.Manifest.Episodes < m.Selected:
		return "ended early"
	}
	if why := unproven(a); why != "" || a.Origin == nil || len(m.Gates) == 0 {
		return why
	}
	original, err := results.Open(filepath.Join(j.resultsDir(), m.ID))
	if err != nil || original.Manifest.Token != m.Token {
		return "judged again a run whose gates can no longer be read"
	}
	if why := unproven(original); why != "" {
		return "judged again a run that " + why
	}
	return ""
}

// unproven says why a run cannot be taken to have passed.
func unproven(a *results.Archive) string {
	// Only the summary has the outcome of gates against a baseline.
	r := a.Completed()
	switch {
	case r == nil || !r.Answered():
		return "is incomplete or damaged"
	case r.GateOutcome() != results.GatePassed:
		return "did not pass its gates"
	}
	return ""
}
