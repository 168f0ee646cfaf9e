package cmd_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/judge"
)

var searches = flag.Int("searches", 12, "searches for each simulated world")

// A world plays the models of a search. Each proposal adds a rule whose effect on
// the outputs is known, so the true gain of any prompt is too.
type world struct {
	// noise multiplies the judge's, and helpful is the share of rules that help.
	noise, helpful float64

	seed   uint64
	levels []float64 // by episode
	// effects are those of the first rules. The others have theirs by luck.
	effects []float64

	mu    sync.Mutex
	asked map[string]int // by prompt
	// briefs is all that the improver was sent.
	briefs strings.Builder
}

var (
	ruleMark    = regexp.MustCompile(`Follow rule (\d+)\.`)
	episodeMark = regexp.MustCompile(`question (\d+)\?`)
	levelMark   = regexp.MustCompile(`level (-?[\d.]+)`)
)

// luck goes by a text, so that the order in which calls arrive changes no reply.
func (w *world) luck(text string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, w.seed, text))))
}

func (w *world) gain(prompt string) (gain float64) {
	for _, m := range ruleMark.FindAllStringSubmatch(prompt, -1) {
		rule, _ := strconv.Atoi(m[1])
		gain += w.effect(rule)
	}
	return gain
}

func (w *world) effect(rule int) float64 {
	if rule < len(w.effects) {
		return w.effects[rule]
	}
	rng := w.luck(strconv.Itoa(rule))
	effect, size := -0.02, 0.1+0.3*rng.Float64()
	if luck := rng.Float64(); luck < w.helpful {
		effect += size
	} else if luck < w.helpful+0.35 {
		effect -= size
	}
	return effect
}

func (w *world) reply(req providertest.Request) providertest.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked[req.Prompt]++
	rng := w.luck(fmt.Sprintln(w.asked[req.Prompt], req.Prompt))
	properties := gjson.Get(req.Schema, "properties")
	switch {
	case properties.Get("prompt").Exists():
		w.briefs.WriteString(req.Prompt)
		proposal := fmt.Sprintf("%sFollow rule %d.\n", judge.Unfence(req.Prompt)[0].Text, 1000+rng.IntN(9000))
		reply, _ := json.Marshal(map[string]string{"why": "Adds a rule.", "prompt": proposal})
		return providertest.Reply{Text: string(reply)}
	case properties.Exists():
		level, _ := strconv.ParseFloat(levelMark.FindStringSubmatch(req.Prompt)[1], 64)
		level += 0.5 * w.noise * rng.NormFloat64()
		var findings []string
		for _, name := range slices.Sorted(maps.Keys(properties.Map())) {
			seen := min(max(math.Round(level+0.3*w.noise*rng.NormFloat64()), 1), 5)
			findings = append(findings, fmt.Sprintf(`%q:{"quote":"","reason":"Thin.","level":%g}`, name, seen))
		}
		return providertest.Reply{Text: "{" + strings.Join(findings, ",") + "}"}
	}
	episode, _ := strconv.Atoi(episodeMark.FindStringSubmatch(req.Prompt)[1])
	return providertest.Reply{Text: fmt.Sprintf("Answer %06d, of level %.3f", rng.IntN(1e6), w.levels[episode]+w.gain(req.Prompt))}
}

// search runs one in a new project of 80 episodes, and returns its report and the calls that the server saw.
func (w *world) search(t *testing.T, seed uint64) (r *results.Report, dir string, calls int) {
	w.seed, w.asked, dir = seed, map[string]int{}, t.TempDir()
	rng := w.luck("levels")
	var data strings.Builder
	for i := range 80 {
		w.levels = append(w.levels, 2.9+0.35*rng.NormFloat64())
		fmt.Fprintf(&data, `{"id":"s%d-%d","question":"What of question %[2]d?"}`+"\n", seed, i)
	}
	for name, text := range map[string]string{"d.jsonl": data.String(), "p.md": "Answer this: {{question}}\n"} {
		if err := writeFile(filepath.Join(dir, name), text); err != nil {
			t.Fatal(err)
		}
	}
	server := providertest.Start(providertest.Options{Reply: w.reply})
	defer server.Close()
	env := map[string]string{"EXP_CACHE_DIR": dir, "OPENAI_BASE_URL": server.BaseURL("openai"), "OPENAI_API_KEY": fakeSecret}
	o := runner.Options{Name: "improve", Improve: "p.md", Dir: dir, Data: "d.jsonl", MaxCalls: 630, Models: []string{"openai:gpt-4.1"}}
	o.Session.Getenv = func(name string) string { return env[name] }
	r, err := runner.Run(t.Context(), o)
	if err != nil || r.Status != results.Complete {
		t.Fatalf("%v, %+v", err, r)
	}
	return r, dir, server.Counts().Requests
}

func TestSimulatedSearchesGainAndSeldomWriteAPromptThatDoesNot(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	for _, c := range []struct{ noise, helpful, gain float64 }{{1, 0.25, 0.79}, {2, 0.25, 0.2}, {1, 0.1, 0.1}, {1, 0, math.Inf(-1)}} {
		var gains, delivered []float64
		var written, most int
		for seed := range uint64(*searches) {
			w := &world{noise: c.noise, helpful: c.helpful}
			r, _, calls := w.search(t, seed)
			gains, most = append(gains, w.gain(r.Improved.Text)), max(most, calls)
			delivered = append(delivered, 0)
			if r.Improved.File != "" {
				written, delivered[seed] = written+1, gains[seed]
			}
		}
		mean, spread := stat.MeanStdDev(gains, nil)
		se := spread / math.Sqrt(float64(*searches))
		t.Logf("noise ×%g, %g helpful: a true gain of %.2f ± %.2f in at most %d calls; %d of %d written, which gives %.2f",
			c.noise, c.helpful, mean, se, most, written, *searches, stat.Mean(delivered, nil))
		// A change to any prompt draws every reply anew, so the limits allow for chance.
		if mean+4*se < c.gain || most > 630 || c.helpful == 0 && written > 1+*searches/20 {
			t.Error("that falls short")
		}
	}
}

func TestNoHeldOutTextReachesTheImprover(t *testing.T) {
	w := &world{noise: 1, helpful: 0.5}
	r, dir, _ := w.search(t, 1)
	archive, err := results.Open(r.Archive)
	if err != nil {
		t.Fatal(err)
	}
	heldOut, tuned := map[string]bool{}, map[string]bool{}
	for trial, err := range archive.Trials() {
		if err != nil {
			t.Fatal(err)
		}
		_, n, _ := strings.Cut(trial.Episode, "-")
		if trial.Arm == "A" || trial.Arm == "B" {
			heldOut[n] = true
		} else {
			tuned[n] = true
		}
	}
	shown := episodeMark.FindAllStringSubmatch(w.briefs.String(), -1)
	for _, m := range shown {
		if heldOut[m[1]] || !tuned[m[1]] {
			t.Errorf("the improver saw %s", m[0])
		}
	}
	written, err := os.ReadFile(filepath.Join(dir, r.Improved.File))
	if len(shown) < 20 || len(heldOut) < 20 || err != nil || string(written) != r.Improved.Text {
		t.Errorf("%d examples, %d held out, %v", len(shown), len(heldOut), err)
	}
}
