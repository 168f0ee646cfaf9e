package spans

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/online"
)

// A bench is an intake on a simulated clock, with what it has submitted.
type bench struct {
	*testing.T
	*Intake
	dir string
	log bytes.Buffer

	mu     sync.Mutex
	traces []online.Trace
	fault  error
}

func simulate(t *testing.T, test func(*bench)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Unix(epoch, 0)))
		b := &bench{T: t, dir: dir}
		b.start("secret")
		defer b.stop()
		test(b)
	})
}

const epoch = 1_700_000_000

func (b *bench) start(secret string) {
	b.Intake = Open(Options{Results: b.dir, Secret: secret, Log: slog.New(slog.NewTextHandler(&b.log, nil)), Submit: func(_ context.Context, t online.Trace) (string, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.fault == nil {
			b.traces = append(b.traces, t)
		}
		return t.ID, b.fault
	}})
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) stop() { b.must(b.Close(context.Background())) }

// restart starts anew from a copy of the folder as it is now, which is what a kill would leave.
func (b *bench) restart(killed bool) {
	synctest.Wait()
	if killed {
		dir := b.TempDir()
		b.must(os.CopyFS(dir, os.DirFS(b.dir)))
		b.dir = dir
		b.fail(errors.New("killed"))
	}
	b.stop()
	b.fail(nil)
	b.start("secret")
}

func (b *bench) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = err
}

func (b *bench) send(batches ...*Batch) {
	for _, batch := range batches {
		b.must(b.Add(batch))
	}
}

// after waits, and then describes what has been submitted, in order of the texts.
func (b *bench) after(d time.Duration) (got []string) {
	time.Sleep(d)
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range b.traces {
		in := 0
		for _, c := range t.Calls {
			in += c.Tokens.In()
		}
		got = append(got, fmt.Sprintf("%s | %s | %s | %d calls, %d in", t.Inputs, strings.ReplaceAll(transcript.Dialogue(t.Steps), "\n", "; "), t.Output, len(t.Calls), in))
	}
	slices.Sort(got)
	return got
}

func (b *bench) expect(d time.Duration, want ...string) {
	b.Helper()
	slices.Sort(want)
	if got := b.after(d); !slices.Equal(got, want) {
		b.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func pairs(list ...string) (all []*commonpb.KeyValue) {
	for pair := range slices.Chunk(list, 2) {
		all = append(all, &commonpb.KeyValue{Key: pair[0], Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: pair[1]}}})
	}
	return all
}

// rawSpan begins as many seconds after the epoch as its id, and takes half a second. Parent 0 is none.
func rawSpan(trace, id, parent int, attributes ...string) *tracepb.Span {
	start := uint64(epoch+id) * 1e9
	s := &tracepb.Span{TraceId: fmt.Appendf(nil, "%16d", trace), SpanId: fmt.Appendf(nil, "%8d", id), StartTimeUnixNano: start, EndTimeUnixNano: start + 5e8, Attributes: pairs(attributes...)}
	if parent > 0 {
		s.ParentSpanId = fmt.Appendf(nil, "%8d", parent)
	}
	return s
}

func batchOf(library string, spans ...*tracepb.Span) *Batch {
	scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: library}, Spans: spans}
	return ReadSpans(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{scope}}}}, false)
}

func span(trace, id, parent int, attributes ...string) *Batch {
	return batchOf("lib", rawSpan(trace, id, parent, attributes...))
}

func logged(trace, id int, attributes ...string) *Batch {
	s := rawSpan(trace, id, 0, append(attributes, "event.name", "gen_ai.client.inference.operation.details")...)
	record := &logspb.LogRecord{TraceId: s.GetTraceId(), SpanId: s.GetSpanId(), TimeUnixNano: s.GetStartTimeUnixNano(), Attributes: s.GetAttributes()}
	return ReadLogs(&logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{{LogRecords: []*logspb.LogRecord{record}}}}}}, false)
}

