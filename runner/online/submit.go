package online

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/score"
)

// ErrInvalid marks a request that no retry will mend.
var ErrInvalid = errors.New("invalid request")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// A Check asks the guardrails about one text, for a caller that is not wrapped.
type Check struct {
	// Operation picks the guardrails. Without one, all of the side's apply.
	Operation string
	// On is [Input] or [Output], the default.
	On string
	// Text may be JSON, which masking keeps valid.
	Text string
	// Inputs are the call's arguments, for checks that read them.
	Inputs json.RawMessage
	// Attempt counts the times that the output has been regenerated.
	Attempt int
}

// Check runs the guardrails, and stores nothing.
func (s *Service) Check(ctx context.Context, c Check) (Verdict, error) {
	if c.On = cmp.Or(strings.ToLower(c.On), Output); c.On != Input && c.On != Output {
		return Verdict{}, invalid("on is input or output")
	} else if c.Attempt < 0 || len(c.Inputs) > 0 && !json.Valid(c.Inputs) {
		return Verdict{}, invalid("the attempt is negative, or the inputs are not JSON")
	}
	r := s.newRecord("", c.Operation, time.Time{})
	r.Inputs = asInputs(c.Inputs)
	readsInputs := func(g *guardrail) bool { return g.asksJudge() && !g.textOnly && g.applies(c.Operation, c.On) }
	if slices.ContainsFunc(s.guardrails, readsInputs) { // which the app may send as it got them
		masked, cleared := s.search(ctx, r, string(r.Inputs), func(g *guardrail) bool { return g.on != Output && g.private() })
		r.Inputs = []byte(masked)
		if !cleared {
			r.Inputs = nil
		}
	}
	v, _ := s.guard(ctx, r, passage{side: c.On, text: c.Text, attempt: c.Attempt, unstored: true})
	r.Inputs = nil
	v.Guardrails = r.seal().Guardrails
	return v, nil
}

// A Trace is a call that was served without [Wrap].
type Trace struct {
	// ID makes a retry harmless. The default is a new one.
	ID        string
	Operation string
	// Time is when the call began; the default is now.
	Time    time.Time
	Inputs  json.RawMessage
	Output  string
	Failure string
	Millis  float64
	Calls   []Usage
	// Steps are the messages and tool calls between the argument "input" and the output.
	Steps []results.Message
	// Tags and Conversation are as for [WithTags] and [WithConversation], but an error past their limits.
	Tags         map[string]string
	Conversation string
	// Guardrails are those of the call's verdicts.
	Guardrails []results.Intervention
	// Span is the W3C traceparent of the call's span, if it has one.
	Span string
	// Aliases are as in [results.Trial].
	Aliases []string
}

func (t Trace) vet(now time.Time) error {
	unknown := func(did results.Intervention) bool {
		return !slices.Contains(actions[1:], did.Action) || !isName(did.Guardrail) || did.On != Input && did.On != Output
	}
	switch {
	case !isName(t.ID) || !isName(t.Operation):
		return invalid("a trace needs an operation; it and the id have at most %d bytes, on one line", longestName)
	case len(t.Inputs) > 0 && !json.Valid(t.Inputs):
		return invalid("the inputs are not JSON")
	case !(t.Millis >= 0 && t.Millis < 1e12):
		return invalid("ms is negative or too large")
	case t.Time.Year() < 2000 || t.Time.Sub(now) > 24*time.Hour:
		return invalid("the time is before 2000, or over a day ahead of this server's clock")
	case slices.ContainsFunc(t.Calls, func(u Usage) bool { return !u.valid() || len(u.Model) > longestName }):
		return invalid("a call's tokens, cost, ms or model's name is out of range")
	case slices.ContainsFunc(t.Aliases, func(id string) bool { return results.AsAlias(id) != id }):
		return invalid("an alias is an OpenTelemetry id in lower case")
	case len(FitTags(t.Tags)) != len(t.Tags):
		return invalid("a trace has at most %d tags, whose names and values have 1 to %d bytes, on one line", mostTags, longestName)
	case t.Conversation != "" && !isName(t.Conversation):
		return invalid("a conversation's id has at most %d bytes, on one line", longestName)
	case slices.ContainsFunc(t.Guardrails, unknown):
		return invalid("guardrails must be as a check returned them")
	}
	return nil
}

const longestName = 200

func isName(s string) bool {
	return strings.TrimSpace(s) != "" && len(s) <= longestName && !strings.ContainsFunc(s, unicode.IsControl)
}

// Submit stores a trace without what the guardrails find in it, and hands it to the monitors.
// Once it has returned the id, which is a stand-in if the given one holds personal data, the trace outlives the process.
func (s *Service) Submit(ctx context.Context, t Trace) (id string, err error) {
	isNew := t.ID == ""
	t.ID = cmp.Or(t.ID, newID())
	if t.Time.IsZero() {
		t.Time = s.options.Now()
	}
	if err := t.vet(s.options.Now()); err != nil {
		return "", err
	}
	if !isNew { // before masking, which may cost money
		if stored := s.storedAs(t.ID); stored != "" {
			return stored, nil
		}
	}
	var r *record
	if err := unlessJudgeDown(ctx, func(ctx context.Context) { r = s.maskSubmitted(ctx, t) }); err != nil {
		return "", err
	}
	trial := s.assign(r)
	if isNew, err = s.appendOnce(trial); err != nil {
		return "", err
	} else if isNew {
		s.stored(trial)
	}
	return trial.Episode, nil
}

