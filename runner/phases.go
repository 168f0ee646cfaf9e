package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/stats"
)

// runPhases does all that the journal lacks, unless the run stops first.
func (e *engine) runPhases(ctx context.Context) {
	ended := make(chan struct{})
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer close(ended)
	watchers.Go(func() { e.reportWaiting(ended) })
	watchers.Go(func() {
		select {
		case <-e.job.opts.Session.Stop:
			e.executor.Halt(interrupted)
		case <-ended:
		}
	})

	episodes := e.job.plan.Data
	for _, p := range e.job.phases {
		switch {
		case !p.chooses():
			e.runVerdict(ctx, p, episodes)
		case p == e.job.searchPhase():
			episodes = e.runSearch(ctx, p, episodes)
		case p.spec.Below == nil:
			e.runTrials(ctx, p, cmp.Or(p.spec.Data, episodes))
		default:
			episodes = e.selectBelow(ctx, p, episodes)
		}
		if episodes == nil {
			return
		}
	}
}

// checkpoints lists the numbers of episodes after which a run may stop early. The last is all of them.
func (j *job) checkpoints(episodes int) []stats.Look {
	switch {
	case !j.opts.StopEarly:
		return []stats.Look{{N: episodes}}
	case j.plan.compares() > 2:
		return stats.RaceLooks(episodes, stats.Options{})
	}
	return stats.Looks(episodes, stats.Options{})
}

// runVerdict takes the episodes through the arms: all at once or, to stop early,
// up to each checkpoint in turn. A checkpoint waits for all of its episodes and
// sees no others, so which calls came back first cannot sway it.
func (e *engine) runVerdict(ctx context.Context, p *phase, episodes *dataset.Set) {
	m := &e.archive.Manifest
	for _, at := range e.job.checkpoints(episodes.Len()) {
		later := inputs.Slice(episodes, at.N, episodes.Len())
		if later.Len() > 0 && (m.Episodes != nil && at.N < *m.Episodes || e.finishedAny(p, later)) {
			continue // an earlier attempt, or a selection under a cap, went past it
		}
		m.Selected, m.Episodes, m.Alpha = episodes.Len(), new(at.N), cmp.Or(at.Alpha, m.Alpha)
		e.saveManifest()
		e.runTrials(ctx, p, inputs.Slice(episodes, 0, at.N))
		if e.outOfCallsAt != "" {
			e.endAtLimit(episodes)
			return
		}
		if later.Len() == 0 {
			return
		}
		r := e.tally.Report()
		if slices.ContainsFunc(r.Arms, func(a results.ArmSummary) bool { return a.Unfinished > 0 }) {
			return
		}
		e.mu.Lock()
		e.tally.DropBeaten(r)
		e.mu.Unlock()
		if r.Settled() {
			e.saveManifest()
			return
		}
	}
}

func (e *engine) saveManifest() {
	if err := e.archive.SaveManifest(); err != nil {
		e.stop(unwritable + err.Error())
	}
}

func (e *engine) finishedAny(p *phase, episodes *dataset.Set) bool {
	for i := range episodes.Len() {
		if slices.ContainsFunc(p.arms, func(a *arm) bool { return e.finished(a, episodes.ID(i)) }) {
			return true
		}
	}
	return false
}

// finished reports whether an episode's first trial in an arm needs no more work.
func (e *engine) finished(a *arm, episode string) bool {
	return e.tally.Finished(results.Key{Episode: episode, Arm: a.Name, Repeat: 1})
}

// runTrials takes each episode through a phase's arms.
func (e *engine) runTrials(ctx context.Context, p *phase, data *dataset.Set) {
	tasks := e.tasksOf(p, data)
	e.finishTasks(ctx, p, data, tasks, func(todo []task) {
		each := len(todo[0].arms)
		progress := Progress{Phase: "running", Done: each * (len(tasks) - len(todo)), Total: each * len(tasks)}
		if p.chooses() {
			progress.Phase = "selecting"
		}
		e.beginPhase(p, progress)
	})
}

