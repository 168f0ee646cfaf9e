package cmd_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// kindsOfRun has a command for each kind, with what must have gone wrong in its summary.
var kindsOfRun = []struct {
	name, command string
	has           []string
}{
	{"ab", "run prompt_ab --stage outline --prompt-a now.md --prompt-b same.md --repeats 3 --by language --by team", []string{anyFailed, anyUnscored}},
	{"pairwise", "run prompt_ab --stage outline --prompt-a now.md --prompt-b same.md --repeats 2 --pairwise", []string{anyFailed, anyUnscored}},
	{"through", "run prompt_ab --stage outline --prompt-a now.md --prompt-b same.md --repeats 2 --through draft", []string{anyFailed, anyUnscored, "stages.1"}},
	{"grid", "run grid --stage outline --prompt now.md --prompt good.md --prompt best.md --prompt poor.md --repeats 2 --stop-early", []string{anyFailed, anyUnscored, "ranking.#(dropped_after>0)"}},
	{"improve", "improve poor.md --stage outline --repeats 2", []string{anyFailed, "improved.proposals.0", "overall.n"}},
	{"audit", "eval --repeats 2 --by language --by team", []string{anyUnscored, "findings.#(poor_episodes>0)"}},
	{"one episode", "eval --repeats 3 --episodes 1", []string{"scorecards.0"}},
	{"one target", "test suite.yaml --repeats 3 --command sh_bot.sh_1", []string{anyFailed, anyUndecided}},
	{"two targets", "test suite.yaml --repeats 2 --command sh_bot.sh_1 --command sh_bot.sh_2", []string{anyFailed, anyUndecided, "cases.changes.#(broke>0)", "cases.fixed.0"}},
	{"four targets", "test suite.yaml --repeats 2 --command sh_bot.sh_1 --command sh_bot.sh_2 --command sh_bot.sh_3 --command sh_bot.sh_4", []string{anyFailed, anyUndecided, "ranking.3"}},
	{"conversations", "test talks.yaml --repeats 2 --system system.md", []string{anyFailed, "cases.failures.0"}},
	{"calibration", "calibrate --stage outline --repeats 3", []string{anyUnscored, "consistency"}},
}

const anyFailed, anyUnscored, anyUndecided = "arms.#(failed>0)", "arms.#(unscored>0)", "cases.targets.#(undecided>0)"

// bot answers by the case's number and its own: it crashes, leaks an address, is wrong once or always, or is right.
const bot = `n=$(sed 's/.*Question \([0-9]*\).*/\1/')
case $(( (n + $1) % 6 )) in
0) echo 'out of memory' >&2; exit 1;;
1) echo 'はい, yes: write to ann@example.org.';;
2) mkdir "asked-$1-$n" 2>/dev/null && echo yes || echo no;;
3) echo no;;
*) echo yes;;
esac`

func uuidOf(n int) string {
	b := sha256.Sum256(fmt.Append(nil, n))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// runWithTroubles runs a command against models that often fail, and returns its archive. In an argument, "sh_" starts a command line with _ for each space.
func runWithTroubles(t *testing.T, command string) string {
	w := newWorkspace(t, 0, "gain=0.3", "noise=0.3", "cut=0.08", "bad=0.35")
	w.env = append(w.env, "JUDGE_MODEL=openai:gpt-4.1", "WRITER_MODEL=openai:gpt-4.1-mini", "IMPROVER_MODEL=openai:gpt-4.1", "PATH=/usr/bin:/bin")
	var data, cases, talks strings.Builder
	for i := range 32 {
		fmt.Fprintf(&data, `{"id":%q,"title":"How topic %d came to matter","language":%q,"team":%q,"topic":"topic %[2]d","outline":"Outline %[2]d, quality=%[5]d.","draft":"Draft, quality=%[6]d."}`+"\n",
			uuidOf(i), i, []string{"en-GB", "pt-BR"}[i%2], []string{"customer-success-emea", "developer-relations"}[i/16], 1+i%4, 1+i%5)
		fmt.Fprintf(&talks, "- {turns: [Hello %d., Now at quality=%d.], must_not_include: [quality=5]}\n", i, 2+i%4)
	}
	for i := range 14 {
		fmt.Fprintf(&cases, "- {id: %s, input: Question %d, must_include: ['yes'], assert: [pii%s]}\n", uuidOf(i), i, map[bool]string{true: ", hallucination"}[i > 7])
	}
	w.write("d.jsonl", data.String())
	w.write("suite.yaml", cases.String())
	w.write("talks.yaml", talks.String())
	w.write("bot.sh", bot)
	w.write("draft.md", "Draft {{outline}}")
	w.write("exp.yaml", `{data: d.jsonl, stages: [{name: outline, rubric: answer, context: [topic]}, {name: draft, rubric: answer, context: [topic], make: {prompt: draft.md}}]}`)
	for name, quality := range map[string]int{"poor": 1, "now": 3, "same": 3, "good": 4, "best": 4} {
		w.write(name+".md", fmt.Sprintf("Outline {{topic}} at quality=%d, as %s.", quality, name))
	}
	w.write("system.md", "Be brief.")
	args := strings.Fields(command)
	for i, arg := range args {
		if strings.HasPrefix(arg, "sh_") {
			args[i] = strings.ReplaceAll(arg, "_", " ")
		}
	}
	c := w.command(args...)
	if status := exitStatus(c.Run()); status != 0 && status != 1 {
		t.Fatalf("exit status %d\n%s%s", status, c.Stdout, c.Stderr)
	}
	archives, _ := filepath.Glob(filepath.Join(w.dir, "results", "*", "*"))
	return archives[0]
}
