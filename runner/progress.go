package runner

import (
	"cmp"
	"time"
)

// Progress tells how far one phase of a run has come.
type Progress struct {
	Phase       string
	Done, Total int
	// Cost is what has been spent, in US dollars. Projected is what the whole
	// run is likely to cost, or 0 while that cannot be told.
	Cost, Projected float64
	// Waiting says what holds the run up, if anything does.
	Waiting string
}

// report passes on the progress. The engine's lock must be held.
func (e *engine) report() {
	e.progress.Cost = e.budget.Spent().Billed
	e.progress.Projected = e.projected()
	e.job.opts.Session.Progress(e.progress)
}

// projected goes by the finished trials, once each arm of the phase has one.
func (e *engine) projected() float64 {
	if e.phase.chooses() && e.job.searchPhase() != nil {
		return 0
	}
	var each float64
	arms := e.running(e.phase.arms)
	for _, a := range arms {
		state := e.states[a.Name]
		if state.finished == 0 {
			return 0
		}
		each += state.paid / float64(state.finished)
	}
	if !e.phase.chooses() {
		episodes := float64(e.progress.Total-e.progress.Done) / float64(len(arms))
		return e.progress.Cost + each*episodes
	}
	if e.progress.Cost == 0 {
		return 0
	}
	// The arms are still to come, on the share of episodes that is being selected.
	selection := e.states[e.phase.arms[0].Name]
	share := float64(selection.below) / float64(selection.finished)
	judged := float64(e.job.plan.Data.Len())
	if e.job.opts.Episodes > 0 && share > 0 {
		judged = min(judged, float64(e.job.opts.Episodes)/share)
	}
	total := e.progress.Cost + each*max(judged-float64(selection.finished), 0)
	for _, a := range e.job.verdict().arms {
		trials := share*judged*float64(e.job.opts.Repeats) - float64(e.states[a.Name].finished)
		total += max(trials, 0) * e.needs[a.Name].Likely(e.pool)
	}
	return total
}

// reportWaiting says so each second while a service or an arm is down, when no trial ends.
func (e *engine) reportWaiting(ended <-chan struct{}) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		e.mu.Lock()
		waiting := cmp.Or(e.pool.Waiting(), e.waitingForArm)
		if waiting != e.progress.Waiting {
			e.progress.Waiting = waiting
			e.report()
		}
		e.mu.Unlock()
	}
}
