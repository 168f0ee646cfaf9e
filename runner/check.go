package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/score"
)

// checkData finds, before any call, what would otherwise fail in the middle of a run.
func (j *job) checkData() error {
	unrun, err := chat.VetChecks(j.plan.Data)
	if err != nil {
		return err
	}
	var fields []string
	var steps []step
	isMade := func(field string) bool { return inputs.WithinAny(field, j.inputs.Made) }
	for _, a := range j.arms {
		fields = append(append(fields, a.Stored), a.Fields...)
		for _, s := range a.allScorers() {
			fields = append(fields, slices.DeleteFunc(slices.Clone(s.Fields), isMade)...)
		}
		for _, s := range a.Steps {
			req := providers.Request{Model: j.models[s.role()], Schema: json.RawMessage(s.Schema), Tools: s.Tools, Body: s.Body}
			if err := req.Check(); err != nil {
				return fmt.Errorf("%s: the step %q: %w", a.Name, s.Name, err)
			}
		}
		own, err := a.stepsFor(j.plan.Data)
		if err != nil {
			return err
		}
		steps = append(steps, own...)
	}
	slices.Sort(fields)
	if err := j.plan.Data.Require(list.Without(slices.Compact(fields), "")...); err != nil {
		return err
	}
	if err := j.vetEpisodes(); err != nil {
		return err
	}
	if unrun = list.Without(unrun, fields...); len(unrun) > 0 && !j.plan.Questions.Cases {
		j.opts.Session.Notice(fmt.Sprintf("The checks in the dataset (%s) are not run here, and no program is sent them. exp test runs them.", strings.Join(unrun, ", ")))
	}
	if err := j.noteMissingContexts(); err != nil {
		return err
	}
	for _, s := range steps {
		if err := s.template.Check(j.plan.Data, s.Vars); err != nil {
			return err
		}
		// The built-in prompts name fields that a user's dataset need not have.
		given, _ := s.typed(j.plan.Flags)
		path := cmp.Or(given, s.Prompt)
		if given != "" || j.inputs.Files[path] != nil {
			for _, name := range s.template.Absent(j.plan.Data, s.Vars) {
				j.opts.Session.Notice(fmt.Sprintf("%s tests the field %q, which no episode has.", path, name))
			}
		}
	}
	for _, p := range j.phases {
		dimensions, below := p.arms[0].primary.Dimensions, p.spec.Below
		scale := dimensions[max(slices.IndexFunc(dimensions, func(d results.Dimension) bool { return d.Name == p.spec.BelowOn }), 0)].Scale
		if below != nil && scale.Bounded() && *below <= scale.Min {
			return fmt.Errorf("--below %g selects nothing: this rubric's scores run from %g to %g", *below, scale.Min, scale.Max)
		}
	}
	return j.checkGroups()
}

// stepsFor checks that the arm's steps can hold the dataset's conversations, and counts what those give among their Vars.
func (a *arm) stepsFor(data *dataset.Set) (steps []step, err error) {
	var prompts []chat.Step
	for _, s := range a.Steps {
		steps, prompts = append(steps, a.steps[s.Name]), append(prompts, chat.Step{Template: a.steps[s.Name].template, Vars: s.Vars})
	}
	if steps == nil || a.link.after != "" || a.Name == config.Improver && a.phase.chooses() {
		return steps, nil
	}
	supplied, err := chat.Vet(data, prompts)
	for i := range steps {
		steps[i].Vars = slices.Concat(steps[i].Vars, supplied)
	}
	return steps, err
}

func (j *job) vetEpisodes() error {
	var scorers []score.Scorer
	for _, a := range j.arms {
		scorers = append(scorers, a.allScorers()...)
	}
	scorers = slices.DeleteFunc(scorers, func(s score.Scorer) bool { return s.Vet == nil })
	if len(scorers) == 0 {
		return nil
	}
	for e, err := range j.plan.Data.All() {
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

// noteMissingContexts tells of checks that would judge an answer without the passages behind it.
func (j *job) noteMissingContexts() error {
	readsContexts := func(s score.Scorer) bool { return slices.Contains(s.Context, fieldname.Contexts[0]) }
	mayRead := func(a *arm) bool {
		return slices.ContainsFunc(a.allScorers(), func(s score.Scorer) bool { return s.Suite != nil || readsContexts(s) })
	}
	if !slices.ContainsFunc(j.arms, mayRead) {
		return nil
	}
	lacking := map[string]int{}
	for e, err := range j.plan.Data.All() {
		if err != nil {
			return err
		}
		names := map[string]bool{}
		for _, a := range j.arms {
			for _, s := range a.scorersOf(e) {
				if readsContexts(s) && !fieldname.HasContexts(e, a.Stored) {
					names[s.Name] = true
				}
			}
		}
		for name := range names {
			lacking[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		j.opts.Session.Notice(fmt.Sprintf("%s has no contexts for %d of %d episodes, unless the output reports its own. It looks in the fields %s.",
			name, lacking[name], j.plan.Data.Len(), strings.Join(fieldname.Contexts, ", ")))
	}
	return nil
}

func (j *job) checkGroups() error {
	if len(j.by) == 0 {
		return nil
	}
	for _, field := range j.by {
		if err := inputs.RequireSome(j.plan.Data, field); err != nil {
			return fmt.Errorf("--by: %w", err)
		}
	}
	limit := results.GroupLimit{}
	for e, err := range j.plan.Data.All() {
		if err = cmp.Or(err, limit.Add(j.groups(e))); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) groups(e dataset.Episode) map[string]string {
	if len(j.by) == 0 {
		return nil
	}
	groups := map[string]string{}
	for _, field := range j.by {
		text, _ := e.Text(field) // an episode without it is in a group of its own
		groups[field] = results.GroupName(text)
	}
	return groups
}

// keyRows frees the draws of a dataset without ids from its row numbers. Only
// fields that the run reads go into a key, so editing any other costs nothing.
func (j *job) keyRows() error {
	// A piped sample is resumed from its copy, where rows that are alike could be taken for each other.
	partial := j.resumed != nil && j.opts.Source == "" && !j.plan.Data.Numbered() && j.plan.Data.Len() < j.inputs.Identity.Episodes
	if !j.inputs.Identity.Numbered || partial || j.inputs.Remote {
		return nil
	}
	var fields []string
	for _, a := range j.arms {
		fields = append(append(fields, a.Stored), a.Fields...)
		for _, s := range a.allScorers() {
			fields = slices.Concat(fields, s.Context, s.Fields)
		}
		for _, s := range a.steps {
			fields = append(fields, s.template.Names()...)
		}
	}
	return j.plan.Data.KeyBy(list.Without(fields, ""))
}
