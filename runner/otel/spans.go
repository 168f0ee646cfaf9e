package otel

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/checks"
)

// A record is a trial, a trace or a later scoring, waiting to become spans.
type record struct {
	name string
	// identity decides the ids, so that a later scoring finds its trace.
	identity string
	later    bool
	// A trace knows when it began, and the others when they ended.
	start, end time.Time
	about      []attribute.KeyValue
	input      string
	trial      results.Trial
	size       int
}

// Trial exports a finished trial of a run. It fits runner.Session.
func (e *Exporter) Trial(m *results.Manifest, t *results.Trial) {
	if e == nil {
		return
	}
	e.offer(&record{
		name: m.Name + " " + t.Arm, identity: fmt.Sprintf("%s %q %q %d", m.Token, t.Episode, t.Arm, t.Repeat),
		end: time.Now(), trial: *t,
		about: []attribute.KeyValue{
			attribute.String("exp.run", m.ID), attribute.String("exp.kind", string(m.Kind)),
			attribute.String("exp.episode", t.Episode), attribute.String("exp.arm", t.Arm), attribute.Int("exp.repeat", t.Repeat),
		},
	})
}

// Observe exports a trace from production or, if later is set, a scoring that
// came after it. It fits online.Options.
func (e *Exporter) Observe(t *results.Trial, later *results.Scoring) {
	if e == nil {
		return
	}
	r := &record{identity: t.Episode, about: texts("exp.trace", t.Episode, "exp.operation", t.Operation())}
	if later != nil {
		r.name, r.later, r.end, r.trial.Scorings = "score "+later.Scorer, true, time.Now(), []results.Scoring{*later}
		e.offer(r)
		return
	}
	r.name, r.start, r.trial, r.input = t.Operation(), t.Time, *t, string(t.Inputs)
	var actions []string
	for _, i := range t.Guardrails {
		actions = append(actions, valid(i.Guardrail+":"+string(i.Action)))
	}
	r.about = append(r.about, attribute.Bool("exp.blocked", t.Blocked()), attribute.StringSlice("exp.guardrails", actions))
	r.about = append(r.about, texts("gen_ai.conversation.id", t.Conversation)...)
	for name, value := range t.Tags {
		r.about = append(r.about, texts("exp.tag."+valid(name), value)...)
	}
	if t.Span != "" { // the app's own spans hold the calls, which must not count twice
		r.trial.Calls, r.trial.Transcript, r.about = nil, nil, append(r.about, texts("exp.traceparent", t.Span)...)
	}
	e.offer(r)
}

func (r *record) spans() int {
	n := 1
	for range r.trial.AllCalls() {
		n++
	}
	return n
}

// weigh estimates the memory that the record holds.
func (r *record) weigh() int {
	size := 400*r.spans() + len(r.input) + len(r.trial.Output) + len(r.trial.Failure)
	for c := range r.trial.AllCalls() {
		size += len(c.System) + len(c.Prompt) + len(c.Reply)
	}
	for _, s := range r.trial.Scorings {
		for _, score := range s.Scores {
			size += 100 + len(score.Quote) + len(score.Reason)
		}
	}
	return size
}

// took is the time that a call took now: none if the cache answered.
func took(c results.Call) time.Duration {
	if c.Cached {
		return 0
	}
	return millis(c.Millis)
}

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func tookInAll(calls []results.Call) (d time.Duration) {
	for _, c := range calls {
		d += took(c)
	}
	return d
}

// emit lays the spans out from one known time, since records keep only
// durations: the output's calls in turn, then the scorers side by side.
func (e *Exporter) emit(r *record) {
	t := &r.trial
	making, scoring := tookInAll(t.Calls), time.Duration(0)
	if len(t.Calls) == 0 {
		making = millis(t.Millis)
	}
	for _, s := range t.Scorings {
		scoring = max(scoring, tookInAll(s.Calls))
	}
	made := r.end.Add(-scoring)
	if !r.start.IsZero() {
		made, r.end = r.start.Add(making), r.start.Add(max(millis(t.Millis), making+scoring))
	}
	ctx, span := e.tracer.Start(r.context(), valid(r.name), trace.WithTimestamp(made.Add(-making)), trace.WithAttributes(r.about...))
	if t.Failure != "" {
		e.fail(span, "no_output", t.Failure)
	}
	e.messages(span, "", r.input, t.Output, "stop")
	e.calls(ctx, made.Add(-making), t.Calls, t.Output)
	for _, s := range t.Scorings {
		e.calls(ctx, made, s.Calls, "")
		e.scores(span, made.Add(tookInAll(s.Calls)), s)
	}
	span.End(trace.WithTimestamp(r.end))
}

func (e *Exporter) fail(span trace.Span, kind, why string) {
	if !e.capture {
		why = "" // it may quote the model
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, valid(why))
}

