package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
)

// Reasons for a run to stop.
const (
	interrupted = "interrupted"
	unwritable  = "the archive cannot be written: "
)

// An engine hands out a job's trials and records them.
type engine struct {
	*job
	executor
	pool    *providers.Pool
	archive *results.Archive
	journal *results.Journal
	workers int

	mu       sync.Mutex
	tally    *results.Tally
	progress Progress
	// barren counts, by arm, the trials without a score; -1 once one has had a score.
	barren  map[string]int
	stopped string // why no more trials start
}

// An executor carries out trials: a bench here, or workers elsewhere.
type executor interface {
	carryOut(ctx context.Context, arms []*arm, e dataset.Episode, records []*results.Trial, made func(results.Trial)) error
	// spent is what the budget has counted, in US dollars.
	spent() float64
	// halt starts no more work, and lets what is under way end.
	halt(why string)
}

// A task is one episode through one arm or, to be judged pairwise, through both.
type task struct {
	arms          []*arm
	index, repeat int
}

func (t task) key(data *dataset.Set, a *arm) results.Key {
	return results.Key{Episode: data.ID(t.index), Arm: a.Name, Repeat: t.repeat}
}

// trials takes each episode through each arm, skipping what is already done.
// It goes episode by episode, so that a run cut short has whole pairs.
func (e *engine) trials(ctx context.Context, phase string, data *dataset.Set, arms []*arm, repeats int) {
	var todo []task
	together := 1
	if e.Pairwise {
		together = len(arms)
	}
	for i := range data.Len() {
		for repeat := 1; repeat <= repeats; repeat++ {
			for some := range slices.Chunk(arms, together) {
				t := task{some, i, repeat}
				if slices.ContainsFunc(some, func(a *arm) bool { return !e.tally.Finished(t.key(data, a)) }) {
					todo = append(todo, t)
				}
			}
		}
	}
	if len(todo) == 0 {
		return
	}
	total := data.Len() * repeats * len(arms)
	e.progress = Progress{Phase: phase, Done: total - len(todo)*together, Total: total, Cost: e.spent()}
	e.Progress(e.progress)
	next := func() (t task, ok bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.halted(ctx) != nil {
			e.stopped = cmp.Or(e.stopped, interrupted)
		}
		if ok = len(todo) > 0 && e.stopped == ""; ok {
			t, todo = todo[0], todo[1:]
		}
		return t, ok
	}
	var wg sync.WaitGroup
	for range min(e.workers, len(todo)) {
		wg.Go(func() {
			for t, ok := next(); ok; t, ok = next() {
				e.trial(ctx, data, t)
			}
		})
	}
	wg.Wait()
}

func (e *engine) trial(ctx context.Context, data *dataset.Set, t task) {
	episode, err := data.At(t.index)
	if err != nil {
		e.stop(err.Error())
		return
	}
	records := make([]*results.Trial, len(t.arms))
	var before *results.Trial
	for i, a := range t.arms {
		records[i] = &results.Trial{Key: t.key(data, a), Groups: e.groups(episode)}
		earlier, err := e.journal.CutShort(records[i].Key)
		if err != nil {
			e.stop(err.Error())
			return
		}
		if before = earlier; earlier.Output != "" {
			records[i].Output, records[i].Calls, records[i].Millis = earlier.Output, earlier.Calls, earlier.Millis
		}
	}
	if e.GiveUp && before.Outage {
		giveUp(t.arms, records, before.Unfinished)
	} else if err := e.carryOut(ctx, t.arms, episode, records, e.checkpoint); err != nil {
		e.interrupt(records, err)
	}
	for i, a := range t.arms {
		records[i].Exempt = a.exempt(episode, records[i])
	}
	e.record(records...)
}

