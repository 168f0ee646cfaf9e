package providertest

import (
	"cmp"
	"time"
)

// A window holds what was used in the last span of time.
type window struct {
	limit, used int
	span        time.Duration
	uses        []use
}

type use struct {
	expires time.Time
	units   int
}

func newWindow(perMinute int, span time.Duration) window {
	w := window{span: cmp.Or(span, time.Minute)}
	if perMinute > 0 {
		w.limit = max(int(float64(perMinute)*w.span.Minutes()+0.5), 1)
	}
	return w
}

// wait returns how long it is until more units fit.
func (w *window) wait(now time.Time, units int) (wait time.Duration) {
	for len(w.uses) > 0 && !w.uses[0].expires.After(now) {
		w.used, w.uses = w.used-w.uses[0].units, w.uses[1:]
	}
	for i, over := 0, w.used+units-w.limit; over > 0 && i < len(w.uses); i++ {
		over, wait = over-w.uses[i].units, w.uses[i].expires.Sub(now)
	}
	return wait
}

func (w *window) add(now time.Time, units int) {
	if w.limit > 0 {
		w.used, w.uses = w.used+units, append(w.uses, use{now.Add(w.span), units})
	}
}

// admit counts a request in, or returns how long it should stay away.
func (s *Server) admit(input int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	wait := max(s.requests.wait(now, 1), s.tokens.wait(now, input))
	if s.opts.MaxInFlight > 0 && s.inFlight >= s.opts.MaxInFlight {
		wait = max(wait, time.Second)
	}
	if wait > 0 {
		s.counts.Throttled++
		return wait
	}
	s.requests.add(now, 1)
	s.tokens.add(now, input)
	s.inFlight++
	s.counts.Peak = max(s.counts.Peak, s.inFlight)
	return 0
}

// leave counts a request out, with the tokens that it used beyond its input.
func (s *Server) leave(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	s.tokens.add(time.Now(), tokens)
}