func (s *Service) maskSubmitted(ctx context.Context, t Trace) *record {
	r := s.newRecord(t.ID, t.Operation, t.Time)
	r.Inputs, r.Millis, r.Span, r.Guardrails = asInputs(t.Inputs), t.Millis, t.Span, slices.Clone(t.Guardrails)
	r.Aliases = t.Aliases
	for _, u := range t.Calls {
		r.Calls = append(r.Calls, s.priced(u))
	}
	if t.hasInput() {
		s.guardInputs(ctx, r, true)
	} else { // which gives no score, but masks the names
		s.search(ctx, r, string(r.Inputs), func(g *guardrail) bool { return !g.asksJudge() })
	}
	if strings.TrimSpace(t.Output) != "" {
		_, r.Output = s.guard(ctx, r, passage{side: Output, text: t.Output, past: true})
	}
	for i, did := range t.Guardrails {
		masked, cleared := s.search(ctx, r, did.Withheld, func(g *guardrail) bool { return g.on != Input || g.private() })
		r.Guardrails[i].Withheld, r.unsafe = masked, r.unsafe || !cleared
		r.Guardrails[i].Reason = s.maskNote(ctx, r, did.Reason)
	}
	for _, did := range t.Guardrails {
		s.addReportedScore(r, did)
	}
	r.Failure = s.maskError(ctx, r, t.Failure)
	r.answered = r.Output != "" && t.Failure == "" && !r.Blocked()
	r.steps = s.maskSteps(ctx, r, t.Steps)
	s.label(ctx, r, labels{t.Tags, t.Conversation})
	s.maskNames(ctx, r)
	return r
}

// hasInput reports whether the arguments hold anything for a guardrail to read. A span's model and service are no text.
func (t Trace) hasInput() bool {
	for name, value := range gjson.ParseBytes(asInputs(t.Inputs)).Map() {
		if (t.Span == "" || name != "model" && name != "service") && hasText(value) {
			return true
		}
	}
	return false
}

func hasText(v gjson.Result) (found bool) {
	if v.Type != gjson.JSON {
		return strings.TrimSpace(v.String()) != ""
	}
	v.ForEach(func(_, item gjson.Result) bool {
		found = hasText(item)
		return !found
	})
	return found
}

// maskSteps has the texts of all steps searched together, so that a judge is paid once for them.
func (s *Service) maskSteps(ctx context.Context, r *record, steps []results.Message) []results.Message {
	var texts []string
	steps = mapTexts(steps, func(text string) string {
		texts = append(texts, text)
		return text
	})
	if strings.TrimSpace(strings.Join(texts, "")) == "" {
		return steps
	}
	list, _ := marshal(texts) // texts always encode
	masked := gjson.Parse(s.maskNote(ctx, r, string(list))).Array()
	if len(masked) != len(texts) || masked[0].Type != gjson.String {
		r.unsafe = true
		return steps
	}
	return mapTexts(steps, func(string) (text string) {
		text, masked = masked[0].Str, masked[1:]
		return text
	})
}

// mapTexts returns a copy of messages with each content and each call's arguments replaced.
func mapTexts(messages []results.Message, replace func(string) string) []results.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		calls := transcript.Calls(m)
		for j := range calls {
			calls[j].Arguments = replace(calls[j].Arguments)
		}
		messages[i].Content, messages[i].ToolCalls = replace(m.Content), transcript.Encode(calls)
	}
	return messages
}

// ResultsDir is the folder in which traces are stored.
func (s *Service) ResultsDir() string { return s.options.Results }

// addReportedScore gives a trace what a wrapped call would have got from a guardrail
// that an earlier check saw fail: its score.
func (s *Service) addReportedScore(r *record, did results.Intervention) {
	i := slices.IndexFunc(s.guardrails, func(g *guardrail) bool { return g.Name == did.Guardrail })
	if i < 0 || did.Error {
		return
	}
	g := s.guardrails[i]
	// A judge that finds nothing this time has missed it, if the text that failed is the one that is stored.
	isStored := did.On == Input || did.Action == results.Flag || did.Withheld != ""
	if g.asksJudge() && g.private() && g.action != results.Mask && !g.keep && isStored && r.personal.Empty() {
		r.unsafe = true
	}
	d, _ := score.Deciding(g.Dimensions)
	failed := results.Score{Dimension: d.Name, Value: d.Min, Reason: "as the app reported"}
	if d.Better == results.Lower {
		failed.Value = d.Max
	}
	scoring := results.Scoring{Scorer: g.Name, Fingerprint: g.Fingerprint, Scores: []results.Score{failed}}
	if i := slices.IndexFunc(r.Scorings, func(s results.Scoring) bool { return s.Scorer == g.Name }); i >= 0 {
		r.Scorings[i].Scores = scoring.Scores
	} else {
		r.Scorings = append(r.Scorings, scoring)
	}
}

// Feedback stores a person's rating of a trace, from 0 (bad) to 1 (good), in place of any earlier
// one. Another process may hold the trace. What the guardrails find in the comment is masked.
func (s *Service) Feedback(ctx context.Context, id string, rating float64, comment string) error {
	const longestComment = 16 << 10
	if !isName(id) || !(rating >= 0 && rating <= 1) || len(comment) > longestComment {
		return invalid("feedback needs a trace's id, a score from 0 to 1, and a comment of at most %d bytes", longestComment)
	}
	var stored, masked string
	err := unlessJudgeDown(ctx, func(ctx context.Context) {
		r := s.newRecord(id, "", time.Time{})
		masked, stored = s.maskNote(ctx, r, comment), id
		if !isRandom(id) {
			stored = s.storedAs(id)
		}
		if stored == "" { // the trace is old, or still to come
			stored = s.maskID(ctx, r, id)
		}
	})
	if err != nil {
		return err
	}
	return s.amend(results.Amendment(stored, s.options.Now()), results.Rating(rating, masked))
}
