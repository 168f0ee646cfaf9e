package otel_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/otel"
	"github.com/exp/exp/runner/otel/oteltest"
)

var run = &results.Manifest{ID: "2027-01-02/tone-100000", Token: "t", Name: "tone", Kind: results.Experiment}

func trial(episode string) *results.Trial {
	tokens := results.Tokens{Input: 10, CachedInput: 5, Output: 7}
	return &results.Trial{
		Key: results.Key{Episode: episode, Arm: "B", Repeat: 1}, Output: "private output \xff",
		Calls: []results.Call{{Role: "writer", Model: "openai:big", System: "private system", Prompt: "private prompt", Tokens: tokens, Cost: new(0.5), Millis: 900}},
		Scorings: []results.Scoring{{
			Scorer: "tone", Scores: []results.Score{{Dimension: "warmth", Value: 4, Quote: "private quote", Reason: "private reason"}},
			Calls: []results.Call{{Role: "judge", Model: "gemini:small", Tokens: tokens, Cost: new(0.25), Millis: 300, Cached: true}},
		}, {Scorer: "json", Error: "private error"}},
	}
}

// setenv leaves no setting of the developer's in force.
func setenv(t *testing.T, settings ...string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range settings {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func start(t *testing.T, url string, settings ...string) *otel.Exporter {
	t.Helper()
	setenv(t, append(settings, "EXPORTER_OTLP_ENDPOINT="+url)...)
	e, err := otel.Start(nil)
	if e == nil {
		t.Fatal(err)
	}
	return e
}

func exported(t *testing.T, offer func(*otel.Exporter), settings ...string) []oteltest.Span {
	t.Helper()
	c := oteltest.New()
	defer c.Close()
	e := start(t, c.URL, settings...)
	offer(e)
	if err := e.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c.Spans()
}

func oneTrial(e *otel.Exporter) { e.Trial(run, trial("e1")) }

func TestATrialIsASpanWithItsCallsBelowAndItsScoresAsEvents(t *testing.T) {
	spans := exported(t, oneTrial, "EXPORTER_OTLP_HEADERS=x-api-key=k%201", "SERVICE_NAME=shop", "RESOURCE_ATTRIBUTES=wandb.project=p")
	if len(spans) != 3 {
		t.Fatalf("%d spans", len(spans))
	}
	paid, cached, root := spans[0], spans[1], spans[2]
	got := fmt.Sprintln(root.Name, root.Path, root.Scope, root.Header.Get("x-api-key"),
		oteltest.Value(root.Resource, "service.name").GetStringValue(), oteltest.Value(root.Resource, "wandb.project").GetStringValue(),
		root.Events[0].Name, oteltest.Value(root.Events[0].Attributes, "gen_ai.evaluation.score.value").GetDoubleValue(),
		oteltest.Value(root.Events[1].Attributes, "error.type").GetStringValue())
	if want := "tone B /v1/traces " + otel.Scope + " k 1 shop p gen_ai.evaluation.result 4 unscored\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for want, s := range map[string]oteltest.Span{"chat big openai 15 0.5 900ms true\n": paid, "chat small gcp.gemini 0 0 0s true\n": cached} {
		got := fmt.Sprintln(s.Name, oteltest.Value(s.Attributes, "gen_ai.provider.name").GetStringValue(),
			oteltest.Value(s.Attributes, "gen_ai.usage.input_tokens").GetIntValue(), oteltest.Value(s.Attributes, "exp.cost_usd").GetDoubleValue(),
			time.Duration(s.EndTimeUnixNano-s.StartTimeUnixNano), bytes.Equal(s.ParentSpanId, root.SpanId))
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALaterScoreJoinsItsTrace(t *testing.T) {
	trace := trial("abc")
	trace.Time, trace.Groups = time.Unix(1000, 0), map[string]string{results.OperationField: "answer"}
	trace.Calls, trace.Scorings, trace.Millis, trace.Inputs = nil, nil, 2000, []byte(`{"q":"private"}`)
	spans := exported(t, func(e *otel.Exporter) {
		e.Observe(trace, nil)
		e.Observe(results.Amendment("abc", time.Now()), new(results.Rating(0, "private")))
	})
	root, later := spans[0], spans[1]
	if root.Name != "answer" || root.StartTimeUnixNano != 1000e9 || root.EndTimeUnixNano != 1002e9 || strings.Contains(root.String()+later.String(), "private") {
		t.Errorf("the trace is %v", root.Span)
	}
	if !bytes.Equal(later.TraceId, root.TraceId) || !bytes.Equal(later.ParentSpanId, root.SpanId) || len(later.Events) != 1 {
		t.Errorf("the score is %v", later.Span)
	}
}

func TestTextGoesOutOnlyWhenAskedFor(t *testing.T) {
	failed := trial("e2")
	failed.Failure, failed.Calls[0].Rejected = "private failure", "private rejection"
	for setting, want := range map[string]bool{"": false, "false": false, "NO_CONTENT": false, "True": true, "SPAN_ONLY": true} {
		var all string
		for _, s := range exported(t, func(e *otel.Exporter) { oneTrial(e); e.Trial(run, failed) }, "INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="+setting) {
			all += s.String()
		}
		for _, text := range []string{"output", "system", "prompt", "quote", "reason", "error", "failure", "rejection"} {
			if strings.Contains(all, "private "+text) != want {
				t.Errorf("with %q, the %s went out: %v", setting, text, !want)
			}
		}
	}
}

func TestExportIsOffUnlessItIsAskedForAndCanBeDone(t *testing.T) {
	c := oteltest.New()
	defer c.Close()
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + c.URL
	for _, test := range []struct{ setting, want string }{
		{"EXPORTER_OTLP_ENDPOINT=", ""}, {"SDK_DISABLED=TRUE", ""}, {"TRACES_EXPORTER=none", ""},
		{"EXPORTER_OTLP_PROTOCOL=grpc", `"grpc"`},
		{"EXPORTER_OTLP_TRACES_ENDPOINT=" + strings.TrimPrefix(c.URL, "http://"), "TRACES_ENDPOINT must be an http"},
	} {
		setenv(t, endpoint, test.setting)
		if e, err := otel.Start(nil); e != nil || (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: started %v, %v", test.setting, e != nil, err)
		}
	}
}

func TestABurstLosesNoSpan(t *testing.T) {
	const trials = 5000
	spans := exported(t, func(e *otel.Exporter) {
		for i := range trials {
			e.Trial(run, trial(fmt.Sprint(i)))
		}
	})
	if len(spans) != 3*trials {
		t.Errorf("%d spans arrived", len(spans))
	}
}

func TestLossesAreCountedWithoutQuotingTheCollector(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 401": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "bad key "+r.Header.Get("x-api-key"), http.StatusUnauthorized)
		},
		"in time": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		server := httptest.NewServer(handler)
		e := start(t, server.URL, "EXPORTER_OTLP_HEADERS=x-api-key=hush")
		oneTrial(e)
		patience := time.Minute
		if want == "in time" {
			patience = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		if got := fmt.Sprint(e.Close(ctx)); !strings.Contains(got, "3 of 3 spans") || !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("want %s: %s", want, got)
		}
		cancel()
		server.Close()
	}
}
