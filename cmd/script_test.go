package cmd_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/exp/exp/providers/providertest"
)

// The script command "needs PROGRAM..." skips a story where one is missing, except in CI.
func init() {
	scriptCommands["needs"] = func(ts *testscript.TestScript, neg bool, args []string) {
		need(ts, neg, args, 1)
		for _, name := range args {
			if _, err := exec.LookPath(name); err != nil && os.Getenv("EXP_CI") != "" {
				ts.Fatalf("%s is missing", name)
			} else if err != nil {
				ts.Value(testKey{}).(testscript.T).Skip(name, " is missing")
			}
		}
	}
}

type testKey struct{}

// BenchmarkScript gives both tools one config: 10,000 cases, no model, and a check in JavaScript.
func BenchmarkScript(b *testing.B) {
	program(b, "node")
	t := newTrack(b, buildExp(b), 0, providertest.Options{})
	rng := rand.New(rand.NewPCG(6, 6))
	var tests strings.Builder
	for range 10_000 {
		fmt.Fprintf(&tests, `{"vars":{"text":%q,"least":10}}`+"\n", prose(rng, 400))
	}
	t.write("tests.jsonl", tests.String())
	t.write("promptfooconfig.yaml", `{prompts: ["{{text}}"], providers: [echo], tests: "file://tests.jsonl",
  defaultTest: {assert: [{type: javascript, value: "output.split(' ').length >= context.vars.least"}]}}`)
	seconds, mib := t.run(t.exp, "test", "promptfooconfig.yaml")
	t.report("exp", seconds, mib)
	if path := promptfoo(b); path != "" {
		seconds, mib = t.run(path, "eval", "--no-table", "--no-progress-bar")
		t.report("promptfoo", seconds, mib)
	}
}
