package experiments_test

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"gonum.org/v1/gonum/stat"

	fake "github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
)

// A world is a model service with mishaps, on a simulated clock, that keeps its own bill.
type world struct {
	// tokens is the usual length of a reply. huge and dropped are shares of the calls.
	tokens        int
	huge, dropped float64
	// hard is the share of prompts that always take hardTokens.
	hard       float64
	hardTokens int
	// The service answers 503 between these times.
	downFrom, downTo time.Duration

	mu    sync.Mutex
	rng   *rand.Rand
	start time.Time
	bill  float64
}

func (w *world) reply(req fake.Request) fake.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if since := time.Since(w.start); since >= w.downFrom && since < w.downTo {
		return fake.Reply{Fault: fake.Status503}
	}
	length := int(float64(w.tokens) * math.Exp(0.3*w.rng.NormFloat64()))
	r := fake.Reply{Text: "A new outline.", Delay: time.Second + time.Duration(length)*time.Millisecond}
	if w.rng.Float64() < w.huge {
		length = 64000
	}
	hash := fnv.New32()
	hash.Write([]byte(req.Prompt))
	if float64(hash.Sum32()%100) < 100*w.hard {
		length = w.hardTokens
	}
	if w.rng.Float64() < w.dropped {
		r.Fault = fake.Drop
	}
	r.Usage = fake.Usage{Input: len(req.Body) / 4, Output: length}
	if req.Schema != "" {
		var scores []string
		for name := range gjson.Get(req.Schema, "properties").Map() {
			scores = append(scores, fmt.Sprintf(`%q:{"quote":"","reason":"So.","level":%d}`, name, 1+hash.Sum32()>>8%4))
		}
		r.Text = "{" + strings.Join(scores, ",") + "}"
	}
	return r
}

func (w *world) charge(_ fake.Request, u fake.Usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bill += float64(2*u.Input+12*u.Output) / 1e6
}

