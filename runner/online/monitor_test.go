package online_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/online"
)

// send submits traces, and waits until the first monitor has dealt with them.
func (a *app) send(n int) online.MonitorStats {
	a.Helper()
	for range n {
		_, err := a.Submit(a.Context(), online.Trace{Operation: "answer", Output: "Yes."})
		a.must(err)
	}
	a.until("idle", func() bool { return a.Stats().Monitors[0].Waiting == 0 })
	return a.Stats().Monitors[0]
}

func TestAMonitorScoresItsShareOfTheCallsThatItsFilterTakes(t *testing.T) {
	a := newApp(t, "monitors: [{check: pii, operations: [answer], filter: [language=JA], sample: 0.25}]", nil).open()
	for i := range 1600 {
		inputs := fmt.Appendf(nil, `{"language":%q}`, []string{"ja", "en"}[i%2])
		_, err := a.Submit(t.Context(), online.Trace{ID: fmt.Sprint(i), Operation: []string{"answer", "other"}[i/2%2], Inputs: inputs, Output: "x"})
		a.must(err)
	}
	var scored int
	for i, trace := range a.traces() {
		scored += len(trace.Scorings)
		if len(trace.Scorings) > 0 && i%4 != 0 {
			t.Errorf("scored %+v", trace.Trial)
		}
	}
	if scored < 75 || scored > 125 {
		t.Errorf("scored %d of 400", scored)
	}
}

func TestPromptsAndRubricsShowTheCallAsFencedData(t *testing.T) {
	prompts := make(chan string, 2)
	a := newApp(t, "monitors: [{name: helps, prompt: 'Does {output} answer {question}?'}, {name: lost, prompt: '{nope}'}, {rubric: tone}]",
		func(r providertest.Request) providertest.Reply { prompts <- r.Prompt; return providertest.Reply{} })
	a.must(os.Mkdir(a.options.Config.Path("rubrics"), 0o777))
	a.must(os.WriteFile(a.options.Config.Path("rubrics/tone.yaml"), []byte("dimensions: [{name: warm, anchors: {1: a, 2: b, 3: c}}]"), 0o666))
	_, err := a.open().Submit(t.Context(), online.Trace{Operation: "answer", Inputs: []byte(`{"question":"なぜ {output}"}`), Output: "So {question}"})
	a.must(err)
	for _, s := range a.traces()[0].Scorings {
		if (s.Error != "") != (s.Scorer == "lost") {
			t.Errorf("got %+v", s)
		}
	}
	for range 2 {
		if p := <-prompts; strings.Count(p, "なぜ {output}") != 1 || strings.Count(p, "name=\"text\">\nSo {question}\n</block-") != 1 {
			t.Errorf("the judge got %s", p)
		}
	}
}

func TestAStalledJudgeOrObserverCostsDropsAndNoMemory(t *testing.T) {
	a := newApp(t, "monitors: [{check: refusal}, {check: pii}]", func(providertest.Request) providertest.Reply { return providertest.Reply{Fault: providertest.Hang} })
	a.options.Observe = func(*results.Trial, *results.Scoring) { <-t.Context().Done() }
	f, sent := online.Wrap(a.open().Service, "answer", func(context.Context, int) (string, error) { return strings.Repeat("word ", 20_000), nil }), int64(0)
	heapAfter := func(calls int) (m runtime.MemStats) {
		for range calls {
			_, err := f(t.Context(), 0)
			a.must(err)
			if sent++; sent%50 == 0 {
				a.until("caught up", func() bool { s := a.Stats(); return s.Monitors[1].Scored == sent })
			}
		}
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m
	}
	before, after := heapAfter(200).HeapAlloc, heapAfter(300).HeapAlloc
	if s := a.Stats(); after > before+8<<20 || s.Monitors[0].Dropped < 300 || s.Monitors[0].Dropped+s.Monitors[0].Waiting != sent || s.Unobserved == 0 {
		t.Errorf("the heap went from %d to %d: %+v", before, after, s)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := a.Close(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Close: %v", err)
	}
	if _, err := f(t.Context(), 0); err != nil || a.Stats().Dropped != 1 {
		t.Errorf("a call after Close: %v", err)
	}
}

func TestTheDailyCapOutlivesARestartAndLiftsNextDay(t *testing.T) {
	a := newApp(t, "max_daily_cost: {monitors: 0.01}\nmonitors: [{check: refusal}]", nil).open()
	first := a.send(80)
	a.must(a.Close(t.Context()))
	if restarted := a.open().send(20); first.Scored == 0 || first.Skipped == 0 || restarted.Scored > 0 {
		t.Errorf("got %+v, then %+v", first, restarted)
	}
	a.until("skipped again", func() bool { return a.Stats().Monitors[0].Skipped == first.Skipped+20 })
	a.ahead.Store(int64(24 * time.Hour))
	if next := a.send(3); next.Scored != 3 {
		t.Errorf("the next day: %+v", next)
	}
	var calls []results.Call
	for _, trace := range a.traces()[:100] {
		for _, s := range trace.Scorings {
			calls = append(calls, s.Calls...)
		}
	}
	if usd := *results.UsageOf(calls).Cost; usd > 0.01 || usd < 0.008 {
		t.Errorf("spent $%g", usd)
	}
}

func TestOddValuesAndPanicsNeverBreakTheCallerOrTheArchive(t *testing.T) {
	a := newApp(t, "monitors: [{check: pii}]", nil)
	a.options.Observe = func(*results.Trial, *results.Scoring) { panic("bug") }
	f := online.Wrap(a.open().Service, "answer", func(_ context.Context, in func()) (chan int, error) { in(); return make(chan int), nil })
	if out, err := f(t.Context(), func() {}); out == nil || err != nil {
		t.Errorf("got %v, %v", out, err)
	}
	func() {
		defer func() {
			if p := recover(); p != "own" {
				t.Errorf("recovered %v", p)
			}
		}()
		_, _ = f(t.Context(), func() { panic("own") })
	}()
	for _, inputs := range []string{`{"a":1,"a":2}`, "{\"a\":\"\xff\\ud800\"}", strings.Repeat("[", 9999) + strings.Repeat("]", 9999)} {
		_, err := a.Submit(t.Context(), online.Trace{Operation: "answer", Inputs: []byte(inputs), Output: "\xff"})
		a.must(err)
	}
	if got := a.traces(); len(got) != 5 {
		t.Errorf("%d traces", len(got))
	}
}
