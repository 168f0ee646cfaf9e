package providers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 15 * time.Second
	servingPause  = 500 * time.Millisecond
	probeTimeout  = time.Minute
	probeStep     = "probe"
	probeOutput   = 64
)

// Pause returns how long to leave something that has been down for some time, before trying it again.
func Pause(down time.Duration) time.Duration { return min(max(down/6, shortestPause), longestPause) }

// An outage is one inquiry into whether a service is down, which all requests share.
type outage struct {
	over chan struct{}
	// since is when a probe first failed, and zero while none has. The service's lock guards both.
	since time.Time
	why   string
}

// smallLike returns a request of the same form that is too small to be at fault, or to cost much.
func smallLike(failed Request) *Request {
	req := Request{Model: failed.Model, Prompt: "Reply with OK.", Schema: failed.Schema, Tools: failed.Tools, Body: failed.Body, Responses: failed.Responses, Timed: failed.Timed}
	if failed.setsJSONFormat() { // which some services take only with that word
		req.Prompt = "Reply with OK, in JSON."
	}
	if failed.Embed != nil {
		req.Embed = []string{"OK"}
	}
	return &req
}

// probe finds out whether the service takes a request, for a few tokens of output. It
// goes past the queue, whose slots are held by requests that wait for its result.
func (p *Pool) probe(ctx context.Context, s *service, like *Request, reply *Reply) (*attempt, error) {
	req := *like
	req.Step, req.Model.MaxTokens = probeStep, cmp.Or(req.Model.MaxTokens, probeOutput)
	timeout := s.Timeout
	if !p.flexes(req, s.quirksOf(req.Model)) {
		timeout = min(timeout, probeTimeout)
	}
	a, err := p.send(ctx, s, req, compose(req, s.quirksOf(req.Model)), limitRange{}, timeout, nil)
	if a.cause == answered {
		s.limiter.recover()
	}
	if a.call != nil {
		a.call.Rejected = "a probe of the service"
		reply.lose(*a.call)
	}
	return a, err
}

// awaitService returns once the service answers, and reports whether it was
// down. Past the pool's patience it halts the service.
func (p *Pool) awaitService(ctx context.Context, s *service, failed Request, reply *Reply) (wasDown bool, err error) {
	o, first := s.joinOutage()
	if !first {
		if err := s.limiter.await(ctx, o.over); err != nil {
			return false, err
		}
		return !o.since.IsZero(), nil
	}
	defer s.endOutage()
	for start := time.Now(); ; wasDown = true {
		a, err := p.probe(ctx, s, smallLike(failed), reply)
		if err != nil || !a.cause.isFault() && (a.cause != throttled || !p.cfg.Serving) {
			return wasDown, err
		}
		lost := time.Since(start)
		if lost >= p.cfg.Patience {
			return true, p.halt(s, failed.Model.Name, fmt.Sprintf("no call got through for %v: %s", p.cfg.Patience, a.message))
		}
		s.markDown(start, a.message)
		pause := Pause(lost)
		if p.cfg.Serving && a.call == nil { // the probe cost nothing
			pause = max(min(pause, servingPause), a.wait)
		}
		if err := s.limiter.sleep(ctx, pause); err != nil {
			return true, err
		}
	}
}

// Await is for a request that its caller stopped waiting for. It returns once the service
// answers a small one like it, and reports whether it was down. The pool needs Patience.
func (p *Pool) Await(ctx context.Context, unanswered Request) (wasDown bool, err error) {
	unanswered.Model = unanswered.Model.tidy()
	return p.awaitService(ctx, p.service(unanswered.Model.Provider), unanswered, &Reply{})
}

func (s *service) joinOutage() (o *outage, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil {
		s.outage = &outage{over: make(chan struct{})}
		first = true
	}
	return s.outage, first
}

func (s *service) markDown(since time.Time, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage.since, s.outage.why = since, why
}

func (s *service) endOutage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.outage.over)
	s.outage = nil
}

// down returns the outage of a service that is known to be down.
func (s *service) down() (outage, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage == nil || s.outage.since.IsZero() {
		return outage{}, false
	}
	return *s.outage, true
}

// Waiting says which service the pool is waiting for and why, or returns "".
func (p *Pool) Waiting() string {
	const noticeable = 10 * time.Second // of nothing but 429s
	p.mu.Lock()
	services := maps.Clone(p.services)
	p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(services)) {
		s := services[name]
		o, down := s.down()
		if throttled := s.limiter.throttledFor(); throttled >= noticeable && !down {
			o, down = outage{since: time.Now().Add(-throttled), why: "rate limited"}, true
		}
		if down && p.cfg.Serving {
			return name + ": " + o.why
		} else if down {
			return fmt.Sprintf("waiting for %s, %v of at most %v: %s", name, time.Since(o.since).Round(time.Second), p.cfg.Patience, o.why)
		}
	}
	return ""
}
