package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/execute"
	"github.com/exp/exp/runner/internal/forecast"
	"github.com/exp/exp/runner/internal/prefixes"
	"github.com/exp/exp/runner/internal/reuse"
	"github.com/exp/exp/runner/internal/streak"
	"github.com/exp/exp/runner/score"
)

// Reasons for a run to stop.
const (
	interrupted = "interrupted"
	unwritable  = "the archive cannot be written: "
)

// An engine hands out a job's trials and records them.
type engine struct {
	job      *job
	executor execute.Executor
	pool     *providers.Pool
	budget   *providers.Budget
	archive  *results.Archive
	journal  *results.Journal
	workers  int
	ledger   *results.Ledger
	// needs is what one trial of each arm is expected to take.
	needs map[string]forecast.Needs // by arm
	// givens is written only between rounds of a search.
	givens map[given]string
	// maxCalls limits a run with a search, in which an episode of the verdict is expected to take pairCalls.
	maxCalls, pairCalls float64

	mu       sync.Mutex
	tally    *results.Tally
	progress Progress
	states   map[string]*armState // by arm
	sources  *reuse.Sources
	phase    *phase // under way
	// again is set when a round has left trials unfinished that the next can finish.
	again         bool
	waitingForArm string
	overBudget    bool
	outOfCallsAt  string // the first episode that the limit on calls had no room for
	stopped       string // why no more trials start
}

// An armState is what the trials so far have shown of an arm.
type armState struct {
	failures streak.Watch
	// worked is a trial that gave an output, if any has.
	worked results.Key
	// paid is what its finished trials cost, and paying counts those that cost anything.
	paid             float64
	finished, paying int
	// calls counts those of its finished trials, and cached those of them that another run paid for.
	calls, cached int
	// unscorable counts the outputs in a row whose scoring a service failed.
	unscorable int
	// below counts the episodes that it selects.
	below int
	// files are those of its program, as they were when it first ran.
	files map[string]string
	// wrong counts its first trials, for as long as all went wrong; then it is -1.
	wrong int
}

// privateCache, in the archive, holds the calls of a run that skips the shared
// cache, until it is complete: a resume must not pay for them again.
const privateCache = ".calls"

// newEngine claims the archive, and reads what earlier attempts did and spent. With no remote executor, trials run here.
func newEngine(j *job, archive *results.Archive, remote *execute.Remote) (_ *engine, err error) {
	e := &engine{job: j, archive: archive, tally: results.NewTally(&archive.Manifest), states: map[string]*armState{}, sources: reuse.NewSources(), givens: map[given]string{}}
	for _, a := range j.arms {
		e.states[a.Name] = &armState{}
	}
	c := j.poolConfig()
	if !j.offline && (j.opts.MaxCost > 0 || len(j.phases) > 1) { // for the cap, or the projected total
		var like forecast.Like
		if e.needs, like, err = j.forecast(forecastSample); err != nil {
			return nil, err
		}
		c.Replies = like.Replies
	}
	if e.journal, err = archive.OpenJournal(e.count); err != nil {
		return nil, err
	}
	if e.ledger, err = archive.OpenLedger(); err != nil {
		return nil, errors.Join(err, e.journal.Close())
	}
	paid := e.tally.Spent()
	spent := providers.Spending{Billed: max(e.ledger.Billed, paid), Bound: max(e.ledger.Bound, paid), Calls: e.ledger.Calls}
	e.budget = providers.NewBudget(j.opts.MaxCost, spent, func(s providers.Spending) error { return e.ledger.Save(s.Billed, s.Bound, s.Calls) })
	c.Payer, c.Budget = archive.Manifest.Token, e.budget
	if j.opts.NoCache || c.CacheDir == "" {
		c.CacheDir = archive.Path(privateCache)
	}
	e.pool = providers.NewPool(c)
	e.executor, e.workers = newLocal(j, e.pool), e.countWorkers()
	if remote != nil {
		remote.Budget = e.budget
		e.executor, e.workers = remote, remote.Window
	}
	return e, nil
}

// close gives up the claim on the archive. All that was written is unbuffered, so nothing can be lost.
func (e *engine) close() {
	_ = e.ledger.Close()
	_ = e.journal.Close()
}

// trial does one task, and records it. Its turn is its place among those of its round.
func (e *engine) trial(ctx context.Context, p *phase, data *dataset.Set, t task, turn int, counts prefixes.Counts) {
	episode, err := data.At(t.index)
	if err != nil {
		e.stop(err.Error())
		return
	}
	w := e.newWork(p, t.arms, episode)
	w.Given, w.Counts = e.givenTo(t.arms[0], t.repeat), counts
	var outage string
	upstreamKept := false
	for _, a := range t.arms {
		key := t.key(data, a)
		before, err := e.journal.Last(key)
		if err != nil {
			e.stop(err.Error())
			return
		}
		if before.Outage {
			outage = before.Unfinished
		}
		record := &results.Trial{Key: key, Groups: e.job.groups(episode), Redone: before.Redone, Redrawn: before.Redrawn, Untested: a.primary.Untested(episode)}
		if record.Untested == results.Skipped { // only in a suite, whose tasks have one arm
			e.record(record)
			e.noteOutcome(turn, nil)
			return
		}
		// What a treatment came to stands, unless the stage before it is made again.
		upstreamKept = (before.HasOutput() || before.Failure != "") && (a.link.after == "" || upstreamKept)
		if upstreamKept {
			record.Output, record.Transcript, record.Failure, record.Later = before.Output, before.Transcript, before.Failure, before.Later
			record.Calls, record.Millis, record.Program = before.Calls, before.Millis, before.Program
		}
		w.Trials = append(w.Trials, record)
	}
	if e.job.opts.GiveUp && outage != "" {
		giveUp(t.arms, w.Trials, outage)
	} else if err := e.executor.Do(ctx, w); err != nil {
		e.interrupt(w.Trials, err)
	}
	for i, a := range t.arms {
		e.checkProgram(w.Trials[i])
		w.Trials[i].Exempt = a.exempt(episode, w.Trials[i])
	}
	e.record(w.Trials...)
	e.noteOutcome(turn, w.Trials)
}

