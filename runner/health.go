package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/execute"
	"github.com/exp/exp/runner/internal/streak"
)

// maxRedone bounds how often a trial's failure is put down to an outage.
const maxRedone = 3

// errPaused turns back the trials of an arm that is in doubt.
var errPaused = &providers.Error{Kind: providers.Halted, Message: "the arm was paused after many failures in a row"}

// noteOutcome pauses an arm that has worked and now fails too often for chance.
func (e *engine) noteOutcome(turn int, records []*results.Trial) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range e.phase.arms {
		var o streak.Outcome
		i := slices.IndexFunc(records, func(t *results.Trial) bool { return t.Arm == a.Name })
		if i >= 0 && (a.link.after == "" || records[i-1].HasOutput()) { // or else the arm was never tried
			o = streak.Of(records[i])
			e.watchScoring(records[i], records)
		}
		state := e.states[a.Name]
		state.failures.Add(turn, o)
		switch {
		case !state.failures.InDoubt():
		case state.worked != results.Key{}:
			a.paused.Store(true)
		case o.Outage:
			e.stopped = cmp.Or(e.stopped, fmt.Sprintf("%s has not answered once: %s", a.Name, o.Cause))
		}
	}
}

// watchScoring stops paying for outputs when a service that is up fails every request to score them.
func (e *engine) watchScoring(t *results.Trial, beside []*results.Trial) {
	const most = 30
	state := e.states[t.Arm]
	if !t.Outage || slices.ContainsFunc(beside, func(t *results.Trial) bool { return !t.HasOutput() }) {
		state.unscorable = 0
		return
	}
	state.unscorable++
	if state.unscorable == most {
		e.stopped = cmp.Or(e.stopped, t.Unfinished)
	}
}

// resolveDoubts finds out whose fault a round's streaks of failures were. They are
// tried once more in any case, since a short outage is over before anyone looks.
func (e *engine) resolveDoubts(ctx context.Context, a *arm) {
	state := e.states[a.Name]
	hasWorked := state.worked != results.Key{}
	if !hasWorked && e.stopped == "" {
		return // until it works, its failures may well be its own
	}
	doubted := state.failures.Doubted()
	if a.paused.Swap(false) {
		e.again = true
	}
	if len(doubted) == 0 {
		return
	}
	cause := doubted[len(doubted)-1].Cause
	lone := slices.DeleteFunc(slices.Clone(doubted), func(o streak.Outcome) bool { return !o.Outage || !o.Alone || !o.Program })
	doubted = e.reopenFailures(doubted, 1)
	e.awaitArm(ctx, a, cause, func() {
		doubted = e.reopenFailures(doubted, maxRedone)
		e.again = true
	})
	state.failures.Accept(len(doubted))
	for _, o := range lone {
		e.record(&results.Trial{Key: o.Key, Unfinished: o.Cause, Outage: true, Redone: o.Redone, Redrawn: true})
	}
}

// reopenFailures marks as unfinished those that were redone fewer times than a limit, and returns the others.
func (e *engine) reopenFailures(doubted []streak.Outcome, limit int) (standing []streak.Outcome) {
	for _, o := range doubted {
		switch {
		case o.Outage: // unfinished already
		case o.Redone < limit:
			e.record(&results.Trial{Key: o.Key, Unfinished: "one of many failures in a row: " + o.Cause, Redone: o.Redone + 1})
			e.again = true
		default:
			standing = append(standing, o)
		}
	}
	return standing
}

// awaitArm tries the arm on an episode that worked until it works again. It calls
// down if the first try fails, and stops the run if the arm does not come back.
func (e *engine) awaitArm(ctx context.Context, a *arm, cause string, down func()) {
	defer e.setWaiting("")
	down = sync.OnceFunc(down)
	for start := time.Now(); e.mayGoOn(ctx, nil) && !e.works(ctx, a); {
		down()
		lost := time.Since(start)
		if lost >= e.job.opts.Session.patience {
			e.stop(fmt.Sprintf("for %v, %s failed even on an episode that had worked: %s", e.job.opts.Session.patience, a.Name, cause))
			return
		}
		e.setWaiting(fmt.Sprintf("waiting for %s, %v of at most %v: %s", a.Name, lost.Round(time.Second), e.job.opts.Session.patience, cause))
		select {
		case <-time.After(providers.Pause(lost)):
		case <-e.job.opts.Session.Stop:
		case <-ctx.Done():
		}
	}
}

// works reports whether the arm still gives an output on the episode that last worked.
func (e *engine) works(ctx context.Context, a *arm) bool {
	key := e.states[a.Name].worked
	for i := range e.job.plan.Data.Len() {
		if e.job.plan.Data.ID(i) != key.Episode {
			continue
		}
		episode, err := e.job.plan.Data.At(i)
		if err != nil {
			break
		}
		w := execute.Work{Episode: episode, Probe: true}
		for link := a; link != nil; link = e.job.arm(link.link.after) {
			key.Arm = link.Name
			record, err := e.journal.Last(key) // the stages before are not made again
			if link == a || err != nil || !record.HasOutput() {
				record = &results.Trial{Key: key}
			}
			record.Unfinished, w.Given = "", e.givenTo(link, key.Repeat)
			w.Trials = slices.Insert(w.Trials, 0, record)
		}
		if err := e.executor.Do(ctx, w); err != nil {
			e.interrupt(w.Trials, err)
		}
		return streak.Of(w.Trials[len(w.Trials)-1]).Cause == ""
	}
	return true
}

func (e *engine) setWaiting(why string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waitingForArm, _, _ = strings.Cut(why, "\n")
}

// watchStart stops a new run from paying its way through a dataset when an arm or
// its judge plainly does not work. Resuming it goes on regardless.
func (e *engine) watchStart(t *results.Trial) {
	const patience = 30
	state, cause := e.states[t.Arm], t.Failure
	if i := slices.IndexFunc(t.Scorings, func(s results.Scoring) bool { return s.Error != "" && len(s.Scores) == 0 }); i >= 0 {
		cause = t.Scorings[i].Error
	}
	// One candidate of many that always fails is a result, and costs no judging.
	oneOfMany := t.Failure != "" && e.job.plan.compares() > 2 && t.Arm != e.phase.arms[0].Name
	if cause == "" || oneOfMany || e.job.resumed != nil || state.wrong < 0 {
		state.wrong = -1
		return
	}
	state.wrong++
	if state.wrong == patience && e.progress.Total-e.progress.Done > 2*patience && len(e.job.models) > 0 && !e.job.offline {
		e.stopped = cmp.Or(e.stopped, fmt.Sprintf("the first %d trials of %s all went wrong: %s", patience, t.Arm, cause))
		e.executor.Halt(e.stopped)
	}
}

// checkProgram turns back a trial whose program is no longer the one that the arm began with.
func (e *engine) checkProgram(t *results.Trial) {
	if t.Program == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	state := e.states[t.Arm]
	for name, hash := range t.Program.Files {
		if began, known := state.files[name]; known && began != hash {
			why := name + " changed during the run; restore it, or start a new run"
			*t = results.Trial{Key: t.Key, Groups: t.Groups, Redone: t.Redone + 1, Unfinished: why}
			e.stopped = cmp.Or(e.stopped, why)
			return
		}
	}
}
