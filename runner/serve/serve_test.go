package serve_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/otel"
	"github.com/exp/exp/runner/serve"
	"github.com/exp/exp/runner/serve/spans"
)

const settings = `
guardrails:
  - {check: pii, on: both, action: mask}
  - {name: no_cure, check: {type: not-icontains, value: cure}, action: regenerate}
monitors: [{name: helps, prompt: "Does {output} answer {input}?"}]
models: {judge: "fake:m"}
prices: {m: {input: 1, output: 2}}
providers: {fake: {base_url: %q}}`

type site struct {
	testing.TB
	*httptest.Server
	service *online.Service
	// drain stores the requests that are whole, and log is to be read after it.
	drain   func() error
	log     bytes.Buffer
	results string
}

func newSite(t testing.TB, access serve.Access, fault providertest.Fault) *site {
	judge := providertest.Start(providertest.Options{Reply: func(providertest.Request) providertest.Reply { return providertest.Reply{Fault: fault} }})
	t.Cleanup(judge.Close)
	s := &site{TB: t}
	c, err := config.Parse(filepath.Join(t.TempDir(), config.File), fmt.Appendf(nil, settings, judge.BaseURL("fake")))
	s.must(err)
	s.service, err = online.Open(online.Options{Config: c, Log: slog.New(slog.DiscardHandler), Getenv: func(string) string { return "" }})
	s.must(err)
	intake := spans.Open(spans.Options{Results: c.ResultsDir(), Secret: "test", Submit: s.service.Submit, Log: slog.New(slog.NewTextHandler(&s.log, nil))})
	s.drain = sync.OnceValue(func() error { return intake.Close(context.Background()) })
	s.Server, s.results = httptest.NewServer(serve.Handler(s.service, intake, access)), c.ResultsDir()
	t.Cleanup(func() {
		s.Close()
		s.must(s.drain())
		_ = s.service.Close(t.Context()) // a stalled judge leaves work undone
	})
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// send posts a body, or gets the path if there is none. Headers come in pairs.
func (s *site) send(path, body string, headers ...string) (int, string) {
	r, _ := http.NewRequest(map[bool]string{true: "GET", false: "POST"}[body == ""], s.URL+path, strings.NewReader(body)) // the URL is valid
	r.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	resp, err := s.Client().Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // a cut body fails the comparison
	return resp.StatusCode, string(text)
}

func (s *site) expect(status int, part, path, body string, headers ...string) {
	s.Helper()
	if got, text := s.send(path, body, headers...); got != status || !strings.Contains(text, part) {
		s.Errorf("%s %.80q %q: got %d %.2000s, want %d %s", path, body, headers, got, text, status, part)
	}
}

func (s *site) traces() (traces []results.Trace) {
	s.must(s.drain())
	s.must(s.service.Close(context.Background()))
	for trace, err := range results.ReadTraces(s.results, results.Period{}) {
		s.must(err)
		traces = append(traces, trace)
	}
	return traces
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func TestAnAppChecksSubmitsAndRates(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	s.expect(200, `"action":"pass","text":"Hi"`, "/v1/check", `{"text":"Hi"}`)
	s.expect(200, `"action":"mask","text":{"a":["x\n[masked]"]}`, "/v1/check", `{"text":{"a":["x\n\u003090-1234-5678"]},"on":"input"}`)
	s.expect(200, `"action":"regenerate","text":null`, "/v1/check", `{"text":"A cure"}`)
	s.expect(200, `"action":"block","text":null`, "/v1/check", `{"text":"A cure","attempt":1}`)
	for range 2 {
		s.expect(200, `{"id":"t1"}`, "/v1/submit", `{"id":"t1","operation":"answer","inputs":"I am 090-1234-5678","output":"Hi","ms":5,
			"calls":[{"model":"fake:m","tokens":{"input":1000000,"output":1000000}}]}`)
	}
	s.expect(200, "t1", "/v1/feedback", `{"id":"t1","score":0,"comment":"curt"}`)
	s.expect(200, "ok", "/healthz", "")
	s.expect(404, "/v1/check", "/lost", "")
	for _, line := range []string{`exp_traces_total{outcome="stored"} 1`, `exp_requests_total{path="other",status="404"} 1`, `{guardrail="no_cure",action="block"} 1`} {
		s.expect(200, line, "/metrics", "")
	}
	got := s.traces()
	if len(got) != 1 || string(got[0].Inputs) != `{"input":"I am [masked]"}` || len(got[0].Scorings) != 4 || *got[0].Calls[0].Cost != 3 {
		t.Errorf("got %d, the first %+v", len(got), got[0].Trial)
	}
	s.expect(503, "error", "/v1/submit", `{"operation":"answer"}`)
	s.expect(503, "cannot be stored", "/healthz", "")
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	s.expect(400, `unknown key \"txt\"`, "/v1/check", `{"txt":"x"}`)
	s.expect(400, "give the text", "/v1/check", `{}`)
	s.expect(400, "not JSON", "/v1/check", `{"text":"a","text":"b"}`)
	s.expect(400, "input or output", "/v1/check", `{"text":"a","on":"reply"}`)
	s.expect(400, "deeper than 64", "/v1/check", `{"text":`+strings.Repeat("[", 100))
	s.expect(400, "needs an operation", "/v1/submit", `{"output":"x"}`)
	s.expect(400, "/ms", "/v1/submit", `{"operation":"a","ms":"5"}`)
	s.expect(400, "from 0 to 1", "/v1/feedback", `{"id":"a","score":5}`)
	s.expect(405, "POST", "/v1/check", "")
	s.expect(413, "4 MiB", "/v1/check", gzipped(strings.Repeat(" ", 5<<20)), "Content-Encoding", "gzip")
	s.expect(413, "16 MiB", "/v1/traces", gzipped(strings.Repeat(" ", 17<<20)), "Content-Encoding", "gzip")
	s.expect(415, "Content-Type", "/v1/traces", "{}", "Content-Type", "text/plain")
	s.expect(400, "parts", "/v1/traces", strings.Repeat("\n\x00", 300_000), "Content-Type", "application/x-protobuf")
	s.expect(400, "not an OTLP", "/v1/traces", "\n\x7f", "Content-Type", "application/x-protobuf")
}

func TestWebPagesAndCallersWithoutTheTokenAreKeptOut(t *testing.T) {
	const token, body = "0123456789abcdef", `{"text":"x"}`
	s := newSite(t, serve.Access{}, "")
	s.expect(403, "another site", "/v1/check", body, "Origin", "http://localhost:3000")
	s.expect(403, "another site", "/v1/check", body, "Host", "app.example")
	s.expect(200, "pass", "/v1/check", body, "Host", "localhost:4318")
	s = newSite(t, serve.Access{Token: token, Public: true}, "")
	s.expect(401, "Bearer", "/metrics", "")
	s.expect(401, "Bearer", "/v1/check", body, "Authorization", "Bearer "+token+"0")
	s.expect(200, "pass", "/v1/check", body, "Authorization", "Bearer "+token, "Host", "app.example")
	s.expect(200, "ok", "/healthz", "")
	if _, _, err := serve.Listen(":0", ""); err == nil || !strings.Contains(err.Error(), serve.TokenEnv) {
		t.Errorf("all addresses without a token: %v", err)
	}
}

func TestAnExportIsTakenOnceLessItsBadAndForeignSpans(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	span := func(id, key string) *tracepb.Span {
		value := &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: "Hi"}}
		return &tracepb.Span{TraceId: []byte("0123456789abcdef"), SpanId: []byte(id), Attributes: []*commonpb.KeyValue{{Key: key, Value: value}}}
	}
	const genAI = "gen_ai.completion.0.content"
	body, err := proto.Marshal(&collector.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{
		{Spans: []*tracepb.Span{span("good-one", genAI), span("short", genAI), span("not-ours", "http.route")}},
		{Scope: &commonpb.InstrumentationScope{Name: otel.Scope}, Spans: []*tracepb.Span{span("exported", genAI)}},
	}}}})
	s.must(err)
	for range 2 {
		var reply collector.ExportTraceServiceResponse
		status, text := s.send("/v1/traces", gzipped(string(body)), "Content-Type", "application/x-protobuf", "Content-Encoding", "gzip")
		s.must(proto.Unmarshal([]byte(text), &reply))
		if status != 200 || reply.GetPartialSuccess().GetRejectedSpans() != 1 {
			t.Errorf("got %d %v", status, &reply)
		}
	}
	s.expect(200, `"rejectedSpans":"1"`, "/v1/traces", `{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[{"key":"gen_ai.system"}]}]}]}]}`)
	if got := s.traces(); len(got) != 1 || got[0].Output != "Hi" || s.service.Stats().Stored != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestSpansOfTheJavaScriptSDKAreMaskedAndScored(t *testing.T) {
	dir := nodeApps(t)
	for _, encoding := range []string{"json", "protobuf"} {
		s := newSite(t, serve.Access{}, "")
		out, err := exec.Command("node", filepath.Join(dir, "app.js"), encoding, s.URL+"/v1/traces").Output()
		s.must(err)
		traces := s.traces()
		for _, trace := range traces {
			scoring := trace.Scorings[len(trace.Scorings)-1]
			got := fmt.Sprintln(trace.Operation(), string(trace.Inputs), trace.Output, *trace.Calls[0].Cost, trace.Millis, scoring.Scorer, len(scoring.Scores))
			want := `chat {"input":"電話は[masked]です","system":"Be brief.","model":"m","service":"shop"} Calling [masked]. 2 250 helps 2` + "\n"
			if got != want || !strings.Contains(string(out), trace.Episode) {
				t.Errorf("%s: %s is %s", encoding, trace.Episode, got)
			}
		}
		if len(traces) != 2 {
			t.Errorf("%s: %d traces", encoding, len(traces))
		}
	}
}

