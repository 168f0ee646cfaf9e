package spans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/online"
)

// A group is the parts of one request that wait.
type group struct {
	traces         []string
	parts          []*part
	weight         int
	began, touched time.Time
	// request is nil after a change.
	request *request
}

func (g *group) assembled() *request {
	if g.request == nil {
		g.request = assemble(g.parts)
	}
	return g.request
}

// whole reports that nothing is known to be missing, but perhaps the root.
func (r *request) whole() bool {
	return r.last != nil && !r.lacking && r.needs == "" && !r.last.awaitsTools()
}

func (g *group) isDue(wait time.Duration, closing bool) bool {
	r, quiet := g.assembled(), time.Since(g.touched)
	switch {
	case time.Since(g.began) >= 30*wait, closing && r.whole() && (r.ended || r.left):
		return true
	case r.whole() && r.ended:
		return quiet >= wait/10
	case r.last != nil && r.last.awaitsTools():
		return quiet >= 5*wait
	}
	return quiet >= wait
}

// A release is a group as it stood when it was due. More parts may come while it is being stored.
type release struct {
	*group
	request *request
	count   int
	// late reports that some of the request is stored already, and judged when the answer of that ended, or 0.
	late   bool
	judged int64
}

// sweep stores the requests that are due. After a failure it rests, since each try may pay a guardrail's judge, unless that is down.
func (in *Intake) sweep(ctx context.Context, closing bool) {
	if !closing && time.Now().Before(in.restUntil) {
		return
	}
	workers, going := errgroup.WithContext(ctx)
	workers.SetLimit(storesAtOnce)
	due := in.due(closing)
	for i, r := range due {
		due[i] = release{} // its room is given away once it is stored
		if going.Err() == nil {
			workers.Go(func() error { return in.store(ctx, r) })
		}
	}
	if err := workers.Wait(); err != nil {
		rest := in.options.Wait / 2
		if errors.Is(err, online.ErrJudgeDown) {
			rest = min(rest, time.Second)
		}
		in.restUntil = time.Now().Add(rest)
		in.notices.often("requests could not be stored, and go on waiting", err)
	}
}

func (in *Intake) due(closing bool) (due []release) {
	in.mu.Lock()
	defer in.mu.Unlock()
	wait, crowded := in.options.Wait, in.weight > mostWaiting/2
	// Those whose parts are still coming are left alone, so that each is assembled about once.
	groups := slices.DeleteFunc(in.waiting(), func(g *group) bool {
		return !closing && !crowded && time.Since(g.touched) < wait/10 && time.Since(g.began) < 30*wait
	})
	groups = in.link(groups)
	// If room is short, those go first that lose the least by it.
	loss := func(g *group) int {
		if r := g.assembled(); r.last == nil && time.Since(g.touched) >= wait/10 || r.whole() && r.ended {
			return 0
		}
		return 1
	}
	slices.SortFunc(groups, func(x, y *group) int { return cmp.Or(cmp.Compare(loss(x), loss(y)), x.touched.Compare(y.touched)) })
	weight := in.weight
	for _, g := range groups {
		early := crowded && (weight > mostWaiting/2 || weight > mostWaiting/4 && loss(g) == 0)
		if !early && !g.isDue(wait, closing) {
			continue
		}
		r := release{group: g, request: g.assembled(), count: len(g.parts)}
		for _, trace := range g.traces {
			judged, late := in.done.get(hash(trace))
			r.late, r.judged = r.late || late, max(r.judged, judged)
		}
		due, weight = append(due, r), weight-g.weight
	}
	return due
}

