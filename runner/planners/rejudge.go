package planners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
)

// rejudging is the kind of run that scores an archive's outputs again. Only its
// options say so: its manifest has the kind of the run that it stands for.
const rejudging results.Kind = "rejudge"

func init() { runner.RegisterKind(rejudging, planRejudge) }

// Rejudging returns the options of a run that scores an archive's outputs with today's judge.
// It runs no treatment: its journal starts with each output as a trial not yet scored.
func Rejudging(o runner.Options, archive *results.Archive) (_ runner.Options, err error) {
	m := &archive.Manifest
	switch {
	case m.Options == nil || m.Questions.Consistency:
		return o, fmt.Errorf("%s is a %s; only an experiment, an audit or a suite can be judged again", m.ID, m.Kind)
	case m.Questions.Cases && (o.Rubric != "" || len(o.Context) > 0):
		return o, errors.New("a suite is judged by its own checks; drop --rubric and --context")
	}
	if err := archive.NeedTexts(); err != nil {
		return o, err
	}
	if r, err := archive.Report(); err == nil && r.Status == results.Damaged {
		return o, r.Damage()
	}
	o.Kind, o.Name, o.Repeats, o.Seed, o.By, o.Margin = rejudging, m.Name, m.Repeats, m.Seed, m.By, m.Margin
	o.Source, err = filepath.Abs(archive.Dir)
	return o, err
}

func planRejudge(s *runner.Setup) (_ *runner.Plan, err error) {
	source := s.Resumed // it has its own copy of the outputs
	if source == nil {
		if source, err = results.Open(s.Options.Source); err != nil {
			return nil, err
		}
	} else if source.Origin == nil {
		return nil, fmt.Errorf("%s ended before it had copied the outputs; run exp rejudge again", source.Manifest.ID)
	}
	plan, err := todaysPlan(s, source)
	if err != nil {
		return nil, fmt.Errorf("the judge of %s: %w", source.Source().ID, err)
	}
	if plan.Data, err = episodesWithOutputs(s, source, plan.Phases[0].Arms); err != nil {
		return nil, err
	}
	plan.Kind = source.Source().Kind
	plan.Seed = func(archive *results.Archive) error { return inherit(archive, source, plan.Data) }
	return plan, nil
}

// todaysPlan plans the source's run as it would be planned today, and keeps only
// the scorers of the arms that the source has.
func todaysPlan(s *runner.Setup, source *results.Archive) (*runner.Plan, error) {
	today, err := asOriginal(s.Options, source)
	if err != nil {
		return nil, err
	}
	defer today.Inputs.Close()
	planned, err := today.Plan()
	if err != nil {
		return nil, err
	}
	for name, text := range source.Manifest.Inputs {
		if !strings.HasPrefix(name, results.RubricInput) {
			s.Inputs.Record(name, text)
		}
	}
	for name, text := range today.Inputs.Texts {
		if strings.HasPrefix(name, results.RubricInput) {
			s.Inputs.Record(name, text)
		}
	}

	var arms []runner.Arm
	for _, a := range planned.Phases[len(planned.Phases)-1].Arms {
		old := source.Manifest.Arm(a.Name)
		if old == nil {
			continue
		}
		if !planned.Questions.Findings { // an audit's labels name today's rubric
			a.Label = old.Label
		}
		a.Treat, a.Steps, a.Models, a.Fields = noStoredOutput, nil, nil, nil
		arms = append(arms, a)
	}
	if len(arms) == 0 {
		return nil, errors.New("the project no longer has any of its arms or stages")
	}
	contrasts := slices.DeleteFunc(planned.Contrasts, func(c results.Contrast) bool {
		return source.Manifest.Arm(c.A) == nil || source.Manifest.Arm(c.B) == nil
	})
	return &runner.Plan{Phases: []runner.Phase{{Arms: arms}}, Contrasts: contrasts, Questions: planned.Questions}, nil
}

func noStoredOutput(context.Context, *runner.Trial) (string, error) {
	return "", errors.New("the archive holds no output")
}

// asOriginal is a setup with the source's own options and episodes, and the settings of now.
func asOriginal(now runner.Options, source *results.Archive) (*runner.Setup, error) {
	o, err := runner.OptionsOf(source.Source())
	if err != nil || o.Source != "" {
		return nil, errors.New("its options are damaged")
	}
	o.Session, o.Dir, o.Models, o.Offline, o.Below = now.Session, now.Dir, now.Models, now.Offline, nil
	o.Rubric = cmp.Or(now.Rubric, o.Rubric)
	if len(now.Context) > 0 {
		o.Context = now.Context
	}
	if o.Suite == nil { // a suite's file holds its checks
		o.Data, o.Session.Stdin = "-", nil // the archive's copy stands in for a pipe
	}
	today, err := runner.NewSetup(o, source)
	if err != nil {
		return nil, err
	}
	// An audit's episodes need not have the field of a stage that was added since.
	settings := today.Inputs.Config
	kept := slices.DeleteFunc(slices.Clone(settings.Stages), func(st config.Stage) bool { return source.Manifest.Arm(st.Name) == nil })
	if len(kept) > 0 && source.Manifest.Questions.Findings {
		settings.Stages = kept
	}
	return today, nil
}

// episodesWithOutputs takes the episodes that went through every repeat of every arm that was not yet dropped.
func episodesWithOutputs(s *runner.Setup, source *results.Archive, arms []runner.Arm) (*dataset.Set, error) {
	done := map[results.Key]bool{}
	trials := map[string]int{}
	for t, err := range source.Trials() {
		if err != nil {
			return nil, err
		}
		if (t.State() != results.Pending || t.Untested == results.Skipped) && !done[t.Key] && slices.ContainsFunc(arms, func(a runner.Arm) bool { return a.Name == t.Arm }) {
			done[t.Key] = true
			trials[t.Episode]++
		}
	}
	all, err := s.Inputs.Archived(source)
	if err != nil {
		return nil, err
	}
	var whole []int
	for i := range all.Len() {
		running := 0
		for _, a := range arms {
			if dropped := source.Manifest.Arm(a.Name).Dropped; dropped == nil || dropped.After > len(whole) {
				running++
			}
		}
		if trials[all.ID(i)] == running*s.Options.Repeats {
			whole = append(whole, i)
		}
	}
	if len(whole) == 0 {
		return nil, fmt.Errorf("%s holds no episode with all its outputs", source.Manifest.ID)
	}
	return all.Pick(whole), nil
}