// run takes so many episodes through outline_critique in dir, and returns the report and the simulated time.
func (w *world) run(t *testing.T, dir string, episodes int, o runner.Options) (r *results.Report, took time.Duration) {
	t.Helper()
	var data strings.Builder
	for i := range episodes {
		fmt.Fprintf(&data, `{"id":"e%d","language":"en","topic":"Topic %[1]d","outline":"Outline %[1]d."}`+"\n", i)
	}
	if err := os.WriteFile(filepath.Join(dir, "d.jsonl"), []byte(data.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		server := fake.New(fake.Options{Reply: w.reply, Bill: w.charge})
		transport, stop := fake.Pipes(server)
		defer stop()
		w.rng, w.start, w.bill = rand.New(rand.NewPCG(o.Seed, 1)), time.Now(), 0
		o.Name, o.Dir, o.Data, o.NoCache, o.Session.Transport = "outline_critique", dir, "d.jsonl", true, transport
		o.Models = []string{"openai:gpt-5.6-terra"}
		o.Session.Getenv = func(name string) string {
			return map[string]string{"OPENAI_BASE_URL": "http://127.0.0.1:1/openai/v1"}[name]
		}
		var err error
		if r, err = runner.Run(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		took = time.Since(w.start)
	})
	return r, took
}

func TestANightRunEndsCompleteThroughAnOutageAndUnderItsCap(t *testing.T) {
	w := &world{tokens: 500, huge: 0.01, dropped: 0.02, downFrom: 20 * time.Second, downTo: 10*time.Minute + 20*time.Second}
	var waited bool
	o := runner.Options{Below: new(3.0), MaxCost: 60}
	o.Session.Progress = func(p runner.Progress) { waited = waited || strings.Contains(p.Waiting, "waiting for openai") }
	r, took := w.run(t, t.TempDir(), 1000, o)
	t.Logf("%s after %v: %d pairs, $%.2f shown, $%.2f billed", r.Status, took, r.Pairs, *r.Usage.Cost, w.bill)
	if r.Status != results.Complete || r.Pairs != r.Selection.Selected || r.Selection.Scored != 1000 || w.bill > o.MaxCost || !waited {
		t.Errorf("stopped: %q; said that it waited: %v; %+v", r.Stopped, waited, r.Warnings)
	}
	if math.Abs(*r.Usage.Cost/w.bill-1) > 0.05 || r.Usage.Estimated == 0 {
		t.Errorf("the report's usage is %+v", r.Usage)
	}
}

// callsInWholePairs counts the calls of the episodes that are scored in both arms, and of those that were not selected.
func callsInWholePairs(t *testing.T, r *results.Report) (n int) {
	archive, err := results.Open(r.Archive)
	if err != nil {
		t.Fatal(err)
	}
	calls, arms, passedOver := map[results.Key]int{}, map[string]int{}, map[string]bool{}
	for trial, err := range archive.Trials() {
		if err != nil {
			t.Fatal(err)
		}
		if trial.Unfinished != "" {
			continue
		}
		for range trial.AllCalls() {
			calls[trial.Key]++
		}
		if trial.Arm == "select" {
			passedOver[trial.Episode] = trial.Scorings[0].Scores[0].Value >= 3
		} else {
			arms[trial.Episode]++
		}
	}
	for key, made := range calls {
		if arms[key.Episode] == 2 || passedOver[key.Episode] {
			n += made
		}
	}
	return n
}

func TestNoBillPassesItsCapAndTheMoneyGoesOnWholePairs(t *testing.T) {
	runs := 200
	if testing.Short() {
		runs = 8
	}
	least, leastUsed, wasteful := 1.0, 1.0, 0
	for seed := range uint64(runs) {
		rng := rand.New(rand.NewPCG(seed, 2))
		w := &world{tokens: []int{600, 1500, 3000}[rng.IntN(3)], huge: 0.03 * float64(rng.IntN(2)), dropped: 0.03 * float64(rng.IntN(2))}
		o := runner.Options{Seed: seed, MaxCost: 0.5 * math.Pow(40, rng.Float64())}
		if rng.IntN(2) == 0 {
			o.Below = new(3.0)
		}
		r, _ := w.run(t, t.TempDir(), 1000, o)
		whole := float64(callsInWholePairs(t, r)) / float64(r.Usage.Calls)
		least, leastUsed = min(least, whole), min(leastUsed, w.bill/o.MaxCost)
		if whole < 0.8 {
			wasteful++
		}
		if w.bill > o.MaxCost || whole < 0.5 || !r.OverBudget || r.Arm("A").Failed+r.Arm("B").Failed+r.Arm("A").Unscored+r.Arm("B").Unscored > 0 {
			t.Errorf("seed %d, %d tokens, huge %g, dropped %g, below %v: $%.2f of $%.2f; %.0f%% of %d calls in %d pairs; %s",
				seed, w.tokens, w.huge, w.dropped, o.Below != nil, w.bill, o.MaxCost, 100*whole, r.Usage.Calls, r.Pairs, r.Stopped)
		}
	}
	// The order of calls is not seeded, and one episode is a fifth of the smallest runs.
	if wasteful > 1+runs/100 {
		t.Errorf("in %d runs, under 80%% of the calls were in whole pairs", wasteful)
	}
	t.Logf("at least %.0f%% of a run's calls were in whole pairs, and at least %.0f%% of its cap was used", 100*least, 100*leastUsed)
}

// The times are simulated, so they are the same on any machine.
func TestAnAmpleCapCostsLittleTime(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	for _, episodes := range []int{40, 200, 1000} {
		for _, tokens := range []int{150, 3000} {
			for _, below := range []*float64{nil, new(3.0)} {
				if testing.Short() && episodes > 200 {
					continue
				}
				w, dir := &world{tokens: tokens}, t.TempDir()
				_, free := w.run(t, dir, episodes, runner.Options{Below: below})
				capped := runner.Options{Below: below, MaxCost: 3 * w.bill}
				_, first := w.run(t, t.TempDir(), episodes, capped)
				r, later := w.run(t, dir, episodes, capped)
				t.Logf("%d episodes, %d tokens, below %v: %.2f times as long as a first run, %.2f after another",
					episodes, tokens, below != nil, first.Seconds()/free.Seconds(), later.Seconds()/free.Seconds())
				if r.Status != results.Complete || episodes >= 200 && later > free*5/4 {
					t.Errorf("%s in %v, against %v", r.Status, later, free)
				}
			}
		}
	}
}

func TestACapAddsLittleToTheBillWhereSomeRepliesAreLong(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	var ratios []float64
	for _, episodes := range []int{40, 400} {
		for _, hard := range []float64{0.05, 0.2} {
			for _, tokens := range []int{4000, 12000, 30000} {
				w := &world{tokens: 150, hard: hard, hardTokens: tokens}
				w.run(t, t.TempDir(), episodes, runner.Options{})
				free := w.bill
				r, _ := w.run(t, t.TempDir(), episodes, runner.Options{MaxCost: 3 * free})
				ratios = append(ratios, w.bill/free)
				t.Logf("%d episodes, %g of replies at %d tokens: %.2f times the bill of $%.2f", episodes, hard, tokens, w.bill/free, free)
				cut := r.Arm("A").CappedCost + r.Arm("B").CappedCost
				told := slices.ContainsFunc(r.Warnings, func(s string) bool { return strings.Contains(s, "that the cap cut off") })
				if r.Status != results.Complete || math.Abs((w.bill-cut)/free-1) > 0.1 || told != (cut > 0) {
					t.Errorf("%s, with $%.2f for cut replies: %q", r.Status, cut, r.Warnings)
				}
			}
		}
	}
	// Which calls go out before a long reply has been seen is not seeded.
	if mean := stat.Mean(ratios, nil); mean > 1.18 {
		t.Errorf("the bills were %.2f times those without a cap", mean)
	}
}