// link joins a call that begins with a tool's result to the call that asked for it, where no span holds the two.
// Some services number their calls, so the question must be the same too, and each call is continued once.
func (in *Intake) link(groups []*group) []*group {
	type ask struct{ id, question string }
	open := map[ask][]*group{}
	var needy []*group
	for _, g := range groups {
		r := g.assembled()
		if r.last == nil {
			continue
		}
		if r.needs != "" {
			needy = append(needy, g)
		}
		if key := (ask{"", r.question()}); r.last.isMute() {
			open[key] = append(open[key], g)
		}
		for _, call := range r.last.openCalls() {
			for _, key := range slices.Compact([]ask{{call.ID, r.question()}, {call.ID, ""}}) {
				open[key] = append(open[key], g)
			}
		}
	}
	// From the latest back, so that a loop of many turns ends up in the group of its last.
	slices.SortFunc(needy, func(x, y *group) int { return cmp.Compare(y.request.last.End, x.request.last.End) })
	for _, g := range needy {
		for needs := ""; g.parts != nil && g.assembled().needs != "" && g.request.needs != needs; {
			needs = g.request.needs
			first := g.request.thread()[0]
			// A call under a span may yet be joined by one under the same span.
			patient := time.Since(g.touched) < in.options.Wait
			var asker *group
			question := g.request.question()
			for _, candidate := range slices.Concat(open[ask{needs, question}], open[ask{"", question}]) {
				if candidate == g || candidate.parts == nil || candidate.assembled().last.Start > first.End {
					continue
				}
				if patient && (first.Parent != "" || candidate.request.last.Parent != "") {
					continue
				}
				if asker == nil || candidate.request.last.End > asker.request.last.End {
					asker = candidate
				}
			}
			if asker == nil {
				break
			}
			for _, trace := range asker.traces {
				in.groups[trace] = g
			}
			g.traces, g.parts, g.weight = append(g.traces, asker.traces...), append(g.parts, asker.parts...), g.weight+asker.weight
			g.request, asker.parts = nil, nil
		}
	}
	return slices.DeleteFunc(groups, func(g *group) bool { return g.parts == nil })
}

func (in *Intake) store(ctx context.Context, r release) error {
	last := r.request.last
	if last == nil || r.late && last.Kind == wrapper { // which repeats what is stored
		return in.forget(r, false)
	}
	t := r.request.trace()
	if r.late {
		t.ID += fmt.Sprintf("-%04x", last.Key&0xffff)
		// Log records tell of no call that their spans did not.
		t.Calls = slices.DeleteFunc(t.Calls, func(u online.Usage) bool { return u.Tokens == results.Tokens{} && u.Cost == nil })
		in.Metrics.GetOrCreateCounter("exp_late_traces_total").Inc()
		in.notices.once("some spans or log records came after their request was stored, and are stored apart", last.Library, "raise --wait")
	}
	t.Aliases = r.request.aliases(r.judged == 0)
	// One that began long after the answer is a new request, in a trace that spans a session.
	follows := r.judged > 0 && last.Start < r.judged+int64(in.options.Wait)
	if (follows || r.request.mark(last) < 0) && t.Output != "" {
		t.Steps, t.Output = append(t.Steps, results.Message{Role: transcript.Assistant, Content: t.Output}), ""
	}
	if _, err := in.options.Submit(ctx, t); errors.Is(err, online.ErrInvalid) {
		in.notices.often("a request was dropped", err)
	} else if err != nil {
		return err
	}
	if t.Output != "" {
		r.judged = max(last.End, 1)
	}
	for _, lack := range in.notices.about(r.request) {
		in.Metrics.GetOrCreateCounter(fmt.Sprintf(`exp_traces_without_total{what=%q}`, lack)).Inc()
	}
	return in.forget(r, true)
}

// forget drops the parts of a release, and remembers their keys. A group with no call leaves no memory.
func (in *Intake) forget(r release, stored bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	done := map[uint64]int64{}
	for _, p := range r.parts[:r.count] {
		delete(in.keys, p.Key)
		weight := p.weight()
		in.weight, r.weight = in.weight-weight, r.weight-weight
		if stored {
			done[p.Key], done[hash(p.Trace)] = 0, r.judged
		}
	}
	r.parts, r.group.request, r.began = slices.Clone(r.parts[r.count:]), nil, time.Now()
	if len(r.parts) == 0 {
		for _, trace := range r.traces {
			delete(in.groups, trace)
		}
	}
	if !stored {
		return nil
	}
	in.done.put(done)
	sealed, err := in.spool.seal(entry{Done: done})
	if err != nil {
		return err
	}
	return in.write(sealed)
}

// A memory holds the keys of the latest parts that were stored, and under the hash of
// each trace id, when the answer that was handed to the monitors ended.
type memory struct{ recent, older map[uint64]int64 }

func (m *memory) get(key uint64) (int64, bool) {
	if value, ok := m.recent[key]; ok {
		return value, true
	}
	value, ok := m.older[key]
	return value, ok
}

func (m *memory) put(entries map[uint64]int64) {
	const atLeast = 100_000
	if m.recent == nil || len(m.recent) >= atLeast {
		m.recent, m.older = map[uint64]int64{}, m.recent
	}
	maps.Copy(m.recent, entries)
}