// finishTasks does those that the journal lacks, and reports whether all are finished. What an outage left
// unfinished is tried again, for as long as that gets anywhere. Each such round is announced.
func (e *engine) finishTasks(ctx context.Context, p *phase, data *dataset.Set, tasks []task, announce func(todo []task)) bool {
	left := math.MaxInt
	for round := 0; ; round++ {
		if !p.chooses() {
			e.reopenStale()
		}
		todo := e.unfinished(tasks, data)
		if len(todo) == 0 || e.stopped != "" || round > 1 && len(todo) >= left && !e.again {
			return len(todo) == 0
		}
		left, e.again = len(todo), false
		announce(todo)
		e.dispatch(ctx, p, data, todo)
		for _, a := range p.arms {
			e.resolveDoubts(ctx, a)
		}
	}
}

// reopenStale marks as unfinished the trials whose replies cannot stand beside the others.
func (e *engine) reopenStale() {
	if stale := e.sources.Stale(e.archive.Manifest.Started); stale != nil {
		e.reopen(func(_ *results.Trial, c results.Call) bool { return stale(c) })
	}
	if !e.sources.Changed() {
		return
	}
	split := e.sources.Split(e.compared(func(t *results.Trial) bool { return t.Unfinished == "" }))
	const most = 2 // in case the names keep changing
	e.reopen(func(t *results.Trial, c results.Call) bool { return t.Redone < most && split(t, c) })
}

// compared visits the trials of the verdict that match.
func (e *engine) compared(match func(*results.Trial) bool) iter.Seq[*results.Trial] {
	return func(yield func(*results.Trial) bool) {
		for t, err := range e.journal.Find(func(t *results.Trial) bool { return !e.job.arm(t.Arm).phase.chooses() && match(t) }) {
			if err != nil {
				e.stop(err.Error())
			}
			if err != nil || !yield(t) {
				return
			}
		}
	}
}

// reopen drops the scores of each trial that has a stale call, and its output too if such a call made it.
func (e *engine) reopen(stale func(*results.Trial, results.Call) bool) {
	hasStale := func(t *results.Trial, calls []results.Call) bool {
		return slices.ContainsFunc(calls, func(c results.Call) bool { return stale(t, c) })
	}
	for t := range e.compared(func(t *results.Trial) bool { return hasStale(t, slices.Collect(t.AllCalls())) }) {
		if hasStale(t, t.Calls) {
			t.Output, t.Transcript, t.Failure, t.Calls, t.Later = "", nil, "", nil, nil
		}
		t.Scorings, t.Unfinished = nil, "its replies are too old, or from another served model"
		t.Redone++
		e.sources.Reopened(t)
		e.record(t)
		e.again = true
	}
}

// AuditName is the name of every audit's archive.
const AuditName = "eval"

// selectBelow judges the stored outputs once and returns those below the
// threshold. With --episodes it judges in waves, and stops when it has enough.
// It returns nil if an interruption left the choice open.
func (e *engine) selectBelow(ctx context.Context, p *phase, data *dataset.Set) *dataset.Set {
	a, verdict := p.arms[0], e.job.verdict()
	e.reuseAudits(a, data)
	want := data.Len()
	if e.job.opts.Episodes > 0 {
		want = min(want, e.job.opts.Episodes)
	}
	var chosen []int
	compared := 0
	for judged := 0; judged < data.Len() && len(chosen) < want; {
		// Enough to find the rest at the rate seen so far, but at most double.
		size := max(want-len(chosen), min(judged, (want-len(chosen))*(judged+1)/(len(chosen)+1)))
		// A cap must not go on selecting episodes that it cannot then compare.
		waiting := len(chosen) - compared
		room := e.affordable(waiting+data.Len()-judged, p, verdict) - waiting
		if room < min(size, data.Len()-judged) && room < waiting && waiting > 0 && e.job.searchPhase() == nil {
			e.archive.Manifest.Selected = len(chosen)
			e.runTrials(ctx, verdict, data.Pick(chosen))
			compared = len(chosen)
			continue
		}
		wave := inputs.Slice(data, judged, judged+min(size, max(room, 1)))
		e.runTrials(ctx, p, wave)
		for i := range wave.Len() {
			id := wave.ID(i)
			// Without --episodes, a late episode joins on resume and displaces no other.
			if !e.finished(a, id) && (e.stopped != "" || e.job.opts.Episodes > 0 || e.job.opts.StopEarly || e.job.searchPhase() != nil) {
				return nil
			}
			if e.isBelow(a, id) && len(chosen) < want {
				chosen = append(chosen, judged+i)
			}
		}
		judged += wave.Len()
	}
	return data.Pick(chosen)
}

