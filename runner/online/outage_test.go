package online_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/online"
)

// A flaky judge fails as it is told, and counts the texts that it has scored.
type flaky struct {
	fault            atomic.Value
	failed, answered atomic.Int64
}

func (f *flaky) reply(r providertest.Request) providertest.Reply {
	if fault, _ := f.fault.Load().(providertest.Fault); fault != "" {
		f.failed.Add(1)
		return providertest.Reply{Fault: fault}
	}
	switch {
	case strings.Contains(r.Prompt, "poison"):
		return providertest.Reply{Fault: providertest.Status500}
	case strings.Contains(r.Prompt, "endless"):
		return providertest.Reply{Fault: providertest.Hang}
	case strings.Contains(r.Prompt, "<block-"): // and so no probe
		f.answered.Add(1)
	}
	return providertest.Reply{}
}

func (f *flaky) mend() { f.fault.Store(providertest.Fault("")) }

func (a *app) submit(id, output string) {
	a.Helper()
	_, err := a.Submit(a.Context(), online.Trace{ID: id, Operation: "answer", Output: output})
	a.must(err)
}

func (a *app) submitMany(n int) {
	for i := range n {
		a.submit(fmt.Sprint("t", i), "Yes.")
	}
}

// abort closes the service with no time for its monitors.
func (a *app) abort() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = a.Close(ended) // it reports the work that is left
}

func scoredAmong(traces []results.Trace) (n int64) {
	for _, t := range traces {
		if len(t.Scorings) > 0 && t.Scorings[0].Error == "" {
			n++
		}
	}
	return n
}

func TestAMonitorKeepsItsQueueThroughAnOutage(t *testing.T) {
	for _, fault := range []providertest.Fault{providertest.Status503, providertest.Status500, providertest.CutConnection, providertest.RateLimit, providertest.NoCredit} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			var judge flaky
			judge.fault.Store(fault)
			a := newApp(t, "monitors: [{check: refusal, timeout: 1s}]", judge.reply)
			a.options.Now = time.Now
			a.open().submitMany(200)
			time.Sleep(3500 * time.Millisecond) // past the time limit, and past that at which a run gives up
			judge.mend()
			a.until("idle", func() bool { return a.Stats().Monitors[0].Waiting == 0 })
			if n := scoredAmong(a.traces()); n != 200 {
				t.Errorf("%d scored: %+v", n, a.Stats())
			}
		})
	}
}

func TestATraceThatTheJudgeAlwaysFailsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for output, timeout := range map[string]string{"poison": "1m", "endless": "300ms"} {
		var judge flaky
		a := newApp(t, "monitors: [{check: refusal, timeout: "+timeout+"}]", judge.reply).open()
		a.submit("bad", output)
		if got := a.send(20); got.Unscored != 1 || got.Scored != 20 {
			t.Errorf("%s: %+v", output, got)
		}
	}
}

func TestAGuardrailWorksAgainOnceItsServiceDoes(t *testing.T) {
	t.Parallel()
	var judge flaky
	judge.fault.Store(providertest.Status503)
	a := newApp(t, "max_daily_cost: {guardrails: 5}\nguardrails: [{check: refusal, timeout: 1s}]", judge.reply).open() // whose clock stands still
	works := func() bool {
		v, err := a.Check(t.Context(), online.Check{Text: "Yes."})
		return err == nil && (len(v.Guardrails) == 0 || !v.Guardrails[0].Error)
	}
	var clients sync.WaitGroup
	for range 12 {
		clients.Go(func() {
			for start := time.Now(); time.Since(start) < 4*time.Second; time.Sleep(10 * time.Millisecond) {
				if works() {
					t.Error("a check passed without its judge")
				}
			}
		})
	}
	clients.Wait()
	judge.mend()
	a.until("recovered", works)
}

func TestARestartScoresWhatWasLeftOnceAlsoPastMidnight(t *testing.T) {
	t.Parallel()
	var judge flaky
	a := newApp(t, "monitors: [{check: refusal, sample: 0.5}]", judge.reply).open()
	a.send(20)
	judge.fault.Store(providertest.Hang)
	a.submitMany(100)
	a.until("the judge is asked", func() bool { return judge.failed.Load() > 0 })
	before := a.Stats().Monitors[0]

	a.options.Config.Monitors[0].Sample = nil // which is for new traces
	first := a.Service
	if got := a.open().Stats().Monitors[0]; got.Waiting+got.Scored > 0 {
		t.Errorf("a replica took traces of one that is running: %+v", got)
	}
	a.abort()
	a.Service = first
	a.abort()
	judge.mend()

	a.ahead.Store(int64(24 * time.Hour))
	replica := a.open().Service
	a.open().must(replica.Close(t.Context()))
	a.traces()
	want := before.Scored + before.Waiting
	if got := scoredAmong(a.open().traces()); got != want || judge.answered.Load() != want || want > 90 {
		t.Errorf("%d scored in %d calls, want %d", got, judge.answered.Load(), want)
	}
	if left, _ := filepath.Glob(filepath.Join(a.options.Config.ResultsDir(), "*", "*", ".unscored")); left != nil {
		t.Errorf("the next start would read %s again", left)
	}
}

