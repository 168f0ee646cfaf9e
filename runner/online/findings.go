package online

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/mask"
)

// findings are what guardrails have found in one call, and what may therefore not be stored or sent.
type findings struct {
	// secrets holds every passage, and personal those that not even another guardrail's judge may read.
	secrets, personal mask.Secrets
	// unsafe means that a guardrail may have missed something, so that no text may be stored.
	unsafe bool
	// known removes the keys of this process's providers.
	known func(string) string
}

func (f *findings) redact(text string) string { return mask.Keys(text, f.known) }

// scrub makes text or JSON fit to store.
func (f *findings) scrub(text string) string { return f.secrets.Scrub(f.redact(text)) }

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
func (f *findings) mask(p *passage, view mask.View, scoring results.Scoring) error {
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
	return errors.Join(f.secrets.Add(passages...), f.personal.Add(passages...))
}

// noteSecrets notes what a guardrail that does not mask has found in the text that it read.
func (f *findings) noteSecrets(g *guardrail, view mask.View, text string, scoring results.Scoring) error {
	spans, err := spansOf(text, scoring)
	if err != nil {
		return err
	}
	var passages []string
	if g.unescaped {
		_, passages = view.Mask(spans) // a span may run from a key into its value
	} else {
		for _, at := range spans {
			passages = append(passages, text[at.Start:at.End], gjson.Parse(`"`+text[at.Start:at.End]+`"`).Str)
		}
	}
	for i := range passages {
		passages[i] = f.redact(passages[i]) // as they will stand when they are scrubbed
	}
	if g.private() {
		err = f.personal.Insist(passages...)
	}
	return errors.Join(err, f.secrets.Insist(passages...))
}

// search adds what some guardrails find in a text that is no side of the call, and gives no score or action.
// It returns the text as it may be stored.
func (s *Service) search(ctx context.Context, r *record, text string, by func(*guardrail) bool) (_ string, cleared bool) {
	p := passage{side: Output, text: text, past: true, unstored: true}
	aside := &record{Trial: results.Trial{Inputs: r.Inputs}, findings: r.findings}
	aside.unsafe = false
	for _, g := range s.guardrails {
		if strings.TrimSpace(text) != "" && g.locates() && !g.keep && (r.Operation() == "" || g.covers(r.Operation())) && by(g) {
			s.check(context.WithoutCancel(ctx), aside, g, &p) // the text may say that ctx ended
		}
	}
	r.secrets, r.personal = aside.secrets, aside.personal
	return r.scrub(p.text), !aside.unsafe
}

// maskNote masks text that is stored beside the call, such as an error or a comment.
// Of the judges, only those for personal data and those that mask are paid to read it.
func (s *Service) maskNote(ctx context.Context, r *record, text string) string {
	text, cleared := s.search(ctx, r, text, func(g *guardrail) bool { return !g.asksJudge() || g.private() })
	if !cleared {
		return withheld
	}
	return text
}

// maskError also removes the short secrets that a program's error may hold.
func (s *Service) maskError(ctx context.Context, r *record, message string) string {
	return s.maskNote(ctx, r, mask.Environment(s.prices.Redact(message)))
}

// searchHistory keeps what was found in one answer, and reached the user, from being stored as the history of the next.
func (s *Service) searchHistory(ctx context.Context, r *record, past bool) {
	letThrough := func(g *guardrail) bool {
		return g.on == Output && (past || g.action == results.Flag) && (!g.asksJudge() || g.private())
	}
	if !slices.ContainsFunc(s.guardrails, letThrough) {
		return
	}
	var answers []string
	for _, argument := range gjson.ParseBytes(r.Inputs).Map() {
		if argument.IsArray() {
			for _, answer := range argument.Get(`#(role=="assistant")#.content`).Array() {
				answers = append(answers, answer.Raw)
			}
		}
	}
	if answers != nil {
		_, cleared := s.search(ctx, r, "["+strings.Join(answers, ",")+"]", letThrough)
		r.unsafe = r.unsafe || !cleared
	}
}
