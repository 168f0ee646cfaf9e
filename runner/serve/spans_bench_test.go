package serve_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/runner/serve"
)

// BenchmarkSpans sends requests of a root and two model calls around a tool, with a 1 KB question and answer,
// 170 to a batch. The time runs until all are masked and stored.
func BenchmarkSpans(b *testing.B) {
	s := newSite(b, serve.Access{}, providertest.Hang)
	text := strings.Repeat("Take it twice a day, with food. ", 32)
	question, answer := `{"role":"user","content":"`+text+`"}`, `{"role":"assistant","content":"`+text+`"}`
	const asks, result = `{"role":"assistant","parts":[{"type":"tool_call","id":"c","name":"look"}]}`, `{"role":"tool","tool_call_id":"c","content":"Found."}`
	span := func(trace int, id, parent string, attributes ...string) *tracepb.Span {
		span := &tracepb.Span{TraceId: fmt.Appendf(nil, "%16d", trace), SpanId: []byte(id), ParentSpanId: []byte(parent)}
		for pair := range slices.Chunk(attributes, 2) {
			span.Attributes = append(span.Attributes, &commonpb.KeyValue{Key: pair[0], Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: pair[1]}}})
		}
		return span
	}
	var spans []*tracepb.Span
	for i := range b.N {
		spans = append(spans,
			span(i, "1st call", "the root", "gen_ai.input.messages", "["+question+"]", "gen_ai.output.messages", "["+asks+"]"),
			span(i, "2nd call", "the root", "gen_ai.input.messages", "["+question+","+asks+","+result+"]", "gen_ai.output.messages", "["+answer+"]"),
			span(i, "the root", ""))
		if len(spans) < 510 && i < b.N-1 {
			continue
		}
		body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}}}})
		s.must(err)
		for spans = nil; ; time.Sleep(50 * time.Millisecond) {
			if status, _ := s.send("/v1/traces", string(body), "Content-Type", "application/x-protobuf"); status != 503 {
				break
			}
		}
	}
	s.must(s.drain())
	b.ReportMetric(3*float64(b.N)/b.Elapsed().Seconds(), "spans/s")
	if stored := s.service.Stats().Stored; stored != int64(b.N) {
		b.Errorf("%d traces of %d requests", stored, b.N)
	}
}
