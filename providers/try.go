package providers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"slices"
	"strings"
	"time"
)

// An attempt is one request to a service and what came of it.
type attempt struct {
	failure
	answer
	sent   *outgoing
	quirks quirks
	// limit is the output limit that the budget set, or 0.
	limit int
	// call is nil when nothing can have been billed.
	call *Call
}

// try waits for any call that goes ahead of it, for a slot and for the service to be up, then sends req once. Its
// error means that nothing was sent, or that ctx ended.
func (p *Pool) try(ctx context.Context, s *service, req Request, limits limitRange, failedBefore bool) (*attempt, error) {
	a := &attempt{failure: failure{cause: unsent}}
	claim, err := p.follow(ctx, s, req)
	if err != nil {
		return a, err
	}
	defer func() { claim.end(a) }()
	out := compose(req, s.quirksOf(req.Model))
	slot, err := s.limiter.acquire(ctx, out.size(), failedBefore)
	if err != nil {
		return a, err
	}
	if o, down := s.down(); down {
		err = s.limiter.await(ctx, o.over)
	}
	if err == nil {
		a, err = p.send(ctx, s, req, out, limits, s.Timeout, claim)
	}
	s.limiter.release(slot, a.outcome())
	return a, err
}

func (a *attempt) outcome() outcome {
	return outcome{failure: a.failure, used: a.tokens, took: a.latency}
}

// send waits for room in the budget, makes the request and settles its cost.
func (p *Pool) send(ctx context.Context, s *service, req Request, out *outgoing, limits limitRange, timeout time.Duration, claim *claim) (*attempt, error) {
	reserved, err := p.reserve(ctx, s, req, out, limits)
	if err != nil {
		return &attempt{failure: failure{cause: unsent}}, err
	}
	a := &attempt{quirks: s.quirksOf(req.Model), limit: reserved.limit}
	a.sent = compose(req, a.quirks) // again, for what was learnt while this call waited
	call := Call{Request: a.sent.digest()[:16]}
	if a.limit > 0 {
		limited := req
		limited.Model.MaxTokens = a.limit
		a.sent = compose(limited, a.quirks)
	}
	call.Settings = json.RawMessage(p.RedactText(string(a.sent.record())))
	a.sent.flex = p.flexes(req, a.quirks)
	a.sent.markPrefixes(req, a.quirks, claim.marks())
	mayBeBilled := p.exchange(ctx, s, a, timeout)
	call.Served, call.Tier, call.Tokens, call.Latency = p.brief(a.served), a.tier, a.tokens, a.latency
	if a.cause == answered {
		s.noteAnswer(req, a)
	} else {
		call.Rejected, call.Text = a.message, a.text
	}

	p.forecast.observe(req, a)

	var cost Spending
	price, priced := p.tariff(req.Model)
	switch {
	case a.tokens.prompt() > 0:
		if priced {
			call.bill(price.during(time.Now().Add(-a.latency), time.Now()))
			cost = Spending{Billed: *call.Cost, Bound: *call.Cost}
		}
		a.call = &call
	case mayBeBilled:
		shown := price.cost(Tokens{Input: a.sent.size(), Output: EstimateTokens(a.said())})
		likely := p.forecast.replies(req.Step, req.Model).likelyCost(price, a.sent.size())
		if p.budget.Capped() {
			likely = min(likely, reserved.Bound)
		}
		call.Estimate = max(likely, shown)
		cost = Spending{Billed: call.Estimate, Bound: max(call.Estimate, reserved.Bound)}
		if priced && call.Estimate == 0 {
			call.Cost = new(0.0)
		}
		a.call = &call
	}
	if a.call != nil {
		cost.Calls = 1
	}
	p.budget.Settle(reserved.Spending, cost)
	if a.cause == unsent {
		return a, ctx.Err()
	}
	return a, nil
}

