package cmd_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// figures is all of a report that does not depend on the clock.
func figures(r gjson.Result) string {
	return r.Get(`{status,selection,early_stopping,pairs,overall,dimensions,episodes,gains,"usage":usage.{calls,input_tokens,output_tokens},"arms":arms.#.{planned,scored,usage,levels}}`).Raw
}

// interruptAfter starts a command, and signals it once the models have had more calls.
func (w *workspace) interruptAfter(calls int, signal os.Signal, args ...string) (status, made int) {
	c := w.command(args...)
	if err := c.Start(); err != nil {
		w.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- c.Wait() }()
	for sent := false; ; {
		select {
		case err := <-ended:
			return exitStatus(err), made + w.models.takeCalls()
		case <-time.After(time.Millisecond):
			if made += w.models.takeCalls(); made >= calls && !sent {
				sent = c.Process.Signal(signal) == nil
			}
		}
	}
}

func TestARunKilledFiftyTimesEndsLikeAnUnbrokenOne(t *testing.T) {
	slow(t, "starts fifty runs")
	t.Parallel()
	const concurrency = 2
	run := []string{"run", "outline_critique", "--data", "d.jsonl", "--below", "4", "--repeats", "2", "--concurrency", "2"}
	unbroken := newWorkspace(t, 420, "gain=1")
	want := unbroken.report(run...)

	w, rng := newWorkspace(t, 420, "gain=1", "latency=2ms"), rand.New(rand.NewPCG(4, 4))
	var calls, kills int
	for args := run; kills < 50; kills++ {
		status, made := w.interruptAfter(1+rng.IntN(30), os.Kill, args...)
		calls, args = calls+made, []string{"resume", "latest"}
		if status == 0 {
			t.Fatalf("the run ended after only %d kills", kills)
		}
	}
	got := w.report("resume", "latest")
	if figures(got) != figures(want) {
		t.Errorf("got  %s\nwant %s", figures(got), figures(want))
	}
	// The calls in flight at each kill were billed too.
	if extra := got.Get("usage.cost_usd").Num - want.Get("usage.cost_usd").Num; extra <= 0 || math.Abs(extra-got.Get("usage.estimated_usd").Num) > 1e-6 {
		t.Errorf("the usage is %s, and an unbroken run's %s", got.Get("usage"), want.Get("usage"))
	}
	// Only calls in flight, at three providers, can have been lost.
	if lost := calls + w.models.takeCalls() - int(want.Get("usage.calls").Int()); lost > kills*3*concurrency {
		t.Errorf("%d calls were made twice", lost)
	}
	scores := func(w *workspace) []byte {
		paths, _ := filepath.Glob(filepath.Join(w.dir, "results", "*", "*", "scores.csv"))
		data, _ := os.ReadFile(paths[0])
		return data
	}
	if !bytes.Equal(scores(w), scores(unbroken)) {
		t.Error("the score tables differ")
	}
}

func TestCtrlCLosesNoPaidCall(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no way to send Ctrl-C")
	}
	for _, flag := range []string{"--no-cache", "--pairwise", "--stop-early"} {
		run := []string{"run", "outline_critique", "--data", "d.jsonl", "--concurrency", "2", flag}
		want := newWorkspace(t, 30, "gain=1").report(run...)
		w := newWorkspace(t, 30, "gain=1", "latency=30ms")
		status, calls := w.interruptAfter(12, os.Interrupt, run...)
		w.models.start("gain=1")
		got := w.report("resume", "latest")
		if calls += w.models.takeCalls(); status != 3 || figures(got) != figures(want) || calls != int(want.Get("usage.calls").Int()) {
			t.Errorf("%s: status %d, %d calls\ngot  %s\nwant %s", flag, status, calls, figures(got), figures(want))
		}
	}
}

func TestASearchThatIsKilledKeepsToItsLimitOnCalls(t *testing.T) {
	slow(t, "starts many runs")
	t.Parallel()
	const limit = 120
	// The first kills fall in the search, and the later ones in the verdict.
	for _, unbroken := range []int{10, 85} {
		w := newWorkspace(t, 80, "latency=40ms")
		w.write("p.md", "Outline {{topic}} at quality=1.")
		status, calls := w.interruptAfter(unbroken, os.Kill, "improve", "p.md", "--data", "d.jsonl", "--model", "openai:gpt-4.1", "--max-calls", strconv.Itoa(limit))
		for kills := 0; kills < 6 && status != 0; kills++ {
			var made int
			status, made = w.interruptAfter(2, os.Kill, "resume", "latest")
			calls += made
		}
		r := w.report("resume", "latest")
		if calls += w.models.takeCalls(); calls > limit || r.Get("status").Str != "complete" {
			t.Errorf("first killed after %d calls: %d in all, %s", unbroken, calls, r.Get("{status,pairs}"))
		}
		t.Log(calls, r.Get("{pairs,improved.ended,improved.rounds}"))
	}
}
