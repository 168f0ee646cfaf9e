package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/prefixes"
)

// A task names a piece of work.
type task struct {
	arms          []*arm
	index, repeat int
}

func (t task) key(data *dataset.Set, a *arm) results.Key {
	return results.Key{Episode: data.ID(t.index), Arm: a.Name, Repeat: t.repeat}
}

// tasksOf goes episode by episode, so that a run cut short has whole pairs.
func (e *engine) tasksOf(p *phase, data *dataset.Set) (tasks []task) {
	together := max(len(p.arms[0].link.stages), 1)
	if p.arms[0].primary.Relative {
		together = len(p.arms)
	}
	for i := range data.Len() {
		for repeat := 1; repeat <= p.repeats; repeat++ {
			for some := range slices.Chunk(p.arms, together) {
				if dropped := e.archive.Manifest.Arm(some[0].Name).Dropped; dropped == nil || i < dropped.After {
					tasks = append(tasks, task{some, i, repeat})
				}
			}
		}
	}
	return tasks
}

func (e *engine) unfinished(tasks []task, data *dataset.Set) (todo []task) {
	for _, t := range tasks {
		if slices.ContainsFunc(t.arms, func(a *arm) bool { return !e.tally.Finished(t.key(data, a)) }) {
			todo = append(todo, t)
		}
	}
	return todo
}

// dispatch hands tasks to the workers in order, until none is left, the run
// stops or an arm is in doubt. It returns when all that began have ended.
func (e *engine) dispatch(ctx context.Context, p *phase, data *dataset.Set, todo []task) {
	e.beginRound(p)
	open := openEpisodes{tasks: map[int]int{}, closed: make(chan struct{}, 1)}
	round := countTrials(todo)
	turns := make(chan int)
	held := semaphore.NewWeighted(bytesInFlight)
	var wg sync.WaitGroup
	for range min(e.workers, len(todo)) {
		wg.Go(func() {
			for turn := range turns {
				e.trial(ctx, p, data, todo[turn], turn, prefixes.Counts{Episode: countTrials(ofEpisode(todo, turn)), Round: round})
				held.Release(e.weight(todo[turn], data))
				open.end(todo[turn].index)
			}
		})
	}
	for turn, t := range todo {
		if turn == 0 || t.index != todo[turn-1].index {
			e.awaitRoom(ctx, p, &open, data.Len()-t.index)
			if !p.chooses() && !e.awaitCalls(ctx, &open, data.ID(t.index)) {
				break
			}
		}
		_ = held.Acquire(context.WithoutCancel(ctx), e.weight(t, data)) // trials under way end with ctx
		if !e.mayGoOn(ctx, p.arms) {
			break
		}
		open.begin(t.index)
		turns <- turn
	}
	close(turns)
	wg.Wait()
}

// ofEpisode returns the tasks around a turn that are for its episode.
func ofEpisode(tasks []task, turn int) []task {
	from, to := turn, turn
	for from > 0 && tasks[from-1].index == tasks[turn].index {
		from--
	}
	for to < len(tasks) && tasks[to].index == tasks[turn].index {
		to++
	}
	return tasks[from:to]
}

func countTrials(tasks []task) map[string]int {
	byArm := map[string]int{}
	for _, t := range tasks {
		for _, a := range t.arms {
			byArm[a.Name]++
		}
	}
	return byArm
}

// bytesInFlight bounds the episodes of the trials under way, each of which holds several copies of its own.
const bytesInFlight = 8 << 20

// weight is a task's part of [bytesInFlight]. However large, as many fit as --concurrency asks for, or else a few.
func (e *engine) weight(t task, data *dataset.Set) int64 {
	if _, here := e.executor.(*local); !here {
		return 0
	}
	const few = 4
	return int64(min(data.Size(t.index)*len(t.arms), bytesInFlight/max(e.job.opts.Concurrency, few)))
}

func (e *engine) beginRound(p *phase) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range p.arms {
		e.states[a.Name].failures.BeginRound()
	}
}

func (e *engine) beginPhase(p *phase, progress Progress) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.phase, e.progress = p, progress
	e.report()
}

// mayGoOn reports whether the run has not stopped, and none of the arms is paused.
func (e *engine) mayGoOn(ctx context.Context, arms []*arm) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.job.halted(ctx) != nil {
		e.stopped = cmp.Or(e.stopped, interrupted)
	}
	return e.stopped == "" && !slices.ContainsFunc(arms, func(a *arm) bool { return a.paused.Load() })
}

