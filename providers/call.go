package providers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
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
	if len(req.Schema) > 0 && !gjson.ValidBytes(req.Schema) {
		return Reply{}, &Error{BadRequest, "the schema is not valid JSON"}
	}
	return p.cached(ctx, s, req)
}

// cached answers from the cache, or asks and keeps an accepted reply.
func (p *Pool) cached(ctx context.Context, s *service, req Request) (Reply, error) {
	if p.cache.dir == "" {
		return p.ask(ctx, s, req)
	}
	// The key leaves out what this process has learnt about the model, so
	// that the next process finds the entry.
	key := cacheKey(s.BaseURL, compose(req, quirks{}).digest(), req.Draw)
	if e, ok := p.cache.get(key); ok && req.accept(e.reply.Text) == nil {
		return p.replay(e), nil
	}
	reply, err := p.ask(ctx, s, req)
	if err != nil {
		return reply, err
	}
	if err := p.cache.put(key, entry{p.cfg.Payer, reply}); err != nil {
		p.warn(fmt.Sprintf("the cache in %s could not be written (%v): a rerun will pay again", p.cache.dir, rootCause(err)))
	}
	return reply, nil
}

func (p *Pool) replay(e entry) Reply {
	own := e.payer != "" && e.payer == p.cfg.Payer
	for i := range e.reply.Calls {
		call := &e.reply.Calls[i]
		call.Cached = !own
		if own {
			p.budget.add(call.Charge())
		}
	}
	return e.reply
}

// ask gets an accepted reply, with a second try if the request allows one.
func (p *Pool) ask(ctx context.Context, s *service, req Request) (Reply, error) {
	first, err := p.retry(ctx, s, req)
	if e, ok := errors.AsType[*Error](err); !ok || e.Kind != BadReply || !req.AskAgain {
		return first, err
	}
	why := first.Calls[len(first.Calls)-1].Rejected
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

// rootCause drops the wrapping that names a file or a URL.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
