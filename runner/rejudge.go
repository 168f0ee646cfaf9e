package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
)

// rejudging is the kind of run that scores an archive's outputs again. Only its
// options say so: its manifest has the kind of the run that it stands for.
const rejudging results.Kind = "rejudge"

func init() { RegisterKind(rejudging, planRejudge) }

// RejudgeOptions completes o for [Rejudge] or [DryRun] of the archive.
func RejudgeOptions(archive *results.Archive, o Options) (Options, error) {
	m := &archive.Manifest
	if !slices.Contains([]results.Kind{results.Experiment, results.Audit, results.Suite}, m.Kind) {
		return o, fmt.Errorf("%s is a %s; only an experiment, an audit or a suite can be judged again", m.ID, m.Kind)
	}
	o.Kind, o.Name, o.Repeats, o.Seed, o.By, o.Margin = rejudging, m.Name, m.Repeats, m.Seed, m.By, m.Margin
	var err error
	o.Data, err = filepath.Abs(archive.Dir)
	return o, err
}

// Rejudge scores stored outputs with today's judge, into a new archive. It runs
// no treatment: the new journal starts with each output as a trial not yet
// scored, which the engine finishes as it would on resume. It returns as [Run] does.
func Rejudge(ctx context.Context, o Options) (*results.Report, error) {
	return withJob(o, nil, func(j *job) (*results.Report, error) {
		source, err := results.Open(j.Data)
		if err != nil {
			return nil, err
		}
		archive, err := j.begin(ctx)
		if err != nil {
			return nil, err
		}
		if err := j.inherit(archive, source); err != nil {
			return nil, errors.Join(err, os.RemoveAll(archive.Dir))
		}
		return j.execute(ctx, archive)
	})
}

func planRejudge(s *Setup) (*Plan, error) {
	source := s.resumed // it has its own copy of the outputs
	if source == nil {
		var err error
		if source, err = results.Open(s.Data); err != nil {
			return nil, err
		}
	} else if source.Origin == nil {
		return nil, fmt.Errorf("%s ended before it had copied the outputs; run exp rejudge again", source.Manifest.ID)
	}
	plan, err := s.todaysPlan(source)
	if err != nil {
		return nil, fmt.Errorf("the judge of %s: %w", source.Source().ID, err)
	}
	if plan.Data, err = s.episodesWithOutputs(source, plan.Arms); err != nil {
		return nil, err
	}
	s.dataset, s.drawsAs = source.Manifest.Dataset, source.Source().Kind
	return plan, nil
}

// todaysPlan plans the source's run as it would be planned today, and keeps only
// the scorers of the arms that the source has.
func (s *Setup) todaysPlan(source *results.Archive) (*Plan, error) {
	today, err := s.asOriginal(source)
	if err != nil {
		return nil, err
	}
	defer today.close()
	planned, err := planners[today.Kind](today)
	if err != nil {
		return nil, err
	}
	for name, text := range source.Manifest.Inputs {
		if !strings.HasPrefix(name, results.RubricInput) {
			s.Record(name, text)
		}
	}
	maps.DeleteFunc(today.inputs, func(name, _ string) bool { return !strings.HasPrefix(name, results.RubricInput) })
	maps.Copy(s.inputs, today.inputs)

	plan := &Plan{}
	for _, a := range planned.Arms {
		if old := source.Manifest.Arm(a.Name); old != nil {
			plan.Arms = append(plan.Arms, Arm{Name: a.Name, Label: a.Label, Stored: a.Stored, Scorers: a.Scorers, Treat: noStoredOutput})
			if today.Kind != results.Audit { // whose labels name the rubric
				plan.Arms[len(plan.Arms)-1].Label = old.Label
			}
		}
	}
	if len(plan.Arms) == 0 {
		return nil, errors.New("the project no longer has any of its arms or stages")
	}
	plan.Contrasts = slices.DeleteFunc(planned.Contrasts, func(c results.Contrast) bool {
		return source.Manifest.Arm(c.A) == nil || source.Manifest.Arm(c.B) == nil
	})
	return plan, nil
}

func noStoredOutput(context.Context, *Trial) (string, error) {
	return "", errors.New("the archive holds no output")
}

// asOriginal is a setup with the source's own options and episodes, and today's settings.
func (s *Setup) asOriginal(source *results.Archive) (*Setup, error) {
	var o Options
	if err := json.Unmarshal(source.Source().Options, &o); err != nil || planners[o.Kind] == nil || o.Kind == rejudging {
		return nil, errors.New("its options are damaged, or are for a kind of run that this program lacks")
	}
	o.Session, o.Dir, o.Models, o.Offline, o.Below = s.Session, s.Dir, s.Models, s.Offline, nil
	o.Rubric = cmp.Or(s.Rubric, o.Rubric)
	if len(s.Context) > 0 {
		o.Context = s.Context
	}
	if o.Kind != results.Suite { // whose file holds its checks
		o.Data, o.Stdin = "-", nil // for which the archive's copy stands in
	}
	today, err := newSetup(o, source)
	if err == nil && o.Kind == results.Audit {
		// The episodes need not have the field of a stage that was added since.
		kept := slices.DeleteFunc(slices.Clone(today.Config.Stages), func(st config.Stage) bool { return source.Manifest.Arm(st.Name) == nil })
		if len(kept) > 0 {
			today.Config.Stages = kept
		}
	}
	return today, err
}

// isOutcome reports whether the trial's treatment came to an end, well or badly.
func isOutcome(t *results.Trial) bool { return t.Output != "" || t.Failure != "" && t.Unfinished == "" }

// episodesWithOutputs takes the episodes that went through every arm and repeat.
func (s *Setup) episodesWithOutputs(source *results.Archive, arms []Arm) (*dataset.Set, error) {
	done := map[results.Key]bool{}
	trials := map[string]int{}
	for t, err := range source.Trials() {
		if err != nil {
			return nil, err
		}
		if isOutcome(t) && !done[t.Key] && slices.ContainsFunc(arms, func(a Arm) bool { return a.Name == t.Arm }) {
			done[t.Key] = true
			trials[t.Episode]++
		}
	}
	all, err := dataset.Open(source.Path(results.EpisodesFile))
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, all)
	var whole []int
	for i := range all.Len() {
		if trials[all.ID(i)] == len(arms)*s.Repeats {
			whole = append(whole, i)
		}
	}
	if len(whole) == 0 {
		return nil, fmt.Errorf("%s holds no episode with all its outputs", source.Manifest.ID)
	}
	return all.Pick(whole), nil
}
