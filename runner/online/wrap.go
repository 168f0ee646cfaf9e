package online

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// A BlockedError is what a wrapped function returns when a guardrail refuses a call.
// Its message holds none of the text.
type BlockedError struct {
	TraceID, Guardrail string
	// On is [Input] or [Output].
	On string
	// Unchecked means that the check could not be made, and not that the text failed it.
	Unchecked bool
}

func (e *BlockedError) Error() string {
	if e.Unchecked {
		return fmt.Sprintf("the guardrail %s could not clear the %s, and blocked it", e.Guardrail, e.On)
	}
	return fmt.Sprintf("the guardrail %s blocked the %s", e.Guardrail, e.On)
}

// Wrap returns f with the operation's guardrails around it, and stores a trace of each call.
//
// Values are read as [encoding/json] reads them. The fields of In are the call's
// arguments; any other In is the one argument "input". If f fails, and a guardrail is
// on the output, the value that came with the error is dropped, since nothing checked it.
func Wrap[In, Out any](s *Service, operation string, f func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	w := &wrapped[In, Out]{s, f, s.guards(operation, Input), s.guards(operation, Output)}
	return func(ctx context.Context, in In) (out Out, err error) {
		ctx, c := s.begin(ctx, operation)
		err = errors.New("the function panicked")
		defer func() {
			if _, blocked := errors.AsType[*BlockedError](err); err != nil && (!blocked || !c.Blocked()) {
				c.Failure = s.maskError(ctx, c.record, err.Error())
			}
			s.label(ctx, c.record, labelsOf(ctx))
			s.finish(c.record)
		}()
		return w.serve(ctx, c, in)
	}
}

type wrapped[In, Out any] struct {
	service                   *Service
	f                         func(context.Context, In) (Out, error)
	guardsInput, guardsOutput bool
}

func (w *wrapped[In, Out]) serve(ctx context.Context, c *call, in In) (out Out, err error) {
	if c.Inputs, err = encodeInputs(in); err != nil {
		w.service.warn("a call's arguments are not in its trace", err)
		if w.guardsInput {
			return out, fmt.Errorf("the guardrails cannot read the arguments: %w", err)
		}
	}
	if v := w.service.guardInputs(ctx, c.record, false); v.refuses() {
		return w.refuse(c, v)
	} else if v.Action == results.Mask {
		if in, err = decodeInputs(in, c.Inputs); err != nil {
			return out, c.unmaskable(v)
		}
	}
	for attempt := 0; ; attempt++ {
		made, v, err := w.attempt(ctx, c, in, attempt)
		switch {
		case err != nil && w.guardsOutput:
			return out, err
		case v.Action == results.Regenerate:
			continue
		case v.refuses():
			return w.refuse(c, v)
		case v.Action == results.Mask:
			if made, err = decode(made, v.Text); err != nil {
				return out, c.unmaskable(v)
			}
		}
		c.Output, c.answered = v.Text, err == nil && v.Action != ""
		return made, err
	}
}

// attempt calls the function once. The verdict has no action if there is no text to check.
func (w *wrapped[In, Out]) attempt(ctx context.Context, c *call, in In, attempt int) (Out, Verdict, error) {
	start := time.Now()
	out, err := w.f(ctx, in)
	c.Millis, c.Calls = c.Millis+score.Millis(time.Since(start)), c.paid()
	if err != nil {
		return out, Verdict{}, err
	}
	text, err := encode(out)
	if err != nil && w.guardsOutput {
		return out, Verdict{}, fmt.Errorf("the guardrails cannot read the output: %w", err)
	} else if err != nil {
		w.service.warn("a call's output is not in its trace", err)
		return out, Verdict{}, nil
	}
	v, masked := w.service.guard(ctx, c.record, passage{side: Output, text: text, attempt: attempt})
	if v.refuses() {
		v.decider().Withheld = masked
	}
	return out, v, nil
}

// decider is the first intervention that has the verdict's action.
func (v Verdict) decider() *results.Intervention {
	for i := range v.Guardrails {
		if v.Guardrails[i].Action == v.Action {
			return &v.Guardrails[i]
		}
	}
	return &results.Intervention{}
}

// refuse answers with the template, or blocks if there is none that Out can hold.
func (w *wrapped[In, Out]) refuse(c *call, v Verdict) (out Out, err error) {
	did := v.decider()
	if v.Action == results.Template {
		answer, err := decode(out, v.Text)
		if err == nil {
			c.Output = v.Text
			return answer, nil
		}
		w.service.warn("the template of the guardrail "+did.Guardrail+" is not JSON for the function's result", err)
		did.Action = results.Block
	}
	return out, &BlockedError{c.Episode, did.Guardrail, did.On, did.Error}
}

// unmaskable blocks a value whose type refuses the mask, such as a time or an address.
func (c *call) unmaskable(v Verdict) error {
	did := v.decider()
	did.Action, did.Error, did.Reason = results.Block, true, "the masked value does not fit its type"
	return &BlockedError{c.Episode, did.Guardrail, did.On, true}
}
