package providers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Call implements [Client].
func (p *Pool) Call(ctx context.Context, req Request) (Reply, error) {
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	req.Model = req.Model.tidy()
	// A missing key is found later: the cache can answer without one.
	if err := p.Check(req.Model); err != nil && !errors.Is(err, ErrNoKey) {
		return Reply{}, &Error{Halted, err.Error()}
	}
	s := p.service(req.Model.Provider)
	if req.Embed != nil {
		return p.embed(ctx, s, req)
	}
	if err := req.Check(); err != nil {
		return Reply{}, &Error{BadRequest, err.Error()}
	}
	reply, err := p.cached(ctx, s, req.tidy())
	if req.TakeCutOff && err != nil && reply.takeCutOff() {
		return reply, nil
	}
	return reply, err
}

// takeCutOff accepts a last call that was cut off, if it said anything. The cache keeps it as a failure, for other requests.
func (r *Reply) takeCutOff() bool {
	if len(r.Calls) == 0 {
		return false
	}
	last := &r.Calls[len(r.Calls)-1]
	text, err := clean(last.Text, false)
	if last.Rejected != errCutOff.Error() || err != nil {
		return false
	}
	r.Text, last.Text, last.Rejected, last.CutOff = text, "", "", true
	return true
}

// cached answers from the cache, or asks and keeps the outcome.
func (p *Pool) cached(ctx context.Context, s *service, req Request) (Reply, error) {
	if p.cache.dir == "" {
		return p.ask(ctx, s, req)
	}
	// The key leaves out what this process has learnt about the model, so
	// that the next process finds the entry.
	keyOf := func(req Request) string { return cacheKey(s.BaseURL, compose(req, quirks{}).digest(), req.Draw) }
	key := keyOf(req)
	e, found := p.cache.get(key)
	if !found && req.FormerPrompt != nil {
		former := req
		former.Prompt = req.FormerPrompt()
		e, found = p.cache.get(keyOf(former))
	}
	if found && p.answers(e, req) {
		s.leaders.skip(req.spans())
		return e.replay(p.paidFor(e))
	}
	if req.Reuse.Only {
		return Reply{}, &Error{Uncached, "its cached replies are too old to stand beside a fresh one"}
	}
	if !req.Timed { // which takes no other's reply
		release, err := p.cache.hold(ctx, s, key)
		if err != nil {
			return Reply{}, err
		}
		defer release()
		if e, found := p.cache.get(key); found && p.answers(e, req) {
			s.leaders.skip(req.spans())
			return e.replay(false)
		}
	}
	return p.askAndKeep(ctx, s, req, key)
}

func (p *Pool) askAndKeep(ctx context.Context, s *service, req Request, key string) (Reply, error) {
	// A request without an outcome leaves its cuts under a key of its run's own, so that a resume does not pay for them again.
	cutsKey := func() string { return digest("cuts", p.cfg.Payer, key) }
	resumable := p.cfg.Payer != "" && p.budget.Capped()
	if resumable {
		earlier, _ := p.cache.get(cutsKey())
		req.cuts = earlier.cuts
	}
	reply, err := p.ask(ctx, s, req)
	cuts := slices.DeleteFunc(slices.Clone(reply.Calls), func(c Call) bool { return c.CutAt == 0 })
	failure, _ := errors.AsType[*Error](err)
	if err != nil && (failure == nil || failure.Kind != BadReply && failure.Kind != Refused) {
		if resumable && len(cuts) > len(req.cuts) {
			p.keep(cutsKey(), entry{cuts: cuts})
		}
		return reply, err
	}
	e := entry{payer: p.cfg.Payer, time: time.Now(), reply: reply, failure: failure, cuts: cuts}
	e.reply.Calls = slices.DeleteFunc(slices.Clone(reply.Calls), func(c Call) bool { return c.Lost })
	if failure != nil && !req.KeepFailure {
		for i := range e.reply.Calls {
			e.reply.Calls[i].Text = "" // only the fact of the failure is kept
		}
	}
	p.keep(key, e)
	return reply, err
}

func (p *Pool) keep(key string, e entry) {
	if err := p.cache.put(key, e); err != nil {
		p.warn(fmt.Sprintf("the cache in %s could not be written (%v): a rerun will pay again", p.cache.dir, rootCause(err)))
	}
}

// answers reports whether a cache entry may stand in for asking.
func (p *Pool) answers(e entry, req Request) bool {
	switch {
	case e.failure == nil && e.reply.ToolCalls == nil && req.accept(e.reply.Text) != nil:
		return false
	case p.paidFor(e):
		req.Reuse.Since = time.Time{} // a resume never pays twice for age alone
	case e.failure != nil && !req.KeepFailure && time.Since(e.time) < ReuseWindow:
		// A scorer's failure is asked again. Once it is old, that one call would
		// make a run pay again for all the replies beside it.
		return false
	}
	for _, call := range e.reply.Calls {
		if !req.Reuse.Allows(req.Model.String(), call.Served, e.time) {
			return false
		}
	}
	return !e.time.Before(req.Reuse.Since)
}

func (p *Pool) paidFor(e entry) bool { return e.payer != "" && e.payer == p.cfg.Payer }

// replay returns an entry's outcome, as paid for by this request or by another.
func (e entry) replay(paid bool) (Reply, error) {
	if paid {
		for i := range e.cuts {
			e.cuts[i].Lost = true
		}
		e.reply.Calls = append(e.cuts, e.reply.Calls...)
	} else {
		for i := range e.reply.Calls {
			call := &e.reply.Calls[i]
			call.Cached, call.Payer, call.Time = true, e.payer, e.time
		}
	}
	if e.failure != nil {
		return e.reply, e.failure
	}
	return e.reply, nil
}

// ask gets an accepted reply, with a second try if the request allows one.
func (p *Pool) ask(ctx context.Context, s *service, req Request) (Reply, error) {
	first, err := p.retry(ctx, s, req)
	if e, ok := errors.AsType[*Error](err); !ok || e.Kind != BadReply || !req.AskAgain {
		return first, err
	}
	why := first.Calls[len(first.Calls)-1].Rejected
	req.cuts = nil
	req.Prompt += "\n\nYour last reply to this was not accepted (" + why + "). Reply again, in full, without that fault."
	second, err := p.retry(ctx, s, req)
	second.Calls = slices.Concat(first.Calls, second.Calls)
	return second, err
}

func (r Request) accept(text string) error {
	if r.Accept == nil || r.Embed != nil {
		return nil
	}
	return r.Accept(text)
}

// lose records a try that may be on the bill, but is no part of the answer.
func (r *Reply) lose(call Call) {
	call.Lost = true
	r.Calls = append(r.Calls, call)
}

// rootCause drops the wrapping that names a file or a URL.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
