package online

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/score"
)

// A Verdict is what the guardrails made of a text.
type Verdict struct {
	// Action is the strongest that was taken.
	Action results.Action `json:"action"`
	// Text is what may go on: the text, masked or not, or a template. It is empty after block and regenerate.
	Text string `json:"text"`
	// Checked names the guardrails that ran.
	Checked    []string               `json:"checked"`
	Guardrails []results.Intervention `json:"guardrails"`
}

func (v Verdict) refuses() bool { return stronger(v.Action, results.Mask) }

func stronger(a, b results.Action) bool { return slices.Index(actions, a) > slices.Index(actions, b) }

// A passage is one side of a call on its way through the guardrails.
type passage struct {
	side, text string
	// attempt counts the regenerations so far.
	attempt int
	// maskOnly is for text that is only stored.
	maskOnly bool
}

// guard runs the guardrails on a passage. It also returns the text as masked, which is set even after a refusal.
func (s *Service) guard(ctx context.Context, r *record, p passage) (v Verdict, masked string) {
	v.Action = Pass
	var template string
	first := len(r.Guardrails)
	for _, g := range s.guardrails {
		// Refused text is stored, so masking goes on, and so do the checks that cost nothing.
		if !g.applies(r.Operation(), p.side) || g.action != results.Mask && (p.maskOnly || v.refuses() && len(g.Roles) > 0) {
			continue
		}
		did := s.check(ctx, r, g, &p)
		v.Checked = append(v.Checked, g.Name)
		if g.took[did.Action].Add(1); did.Action == Pass {
			continue
		}
		r.Guardrails = append(r.Guardrails, did)
		if stronger(did.Action, v.Action) {
			v.Action, template = did.Action, g.template
		}
	}
	v.Guardrails = r.Guardrails[first:]
	if v.Action == results.Template {
		v.Text = template
	} else if !v.refuses() {
		v.Text = p.text
	}
	return v, p.text
}

// check runs one guardrail, and masks the passage if that is its action.
func (s *Service) check(ctx context.Context, r *record, g *guardrail, p *passage) results.Intervention {
	seen := r.Trial
	if len(g.Roles) > 0 { // a judge is not shown what was masked on the other side
		seen.Inputs = []byte(r.secrets.Scrub(string(r.Inputs)))
	}
	in, view := scorerInput(&seen, p.text, !g.bare), mask.Read(p.text)
	if in.Models = g.caller(); g.unescaped {
		in.Output = view.Text
	}
	scoring := g.score(ctx, in)
	passes, why, err := score.Passes(g.Dimensions, scoring)
	hides := g.action != results.Flag && !g.keep
	did := results.Intervention{Guardrail: g.Name, On: p.side, Action: Pass}
	if err == nil && !passes {
		did.Action, did.Reason = g.refusal(p.attempt), why.Reason
		if g.action == results.Mask {
			err = r.mask(p, view, scoring)
		} else if hides && r.conceal(in.Output, scoring) != nil {
			r.unsafe = true
		}
	}
	if err != nil {
		did.Action, did.Reason, did.Error, r.unsafe = results.Block, s.prices.Redact(err.Error()), true, r.unsafe || hides
		if g.failOpen || p.maskOnly {
			did.Action = results.Flag
		}
		g.errors.Add(1)
		s.complain("the guardrail "+g.Name+" could not check a text", errors.New(r.secrets.Scrub(did.Reason)))
	}
	r.note(scoring, passes, g.action == results.Mask)
	return did
}

var errUnlocated = errors.New("the check found a fault, but not where all of it is")

// spansOf lists the spans of a scoring, if they are all known and within the text.
func spansOf(text string, scoring results.Scoring) ([]results.Span, error) {
	var spans []results.Span
	for _, s := range scoring.Scores {
		outside := func(at results.Span) bool { return at.Start < 0 || at.End < at.Start || at.End > len(text) }
		// The spans of an item are not those of the whole text.
		if s.QuoteNotFound || s.Item > 0 && s.Spans != nil || slices.ContainsFunc(s.Spans, outside) {
			return nil, errUnlocated
		}
		spans = append(spans, s.Spans...)
	}
	return spans, nil
}

// mask takes what a scoring found, and any other copy of it, out of a passage.
func (r *record) mask(p *passage, view mask.View, scoring results.Scoring) error {
	spans, err := spansOf(view.Text, scoring)
	if err != nil {
		return err
	}
	text, passages := view.Mask(spans)
	if len(passages) == 0 {
		return errUnlocated
	}
	var found mask.Secrets
	if err := found.Add(passages...); err != nil {
		return err
	}
	p.text = found.Scrub(text)
	return r.secrets.Add(passages...)
}

// conceal keeps what a refusing guardrail found out of the stored trace.
func (r *record) conceal(text string, scoring results.Scoring) error {
	spans, err := spansOf(text, scoring)
	for _, at := range spans {
		passage := text[at.Start:at.End]
		unescaped := gjson.Parse(`"` + passage + `"`).Str // if the check read JSON as it is
		if err := r.secrets.Insist(passage, unescaped); err != nil {
			return err
		}
	}
	return err
}

// note keeps one scoring of each guardrail, with the calls of all: the first that did not pass.
func (r *record) note(s results.Scoring, passes, masks bool) {
	s.Scores = slices.Clone(s.Scores)
	for i := range s.Scores {
		if s.Scores[i].Spans = nil; masks { // they are of a text that is not stored
			s.Scores[i].Quote = ""
		}
	}
	i := slices.IndexFunc(r.Scorings, func(old results.Scoring) bool { return old.Scorer == s.Scorer })
	if i < 0 {
		r.Scorings = append(r.Scorings, s)
		return
	}
	calls := slices.Concat(r.Scorings[i].Calls, s.Calls)
	if !passes && !slices.ContainsFunc(r.Guardrails, func(did results.Intervention) bool { return did.Guardrail == s.Scorer }) {
		r.Scorings[i] = s
	}
	r.Scorings[i].Calls = calls
}

// guardInputs checks the arguments: as plain text if they are one text, and else as JSON.
func (s *Service) guardInputs(ctx context.Context, r *record, maskOnly bool) Verdict {
	if !s.guards(r.Operation(), Input) {
		return Verdict{Action: Pass}
	}
	text := string(r.Inputs)
	arguments := gjson.Parse(text).Map()
	plain := len(arguments) == 1 && arguments[Input].Type == gjson.String
	if plain {
		text = arguments[Input].Str
	}
	v, masked := s.guard(ctx, r, passage{side: Input, text: text, maskOnly: maskOnly})
	if masked != text && plain {
		r.Inputs = oneInput(masked)
	} else if masked != text {
		r.Inputs = []byte(masked)
	}
	return v
}

func (s *Service) guards(operation, side string) bool {
	return slices.ContainsFunc(s.guardrails, func(g *guardrail) bool { return g.applies(operation, side) })
}

// maskAside masks text that is stored but is no side of the call, such as an error or a comment.
func (s *Service) maskAside(ctx context.Context, r *record, text string) string {
	p := passage{side: Output, text: text, maskOnly: true}
	aside := &record{Trial: results.Trial{Inputs: r.Inputs}, secrets: r.secrets}
	for _, g := range s.guardrails {
		if text != "" && g.action == results.Mask && (r.Operation() == "" || g.covers(r.Operation())) {
			s.check(context.WithoutCancel(ctx), aside, g, &p) // the error may be that ctx ended
		}
	}
	if r.secrets = aside.secrets; aside.unsafe {
		return withheld
	}
	return p.text
}
