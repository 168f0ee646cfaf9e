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
	// past marks text that it is too late to stop, which is only stored.
	past bool
	// unstored marks text that is only checked.
	unstored bool
}

// guard runs the guardrails on a passage. It also returns the text as masked, which is set even after a refusal.
func (s *Service) guard(ctx context.Context, r *record, p passage) (v Verdict, masked string) {
	v.Action = Pass
	var template string
	first := len(r.Guardrails)
	for _, g := range s.guardrails {
		if !g.applies(r.Operation(), p.side) || p.past && !g.locates() {
			continue
		}
		// Refused text is stored, so the search for what must not be goes on, and so do the checks that cost nothing.
		if v.refuses() && g.asksJudge() && g.action != results.Mask {
			if !g.private() || g.keep || p.unstored {
				continue
			}
			p.past = true
		}
		did := s.check(ctx, r, g, &p)
		v.Checked = append(v.Checked, g.Name)
		g.took[did.Action].Add(1)
		reported := func(old results.Intervention) bool { return old.Guardrail == g.Name && old.On == p.side }
		if did.Action == Pass || p.past && !did.Error && slices.ContainsFunc(r.Guardrails, reported) {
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

// check runs one guardrail, notes what it finds, and masks the passage if that is its action.
func (s *Service) check(ctx context.Context, r *record, g *guardrail, p *passage) results.Intervention {
	seen, text := r.Trial, p.text
	if g.asksJudge() {
		seen.Inputs = []byte(r.scrub(string(r.Inputs)))
		if p.past {
			text = r.scrub(text)
		} else if !g.private() { // which must read all that would go on
			text = r.personal.Scrub(r.redact(text))
		}
	}
	in, view := scorerInput(&seen, text, !g.textOnly), mask.Read(text)
	in.Models = g.caller()
	if g.unescaped {
		in.Output = view.Text
	}
	scoring := g.scoreOnce(ctx, in, seen.Inputs, p)
	passes, why, err := score.Passes(g.Dimensions, scoring)
	did := results.Intervention{Guardrail: g.Name, On: p.side, Action: Pass}
	if err == nil && !passes {
		did.Action, did.Reason = g.refusal(p), why.Reason
		if g.action == results.Mask {
			err = r.mask(p, view, scoring)
		} else if !g.keep && g.locates() && r.noteSecrets(g, view, in.Output, scoring) != nil {
			r.unsafe = true
		}
	}
	if err != nil {
		did.Action, did.Reason, did.Error = results.Block, s.prices.Redact(err.Error()), true
		if g.failOpen || p.past {
			did.Action = results.Flag
		}
		wouldRefuse := g.action != results.Flag && !p.past
		r.unsafe = r.unsafe || !g.keep && (g.private() || wouldRefuse)
		g.errors.Add(1)
		s.warn("the guardrail "+g.Name+" could not check a text", errors.New(r.scrub(did.Reason)))
	}
	r.note(scoring, passes, g.action == results.Mask)
	return did
}

// note keeps one scoring for each guardrail: its first failure, or else its first. The calls of all are added to it.
func (r *record) note(s results.Scoring, passes, masks bool) {
	s.Scores = slices.Clone(s.Scores)
	for i := range s.Scores {
		s.Scores[i].Spans, s.Scores[i].InTranscript = nil, nil
		if masks { // they are of a text that is not stored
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
func (s *Service) guardInputs(ctx context.Context, r *record, past bool) Verdict {
	s.searchHistory(ctx, r, past)
	if !s.guards(r.Operation(), Input) {
		return Verdict{Action: Pass}
	}
	text := string(r.Inputs)
	arguments := gjson.Parse(text).Map()
	plain := len(arguments) == 1 && arguments[Input].Type == gjson.String
	if plain {
		text = arguments[Input].Str
	}
	v, masked := s.guard(ctx, r, passage{side: Input, text: text, past: past})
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
