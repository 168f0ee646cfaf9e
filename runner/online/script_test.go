package online_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/exp/exp/runner/online"
)

func TestScriptsGuardAndMonitor(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("EXP_CI") == "" {
		t.Skip(err)
	}
	a := newApp(t, `
guardrails: [{name: small, check: {type: not-python, value: "file://checks.py:large"}}]
monitors: [{name: echoed, check: {type: python, value: "output == context['vars']['input']"}}]`, nil)
	a.must(os.WriteFile(filepath.Join(a.options.Config.Root, "checks.py"), []byte("def large(output, context): return int(output) > 9"), 0o600))
	guarded := online.Wrap(a.open().Service, "answer", echo)
	for text, passes := range map[string]bool{"7": true, "70": false, "no number": false} {
		if _, err := guarded(t.Context(), text); (err == nil) != passes {
			t.Errorf("%s: %v", text, err)
		}
	}
	for _, trace := range a.traces() {
		if last := trace.Scorings[len(trace.Scorings)-1]; trace.Output == "7" && (last.Scorer != "echoed" || last.Error != "" || last.Scores[0].Value != 1) {
			t.Errorf("got %+v", trace.Scorings)
		}
	}
	if stats := a.Stats().Monitors[0]; stats.Scored == 0 {
		t.Errorf("got %+v", stats)
	}
}
