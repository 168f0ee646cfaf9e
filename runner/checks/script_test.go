package checks

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

func needsNode(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("EXP_CI") == "" {
		t.Skip(err)
	}
}

func TestWhatAScriptReturnsDecides(t *testing.T) {
	needsNode(t)
	for _, c := range []struct{ source, threshold, want string }{
		{"true", "", "1 true"}, {"false", "0", "0 false"},
		{"0", "", "0 false"}, {"0.25", "", "0.25 true"}, {"0.25", "0.5", "0.25 false"}, {"0", "0", "0 true"},
		{"{pass: true}", "", "1 true"}, {"{pass: false, score: 0.75}", "0.5", "0.75 false"}, {"{pass: true, score: 0.25}", "0.5", "0.25 false"},
		{"{score: 0.75}", "0.5", "0.75 true"}, {"context.transcript[0].role === 'user'", "", "1 true"},
		{"{passed: false, score: 1}", "0.5", ""}, {"{pass: true, scroe: 0}", "0.5", ""}, {"{pass: true, notes: 1}", "", "1 true"},
		{"{passed: false, score: 0.75}", "", ""}, {"{pass: 'false'}", "", ""}, {"{pass: true, score: NaN}", "", ""},
		{"2", "", ""}, {"'true'", "", ""}, {"[true]", "", ""}, {"undefined", "", ""}, {"() => true", "", ""}, {"throw 1", "", ""}, {"(", "", ""},
	} {
		for _, kind := range []string{"javascript", "not-javascript"} {
			spec := fmt.Sprintf("{type: %s, value: %q}", kind, c.source)
			if c.threshold != "" {
				spec = fmt.Sprintf("{type: %s, value: %q, threshold: %s}", kind, c.source, c.threshold)
			}
			b := bound(t, spec)
			scoring := b.Apply(t.Context(), score.Input{Output: "a", Transcript: []results.Message{{Role: "user"}}})
			passes, _, err := score.Passes(b.Dimensions, scoring)
			got := ""
			switch {
			case err != nil:
			case kind == "javascript":
				got = fmt.Sprint(scoring.Scores[0].Value, passes)
			default:
				got = fmt.Sprint(1-scoring.Scores[0].Value, !passes)
			}
			if got != c.want {
				t.Errorf("%s: got %q, %v; want %q", spec, got, err, c.want)
			}
		}
	}
}

func TestAScriptsSourceAndConfigAreInItsFingerprint(t *testing.T) {
	needsNode(t)
	seen := map[string]bool{}
	for _, spec := range []string{`value: "1"`, `value: "0"`, `value: "1", config: {a: 1}`, `value: "1", config: {a: 2}`} {
		seen[bound(t, "{type: javascript, "+spec+"}").Fingerprint] = true
	}
	if len(seen) != 4 {
		t.Errorf("there are only the fingerprints %v", seen)
	}
}