func (e *engine) newWork(p *phase, arms []*arm, episode dataset.Episode) execute.Work {
	e.mu.Lock()
	defer e.mu.Unlock()
	w := execute.Work{Episode: episode, Made: e.saveOutput}
	if !p.chooses() {
		w.Reuse = e.sources.Rules(time.Now())
	}
	if e.budget.Capped() {
		w.LikelyCost = e.likelyCost(arms)
	}
	return w
}

// exempt keeps a trial that went wrong from counting against checks that its episode does not have.
func (a *arm) exempt(e dataset.Episode, t *results.Trial) (names []string) {
	if t.Failure == "" && t.Unfinished == "" && !slices.ContainsFunc(t.Scorings, func(s results.Scoring) bool { return s.Error != "" }) {
		return nil
	}
	for _, s := range a.scorers {
		names = append(names, s.Exempt(e)...)
	}
	return names
}

// saveOutput saves an output that took long and that no cache holds.
func (e *engine) saveOutput(record results.Trial) {
	if e.job.plan.Questions.Findings { // an audit, whose outputs the episodes hold
		return
	}
	if record.HasOutput() && (len(record.Calls) == 0 || record.Program != nil) && record.Millis >= score.Millis(100*time.Millisecond) {
		record.Unfinished = "not yet scored"
		e.checkProgram(&record)
		e.record(&record)
	}
}

// interrupt marks trials for another attempt.
func (e *engine) interrupt(records []*results.Trial, err error) {
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok {
		failure = &providers.Error{Kind: providers.Halted, Message: interrupted}
	}
	for _, record := range records {
		record.Unfinished, record.Outage = failure.Message, failure.Kind == providers.Outage
	}
	switch {
	case failure.Kind == providers.Uncached:
		e.mu.Lock()
		e.sources.Paying, e.again = true, true
		e.mu.Unlock()
	case failure.Kind == providers.OverBudget:
		e.mu.Lock()
		e.overBudget = true
		e.mu.Unlock()
		if e.budget.Closed() {
			e.stop(failure.Message)
		}
	case failure.Kind == providers.Halted && !errors.Is(err, errPaused):
		e.stop(failure.Message)
	}
}

// giveUp ends trials that a service keeps failing. One with no output counts
// against its arm, which could otherwise win by timing out on the hard episodes.
func giveUp(arms []*arm, records []*results.Trial, why string) {
	for i, record := range records {
		if !record.HasOutput() {
			record.Failure = cmp.Or(record.Failure, why)
			continue
		}
		for _, s := range arms[i].scorers {
			scoring := results.Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint}
			if len(s.Roles) > 0 || s.Name == arms[i].primary.Name {
				scoring.Error = why
			}
			record.Scorings = append(record.Scorings, scoring)
		}
	}
}

func (e *engine) stop(why string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = cmp.Or(e.stopped, why)
	e.job.stopped.Store(new(e.stopped))
}

// record counts trials only once they are on disk, so that totals match the journal.
func (e *engine) record(trials ...*results.Trial) {
	err := e.journal.Append(trials...)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range trials {
		if err == nil {
			err = e.count(t)
		}
		if err != nil {
			e.stopped = cmp.Or(e.stopped, unwritable+err.Error())
			e.executor.Halt(e.stopped)
		} else if t.Unfinished == "" && e.progress.Total > 0 {
			if t.Untested != results.Skipped {
				e.watchStart(t)
			}
			if e.job.opts.Session.Trial != nil {
				e.job.opts.Session.Trial(&e.archive.Manifest, t)
			}
			e.progress.Done = min(e.progress.Done+1, e.progress.Total)
			e.report()
		}
	}
}

// count takes in a trial of the journal, from this process or an earlier one.
func (e *engine) count(t *results.Trial) error {
	if err := e.tally.Add(t); err != nil {
		return err
	}
	a, state := e.job.arm(t.Arm), e.states[t.Arm]
	defer a.setPriced()
	if t.HasOutput() {
		state.worked = t.Key
	}
	if t.Program != nil && t.State() != results.Pending {
		state.files = t.Program.Files
	}
	if !a.phase.chooses() {
		e.sources.Note(t)
	}
	if t.Unfinished != "" || t.Untested == results.Skipped {
		return nil
	}
	state.finished++
	for c := range t.AllCalls() {
		state.calls++
		if c.Cached {
			state.cached++
		}
	}
	if e.isBelow(a, t.Episode) {
		state.below++
	}
	if paid := t.Paid(); paid > 0 {
		state.paid += paid
		state.paying++
	}
	return nil
}
