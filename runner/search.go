package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/internal/search"
	"github.com/exp/exp/stats"
)

// runSearch takes the search up again from its start, which costs nothing as far as the journal goes.
// It returns those of the episodes that the verdict is to have, or nil if the run has stopped.
func (e *engine) runSearch(ctx context.Context, p *phase, episodes *dataset.Set) *dataset.Set {
	record, heldOut := e.archive.Manifest.Search, e.job.verdict().spec.Data.Within(episodes)
	if e.states[config.Improver].finished == 0 { // until then, a resume's higher cap changes no choice that was made
		record.Budget.Limit.Cost = e.job.opts.MaxCost
		e.saveManifest()
	}
	budget := search.Budget{SearchBudget: record.Budget, HeldOut: heldOut.Len()}
	e.maxCalls, e.pairCalls = budget.Limit.Calls, budget.Pair.Calls
	tuning := p.spec.Data.Within(episodes)
	record.Ended = cmp.Or(record.Ended, search.TooFew(tuning.Len(), heldOut.Len()))
	if record.Ended == "" {
		if selector := e.job.phases[0]; selector != p {
			state := e.states[selector.arms[0].Name]
			budget.Used = results.Amount{Calls: float64(state.calls), Cost: state.paid}
		}
		proposals, trials, _ := budget.Forecast()
		last := p.arms[len(p.arms)-2].primary
		s := search.Search{
			Original: p.arms[0].steps[writeStep].original, Tuning: tuning, Budget: budget,
			Fields: slices.Concat(p.spec.shown, list.Without(last.Context, slices.Concat(p.spec.shown, e.job.inputs.Made)...)),
			Rubric: e.job.inputs.Texts[results.RubricInput+last.Name], Dimensions: last.Dimensions,
			Do: func(tasks []search.Task) ([][]*results.Trial, bool) { return e.runTasks(ctx, p, tuning, tasks) },
		}
		e.beginPhase(p, Progress{Phase: "searching", Total: proposals + trials*(len(p.arms)-1)})
		if !s.Run(record) {
			if e.outOfCallsAt == "" {
				return nil
			}
			e.outOfCallsAt = ""
			s.CutShort()
		}
		if record.Rounds == 0 && record.Ended == search.NoRoom && e.budget.Capped() {
			record.Ended, e.overBudget = "", true
			e.stop(fmt.Sprintf("the budget of %s has no room for a round of proposals and a verdict", words.USD(e.job.opts.MaxCost)))
			return nil
		}
		s.Budget.Limit.Cost = e.job.opts.MaxCost // a resume may have raised it
		record.Pairs = s.Budget.Pairs()
	}
	if !record.Changed() {
		return heldOut.Pick(nil)
	}
	if record.Uses == 0 {
		record.Uses = 1 + e.job.holdoutUses(&e.archive.Manifest)
	}
	return inputs.Slice(heldOut, 0, record.Pairs)
}

// runTasks does those of a search's tasks that the journal lacks, and returns the trials of all.
func (e *engine) runTasks(ctx context.Context, p *phase, tuning *dataset.Set, asked []search.Task) (trials [][]*results.Trial, ok bool) {
	var tasks []task
	for _, t := range asked {
		arms := p.arms[:len(p.arms)-1]
		if t.Propose {
			arms = p.arms[len(p.arms)-1:]
		}
		tasks = append(tasks, task{arms, t.Episode, t.Draw})
		e.givens[given{arms[0], t.Draw}] = t.Text
	}
	if todo := e.unfinished(tasks, tuning); !e.leavesVerdictRoom(todo, tuning) {
		e.outOfCallsAt = tuning.ID(todo[0].index)
		return nil, false
	}
	if !e.finishTasks(ctx, p, tuning, tasks, func([]task) {}) {
		return nil, false
	}
	for _, t := range tasks {
		var stages []*results.Trial
		for _, a := range t.arms {
			trial, err := e.journal.Last(t.key(tuning, a))
			if err != nil {
				e.stop(err.Error())
				return nil, false
			}
			stages = append(stages, trial)
		}
		trials = append(trials, stages)
	}
	return trials, true
}

