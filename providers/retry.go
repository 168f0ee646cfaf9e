package providers

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Bounds on the tries of one request. Being throttled costs nothing and is
// mostly our own probing, so it has a bound of its own.
const (
	maxFaults    = 5
	maxTimeouts  = 2 // each may have been billed
	maxThrottles = 200
)

const (
	firstBackoff = 300 * time.Millisecond // after a first fault; it then doubles
	downAfter    = 3 * time.Second        // of nothing but faults, before a halt
	patience     = 90 * time.Second       // of nothing but 429s, before a halt
	longestWait  = 2 * time.Minute        // that a service may ask for
)

// tries counts how one request has failed.
type tries struct {
	faults, timeouts, throttles int
	backoff                     backoff.ExponentialBackOff
}

// retry sends req until the service answers or the tries run out, and vets the answer.
func (p *Pool) retry(ctx context.Context, s *service, req Request) (Reply, error) {
	if s.keyErr != nil {
		return Reply{}, &Error{Halted, s.keyErr.Error()}
	}
	var reply Reply
	n := tries{backoff: backoff.ExponentialBackOff{
		InitialInterval: firstBackoff, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: time.Minute,
	}}
	for {
		a, err := p.try(ctx, s, req, n.faults > 0)
		if err != nil {
			return reply, err
		}
		if a.cause == answered {
			reply.Text, reply.Vectors, err = p.conclude(a, req)
			reply.Calls = append(reply.Calls, *a.call)
			return reply, err
		}
		if a.call != nil {
			reply.Calls = append(reply.Calls, *a.call)
		}
		wait, err := p.afterFailure(s, req.Model, a, &n)
		if err == nil {
			err = s.limiter.sleep(ctx, wait)
		}
		if err != nil {
			return reply, err
		}
	}
}

// conclude accepts an answer, or marks its call as rejected.
func (p *Pool) conclude(a attempt, req Request) (text string, vectors [][]float32, err error) {
	kind := BadRequest
	if err = checkWindow(a); err == nil {
		kind = BadReply
		text, err = vet(a, req)
	}
	if err != nil {
		a.call.Rejected, a.call.Text = p.brief(err.Error()), a.text
		return "", nil, &Error{kind, req.Model.String() + ": " + a.call.Rejected}
	}
	return text, a.vectors, nil
}

// afterFailure returns how long to wait before the next try, or why there is none.
func (p *Pool) afterFailure(s *service, m Model, a attempt, n *tries) (time.Duration, error) {
	fail := func(kind Kind) (time.Duration, error) { return 0, &Error{kind, m.String() + ": " + a.message} }
	halt := func(why string) (time.Duration, error) { return 0, p.halt(s, m.Name, why+a.message) }
	switch a.cause {
	case fatal:
		return halt("")
	case tooLong:
		return fail(BadRequest)
	case invalid:
		q, setting := a.quirks.relax(a.sent, a.complaint)
		if setting == "" {
			return fail(BadRequest)
		}
		s.learn(m, q)
		p.warn(fmt.Sprintf("%s refused the %s, so calls were sent with it changed or left out", m, setting))
		return 0, nil
	case throttled:
		n.throttles++
	case timedOut:
		n.timeouts++
		fallthrough
	default:
		n.faults++
		a.wait = max(a.wait, n.backoff.NextBackOff())
	}

	switch health := s.limiter.health(); {
	case a.wait > longestWait:
		return halt(fmt.Sprintf("the service asks for a wait of %v: ", a.wait.Round(time.Second)))
	case health == down, health == doubtful && a.cause == unreachable:
		return halt("no call gets through: ")
	case a.final, n.faults >= maxFaults, n.timeouts >= maxTimeouts, n.throttles >= maxThrottles,
		health == doubtful && n.faults >= 2: // move on: only other requests can tell whose fault it is
		return fail(Outage)
	}
	return a.wait, nil
}