// openEpisodes counts the episodes that have tasks under way.
type openEpisodes struct {
	mu     sync.Mutex
	tasks  map[int]int // by episode
	closed chan struct{}
}

func (o *openEpisodes) begin(episode int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tasks[episode]++
}

func (o *openEpisodes) end(episode int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tasks[episode]--
	if o.tasks[episode] > 0 {
		return
	}
	delete(o.tasks, episode)
	select {
	case o.closed <- struct{}{}:
	default:
	}
}

func (o *openEpisodes) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.tasks)
}

// awaitRoom holds back an episode until the budget can finish it beside those
// that are open. Otherwise a cap would be spent on the first halves of many.
func (e *engine) awaitRoom(ctx context.Context, p *phase, open *openEpisodes, toBegin int) {
	for e.budget.Capped() {
		settled := e.budget.Settled()
		begun := open.count()
		if begun == 0 {
			e.closeBudgetIfShort(p)
			return
		}
		pricing := p.pricing()
		if pricing == nil && begun < e.affordable(begun+toBegin, p) {
			return
		}
		select {
		case <-pricing:
		case <-settled:
		case <-open.closed:
		case <-ctx.Done():
			return
		}
	}
}

// affordable is how many of some episodes the budget can surely take through some
// phases: all if half of it is likely to, or else those that a quarter is. The first
// replies are the shortest, so the margin must be wide where the cap will be reached.
func (e *engine) affordable(episodes int, phases ...*phase) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	var each float64
	for _, p := range phases {
		cost := float64(p.repeats) * e.likelyCost(e.running(p.arms))
		// Each stage is sized by the one before, so until a chain has ended a forecast can be far off.
		if last := p.arms[len(p.arms)-1]; last.link.after != "" && e.states[last.Name].finished == 0 {
			cost *= 3
		}
		each += cost
	}
	left := e.room()
	if each == 0 || float64(episodes)*each <= left/2 {
		return episodes
	}
	return int(left / 4 / each)
}

// closeBudgetIfShort keeps the last of the budget from going on part of an
// episode. The cache still answers.
func (e *engine) closeBudgetIfShort(p *phase) {
	const margin = 1.5
	e.mu.Lock()
	defer e.mu.Unlock()
	var each float64
	for _, a := range e.running(p.arms) {
		if state := e.states[a.Name]; state.paying > 0 {
			each += margin * float64(p.repeats) * state.paid / float64(state.paying)
		}
	}
	if e.room() < each {
		e.budget.Close(fmt.Sprintf("another episode could cost $%.4f", each))
	}
}

// running leaves out the arms that have been dropped.
func (e *engine) running(arms []*arm) []*arm {
	if !e.job.opts.StopEarly {
		return arms
	}
	return slices.DeleteFunc(slices.Clone(arms), func(a *arm) bool { return e.archive.Manifest.Arm(a.Name).Dropped != nil })
}

// room is what is left of the cap, in likely costs: calls without token counts take more of it than they seem to cost.
func (e *engine) room() float64 {
	spent := e.budget.Spent()
	if spent.Billed == 0 {
		return e.budget.Left()
	}
	return e.budget.Left() * spent.Billed / spent.Bound
}

// likelyCost is that of one trial in each arm: what its trials have cost or, before any has, what its calls should.
func (e *engine) likelyCost(arms []*arm) (usd float64) {
	for _, a := range arms {
		if state := e.states[a.Name]; state.paying > 0 {
			usd += state.paid / float64(state.paying)
		} else {
			usd += e.needs[a.Name].Live(e.pool)
		}
	}
	return usd
}

// countWorkers keeps every provider's slots full, and those of the arms that call no model.
func (e *engine) countWorkers() int {
	slots := map[string]int{}
	for _, m := range e.job.models {
		if !e.job.offline {
			slots[m.Provider] = e.pool.Limit(m.Provider)
		}
	}
	arms, workers := e.job.verdict().arms, 0
	for _, n := range slots {
		workers += 2 * n
	}
	for _, a := range arms {
		workers += cap(a.slots)
	}
	// An episode's other arms may all be waiting for the call that caches its prefix.
	return max(workers, len(arms)*cmp.Or(e.job.opts.Concurrency, ownCodeAtOnce), 2*runtime.GOMAXPROCS(0))
}
