package online

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/score"
)

// withheld stands for text that a guardrail could not clear.
const withheld = "[withheld]"

// A record is a trace that is not yet safe to store.
type record struct {
	results.Trial
	findings
	// answered marks an output that the function made and the user got: the kind that monitors score.
	answered bool
	// steps become the transcript, between the input and the output.
	steps []results.Message
}

func (s *Service) newRecord(id, operation string, at time.Time) *record {
	return &record{
		Trial:    results.Trial{Key: results.TraceKey(id), Time: at, Groups: map[string]string{results.OperationField: operation}},
		findings: findings{known: s.prices.RedactText},
	}
}

// newID has the form of a W3C trace id.
func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func oneInput(text string) json.RawMessage {
	quoted, _ := jsontext.AppendQuote([]byte(`{"input":`), text) // invalid UTF-8 is replaced all the same
	return append(quoted, '}')
}

// asInputs makes an object of any JSON value.
func asInputs(value []byte) json.RawMessage {
	switch jsontext.Value(value).Kind() {
	case '{':
		return value
	case 0, 'n':
		return nil
	}
	return fmt.Appendf(nil, `{"input":%s}`, value)
}

// scorerInput gives a scorer each argument as a field, and all of them as "inputs".
func scorerInput(r *results.Trial, output string, withEpisode bool) score.Input {
	in := score.Input{Output: output, Transcript: r.Transcript, Latency: time.Duration(r.Millis * float64(time.Millisecond))}
	if len(r.Calls) > 0 {
		in.Cost = results.UsageOf(r.Calls).Cost
	}
	if withEpisode && len(r.Inputs) > 0 {
		in.Episode, _ = dataset.Parse(r.Inputs) // if its id is no text, "inputs" still holds all
		if !in.Episode.Has("inputs") {
			in.Episode = in.Episode.With("inputs", r.Inputs)
		}
	}
	return in
}

// seal is the one way from a record to a trial that may be stored, shown or judged.
func (r *record) seal() *results.Trial {
	t := r.Trial
	clean := func(texts ...*string) {
		for _, text := range texts {
			if *text = r.scrub(*text); r.unsafe && *text != "" {
				*text = withheld
			}
		}
	}
	t.Inputs = storable(r.scrub(string(t.Inputs)))
	if r.unsafe {
		t.Inputs, r.answered = nil, false
	}
	clean(&t.Output, &t.Failure)
	t.Transcript = around(&t, mapTexts(r.steps, func(text string) string {
		clean(&text)
		return text
	}))
	dropText(t.Calls)
	for i := range t.Guardrails {
		did := &t.Guardrails[i]
		clean(&did.Withheld)
		if did.Error {
			did.Reason = r.scrub(did.Reason)
		} else {
			clean(&did.Reason)
		}
	}
	for i := range t.Scorings {
		s := &t.Scorings[i]
		s.Error = r.scrub(s.Error)
		dropText(s.Calls)
		for j := range s.Scores {
			clean(&s.Scores[j].Quote, &s.Scores[j].Reason)
		}
	}
	return &t
}

// around makes a transcript of a trace's steps, if it has any.
func around(t *results.Trial, steps []results.Message) []results.Message {
	if len(steps) == 0 {
		return nil
	}
	if input := gjson.GetBytes(t.Inputs, Input).Str; input != "" {
		steps = slices.Insert(steps, 0, results.Message{Role: transcript.User, Content: input, Given: true})
	}
	if t.Output != "" {
		steps = append(steps, results.Message{Role: transcript.Assistant, Content: t.Output})
	}
	return steps
}

// dropText leaves the numbers of calls. No guardrail has seen their prompts and replies.
func dropText(calls []results.Call) {
	for i := range calls {
		c := &calls[i]
		c.DropText()
		c.Request = "" // the hash would confirm a guess
		if c.Rejected != "" {
			c.Rejected = "not accepted"
		}
	}
}

// storable returns JSON that every reader can decode.
func storable(inputs string) json.RawMessage {
	if inputs == "" {
		return nil
	}
	out, err := jsontext.AppendFormat(nil, []byte(strings.ToValidUTF8(inputs, "\uFFFD")), jsontext.AllowInvalidUTF8(true))
	if depth, _ := mask.Shape(inputs); err != nil || depth > mask.MaxDepth {
		return oneInput(inputs)
	}
	return out
}

// size is roughly the memory that a trace holds.
func size(t *results.Trial) int {
	const overhead = 512
	n := len(t.Inputs) + len(t.Output) + len(t.Failure) + overhead*(1+len(t.Calls)+len(t.Scorings))
	for _, m := range t.Transcript {
		n += len(m.Content) + len(m.ToolCalls)
	}
	for _, did := range t.Guardrails {
		n += len(did.Withheld) + len(did.Reason)
	}
	return n
}
