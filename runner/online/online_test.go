package online_test

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/online"
)

const phone = "090-1234-5678"

// An app is a project with a fake judge and a clock that a test can move.
type app struct {
	testing.TB
	*online.Service
	options online.Options
	judge   *providertest.Server
	ahead   atomic.Int64
}

func newApp(t testing.TB, settings string, reply func(providertest.Request) providertest.Reply) *app {
	t.Helper()
	a, root := &app{TB: t, judge: providertest.Start(providertest.Options{Reply: reply})}, t.TempDir()
	t.Cleanup(a.judge.Close)
	c, err := config.Parse(filepath.Join(root, config.File), []byte(settings+"\nmodels: {default: 'fake:m'}\nprices: {m: {input: 1, output: 1}}\n"+
		"providers: {fake: {base_url: '"+a.judge.BaseURL("fake")+"'}}"))
	a.must(err)
	a.options = online.Options{
		Config: c, Log: slog.New(slog.DiscardHandler),
		Getenv: func(name string) string {
			return map[string]string{"EXP_CACHE_DIR": filepath.Join(root, "cache")}[name]
		},
		Now: func() time.Time {
			return time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC).Add(time.Duration(a.ahead.Load()))
		},
	}
	return a
}

func (a *app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) open() *app {
	a.Helper()
	s, err := online.Open(a.options)
	a.must(err)
	a.Service = s
	a.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = s.Close(ended) // some tests leave work undone
	})
	return a
}

// traces closes the service, and reads all that it stored.
func (a *app) traces() []results.Trace {
	a.Helper()
	a.must(a.Close(a.Context()))
	var traces []results.Trace
	for trace, err := range results.ReadTraces(a.options.Config.ResultsDir(), results.Period{}) {
		a.must(err)
		traces = append(traces, trace)
	}
	return traces
}

// nowhere fails if any file of the project, its cache included, holds the text.
func (a *app) nowhere(text string) {
	a.Helper()
	a.must(filepath.WalkDir(a.options.Config.Root, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			a.Errorf("%s holds %q:\n%s", path, text, data)
		}
		return err
	}))
}

func (a *app) until(what string, holds func() bool) {
	a.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			a.Fatalf("never %s: %+v", what, a.Stats())
		}
	}
}

func echo(_ context.Context, text string) (string, error) { return text, nil }

func TestTheLibraryLeavesOutTheCommandLineAndTheReports(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "exp/runner/score\n") {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, heavy := range []string{"exp/runner\n", "exp/results/report", "exp/results/page", "exp/cmd", "urfave/cli", "grpc"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("it imports %s", heavy)
		}
	}
}

func TestMisconfigurationIsAnErrorAtOpen(t *testing.T) {
	for settings, want := range map[string]string{
		"guardrails: [{name: a}]":                                               "one check",
		"guardrails: [{check: piii}]":                                           "no scorer is named",
		"guardrails: [{check: pii, action: hide}]":                              `not "hide"`,
		"guardrails: [{check: pii, on: answer}]":                                `not "answer"`,
		"guardrails: [{check: pii, on: input, action: regenerate}]":             "only an output",
		"guardrails: [{check: pii, action: regenerate, retries: 50}]":           "from 1 to 5",
		"guardrails: [{check: pii, action: template}]":                          "go together",
		"guardrails: [{check: is-json, action: mask}]":                          "cannot mask",
		"guardrails: [{check: {type: regex, value: x}, action: mask}]":          "write not-regex",
		"guardrails: [{check: {type: mentions-any, value: [x]}, action: mask}]": "write not-mentions-any",
		"guardrails: [{check: not-refusal, action: mask}]":                      "cannot mask",
		"guardrails: [{check: context-recall}]":                                 "only measures",
		"guardrails: [{check: toxicity}]":                                       "max_daily_cost",
		"guardrails: [{check: pii}]\nmonitors: [{check: pii}]":                  "is taken",
		"monitors: [{check: pii, sample: 10}]":                                  "from 0 to 1",
		"monitors: [{check: pii, prompt: x}]":                                   "one of",
		"monitors: [{check: pii, filter: [ja]}]":                                "FIELD=VALUE",
		"monitors: [{rubric: lost}]":                                            "lost.yaml",
		"monitors: [{name: a, prompt: 'Is {{output}} good?'}]":                  "single braces",
		"monitors: [{check: refusal, model: 'fake:other'}]":                     "needs the price",
		"monitors: [{check: refusal}]\nslack: {threshold: 75}":                  "no monitor's scale",
		"monitors: [{check: pii, threshold: 1}]":                                "no floor",
		"monitors: [{check: refusal, threshold: 1}]":                            "SLACK_WEBHOOK_URL is not set",
		"monitors: [{check: refusal, threshold: 1}]\nslack: {mention: [bob]}":   "pings nobody",
		"monitors: [{check: refusal, threshold: 1}]\nslack: {trace_link: x}":    "slack.trace_link",
		"max_daily_cost: {monitors: 0}":                                         "above 0",
	} {
		if _, err := online.Open(newApp(t, settings, nil).options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func BenchmarkMonitoredCall(b *testing.B) {
	a := newApp(b, "monitors: [{check: refusal}]", func(providertest.Request) providertest.Reply { return providertest.Reply{Fault: providertest.Hang} }).open()
	type question struct{ Text, Language string }
	answer, in := strings.Repeat("An answer. ", 90), question{strings.Repeat("A question? ", 20), "en"}
	f := online.Wrap(a.Service, "answer", func(context.Context, question) (string, error) { return answer, nil })
	var calls int64
	for b.Loop() {
		_, err := f(b.Context(), in)
		a.must(err)
		// Waiting for the writer counts its time too, and keeps drops from flattering the figure.
		for calls++; calls%4096 == 0 && a.Stats().Stored < calls-4096; {
			time.Sleep(50 * time.Microsecond)
		}
	}
	b.ReportMetric(float64(a.Stats().Dropped), "dropped")
}

func BenchmarkGuardrailOn4KB(b *testing.B) {
	clean := strings.Repeat("Take 5 mg twice a day, with food and water. ", 94)[:4096]
	for name, text := range map[string]string{"pass": clean, "mask": clean[20:] + " Call " + phone + "."} {
		b.Run(name, func(b *testing.B) {
			a := newApp(b, "guardrails: [{check: pii, action: mask}]", nil).open()
			for b.Loop() {
				if v, err := a.Check(b.Context(), online.Check{Text: text}); err != nil || string(v.Action) != name {
					b.Fatal(v.Action, err)
				}
			}
		})
	}
}