// exchange sends a.sent and fills in the answer or the failure.
func (p *Pool) exchange(ctx context.Context, s *service, a *attempt, timeout time.Duration) (mayBeBilled bool) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var t *tap
	t, a.answer, a.failure = s.send(limited, a.sent)
	finish := strings.ToLower(a.finish)
	switch {
	case t.err != nil && ctx.Err() != nil:
		a.cause = unsent
	case a.cause == answered && (finish == "insufficient_system_resource" || finish == "aborted" || finish == "error"):
		a.failure = failure{cause: faulty, message: "the service gave up on the reply: " + finish}
	case a.cause == invalid && containsAny(a.complaint, "output limit was reached", "higher max_tokens", "higher max_completion_tokens"):
		// OpenAI's way to cut off a reply that is all reasoning. It is billed, and comes without counts.
		a.failure, a.finish = failure{}, "length"
		if limit := a.sent.settings.MaxTokens + a.sent.settings.MaxCompletionTokens; limit > 0 {
			a.tokens = Tokens{Input: a.sent.size(), Output: limit}
		}
	case lacksCapacity(a, t.status):
		a.cause, a.message = throttled, "the flex tier has no room: "+a.message
	case a.cause == fatal:
		_ = p.halt(s, a.sent.settings.Model, a.message) // before the slot goes to the next call
	}
	if a.cause != answered {
		a.message = p.brief(a.message)
	}
	// A service goes on working when a connection drops, or a gateway stops waiting for it.
	dropped := t.err != nil && t.status == 0 && a.cause != unreachable
	if dropped || a.cause == answered || t.status/100 == 2 || t.status == http.StatusGatewayTimeout || t.status == cloudflareTimeout {
		return true
	}
	// Any other fault may have come after the work, unless the service declined it or is plainly down.
	declined := t.status == http.StatusServiceUnavailable || t.status == overloaded
	_, down := s.down()
	return a.cause == faulty && !declined && !s.limiter.failing() && (!down || !p.cfg.Serving)
}

// Statuses that package http has no name for.
const cloudflareTimeout, overloaded = 524, 529

func (a answer) cutOff() bool {
	return strings.EqualFold(a.finish, "length") || strings.EqualFold(a.finish, "max_tokens")
}

// halt stops every call to s, and returns the reason that came first.
func (p *Pool) halt(s *service, model, why string) error {
	return s.limiter.halt(&Error{Halted, s.name + ":" + model + ": " + p.brief(why)})
}

// vet returns the text of an answer, or says what is wrong with it.
func vet(a *attempt, req Request) (string, error) {
	finish := strings.ToLower(a.finish)
	switch {
	case req.Embed != nil:
		return "", nil
	case a.refusal != "":
		return "", errors.New("the model refused: " + a.refusal)
	case a.cutOff():
		return "", errCutOff
	case strings.HasPrefix(finish, "content_filter"):
		return "", errors.New("the service's filter stopped the reply: " + a.finish)
	case a.toolCalls != nil && slices.Contains([]string{"", "stop", "end_turn", "eos", "tool_calls", "tool_use", "function_call"}, finish):
		text, _ := clean(a.text, false) // there need be none
		return text, nil
	case finish != "" && finish != "stop" && finish != "end_turn" && finish != "eos":
		return "", errors.New("the reply ended early: " + a.finish)
	case req.setsJSONFormat() && strings.TrimSpace(a.text) != "": // whether it is JSON is for the user's checks to say
		return a.text, req.accept(a.text)
	}
	text, err := clean(a.text, len(req.Schema) > 0)
	if err != nil {
		return "", err
	}
	return text, req.accept(text)
}

// checkWindow catches Ollama cutting a prompt to fit its context window, which
// only the count of tokens read betrays. Estimates are rough, so the count
// must be far too low, or low and at a power of two as windows are.
func checkWindow(a *attempt) error {
	if a.sent.provider != "ollama" || a.sent.embed != nil {
		return nil
	}
	read, sent := a.call.Tokens.prompt(), 0
	for _, m := range a.sent.messages {
		sent += EstimateTokens(strings.Join(strings.Fields(m.Content), " "))
	}
	if read < 512 {
		return nil
	}
	const slack = 32
	atWindow := bits.Len(uint(read-slack)) != bits.Len(uint(read+slack))
	if 3*read < sent || atWindow && 10*read < 6*sent {
		return fmt.Errorf("only %d of about %d prompt tokens were read: raise OLLAMA_CONTEXT_LENGTH on the server", read, sent)
	}
	return nil
}
