package providers

import "time"

// downRequests is how many different requests must fail in a row before the
// service is blamed and not the requests.
const downRequests = 8

type health int

const (
	healthy  health = iota
	doubtful        // failing for a while, but on few requests
	down
)

// A streak is what a service has done since it last answered.
type streak struct {
	faultsSince, throttledSince time.Time
	lastFault                   time.Time
	requests                    int // that failed for the first time
}

func (s *streak) fault(now time.Time, newRequest bool) {
	if s.faultsSince.IsZero() {
		s.faultsSince = now
	}
	s.lastFault = now
	if newRequest {
		s.requests++
	}
}

// throttle also ends a run of faults: a service that says 429 is up.
func (s *streak) throttle(now time.Time) {
	if s.throttledSince.IsZero() {
		s.throttledSince = now
	}
	s.faultsSince, s.requests = time.Time{}, 0
}

func (s *streak) health(now time.Time) health {
	lasted := func(since time.Time, d time.Duration) bool { return !since.IsZero() && now.Sub(since) >= d }
	failing := lasted(s.faultsSince, downAfter)
	switch {
	case failing && s.requests >= downRequests, lasted(s.throttledSince, limitedAfter):
		return down
	case failing:
		return doubtful
	}
	return healthy
}

// hopeless reports that the service has been down until just now, and that another request is in line to try it.
func (l *limiter) hopeless() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	return l.queue.Len() > 0 && l.streak.health(now) == down && now.Sub(l.streak.lastFault) < 2*servingPause
}