// BenchmarkChecks drives the handler over loopback with 1 KB texts, one in ten with a phone
// number, from clients in the same process. A trace for a stalled judge follows every tenth check.
func BenchmarkChecks(b *testing.B) {
	const clients = 16
	s := newSite(b, serve.Access{}, providertest.Hang)
	s.Client().Transport = &http.Transport{MaxIdleConnsPerHost: clients}
	text := strings.Repeat("Take it twice a day, with food. ", 32)
	clean, personal, trace := `{"text":"`+text+`"}`, `{"text":"`+text+`090-1234-5678"}`, `{"operation":"answer","inputs":"How?","output":"`+text+`"}`
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / (1 << 20)
	}
	for s.service.Stats().Monitors[0].Dropped == 0 {
		_, err := s.service.Submit(b.Context(), online.Trace{Operation: "answer", Inputs: []byte(`"How?"`), Output: strings.Clone(text)})
		s.must(err)
	}
	took := make([]time.Duration, b.N)
	before := heap()
	b.ResetTimer()
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for i := client; i < b.N; i += clients {
				body := clean
				if i%10 == 0 {
					body = personal
					s.expect(200, "id", "/v1/submit", trace)
				}
				start := time.Now()
				s.expect(200, "action", "/v1/check", body)
				took[i] = time.Since(start)
			}
		})
	}
	group.Wait()
	b.StopTimer()
	b.ReportMetric(heap()-before, "MiB-grown")
	slices.Sort(took)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "checks/s")
	b.ReportMetric(took[b.N*99/100].Seconds()*1000, "p99-ms")
}