// exempt keeps a trial that went wrong from counting against checks that its episode does not have.
func (a *arm) exempt(e dataset.Episode, t *results.Trial) (names []string) {
	if t.Failure == "" && t.Unfinished == "" && !slices.ContainsFunc(t.Scorings, func(s results.Scoring) bool { return s.Error != "" }) {
		return nil
	}
	for _, s := range a.scorers {
		if s.Exempt != nil {
			names = append(names, s.Exempt(e)...)
		}
	}
	return names
}

// checkpoint saves an output that took long and that no cache holds.
func (e *engine) checkpoint(record results.Trial) {
	if record.Output != "" && len(record.Calls) == 0 && record.Millis >= score.Millis(100*time.Millisecond) {
		record.Unfinished = "not yet scored"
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
	if failure.Kind == providers.Halted {
		e.stop(failure.Message)
	}
}

// giveUp ends trials that a service keeps failing. One with no output counts
// against its arm, which could otherwise win by timing out on the hard episodes.
func giveUp(arms []*arm, records []*results.Trial, why string) {
	for i, record := range records {
		if record.Output == "" {
			record.Failure = why
			continue
		}
		for _, s := range arms[i].scorers {
			record.Scorings = append(record.Scorings, results.Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint})
			if last := &record.Scorings[len(record.Scorings)-1]; len(s.Roles) > 0 || len(record.Scorings) == 1 {
				last.Error = why
			}
		}
	}
}

func (e *engine) stop(why string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = cmp.Or(e.stopped, why)
}

// record counts trials only once they are on disk, so that totals match the journal.
func (e *engine) record(trials ...*results.Trial) {
	err := e.journal.Append(trials...)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range trials {
		if err == nil {
			err = e.tally.Add(t)
		}
		if err != nil {
			e.stopped = cmp.Or(e.stopped, unwritable+err.Error())
			e.halt(e.stopped)
		} else if t.Unfinished == "" && e.progress.Total > 0 {
			e.watch(t)
			if e.Trial != nil {
				e.Trial(&e.archive.Manifest, t)
			}
			e.progress.Done++
			e.progress.Cost = e.spent()
			e.Progress(e.progress)
		}
	}
}

// watch stops a new run from paying its way through a dataset when an arm or
// its judge plainly does not work. Resuming it goes on regardless.
func (e *engine) watch(t *results.Trial) {
	const patience = 30
	cause := t.Failure
	if i := slices.IndexFunc(t.Scorings, func(s results.Scoring) bool { return s.Error != "" && len(s.Scores) == 0 }); i >= 0 {
		cause = t.Scorings[i].Error
	}
	if cause == "" || e.resumed != nil || e.barren[t.Arm] < 0 {
		e.barren[t.Arm] = -1
	} else if e.barren[t.Arm]++; e.barren[t.Arm] == patience && e.progress.Total-e.progress.Done > 2*patience && len(e.models) > 0 && !e.Offline {
		e.stopped = cmp.Or(e.stopped, fmt.Sprintf("the first %d trials of %s all went wrong: %s", patience, t.Arm, cause))
		e.halt(e.stopped)
	}
}

// countWorkers keeps every provider's slots full. Under a budget it starts no
// more trials than can finish, or all would stop halfway.
func (e *engine) countWorkers() int {
	slots := map[string]int{}
	for _, m := range e.models {
		if !e.Offline {
			slots[m.Provider] = e.pool.Limit(m.Provider)
		}
	}
	workers := max(2*runtime.GOMAXPROCS(0), len(e.arms)*cmp.Or(e.Concurrency, ownCodeAtOnce))
	for _, n := range slots {
		workers += 2 * n
	}
	if e.MaxCost > 0 && !e.Offline {
		if est, err := e.estimate(e.pool); err == nil && est.Usage.Cost != nil && *est.Usage.Cost > e.MaxCost {
			affordable := (e.MaxCost - e.spent()) / *est.Usage.Cost * float64(est.Trials)
			workers = min(workers, max(int(affordable), len(e.arms)))
		}
	}
	return workers
}
