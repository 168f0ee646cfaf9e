package spans

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"time"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/online"
	"github.com/exp/exp/runner/otel"
)

// BadIDs says why a span or a log record is rejected.
const BadIDs = "a span or a log record needs a trace id of 16 bytes and a span id of 8"

// A Batch is what one export holds.
type Batch struct {
	// Rejected counts those with [BadIDs].
	Rejected int64

	signal signal
	parts  []*part
	// plain holds the spans that tell nothing by themselves.
	plain map[spanID]*part
	// ignored counts by library what tells nothing of a model.
	ignored map[string]int64
	hexIDs  bool
}

type signal struct{ name, counter string }

var (
	spanSignal = signal{"spans", "exp_spans_total"}
	logSignal  = signal{"log records", "exp_log_records_total"}
)

// A source is the resource that sent a part.
type source struct {
	service, conversation string
	tags                  map[string]string
}

func sourceOf(r *resourcepb.Resource) source {
	a := attributesOf(r.GetAttributes())
	s := source{service: a.name("service.name")}
	s.tags, s.conversation = readTags(a)
	return s
}

// ReadSpans reads an export of traces. With hexIDs, it was decoded from JSON.
func ReadSpans(data *tracepb.TracesData, hexIDs bool) *Batch {
	b := &Batch{signal: spanSignal, plain: map[spanID]*part{}, ignored: map[string]int64{}, hexIDs: hexIDs}
	for _, resource := range data.GetResourceSpans() {
		from := sourceOf(resource.GetResource())
		for _, scope := range resource.GetScopeSpans() {
			library := asName(scope.GetScope().GetName())
			for _, span := range scope.GetSpans() {
				b.addSpan(span, library, from)
			}
		}
	}
	return b
}

func (b *Batch) addSpan(span *tracepb.Span, library string, from source) {
	if library == otel.Scope {
		b.ignored[library]++
		return
	}
	a := attributesOf(span.GetAttributes())
	p := &part{
		Trace: b.id(span.GetTraceId(), 16), ID: b.id(span.GetSpanId(), 8), Parent: b.id(span.GetParentSpanId(), 8), Library: library,
		Remote: span.GetFlags()&uint32(tracepb.SpanFlags_SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK) != 0,
	}
	p.Key = hash(p.Trace, p.ID)
	if p.Start = moment(span.GetStartTimeUnixNano()); p.Start > 0 {
		p.End = max(p.Start, moment(span.GetEndTimeUnixNano()))
	}
	switch {
	case a.text("ai.operationId") != "":
		p.readVercel(a)
	case a.text("openinference.span.kind", "llm.model_name") != "":
		p.readOpenInference(a, asName(span.GetName()), span.GetDroppedAttributesCount() > 0)
	case a.text("traceloop.span.kind") != "" && a.text("gen_ai.request.model") == "":
		p.readEntity(a)
	case isGenAI(a):
		p.readGenAI(a)
	}
	var events []*part
	for _, e := range span.GetEvents() {
		if content := new(part); content.readEvent(e.GetName(), "", attributesOf(e.GetAttributes())) {
			events = append(events, content)
		}
	}
	if p.addEvents(events); p.Kind == other && events != nil {
		p.Kind, p.Operation = modelCall, "chat"
	}
	p.Tags, p.Conversation = readTags(a)
	if p.Kind != other {
		if span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR || a.text("error.type") != "" {
			p.Failure = cmp.Or(span.GetStatus().GetMessage(), a.text("error.type"), "error")
		}
		b.add(p, from)
		return
	}
	b.ignored[library]++
	p.Output = said(transcript.Assistant, a.text("output.value", "langfuse.trace.output", "langfuse.observation.output"))
	switch {
	case p.Trace == "" || p.ID == "":
	case p.Parent == "" || p.Remote || p.Tags != nil || p.Conversation != "":
		b.parts = append(b.parts, p)
	default:
		b.plain[spanID{p.Trace, p.ID}] = p
	}
}

// ReadLogs reads an export of logs. With hexIDs, it was decoded from JSON.
func ReadLogs(data *logspb.LogsData, hexIDs bool) *Batch {
	b := &Batch{signal: logSignal, ignored: map[string]int64{}, hexIDs: hexIDs}
	copies := map[uint64]uint64{} // a chat may hold one message twice
	for _, resource := range data.GetResourceLogs() {
		from := sourceOf(resource.GetResource())
		for _, scope := range resource.GetScopeLogs() {
			library := asName(scope.GetScope().GetName())
			for _, record := range scope.GetLogRecords() {
				a, at := attributesOf(record.GetAttributes()), moment(cmp.Or(record.GetTimeUnixNano(), record.GetObservedTimeUnixNano()))
				p := &part{Kind: event, Trace: b.id(record.GetTraceId(), 16), ID: b.id(record.GetSpanId(), 8), Start: at, End: at, Library: library}
				if !p.readEvent(cmp.Or(record.GetEventName(), a.text("event.name")), textOf(record.GetBody()), a) {
					b.ignored[library]++
					continue
				}
				key := hash(p.Trace, p.ID, fmt.Sprint(at, p.Input, p.Output))
				p.Key = key + copies[key]
				copies[key]++
				p.Tags, p.Conversation = readTags(a)
				b.add(p, from)
			}
		}
	}
	return b
}

func (b *Batch) add(p *part, from source) {
	if p.Trace == "" || p.ID == "" {
		b.Rejected++
		return
	}
	p.Service, p.Conversation = from.service, cmp.Or(p.Conversation, from.conversation)
	p.Tags = mergeTags(from.tags, p.Tags)
	b.parts = append(b.parts, p)
}

// mergeTags changes neither map. The stronger one's values stand.
func mergeTags(weaker, stronger map[string]string) map[string]string {
	if len(stronger) == 0 {
		return weaker
	}
	tags := map[string]string{}
	maps.Copy(tags, weaker)
	maps.Copy(tags, stronger)
	return online.FitTags(tags)
}

// moment is 0 for a time that no trace may have.
func moment(unixNano uint64) int64 {
	earliest := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	if unixNano < uint64(earliest.UnixNano()) || unixNano > uint64(time.Now().Add(24*time.Hour).UnixNano()) {
		return 0
	}
	return int64(unixNano)
}

// id returns an id in hex, or "" if it is not valid. OTLP's JSON has ids in
// hex, which the decoder has read as base64; encoding that again undoes it.
func (b *Batch) id(id []byte, size int) string {
	if b.hexIDs && len(id) != size {
		var err error
		if id, err = hex.DecodeString(base64.StdEncoding.EncodeToString(id)); err != nil {
			return ""
		}
	}
	if text := hex.EncodeToString(id); len(id) == size && strings.Trim(text, "0") != "" {
		return text
	}
	return ""
}