func (e *engine) isBelow(a *arm, episode string) bool {
	if a.phase.spec.Below == nil {
		return false
	}
	v, scored := e.tally.Value(a.Name, episode, cmp.Or(a.phase.spec.BelowOn, results.Overall))
	return scored && results.Round(v) < *a.phase.spec.Below
}

// reuseAudits takes selecting scores from the newest audits in which the same
// judge saw the same text. Such a score is as good as a new one for selecting,
// and like any selecting score it is never a baseline.
func (e *engine) reuseAudits(a *arm, data *dataset.Set) {
	if e.job.opts.NoCache {
		return
	}
	for _, audit := range e.job.earlier(AuditName) {
		if !audit.Manifest.Questions.Findings || audit.Manifest.Started.After(e.archive.Manifest.Started) {
			continue
		}
		if n := e.reuseAudit(audit, a, data); n > 0 {
			m := &e.archive.Manifest
			m.Notices = append(m.Notices, fmt.Sprintf("%s came from the audit %s.", words.Plural(n, "selecting score", "selecting scores"), audit.Manifest.ID))
		}
	}
}

func (e *engine) reuseAudit(audit *results.Archive, a *arm, data *dataset.Set) (reused int) {
	judge := a.primary
	sameJudge := func(arm results.Arm) bool { return arm.Primary().Fingerprint == judge.Fingerprint }
	if !slices.ContainsFunc(audit.Manifest.Arms, sameJudge) {
		return 0
	}
	audited, err := dataset.Open(audit.Path(results.EpisodesFile))
	if err != nil {
		return 0
	}
	defer audited.Close()
	// seen hashes all that the judge was shown of an episode beside the output.
	seen := func(episode dataset.Episode) [sha256.Size]byte {
		var shown []string
		for _, field := range judge.Context {
			text, _ := episode.Text(field) // missing on both sides is the same too
			shown = append(shown, text)
		}
		return sha256.Sum256(fmt.Appendf(nil, "%q", shown))
	}
	then, now := map[string][sha256.Size]byte{}, map[string]int{}
	for episode, err := range audited.All() {
		if err == nil {
			then[episode.ID] = seen(episode)
		}
	}
	for i := range data.Len() {
		now[data.ID(i)] = i
	}
	for trial, err := range audit.Trials() {
		if err != nil {
			break
		}
		key := results.Key{Episode: trial.Episode, Arm: a.Name, Repeat: 1}
		i, ok := now[trial.Episode]
		if !ok || trial.Repeat != 1 || trial.Unfinished != "" || len(trial.Scorings) == 0 || e.tally.Finished(key) {
			continue
		}
		scoring := trial.Scorings[0]
		episode, err := data.At(i)
		text, _ := episode.Text(a.Stored)
		if err == nil && scoring.Fingerprint == judge.Fingerprint && scoring.Error == "" && text == trial.Output && seen(episode) == then[trial.Episode] {
			scoring.Scorer, scoring.Calls = judge.Name, nil
			e.record(&results.Trial{Key: key, Groups: e.job.groups(episode), Output: text, Scorings: []results.Scoring{scoring}})
			reused++
		}
	}
	return reused
}
