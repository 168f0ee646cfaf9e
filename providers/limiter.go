package providers

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	shortestHold = 50 * time.Millisecond
	longestHold  = 5 * time.Second
	shortestStep = 5 * time.Millisecond
)

// A limiter decides when each request to one provider may go.
//
// A 429 lowers the limit to the number of calls that are still in flight, and
// holds it there for as long as the service asked. Under a cap on concurrency
// that is just the cap, and each call that ends makes room for the next. Under
// a cap on rate the limit falls to zero, which is a pause. After the hold the
// limit grows again, a step each time a refusal would have come back and did
// not, so it need not wait for slow replies to find the room there is.
type limiter struct {
	ceiling     int
	longestHold time.Duration
	halted      chan struct{}

	mu       sync.Mutex
	reason   error
	queue    list.List // of *slot
	timer    *time.Timer
	inFlight int
	limit    int
	grown    int           // since the last refusal
	growAt   time.Time     // when the limit may next grow
	step     time.Duration // between growths
	stuck    time.Time     // since when growing has not worked
	pace     pace
	streak   streak
}

// A slot is one request's turn.
type slot struct {
	ready  chan struct{}
	input  int // estimated tokens
	ticket ticket
	retry  bool // its request has failed before
	probe  bool // admitted by growing the limit
}

// An outcome is what a request did with its slot.
type outcome struct {
	failure
	used Tokens
	took time.Duration
}

func newLimiter(e Endpoint) *limiter {
	return &limiter{
		ceiling: e.Concurrency, longestHold: longestHold, limit: e.Concurrency, halted: make(chan struct{}),
		pace: pace{requests: meter{limit: e.RequestsPerMinute}, tokens: meter{limit: e.TokensPerMinute}},
	}
}

// acquire waits for a turn, which must be released.
func (l *limiter) acquire(ctx context.Context, input int, retry bool) (*slot, error) {
	s := &slot{ready: make(chan struct{}), input: input, retry: retry}
	l.mu.Lock()
	place := l.queue.PushBack(s)
	l.admit()
	l.mu.Unlock()

	var err error
	select {
	case <-s.ready:
		return s, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-l.halted:
		err = l.reason
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-s.ready: // admitted meanwhile
		l.inFlight--
		l.admit()
	default:
		l.queue.Remove(place)
	}
	return nil, err
}

// admit lets waiting requests go, in order, and sets the timer for the rest.
func (l *limiter) admit() {
	for probe := false; l.queue.Len() > 0 && l.inFlight < l.ceiling && l.reason == nil; {
		now, s := time.Now(), l.queue.Front().Value.(*slot)
		at := l.pace.next(now, s.input)
		full := l.inFlight >= l.limit
		if full {
			at = later(at, l.growAt)
		}
		if at.After(now) {
			l.admitIn(at.Sub(now))
			return
		}
		if full {
			more := 1 + l.grown/2
			l.limit, l.grown, l.growAt, probe = min(l.inFlight+more, l.ceiling), l.grown+more, now.Add(l.step), true
		}
		l.queue.Remove(l.queue.Front())
		s.probe, s.ticket = probe, l.pace.take(now, s.input)
		l.inFlight++
		close(s.ready)
	}
}

func (l *limiter) admitIn(wait time.Duration) {
	if l.timer != nil {
		l.timer.Reset(wait)
		return
	}
	l.timer = time.AfterFunc(wait, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.admit()
	})
}

func (l *limiter) release(s *slot, o outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.inFlight--
	l.pace.correct(now, s, o)
	switch o.cause {
	case unsent:
	case throttled:
		l.streak.throttle(now)
		l.backOff(now, o)
	case faulty, unreachable, timedOut:
		// A service that seems down gets a few probes, not the whole queue.
		l.streak.fault(now, !s.retry)
		if l.streak.requests >= downRequests {
			l.backOff(now, o)
		}
	default:
		if s.probe {
			l.stuck = time.Time{}
		}
		l.endStreak()
	}
	l.admit()
}

func (l *limiter) endStreak() {
	if l.streak.requests >= downRequests {
		l.growAt, l.step = time.Now(), shortestStep
	}
	l.streak = streak{}
}

// recover takes note of an answer that went past the queue.
func (l *limiter) recover() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stuck = time.Time{}
	l.endStreak()
	l.admit()
}

func (l *limiter) backOff(now time.Time, o outcome) {
	if l.stuck.IsZero() {
		l.stuck = now
	}
	hold := o.wait
	if hold == 0 { // a share of the time lost so far, so the hold never adds much to it
		hold = min(max(now.Sub(l.stuck)/6, shortestHold), l.longestHold)
	}
	// Waits come rounded up to seconds, so a hold is not drawn out by less than one.
	holding := l.grown == 0 && l.growAt.After(now)
	until := now.Add(hold)
	if !holding || until.Sub(l.growAt) >= time.Second {
		l.growAt = until
	}
	l.limit, l.grown, l.step = min(l.limit, l.inFlight), 0, shortestStep+2*o.took
}

func (l *limiter) health() health {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inFlight > 0 { // a slow reply may yet show that the service works
		return healthy
	}
	return l.streak.health(time.Now())
}

// halt fails every waiting and later request, and returns the first reason given.
func (l *limiter) halt(reason error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reason == nil {
		l.reason = reason
		close(l.halted)
	}
	return l.reason
}

// sleep waits between tries, unless the provider halts first.
func (l *limiter) sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 { // on a simulated clock, timers that are due at once crash Go's race detector
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.halted:
		return l.reason
	}
}

// await waits for a channel to close, unless the provider halts first.
func (l *limiter) await(ctx context.Context, closed <-chan struct{}) error {
	select {
	case <-closed:
	case <-ctx.Done():
		return ctx.Err()
	case <-l.halted:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reason
}

// throttledFor returns how long the service has said nothing but 429.
func (l *limiter) throttledFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.streak.throttledSince.IsZero() {
		return 0
	}
	return time.Since(l.streak.throttledSince)
}

// failing reports whether many different requests have failed since the last answer.
func (l *limiter) failing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.streak.requests >= downRequests
}