// leavesVerdictRoom reports whether a search can afford some tasks. Its own budget goes by the journal
// alone, so that a resume takes the same path, and so knows nothing of the calls that a kill lost.
func (e *engine) leavesVerdictRoom(todo []task, tuning *dataset.Set) bool {
	recorded, lost := e.callsMade()
	owed := slices.ContainsFunc(todo, func(t task) bool { return e.owes(t.arms, tuning.ID(t.index), t.repeat) })
	if e.maxCalls == 0 || lost == 0 || len(todo) == 0 || owed {
		return true
	}
	budget := e.archive.Manifest.Search.Budget
	each := budget.Trial.Calls
	if todo[0].arms[0].Name == config.Improver {
		each = budget.Proposal.Calls
	}
	return recorded+lost+float64(len(todo))*each+(stats.MinEpisodes+1)*e.pairCalls <= e.maxCalls
}

// owes reports whether the journal has an unfinished trial, without which the run is never complete.
func (e *engine) owes(arms []*arm, episode string, repeat int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(arms, func(a *arm) bool {
		return e.tally.TrialSummary(results.Key{Episode: episode, Arm: a.Name, Repeat: repeat}).Unfinished > 0
	})
}

// A given names the text that a search hands to an arm: a template to try, or the improver's brief.
type given struct {
	arm    *arm
	repeat int
}

func (e *engine) givenTo(a *arm, repeat int) string {
	if record := e.archive.Manifest.Search; record != nil && a.phase == e.job.verdict() {
		return record.Text
	}
	return e.givens[given{a, repeat}]
}

// holdoutUses counts the other searches that took a verdict from the same held-out episodes.
func (j *job) holdoutUses(m *results.Manifest) (uses int) {
	for _, a := range j.archivesNamed(m.Name, maxRecall) {
		then := a.Manifest.Search
		if then == nil || then.Uses == 0 || a.Manifest.Token == m.Token {
			continue
		}
		if slices.ContainsFunc(then.Marks, func(mark string) bool { return slices.Contains(m.Search.Marks, mark) }) {
			uses++
		}
	}
	return uses
}

// maxRecall is how many earlier searches are looked through.
const maxRecall = 1000

// saveImproved writes the searched prompt beside the original, if it has proved better.
func (e *engine) saveImproved(r *results.Report) error {
	record := e.archive.Manifest.Search
	if record == nil {
		return nil
	}
	var err error
	if r.Status == results.Complete && r.Overall != nil && r.Overall.Verdict == results.Better {
		var name string
		if name, err = search.SaveBeside(config.Join(e.job.opts.Dir, record.Prompt), record.Text); err == nil {
			record.File = filepath.Join(filepath.Dir(record.Prompt), name)
		}
	}
	if err != nil { // the verdict stands, and the report holds the prompt
		r.Warnings = append(r.Warnings, fmt.Sprintf("The new prompt could not be written: %v. It is improved.text in %s.", err, results.SummaryFile))
	}
	return e.archive.SaveManifest()
}

// awaitCalls holds back an episode until the limit on calls has room for it beside those that
// are open, were the judge to be asked twice each time. It reports false if there never will be.
func (e *engine) awaitCalls(ctx context.Context, open *openEpisodes, episode string) bool {
	if e.maxCalls == 0 {
		return true
	}
	// An episode that an earlier attempt left unfinished had its room then.
	for repeat, verdict := 1, e.job.verdict(); repeat <= verdict.repeats; repeat++ {
		if e.owes(verdict.arms, episode, repeat) {
			return true
		}
	}
	for ctx.Err() == nil {
		begun := open.count()
		if recorded, others := e.callsMade(); recorded+others+1.5*float64(begun+1)*e.pairCalls <= e.maxCalls {
			break
		}
		if begun == 0 {
			e.outOfCallsAt = episode
			return false
		}
		select {
		case <-open.closed:
		case <-ctx.Done():
		}
	}
	return true
}

// callsMade counts the calls of finished trials, and those that were sent beside them: by trials under way, or before a kill.
func (e *engine) callsMade() (recorded, others float64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := float64(e.budget.Spent().Calls)
	for _, state := range e.states {
		recorded += float64(state.calls)
		all += float64(state.cached)
	}
	return recorded, max(all-recorded, 0)
}

// endAtLimit makes the verdict that of the episodes which the limit on calls had room for.
func (e *engine) endAtLimit(episodes *dataset.Set) {
	n := 0
	for n < episodes.Len() && episodes.ID(n) != e.outOfCallsAt {
		n++
	}
	m := &e.archive.Manifest
	m.Selected, m.Episodes, m.Search.Pairs = n, &n, n
	e.saveManifest()
}
