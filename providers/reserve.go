package providers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Under a cap each call is sent with a limit on its output tokens, and the
// budget reserves what a reply of that length would cost. These size the limit.
const (
	// A step's first replies get unseenLimit, or this share of what is left, up to ampleLimit. It halves with every fourth.
	unseenLimit = 8192
	unseenShare = 1.0 / 32
	lowestLimit = 512
	// A call gets this share of the free budget, up to ampleLimit, even if its step
	// needs less. Services count a limit against their rates, so more would slow a run.
	ampleShare = 1.0 / 512
	ampleLimit = 16384
	// A call gets room for its step's longest reply, if that takes at most this share of what is left.
	longestShare = 1.0 / 16
	// A reply that was cut is asked again with this many times the room, and at least retryLimit: each cut is paid for.
	limitGrowth = 4
	retryLimit  = 32768
)

// A limitRange is what a request's earlier tries showed of the limit that it needs.
type limitRange struct {
	// atLeast follows a reply that was cut, and atMost a limit above the account's rate.
	atLeast, atMost int
	// refused is a limit that the model cannot reach. A higher one need not be sent.
	refused int
	// cuts counts the replies that our limit cut, and cutAt is the highest such limit.
	cuts, cutAt int
}

// A reservation is a try's share of the budget.
type reservation struct {
	Spending
	// limit is the output limit to send, or 0 if the request is bounded without one.
	limit int
}

// A quote prices one request by the length of its reply.
type quote struct{ input, perToken float64 }

func newQuote(price tariff, input int) quote {
	const many = 1_000_000
	dearest := func(output int) float64 {
		return max(price.cost(Tokens{Input: input, Output: output}), price.cost(Tokens{CacheWrite: input, Output: output}))
	}
	return quote{dearest(0), (dearest(many) - dearest(0)) / many}
}

func (q quote) cost(output int) float64 { return q.input + q.perToken*float64(output) }

// affords returns the output tokens that an amount pays for.
func (q quote) affords(usd float64) int {
	const rounding = 1e-6
	return int(min(max((usd-q.input)/q.perToken+rounding, 0), math.MaxInt32))
}

// reserve waits for room in the budget for one try of req.
func (p *Pool) reserve(ctx context.Context, s *service, req Request, sent *outgoing, limits limitRange) (reservation, error) {
	price, _ := p.tariff(req.Model)
	size, left := sent.size(), p.budget.Left()
	var worst quote
	var ceiling int // past which the request's own settings, or the model, end the reply
	reserved, err := p.budget.Reserve(ctx, s.limiter.halted, func(free float64) Claim {
		replies := p.forecast.replies(req.Step, req.Model)
		likely := replies.likelyCost(price, size)
		if !p.budget.Capped() {
			return Claim{Want: likely, Likely: likely, Calls: 1}
		}
		worst = newQuote(price, p.forecast.mostInput(req.Model, sent))
		if req.Embed != nil || worst.perToken == 0 {
			return Claim{Want: worst.input, Least: worst.input, Likely: likely, Calls: 1}
		}
		worst.input += worst.perToken * float64(s.hiddenReasoning(req.Model, sent))
		ceiling = lowest(req.Model.MaxTokens, limits.refused, s.recordOf(req.Model).refusedLimit)
		want := max(2*replies.usual, lowestLimit, limits.atLeast)
		if !replies.uncounted {
			first := min(max(worst.affords(left*unseenShare), unseenLimit), ampleLimit)
			want = max(want, first>>min(replies.seen/4, 16), min(worst.affords(free*ampleShare), ampleLimit))
		}
		if longest := replies.longest + replies.longest/4; longest <= worst.affords(left*longestShare) {
			want = max(want, longest)
		}
		least := replies.usual + replies.usual/4 + 1
		if replies.seen == 0 {
			least = lowestLimit
		}
		if sent.responses {
			least = max(least, lowestResponsesLimit)
		}
		return Claim{
			Want:   worst.cost(lowest(want, ceiling, limits.atMost)),
			Least:  worst.cost(lowest(least, ceiling, limits.atMost)),
			Likely: likely,
			Calls:  1,
		}
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = s.limiter.reason
	}
	r := reservation{Spending: reserved}
	if err != nil || req.Embed != nil || worst.perToken == 0 {
		return r, err
	}
	if limit := worst.affords(reserved.Bound); ceiling == 0 || limit < ceiling {
		r.limit = limit
	}
	return r, nil
}

// hiddenReasoning returns the tokens to reserve for reasoning that no limit bounds.
func (s *service) hiddenReasoning(m Model, sent *outgoing) int {
	const least = 32768
	if !s.preset.hiddenReasoning || sent.settings.Effort == "none" || strings.Contains(m.Name, "non-reasoning") {
		return 0
	}
	return max(least, 2*s.recordOf(m).reasoning)
}

// lowest returns the least of some limits, of which 0 is none.
func lowest(limits ...int) (least int) {
	for _, n := range limits {
		if n > 0 && (least == 0 || n < least) {
			least = n
		}
	}
	return least
}

// cutByBudget reports whether our own limit, and not the model's or the user's, ended a reply.
func (a *attempt) cutByBudget() bool {
	if a.cause != answered || a.limit == 0 || !a.cutOff() {
		return false
	}
	return a.tokens.prompt() == 0 || a.tokens.produced() >= a.limit*9/10
}

// widen makes room for a reply that our limit cut. No one reply gets more than
// half of what is left, or a model that never stops would take it all.
func (r *retrier) widen(cuts ...Call) error {
	for _, call := range cuts {
		r.reply.lose(call)
		r.limits.cuts++
		r.limits.cutAt = max(r.limits.cutAt, call.CutAt)
	}
	p, m := r.pool, r.req.Model
	price, _ := p.tariff(m)
	worst := newQuote(price, p.forecast.mostInput(m, compose(r.req, r.service.quirksOf(m))))
	room := lowest(max(limitGrowth*r.limits.cutAt, retryLimit), r.limits.atMost)
	r.limits.atLeast = min(room, worst.affords(p.budget.Left()/2))
	if r.limits.atLeast <= r.limits.cutAt && r.limits.cuts > 1 {
		return r.fail(OverBudget, fmt.Sprintf("the budget has no room for a reply of over %d tokens", r.limits.cutAt))
	}
	return nil
}

// narrow adjusts to a service that found our limit too high, and reports whether it did.
func (s *service) narrow(m Model, a *attempt, limits *limitRange) bool {
	aboutLimit := containsAny(a.complaint, "max_tokens", "max_completion_tokens", "maxoutputtokens", "max_output_tokens", "max_new_tokens", "output tokens")
	switch {
	case a.limit == 0:
		return false
	case a.cause == overRate:
		limits.atMost = a.limit / 2
		return limits.atMost >= lowestLimit
	case a.cause == tooLong: // the context ends the reply sooner
		limits.refused = a.limit
	case a.cause == invalid && aboutLimit && !containsAny(a.complaint, "unsupported", "unknown", "unrecognized", "not permitted", "not supported"):
		s.noteRefusedLimit(m, a.limit)
	default:
		return false
	}
	return true
}