func TestWhatTheCapSkippedIsScoredUnderAHigherOneButNotFromTheNextDays(t *testing.T) {
	t.Parallel()
	a := newApp(t, "max_daily_cost: {monitors: 0.01}\nmonitors: [{check: refusal}]", nil).open()
	a.send(200)
	first := scoredAmong(a.traces())
	for _, trace := range a.traces()[first+20:] { // the workers take them about in order
		if len(trace.Scorings) != 1 || trace.Scorings[0].Error != results.AtCap {
			t.Fatalf("got %+v", trace.Scorings)
		}
	}
	a.options.Config.DailyCost.Monitors = new(0.02)
	second := scoredAmong(a.open().traces())
	a.ahead.Store(int64(24 * time.Hour))
	if third := scoredAmong(a.open().traces()); first == 0 || second <= first || second == 200 || third != second {
		t.Errorf("scored %d, then %d, then %d", first, second, third)
	}
}

func TestWhatDoesNotFitTheQueueIsReadFromTheArchive(t *testing.T) {
	t.Parallel()
	var judge flaky
	judge.fault.Store(providertest.Status503)
	a := newApp(t, "max_daily_cost: {monitors: .inf}\nmonitors: [{check: refusal}]", judge.reply).open()
	for i := range 20 {
		_, err := a.Submit(t.Context(), online.Trace{ID: fmt.Sprint(i), Operation: "answer", Output: "Yes.", Inputs: fmt.Appendf(nil, `{"file":%q}`, strings.Repeat("a ", 500_000))})
		a.must(err)
	}
	judge.mend()
	a.until("all scored", func() bool { return a.Stats().Monitors[0].Scored == 20 })
	if a.traces(); judge.answered.Load() != 20 || a.Stats().Monitors[0].Dropped == 0 {
		t.Errorf("%d calls: %+v", judge.answered.Load(), a.Stats())
	}
}

func TestATraceWithoutTextIsNeverScored(t *testing.T) {
	var judge flaky
	a := newApp(t, "monitors: [{check: refusal}, {check: pii}]", judge.reply).open()
	for _, text := range []string{"", " \n"} {
		a.submit("", text)
		_, err := online.Wrap(a.Service, "answer", echo)(t.Context(), text)
		a.must(err)
	}
	if traces := a.traces(); len(traces) != 4 || scoredAmong(traces) > 0 || judge.answered.Load() > 0 {
		t.Errorf("got %+v", a.Stats())
	}
}

func TestAMonitorsOutageIsLoggedAndItsTracesSayThatTheyWait(t *testing.T) {
	t.Parallel()
	var judge flaky
	judge.fault.Store(providertest.Status503)
	a := newApp(t, "monitors: [{check: refusal}]", judge.reply)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	a.must(err)
	defer log.Close()
	a.options.Log = slog.New(slog.NewTextHandler(log, nil))
	a.open().submit("t", "Yes.")
	a.until("logged", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "waiting for their provider") && strings.Contains(string(text), "503")
	})
	for trace, err := range results.ReadTraces(a.ResultsDir(), results.Period{}) {
		if a.must(err); len(trace.Awaited()) != 1 {
			t.Errorf("got %+v", trace.Trial)
		}
	}
	judge.mend()
	if trace := a.traces()[0]; len(trace.Awaited()) != 0 {
		t.Errorf("got %+v", trace.Trial)
	}
}

func TestWhatCannotBeMaskedForAnOutageIsRefusedAndNotWithheld(t *testing.T) {
	for _, fault := range []providertest.Fault{providertest.Status503, providertest.Hang, providertest.NoCredit} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			var judge flaky
			judge.fault.Store(fault)
			a := newApp(t, "max_daily_cost: {guardrails: 5}\nguardrails: [{check: pii-judge, on: both, action: mask, timeout: 1s}]", func(r providertest.Request) providertest.Reply {
				reply := judge.reply(r)
				reply.Text = `{"findings":[],"found":false}`
				return reply
			})
			a.options.Now = time.Now
			submit := func() error {
				_, err := a.Submit(t.Context(), online.Trace{ID: "t", Operation: "answer", Output: "Yes.", Tags: map[string]string{"version": "v2"}})
				return err
			}
			if err := errors.Join(a.open().Feedback(t.Context(), "t", 0, "curt"), submit()); strings.Count(fmt.Sprint(err), online.ErrJudgeDown.Error()) != 2 {
				t.Fatal(err)
			}
			judge.mend()
			a.until("stored", func() bool { return submit() == nil })
			a.submit("the text's own fault", "endless")
			if traces := a.traces(); traces[0].Output != "Yes." || traces[0].Tags["version"] != "v2" || traces[1].Output != "[withheld]" {
				t.Errorf("got %+v and %+v", traces[0].Trial, traces[1].Trial)
			}
		})
	}
}

func TestCloseRecordsWhatACutOffGuardrailSpent(t *testing.T) {
	for range 10 { // the record races with Close
		ctx, giveUp := context.WithCancel(t.Context())
		a := newApp(t, "max_daily_cost: {guardrails: 5}\nguardrails: [{check: toxicity, timeout: 1m}]", func(providertest.Request) providertest.Reply {
			giveUp()
			return providertest.Reply{Fault: providertest.Hang}
		}).open()
		_, _ = a.Check(ctx, online.Check{Text: "Yes."}) // it is cut off
		a.must(a.Close(t.Context()))
		ledgers, err := fs.Glob(os.DirFS(a.options.Config.ResultsDir()), "*/.spent-guardrails-*")
		if err != nil || len(ledgers) != 1 {
			t.Fatalf("a restart would find the ledgers %q: %v", ledgers, err)
		}
	}
}
