package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/serve/spans"
)

const mostParts = spans.MostParts

func vetShape(body []byte) error {
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= mask.MaxDepth {
		return nil
	}
	if depth, parts := mask.Shape(string(body)); depth > mask.MaxDepth || parts > mostParts {
		return errTooComplex()
	}
	return nil
}

func errTooComplex() error {
	return badRequest("the body nests deeper than %d, or has more than %d parts", mask.MaxDepth, mostParts)
}

// endpoint decodes strictly: a misspelt key must not pass for an empty text.
func endpoint[In, Out any](f func(context.Context, In) (Out, error)) func(http.ResponseWriter, *http.Request, []byte) error {
	return func(w http.ResponseWriter, r *http.Request, body []byte) error {
		if err := vetShape(body); err != nil {
			return err
		}
		var in In
		err := jsonv2.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &in, jsonv2.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
		if e, ok := errors.AsType[*jsonv2.SemanticError](err); ok && errors.Is(err, jsonv2.ErrUnknownName) {
			return badRequest("unknown key %.80q", e.JSONPointer.LastToken())
		} else if ok {
			return badRequest("the value at %.80q has the wrong type or form", e.JSONPointer)
		} else if err != nil {
			return badRequest("the body is not JSON: %.200v", err)
		}
		out, err := f(r.Context(), in)
		if err == nil {
			reply(w, http.StatusOK, out)
		}
		return err
	}
}

// textOf unquotes a string, and gives other JSON as it is. Null is no text.
func textOf(value json.RawMessage) string { return gjson.ParseBytes(value).String() }

// literal keeps a number as it was written, so that version 1.10 is not 1.1.
func literal(value json.RawMessage) string {
	if jsontext.Value(value).Kind() == '0' {
		return string(value)
	}
	return textOf(value)
}

type checkRequest struct {
	Operation string          `json:"operation"`
	On        string          `json:"on"`
	Text      json.RawMessage `json:"text"`
	Inputs    json.RawMessage `json:"inputs"`
	Attempt   int             `json:"attempt"`
}

type checkReply struct {
	Action results.Action `json:"action"`
	// Text is null when nothing may go on.
	Text       json.RawMessage        `json:"text"`
	Checked    []string               `json:"checked"`
	Guardrails []results.Intervention `json:"guardrails"`
}

func (s *server) check(ctx context.Context, in checkRequest) (checkReply, error) {
	kind := jsontext.Value(in.Text).Kind()
	if kind != '"' && kind != '{' && kind != '[' {
		return checkReply{}, badRequest("give the text to check, as a string, an object or a list")
	}
	v, err := s.service.Check(ctx, online.Check{Operation: in.Operation, On: in.On, Text: textOf(in.Text), Inputs: in.Inputs, Attempt: in.Attempt})
	out := checkReply{Action: v.Action, Checked: append([]string{}, v.Checked...), Guardrails: append([]results.Intervention{}, v.Guardrails...)}
	switch {
	case v.Action == results.Block || v.Action == results.Regenerate:
	case kind != '"' && json.Valid([]byte(v.Text)):
		out.Text = []byte(v.Text)
	default:
		out.Text, _ = jsontext.AppendQuote(nil, v.Text) // invalid UTF-8 is replaced all the same
	}
	return out, err
}

type submitRequest struct {
	ID         string                 `json:"id"`
	Operation  string                 `json:"operation"`
	Time       time.Time              `json:"time"`
	Inputs     json.RawMessage        `json:"inputs"`
	Output     json.RawMessage        `json:"output"`
	Error      string                 `json:"error"`
	Millis     float64                `json:"ms"`
	Calls      []online.Usage         `json:"calls"`
	Guardrails []results.Intervention `json:"guardrails"`
	// Tags and Conversation may be numbers too, as versions and ids often are.
	Tags         map[string]json.RawMessage `json:"tags"`
	Conversation json.RawMessage            `json:"conversation"`
}

type stored struct {
	ID string `json:"id"`
}

func (s *server) submit(ctx context.Context, in submitRequest) (stored, error) {
	tags := map[string]string{}
	for name, value := range in.Tags {
		if kind := jsontext.Value(value).Kind(); kind == '{' || kind == '[' {
			return stored{}, badRequest("the tag %.80q is no text, number or boolean", name)
		} else if text := literal(value); text != "" {
			tags[name] = text
		}
	}
	id, err := s.service.Submit(ctx, online.Trace{
		ID: in.ID, Operation: in.Operation, Time: in.Time, Inputs: in.Inputs, Output: textOf(in.Output),
		Failure: in.Error, Millis: in.Millis, Calls: in.Calls, Guardrails: in.Guardrails, Tags: tags, Conversation: literal(in.Conversation),
	})
	return stored{id}, err
}

type feedbackRequest struct {
	ID      string   `json:"id"`
	Score   *float64 `json:"score"`
	Comment string   `json:"comment"`
}

func (s *server) feedback(ctx context.Context, in feedbackRequest) (stored, error) {
	if in.Score == nil {
		return stored{}, badRequest("give a score from 0 (bad) to 1 (good)")
	}
	return stored{in.ID}, s.service.Feedback(ctx, in.ID, *in.Score, in.Comment)
}