const (
	in, out  = "gen_ai.input.messages", "gen_ai.output.messages"
	question = `{"role":"user","parts":[{"type":"text","content":"Rain?"}]}`
	asks     = `{"role":"assistant","parts":[{"type":"tool_call","id":"c1","name":"look","arguments":{}}]}`
	result   = `{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"wet"}]}`
	answer   = `{"role":"assistant","parts":[{"type":"text","content":"Yes."}]}`
	loop     = `{"input":"Rain?","model":"m"} | assistant calls look: {}; tool look returns: wet | Yes. | 2 calls, 20 in`
)

func chatOf(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

func call(attributes ...string) []string {
	return append([]string{"gen_ai.operation.name", "chat", "gen_ai.request.model", "m", "gen_ai.usage.input_tokens", "10"}, attributes...)
}

var (
	firstTurn = call(in, chatOf(question), out, chatOf(asks))
	lastTurn  = call(in, chatOf(question, asks, result), out, chatOf(answer))
)

// shapes are the ways in which apps send one tool loop. All use the same question and the same id for the tool call.
func shapes(trace int) [][]*Batch {
	return [][]*Batch{
		{span(trace, 1, 9, firstTurn...), span(trace, 2, 9, lastTurn...), span(trace, 9, 0, "http.route", "/")},
		{span(trace, 1, 9, firstTurn...), span(trace, 2, 9, lastTurn...)},
		{span(trace, 1, 0, firstTurn...), span(trace+1, 2, 0, lastTurn...)},
		{
			span(trace, 1, 9, firstTurn...), span(trace, 2, 9, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "look"), span(trace, 3, 9, lastTurn...),
			span(trace, 9, 0, "gen_ai.operation.name", "invoke_agent", "gen_ai.request.model", "m", "gen_ai.usage.input_tokens", "20", in, chatOf(question), out, chatOf(answer)),
		},
		{
			span(trace, 1, 0, call()...), logged(trace, 1, in, chatOf(question)), logged(trace, 1, out, chatOf(asks)),
			span(trace+1, 2, 0, call()...), logged(trace+1, 2, in, chatOf(question, asks, result)), logged(trace+1, 2, out, chatOf(answer)),
		},
		{span(trace, 1, 0, firstTurn...), span(trace+1, 2, 0, call(in, chatOf(result), out, chatOf(answer))...)},
	}
}

func TestOneRequestIsOneTraceWhateverTheOrderCopiesAndRestarts(t *testing.T) {
	for seed := range uint64(60) {
		simulate(t, func(b *bench) {
			rng := rand.New(rand.NewPCG(seed, 1))
			var batches []*Batch
			var want []string
			for i := range 3 {
				all := shapes(10 * (i + 1))
				batches, want = append(batches, all[rng.IntN(len(all))]...), append(want, loop)
			}
			batches = append(batches, batches[:len(batches)/2]...)
			rng.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
			for _, batch := range batches {
				b.send(batch)
				time.Sleep(time.Duration(rng.Int64N(int64(2 * DefaultWait / time.Duration(len(batches)) * 9 / 20))))
				if rng.IntN(6) == 0 {
					b.restart(rng.IntN(2) == 0)
				}
			}
			b.expect(6*DefaultWait, want...)
			b.restart(seed%2 == 0)
			b.send(batches...)
			b.expect(6*DefaultWait, want...)
		})
	}
}

func TestHowLongARequestWaits(t *testing.T) {
	simulate(t, func(b *bench) {
		b.send(shapes(10)[0]...)
		b.send(shapes(20)[1]...)
		b.send(span(30, 1, 0, firstTurn...))
		b.expect(5 * time.Second)
		b.expect(2*time.Second, loop)
		b.expect(DefaultWait, loop, loop)
		b.expect(4*DefaultWait, loop, loop, `{"input":"Rain?","model":"m"} | assistant calls look: {} |  | 1 calls, 10 in`)
	})
}

func TestWhatComesAfterItsRequestIsKeptButNotJudgedOrPricedAgain(t *testing.T) {
	simulate(t, func(b *bench) {
		all := shapes(10)[3]
		b.send(all[:3]...)
		b.expect(2*DefaultWait, loop)
		b.restart(true)
		b.send(all[3])
		b.expect(2*DefaultWait, loop)
		plain := call(in, chatOf(question), out, chatOf(answer))
		b.send(span(10, 4, 9, plain...))
		late := `{"input":"Rain?","model":"m"} | assistant: Yes. |  | 1 calls, 10 in`
		b.expect(2*DefaultWait, loop, late)
		b.send(span(10, 300, 9, plain...))
		b.expect(2*DefaultWait, loop, late, `{"input":"Rain?","model":"m"} |  | Yes. | 1 calls, 10 in`)
	})
}

func TestWhatWaitsIsUnreadableOnDiskAndOutlivesFaults(t *testing.T) {
	simulate(t, func(b *bench) {
		b.fail(errors.New("the disk is full"))
		b.send(shapes(10)[0]...)
		b.expect(DefaultWait)
		b.stop()
		files, _ := filepath.Glob(filepath.Join(b.dir, ".waiting", "*"+spoolExt)) // the pattern is valid
		data, err := os.ReadFile(files[0])
		if b.must(err); len(files) != 1 || len(data) < 500 || bytes.Contains(data, []byte("Rain")) {
			b.Fatalf("%v holds %q", files, data)
		}
		b.must(os.WriteFile(files[0], append(data, 0, 0, 1, 0, 7), 0o600)) // a write that a kill cut short
		b.fail(nil)
		b.start("another")
		b.expect(DefaultWait)
		b.stop()
		b.start("secret")
		b.expect(DefaultWait, loop)
		if n := strings.Count(b.log.String(), "cannot be read"); n != 1 {
			b.Error(&b.log)
		}
	})
}

func TestAFullRoomStoresEarlyAndThenRefuses(t *testing.T) {
	simulate(t, func(b *bench) {
		long := func(trace int) *Batch {
			batch := span(trace, 1, 9, call(in, "Rain?", out, "Yes.")...)
			batch.parts[0].Tags = map[string]string{"padding": strings.Repeat("x", mostWaiting/8-4000)}
			return batch
		}
		b.fail(errors.New("the disk is full"))
		for trace := range 8 {
			b.send(long(trace + 1))
		}
		if err := b.Add(long(9)); !errors.Is(err, ErrFull) {
			b.Fatal(err)
		}
		b.fail(nil)
		if early, all := len(b.after(DefaultWait*3/4)), len(b.after(DefaultWait)); early != 4 || all != 8 {
			b.Errorf("%d early, of %d", early, all)
		}
	})
}

func TestFormsOfOtherLibraries(t *testing.T) {
	withEvents := rawSpan(1, 1, 0, call()...)
	withEvents.Events = []*tracepb.Span_Event{
		{Name: "gen_ai.user.message", Attributes: pairs("gen_ai.event.content", `{"content":"Rain?"}`)},
		{Name: "gen_ai.choice", Attributes: pairs("message", `{"content":"Yes."}`)},
	}
	withOldEvents := rawSpan(1, 1, 0, call()...)
	withOldEvents.Events = []*tracepb.Span_Event{
		{Name: "gen_ai.content.prompt", Attributes: pairs("gen_ai.prompt", `[{"role":"user","content":"Rain?"}]`)},
		{Name: "gen_ai.content.completion", Attributes: pairs("gen_ai.completion", "Yes.")},
	}
	plain := call(in, chatOf(question), out, chatOf(answer))
	const one = `{"input":"Rain?","model":"m"} |  | Yes. | 1 calls, 10 in`
	for name, c := range map[string]struct {
		batches []*Batch
		want    string
	}{
		"span events":                {[]*Batch{batchOf("lib", withEvents)}, one},
		"older span events":          {[]*Batch{batchOf("lib", withOldEvents)}, one},
		"log records without a span": {[]*Batch{logged(1, 1, plain...)}, one},
		"one call inside another":    {[]*Batch{span(1, 1, 2, call()...), span(1, 2, 0, plain...)}, one},
		"two libraries side by side": {[]*Batch{span(1, 1, 9, plain...), batchOf("second", func() *tracepb.Span {
			s := rawSpan(1, 1, 9, plain...)
			s.SpanId = []byte("the twin")
			return s
		}())}, one},
		"a list cut short": {[]*Batch{span(1, 1, 0, call(in, chatOf(question), out, "["+asks[:40])...)}, `{"input":"Rain?","model":"m"} |  |  | 1 calls, 10 in`},
		"only the raw bodies": {[]*Batch{span(1, 1, 0, "openinference.span.kind", "LLM", "llm.model_name", "m", "llm.token_count.prompt", "10",
			"input.value", `{"messages":[{"role":"user","content":"Rain?"}]}`, "output.value", `{"choices":[{"message":{"role":"assistant","content":"Yes."}}]}`)}, one},
		"numbered attributes": {[]*Batch{
			span(1, 1, 0, call("gen_ai.prompt.0.content", "Rain?", "gen_ai.completion.0.tool_calls.0.name", "look", "gen_ai.completion.0.tool_calls.0.arguments", "{}")...),
			span(2, 2, 0, call("gen_ai.prompt.0.content", `[{"type": "text", "text": "Rain?"}]`, "gen_ai.prompt.1.role", "assistant", "gen_ai.prompt.1.tool_calls.0.name", "look",
				"gen_ai.prompt.1.tool_calls.0.arguments", "{}", "gen_ai.prompt.2.role", "tool", "gen_ai.prompt.2.content", "wet", "gen_ai.completion.0.content", "Yes.")...),
		}, loop},
		"a title made after the answer": {[]*Batch{
			span(1, 1, 9, plain...), span(1, 2, 9, call(in, "Name it.", out, "Weather")...), span(1, 9, 0, "traceloop.span.kind", "workflow", "traceloop.entity.output", `"Yes."`),
		}, `{"input":"Rain?","model":"m"} | assistant calls model m: {"input":"Name it."}; tool model m returns: Weather | Yes. | 2 calls, 20 in`},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.send(c.batches...)
				b.expect(2*DefaultWait, c.want)
			})
		})
	}
}