func TestCacheWritesAreCountedUnderEitherName(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	for i, name := range []string{"cache_write", "cache_creation"} {
		s.expect(200, "{}", "/v1/traces", fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032d","spanId":"%016[1]d","attributes":[
			{"key":"gen_ai.operation.name","value":{"stringValue":"embeddings"}},
			{"key":"gen_ai.request.model","value":{"stringValue":"m"}},
			{"key":"gen_ai.usage.input_tokens","value":{"intValue":"1000"}},
			{"key":"gen_ai.usage.%s.input_tokens","value":{"intValue":"900"}}]}]}]}]}`, i+1, name))
	}
	var got []results.Tokens
	for _, trace := range s.traces() {
		got = append(got, trace.Calls[0].Tokens)
	}
	if want := (results.Tokens{Input: 100, CacheWrite: 900}); !slices.Equal(got, []results.Tokens{want, want}) {
		t.Errorf("got %+v", got)
	}
}

func TestTagsAndAConversationAreStoredMaskedAndWithinLimits(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	for _, id := range []string{`"090-1234-5678"`, `"090-1234-5678"`, `"090-1234-5679"`, `17`} {
		s.expect(200, "id", "/v1/submit", `{"operation":"a","output":"Hi","tags":{"version":1.10,"caller":"090-1234-5678","none":null},"conversation":`+id+`}`)
	}
	s.expect(400, "at most 32 tags", "/v1/submit", `{"operation":"a","tags":{"a":"`+strings.Repeat("x", 201)+`"}}`)
	s.expect(400, "is no text", "/v1/submit", `{"operation":"a","tags":{"a":{}}}`)
	s.expect(400, "one line", "/v1/submit", `{"operation":"a","conversation":"a\nb"}`)
	ctx := online.WithTags(online.WithConversation(t.Context(), "17"), map[string]string{"version": "1", "caller": "090-1234-5678"})
	_, err := online.Wrap(s.service, "a", func(context.Context, string) (string, error) { return "Hi", nil })(online.WithTags(ctx, map[string]string{"version": "1.10"}), "Hello")
	s.must(err)
	var ids []string
	for _, trace := range s.traces() {
		if ids = append(ids, trace.Conversation); fmt.Sprint(trace.Tags) != "map[caller:[masked] version:1.10]" || strings.Contains(trace.Conversation, "1234-") {
			t.Errorf("got %v in %s", trace.Tags, trace.Conversation)
		}
	}
	if len(ids) != 5 || ids[0] != ids[1] || ids[1] == ids[2] || ids[3] != "17" || ids[4] != "17" {
		t.Errorf("got %q", ids)
	}
}

func TestProvidersAreKnownByTheirNamesInSpans(t *testing.T) {
	s := newSite(t, serve.Access{}, "")
	want := map[string]string{
		"azure.ai.openai:gpt-4.1-mini-2025-04-14": "azure 0.4", "openai.chat:gpt-4.1-mini": "openai 0.4", "openai.responses:gpt-4.1": "openai 2",
		"gcp.vertex_ai:gemini-2.5-flash": "vertex 0.3", "google.vertex.chat:gemini-2.5-flash": "vertex 0.3", "gcp.gemini:gemini-2.5-flash": "gemini 0.3",
		"google.generative-ai:gemini-2.5-flash": "gemini 0.3", "anthropic.messages:claude-opus-5-5": "anthropic 4", "gateway:openai/gpt-4.1": "gateway 2",
		"mistral_ai:mistral-large-2512": "mistral 0.5", "x_ai:grok-4.5": "xai 4", "openai:gemini-2.5-flash": "openai 0.3", "reseller:gpt-4.1": "reseller unknown",
	}
	for model := range want {
		s.expect(200, "id", "/v1/submit", fmt.Sprintf(`{"id":%q,"operation":"a","inputs":{"q":" "},"calls":[{"model":%[1]q,"tokens":{"input":1000000}}]}`, model))
	}
	for _, trace := range s.traces() {
		provider, _, _ := strings.Cut(trace.Calls[0].Model, ":")
		cost := "unknown"
		if usd := trace.Calls[0].Cost; usd != nil {
			cost = fmt.Sprintf("%.3g", *usd)
		}
		if got := provider + " " + cost; got != want[trace.Episode] || len(trace.Scorings) > 0 { // there is no text to score
			t.Errorf("%s: got %s, and %v", trace.Episode, got, trace.Scorings)
		}
	}
}
