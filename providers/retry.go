package providers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v5"
)

// Bounds on the tries of one request. Being throttled costs nothing and is
// mostly our own probing, so it has a bound of its own.
const (
	maxFaults    = 5
	maxTimeouts  = 2 // each may have been billed
	maxThrottles = 200
)

const firstBackoff = 300 * time.Millisecond // after a first fault; it then doubles

// Bounds on waiting for a service that has never answered, or in a pool without patience.
const (
	downAfter    = 3 * time.Second  // of nothing but faults, before a halt
	limitedAfter = 90 * time.Second // of nothing but 429s, before a halt
	longestWait  = 2 * time.Minute  // that a service may ask for
)

// A retrier sends one request until the service answers or the tries run out.
type retrier struct {
	pool    *Pool
	service *service
	req     Request
	reply   Reply

	limits                      limitRange
	faults, timeouts, throttles int
	backoff                     backoff.ExponentialBackOff
	// answers is how often the model had answered anyone at the last fault.
	answers int
}

// retry gets an answer to req, and vets it.
func (p *Pool) retry(ctx context.Context, s *service, req Request) (Reply, error) {
	if s.keyErr != nil {
		return Reply{}, &Error{Halted, s.keyErr.Error()}
	}
	r := retrier{pool: p, service: s, req: req, backoff: backoff.ExponentialBackOff{
		InitialInterval: firstBackoff, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: time.Minute,
	}}
	if p.cfg.Serving {
		r.backoff.MaxInterval = 2 * servingPause
	}
	if len(req.cuts) > 0 {
		if err := r.widen(req.cuts...); err != nil {
			return r.reply, err
		}
	}
	for {
		if p.cfg.Serving && p.cfg.Patience == 0 && s.limiter.hopeless() {
			return r.reply, r.fail(Outage, "no call gets through")
		}
		a, err := p.try(ctx, s, r.req, r.limits, r.faults > 0)
		switch {
		case err != nil:
		case a.cutByBudget():
			a.call.Rejected, a.call.CutAt = "the reply was cut at the limit that the budget set", a.limit
			err = r.widen(*a.call)
		case a.cause == answered:
			return r.conclude(a)
		default:
			err = r.afterFailure(ctx, a)
		}
		if err != nil {
			return r.reply, err
		}
	}
}

// conclude accepts an answer, or marks its call as rejected.
func (r *retrier) conclude(a *attempt) (Reply, error) {
	if m := r.req.Model; r.req.unmarked {
		r.service.learn(m, quirks{noMarks: true})
		r.pool.warn(fmt.Sprintf("%s refused the options for prompt caching, so calls were sent without them", m))
	}
	kind, err := BadRequest, checkWindow(a)
	var text string
	if err == nil {
		kind = BadReply
		text, err = vet(a, r.req)
	}
	if err == nil {
		r.reply.Text, r.reply.Vectors = text, a.vectors
		r.reply.ToolCalls, r.reply.native = a.toolCalls, a.native
	} else {
		a.call.Rejected, a.call.Text = r.pool.brief(err.Error()), a.said()
		err = r.fail(kind, a.call.Rejected)
	}
	a.call.Redrawn = a.tokens.prompt() > 0 && a.tokens.produced() < r.limits.cutAt
	r.reply.Calls = append(r.reply.Calls, *a.call)
	return r.reply, err
}

func (r *retrier) fail(kind Kind, why string) error {
	return &Error{kind, r.req.Model.String() + ": " + why}
}

func (r *retrier) halt(why string) error { return r.pool.halt(r.service, r.req.Model.Name, why) }

// afterFailure waits for the next try, or says why there is none.
func (r *retrier) afterFailure(ctx context.Context, a *attempt) error {
	if a.call != nil {
		r.reply.lose(*a.call)
	}
	switch a.cause {
	case fatal:
		return r.halt(a.message)
	case filtered:
		return r.fail(Refused, a.message)
	case wrongAPI:
		route := allInResponses
		if a.sent.tools != nil {
			route = toolsInResponses
		}
		r.service.learn(r.req.Model, quirks{route: route})
		return nil
	case invalid, tooLong, overRate:
		return r.afterRefusal(ctx, a)
	case throttled:
		if a.sent.flex && r.pool.cfg.Patience > 0 { // which alone bounds the wait for that tier
			return r.persist(ctx, a)
		}
		r.throttles++
	case timedOut:
		r.timeouts++
		fallthrough
	default:
		r.faults++
		a.wait = max(a.wait, r.backoff.NextBackOff())
	}
	patient, serving := r.pool.cfg.Patience > 0, r.pool.cfg.Serving
	if patient && serving {
		return r.persist(ctx, a)
	}
	if patient && r.faults == 2 && a.cause == faulty && !r.service.hasAnswered() {
		// It may be just these requests that it fails, as on a resume.
		if _, err := r.pool.probe(ctx, r.service, smallLike(r.req), &r.reply); err != nil {
			return err
		}
	}
	if patient && r.service.hasAnswered() {
		return r.persist(ctx, a)
	}
	switch health := r.service.limiter.health(); {
	case a.wait > longestWait:
		return r.haltForWait(a)
	case serving && health != down:
	case serving:
		return r.fail(Outage, a.message)
	case health == down, health == doubtful && a.cause == unreachable:
		return r.halt("no call gets through: " + a.message)
	case health == doubtful && r.faults >= 2: // move on: only other requests can tell whose fault it is
		return r.fail(Outage, a.message)
	}
	return r.pause(ctx, a)
}