// A part that made the sweeper panic would do so again after each restart.
func TestNoMixOfPartsStopsTheIntakeOrStaysInIt(t *testing.T) {
	names := []string{
		in, out, "gen_ai.operation.name", "gen_ai.system_instructions", "gen_ai.prompt.0.content", "gen_ai.completion.0.tool_calls.0.name", "gen_ai.usage.input_tokens",
		"ai.operationId", "ai.prompt", "ai.prompt.messages", "ai.response.toolCalls", "openinference.span.kind", "input.value", "output.value",
		"llm.input_messages.0.message.role", "llm.output_messages.0.message.content", "traceloop.span.kind", "metadata", "tag.tags", "error.type",
	}
	values := []string{
		"chat", "execute_tool", "invoke_agent", "ai.toolCall", "ai.generateText", "ai.generateText.doGenerate", "LLM", "TOOL", "AGENT", "tool", "10", "-1", "\xff\x00", "null",
		"[]", "[{}]", `[{"role":7,"parts":[null,[],{"type":"tool_call"}]}]`, `{"messages":[1]}`, chatOf(question), chatOf(asks), chatOf(result), chatOf(question, asks, result), chatOf(answer),
	}
	simulate(t, func(b *bench) {
		rng := rand.New(rand.NewPCG(1, 1))
		for i := range 5000 {
			var attributes []string
			for range rng.IntN(8) {
				attributes = append(attributes, names[rng.IntN(len(names))], values[rng.IntN(len(values))])
			}
			trace, id := 1+i/10+rng.IntN(3), 1+rng.IntN(6)
			b.send(span(trace, id, rng.IntN(7), attributes...), logged(trace, 1+rng.IntN(20), attributes...))
			time.Sleep(DefaultWait / 20)
		}
		if stored := len(b.after(31 * DefaultWait)); stored < 400 || b.weight != 0 || len(b.groups)+len(b.keys) > 0 {
			b.Errorf("%d are stored, and %d bytes wait in %d groups", stored, b.weight, len(b.groups))
		}
	})
}
