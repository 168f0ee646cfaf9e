package providers

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// prefixLife is a little under the half hour for which OpenAI keeps a prefix.
	prefixLife = 25 * time.Minute
	// gathering is the time that a call gives those like it to be answered from our own cache, before it counts on them.
	gathering = 10 * time.Millisecond
	// unseenWait bounds the wait for a step that has no reply yet, at the standard tier.
	unseenWait = time.Minute
	// shortestWait keeps a hiccup from making a quick service's call overdue.
	shortestWait = 10 * time.Second
	// A run of this many rounds of calls is at most a quarter slower for one more.
	longRun = 4
	// worthWaiting is the share of the calls' cost that makes up for that round in a shorter run.
	worthWaiting = 0.1
	// steadyUse is how many answers show that a prefix of unknown use will be read.
	steadyUse = 3
)

// A leaders decides, for one service, which call goes ahead to put a prefix in
// the prompt cache and which wait for it. A prefix can be read only once that call is answered.
type leaders struct {
	mu       sync.Mutex
	prefixes map[string]*prefixState
	sweepAt  int
	// slowest is the longest that a reply took, by step.
	slowest map[string]time.Duration
}

type prefixState struct {
	used time.Time
	warm bool
	// begun counts those of the expected calls that have gone, or needed no service.
	begun, answered int
	leader          *leader
}

// A leader is a call that is writing a prefix.
type leader struct {
	ended chan struct{}
	sent  time.Time // zero while it queues
}

// A claim is one try's part in the caching of its prefixes.
type claim struct {
	leaders *leaders
	step    string
	spans   []span
	leading map[*prefixState]bool
	own     *leader
}

// state returns what is known of a prefix, and forgets those that the service has.
func (l *leaders) state(s span) *prefixState {
	stale := func(_ string, p *prefixState) bool { return p.leader == nil && time.Since(p.used) > prefixLife }
	if len(l.prefixes) > l.sweepAt {
		maps.DeleteFunc(l.prefixes, stale)
		l.sweepAt = 2 * len(l.prefixes)
	}
	p := l.prefixes[s.key]
	if p == nil || stale(s.key, p) {
		p = &prefixState{used: time.Now()}
		l.prefixes[s.key] = p
	}
	return p
}

// begin counts a call off. After the last, the count starts again for a later round.
func (p *prefixState) begin(s span) {
	p.begun++
	if p.begun >= s.calls {
		p.begun = 0
	}
}

// skip counts off a request that was answered without the service.
func (l *leaders) skip(spans []span) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range spans {
		l.state(s).begin(s)
	}
}

// follow waits for any call that is writing one of the request's prefixes, and
// takes the lead on those that are worth writing. The claim must be ended.
func (p *Pool) follow(ctx context.Context, s *service, req Request) (*claim, error) {
	c := &claim{leaders: &s.leaders, step: req.Step, spans: req.spans()}
	if c.spans == nil {
		return c, nil
	}
	worth := p.worthWriting(s, req, c.spans)
	patience := unseenWait
	if p.flexes(req, s.quirksOf(req.Model)) {
		patience = s.Timeout / 4
	}
	err := s.limiter.sleep(ctx, gathering)
	for err == nil {
		ahead := c.join(worth, s.Concurrency, patience)
		if ahead == nil {
			return c, nil
		}
		select {
		case <-ahead.ended:
		case <-time.After(shortestPause): // to see whether it is overdue
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.limiter.halted:
			err = s.limiter.reason
		}
	}
	return nil, err
}

// worthWriting returns what tells whether an episode's prefix, with so many calls to read it, repays their wait.
func (p *Pool) worthWriting(s *service, req Request, spans []span) func(shared span, readers int) bool {
	price, _ := p.tariff(req.Model)
	each := p.forecast.replies(req.Step, req.Model).likelyCost(price, compose(req, quirks{}).size())
	return func(shared span, readers int) bool {
		own := shared.tokens
		if spans[0].scope == ofRun { // which can be read without it
			own -= spans[0].tokens
		}
		saved := float64(own) * (float64(readers)*(price.input-price.cached) - (price.write - price.input)) / 1e6
		return saved > 0 && (req.Common.Calls >= longRun*s.Concurrency || saved >= worthWaiting*each*float64(readers+1))
	}
}

// join returns a call to wait for, or else lets this one go.
func (c *claim) join(worth func(span, int) bool, slots int, patience time.Duration) *leader {
	l := c.leaders
	l.mu.Lock()
	defer l.mu.Unlock()
	if slowest, seen := l.slowest[c.step]; seen {
		patience = max(3*slowest, shortestWait) // the first replies are the quickest
	}
	for _, s := range c.spans {
		p := l.state(s)
		// A whole run never waits for one call: only what must wait for a slot anyway.
		waits := s.scope == ofEpisode || s.scope == ofRun && p.begun >= slots
		if waits && !p.warm && p.leader != nil && (p.leader.sent.IsZero() || time.Since(p.leader.sent) < patience) {
			return p.leader
		}
	}
	c.own, c.leading = &leader{ended: make(chan struct{})}, map[*prefixState]bool{}
	for _, s := range c.spans {
		p := l.state(s)
		readers := s.calls - p.begun - 1
		leads := s.scope == nextTurn ||
			s.scope == ofEpisode && worth(s, readers) ||
			s.scope == ofRun && (readers >= slots || s.calls == 0 && p.answered >= steadyUse)
		if leads && !p.warm && p.leader == nil {
			p.leader, c.leading[p] = c.own, true
		}
		p.begin(s)
	}
	return nil
}

// marks returns the prefixes to read or write, as the call is sent.
func (c *claim) marks() (marks []mark) {
	if c == nil || c.spans == nil {
		return nil
	}
	c.leaders.mu.Lock()
	defer c.leaders.mu.Unlock()
	c.own.sent = time.Now()
	for _, s := range c.spans {
		if p := c.leaders.state(s); p.warm || c.leading[p] {
			marks = append(marks, s.mark)
		}
	}
	return marks
}

// end lets the waiting calls go. If this one got no answer, one of them leads in its place.
func (c *claim) end(a *attempt) {
	if c.spans == nil {
		return
	}
	l := c.leaders
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range c.spans {
		p := l.state(s)
		if a.cause == answered {
			p.warm, p.used = p.warm || c.leading[p], time.Now()
			p.answered++
		} else if s.calls > 0 { // it will come again
			p.begun = (p.begun + s.calls - 1) % s.calls
		}
		if p.leader == c.own {
			p.leader = nil
		}
	}
	if a.cause == answered {
		l.slowest[c.step] = max(l.slowest[c.step], a.latency)
	}
	close(c.own.ended)
}