// persist waits out the outage of a service that has worked. Tries that fail
// while it is down do not count against the request.
func (r *retrier) persist(ctx context.Context, a *attempt) error {
	s, patience := r.service, r.pool.cfg.Patience
	if a.wait > max(patience, longestWait) {
		return r.haltForWait(a)
	}
	if a.cause == throttled {
		if s.limiter.throttledFor() >= patience {
			return r.halt(fmt.Sprintf("no call got through for %v: %s", patience, a.message))
		}
		return r.pause(ctx, a)
	}
	answers := s.recordOf(r.req.Model).answers
	silent := r.faults > 1 && r.answers == answers
	r.answers = answers
	if silent || a.final || s.limiter.failing() {
		wasDown, err := r.pool.awaitService(ctx, s, r.req, &r.reply)
		if err != nil || wasDown {
			r.faults, r.timeouts = 0, 0
			r.backoff.Reset()
			return err
		}
	}
	return r.pause(ctx, a)
}

func (r *retrier) haltForWait(a *attempt) error {
	return r.halt(fmt.Sprintf("the service asks for a wait of %v: %s", a.wait.Round(time.Second), a.message))
}

func (r *retrier) pause(ctx context.Context, a *attempt) error {
	if a.final || r.faults >= maxFaults || r.timeouts >= maxTimeouts || r.throttles >= maxThrottles {
		return r.fail(Outage, a.message)
	}
	return r.service.limiter.sleep(ctx, a.wait)
}

// afterRefusal changes what the service objects to, or else finds out whose fault the refusal is.
func (r *retrier) afterRefusal(ctx context.Context, a *attempt) error {
	s, m := r.service, r.req.Model
	if a.cause == invalid {
		if q, setting := a.quirks.relax(a.sent, a.complaint); setting != "" {
			s.learn(m, q)
			r.req.unmarked = false // they may not have been the cause
			r.pool.warn(fmt.Sprintf("%s refused the %s, so calls were sent with it changed or left out", m, setting))
			return nil
		}
	}
	if s.narrow(m, a, &r.limits) {
		return nil
	}
	if a.cause != invalid {
		return r.fail(BadRequest, a.message)
	}
	if a.sent.caching > s.recordOf(m).caching { // which a gateway may refuse in any words
		r.req.unmarked = true
		return nil
	}
	why := r.pool.brief(a.explain())
	// Services also answer 400 at a spend limit, or in a country that they do not serve.
	// A gateway may let a tiny request through even so, so the probe is one that worked, if any has.
	// That one may be refused by chance, so it gets several tries. Refusals are free.
	req, tries := smallLike(r.req), 1
	if worked := s.recordOf(m).worked; worked != nil && sameForm(*worked, r.req) {
		req, tries = worked, 10
	}
	for range tries {
		probe, err := r.pool.probe(ctx, s, req, &r.reply)
		switch {
		case err != nil:
			return err
		case probe.cause.isFault(), probe.cause == throttled:
			return r.fail(Outage, a.message)
		case probe.cause != fatal && (probe.cause != invalid || !sameWords(probe.message, a.message)):
			return r.fail(Refused, why)
		}
	}
	return r.halt("every request is refused: " + why)
}

// sameForm reports whether two requests have the same tools and body. If not,
// that one was answered does not put the other's refusal down to its text.
func sameForm(x, y Request) bool {
	return x.Responses == y.Responses && bytes.Equal(x.Tools, y.Tools) &&
		maps.EqualFunc(x.Body, y.Body, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// sameWords compares two messages without their numbers, which may be a request's id or the time.
func sameWords(x, y string) bool {
	words := func(s string) []string {
		return slices.DeleteFunc(strings.Fields(s), func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
	}
	return slices.Equal(words(x), words(y))
}
