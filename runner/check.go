package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
)

// checkData finds, before any call, what would otherwise fail in the middle of a run.
func (j *job) checkData() error {
	var fields []string
	var steps []step
	for _, a := range j.allArms() {
		fields = append(append(fields, a.Stored), a.Fields...)
		for _, s := range a.Scorers {
			fields = append(fields, s.Fields...)
		}
		for _, s := range a.Steps {
			steps = append(steps, a.steps[s.Name])
		}
	}
	slices.Sort(fields)
	if err := j.data.Require(without(slices.Compact(fields), []string{""})...); err != nil {
		return err
	}
	if err := j.vetEpisodes(); err != nil {
		return err
	}
	for _, s := range steps {
		if err := s.template.Check(j.data, s.Vars); err != nil {
			return err
		}
		// The built-in prompts name fields that a user's dataset need not have.
		if path := cmp.Or(j.Flags[s.Flag], s.Prompt); j.Flags[s.Flag] != "" || j.own[path] != nil {
			for _, name := range s.template.Absent(j.data, s.Vars) {
				j.Notice(fmt.Sprintf("%s tests the field %q, which no episode has.", path, name))
			}
		}
	}
	if j.selection != nil {
		if scale := j.selection.Scorers[0].Dimensions[0].Scale; *j.Below <= scale.Min {
			return fmt.Errorf("--below %g selects nothing: this rubric's scores run from %g to %g", *j.Below, scale.Min, scale.Max)
		}
	}
	return j.checkGroups()
}

func (j *job) vetEpisodes() error {
	var scorers []score.Scorer
	for _, a := range j.allArms() {
		scorers = append(scorers, a.Scorers...)
	}
	if scorers = slices.DeleteFunc(scorers, func(s score.Scorer) bool { return s.Vet == nil }); len(scorers) == 0 {
		return nil
	}
	for e, err := range j.data.All() {
		if err != nil {
			return err
		}
		for _, s := range scorers {
			if err := s.Vet(e); err != nil {
				return fmt.Errorf("%s: %s: %w", cmp.Or(e.Source, e.ID), s.Name, err)
			}
		}
	}
	return nil
}

func (j *job) checkGroups() error {
	if len(j.By) == 0 {
		return nil
	}
	for _, field := range j.By {
		if err := requireSome(j.data, field); err != nil {
			return fmt.Errorf("--by: %w", err)
		}
	}
	limit := results.GroupLimit{}
	for e, err := range j.data.All() {
		if err = cmp.Or(err, limit.Add(j.groups(e))); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) groups(e dataset.Episode) map[string]string {
	if len(j.By) == 0 {
		return nil
	}
	groups := map[string]string{}
	for _, field := range j.By {
		text, _ := e.Text(field) // an episode without it is in a group of its own
		groups[field] = results.GroupName(text)
	}
	return groups
}