// calls makes a span of each. A record leaves out the reply that is the output.
func (e *Exporter) calls(ctx context.Context, at time.Time, calls []results.Call, output string) {
	for _, c := range calls {
		name, about := describe(c)
		_, span := e.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(at), trace.WithAttributes(about...))
		finish := "stop"
		if c.Rejected != "" {
			finish = "error"
			e.fail(span, "rejected_reply", c.Rejected)
		} else if c.Reply == "" {
			c.Reply = output
		}
		e.messages(span, c.System, c.Prompt, c.Reply, finish)
		at = at.Add(took(c))
		span.End(trace.WithTimestamp(at))
	}
}

func describe(c results.Call) (name string, about []attribute.KeyValue) {
	provider, model, found := strings.Cut(c.Model, ":")
	if !found {
		provider, model = "unknown", c.Model
	} else if provider == "gemini" {
		provider = "gcp.gemini"
	}
	operation := "chat"
	if c.Role == checks.EmbeddingRole {
		operation = "embeddings"
	}
	// Zeros, not absence: a backend that sees no usage counts the tokens itself.
	if c.Cached {
		c.Tokens, c.Cost = results.Tokens{}, new(0.0)
	}
	about = append(texts(
		"gen_ai.operation.name", operation, "gen_ai.provider.name", provider,
		"gen_ai.request.model", model, "gen_ai.response.model", c.Served, "exp.role", c.Role, "exp.step", c.Step),
		attribute.Bool("exp.cached", c.Cached),
		attribute.Int("gen_ai.usage.input_tokens", c.Tokens.In()), attribute.Int("gen_ai.usage.output_tokens", c.Tokens.Out()),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", c.Tokens.CachedInput),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", c.Tokens.CacheWrite),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", c.Tokens.CacheWrite), // its earlier name, which backends still read
		attribute.Int("gen_ai.usage.reasoning.output_tokens", c.Tokens.Reasoning))
	if c.Cost != nil {
		about = append(about, attribute.Float64("exp.cost_usd", *c.Cost))
	}
	if v := gjson.GetBytes(c.Settings, "temperature"); v.Exists() {
		about = append(about, attribute.Float64("gen_ai.request.temperature", v.Float()))
	}
	for _, v := range gjson.GetManyBytes(c.Settings, "max_tokens", "max_completion_tokens") {
		if v.Exists() {
			about = append(about, attribute.Int64("gen_ai.request.max_tokens", v.Int()))
		}
	}
	return valid(operation + " " + model), about
}

// texts makes attributes of the names and values that are not empty.
func texts(pairs ...string) (about []attribute.KeyValue) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			about = append(about, attribute.String(pairs[i], valid(pairs[i+1])))
		}
	}
	return about
}

// valid keeps one stray byte from making protobuf refuse a whole batch.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (e *Exporter) scores(span trace.Span, at time.Time, s results.Scoring) {
	event := func(name string, about ...attribute.KeyValue) {
		about = append(about, texts("gen_ai.evaluation.name", name, "exp.scorer", s.Scorer, "exp.fingerprint", s.Fingerprint)...)
		span.AddEvent("gen_ai.evaluation.result", trace.WithTimestamp(at), trace.WithAttributes(about...))
	}
	if !e.capture && s.Error != "" {
		event(s.Scorer, texts("error.type", "unscored")...)
	} else if s.Error != "" {
		event(s.Scorer, texts("error.type", "unscored", "gen_ai.evaluation.explanation", s.Error)...)
	}
	for _, score := range s.Scores {
		about := []attribute.KeyValue{attribute.Float64("gen_ai.evaluation.score.value", score.Value)}
		if score.Item > 0 {
			about = append(about, attribute.Int("exp.item", score.Item))
		}
		if e.capture {
			about = append(about, texts("gen_ai.evaluation.explanation", score.Reason, "exp.quote", score.Quote)...)
		}
		event(score.Dimension, about...)
	}
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

type message struct {
	Role   string `json:"role"`
	Parts  []part `json:"parts"`
	Finish string `json:"finish_reason,omitempty"`
}

func (e *Exporter) messages(span trace.Span, system, input, output, finish string) {
	if !e.capture {
		return
	}
	if system != "" {
		span.SetAttributes(asJSON("gen_ai.system_instructions", part{"text", system}))
	}
	if input != "" {
		span.SetAttributes(asJSON("gen_ai.input.messages", message{"user", []part{{"text", input}}, ""}))
	}
	if output != "" {
		span.SetAttributes(asJSON("gen_ai.output.messages", message{"assistant", []part{{"text", output}}, finish}))
	}
}

func asJSON[T part | message](name string, v T) attribute.KeyValue {
	data, _ := json.Marshal([]T{v}) // strings always encode
	return attribute.String(name, string(data))
}

type rootKey struct{}

// context carries the ids of the record's root span or, for a later scoring, its parent.
func (r *record) context() context.Context {
	sum := sha256.Sum256([]byte(r.identity))
	root := trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled,
	})
	if r.later {
		return trace.ContextWithSpanContext(context.Background(), root)
	}
	return context.WithValue(context.Background(), rootKey{}, root)
}

// ids gives a root span the ids that its context carries.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root := ctx.Value(rootKey{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
