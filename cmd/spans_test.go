package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
)

// bareCall is an export of one model call with no span around it.
func bareCall(n int, input, output string) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032d","spanId":"%016[1]d","attributes":[
		{"key":"gen_ai.provider.name","value":{"stringValue":"azure.ai.openai"}}, {"key":"gen_ai.request.model","value":{"stringValue":"gpt-4.1-mini"}},
		{"key":"gen_ai.usage.input_tokens","value":{"intValue":"1000000"}},
		{"key":"gen_ai.input.messages","value":{"stringValue":%q}}, {"key":"gen_ai.output.messages","value":{"stringValue":%q}}]}]}]}]}`,
		n, "["+input+"]", "["+output+"]")
}

func TestARequestOutlivesAKillAndBecomesACaseForANewPrompt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no way to send SIGTERM")
	}
	const (
		system = `{"role":"system","content":"OLD PROMPT"},`
		chat   = system + `{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Rain?"}`
		asks   = `{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"look","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"c1","content":"Ask 415-555-0132"}`
		answer = `{"role":"assistant","content":"No idea."}`
	)
	w := newWorkspace(t, 0)
	w.env = append(w.env, "HOME="+t.TempDir())
	w.write("exp.yaml", "guardrails: [{check: pii, on: both, action: mask}]\nmonitors: [{name: tries, check: {type: not-icontains, value: no idea}}]")
	post := func(url string, bodies ...string) {
		for _, body := range bodies {
			if !acknowledged(url, body) {
				t.Fatal("refused: ", body)
			}
		}
	}
	c, url := w.startReplica()
	post(url+"/v1/traces", bareCall(1, chat, asks), bareCall(2, system+`{"role":"user","content":"Snow?"}`, answer))
	_, _ = c.Process.Kill(), c.Wait() // the next server shows what that left
	c, url = w.startReplica()
	post(url+"/v1/traces", bareCall(1, chat, asks), bareCall(3, chat+","+asks+","+result, answer))
	post(url+"/v1/submit", `{"operation":"chat","inputs":{"question":"Hail?","expected_answer":"No"},"output":"No idea."}`,
		`{"operation":"masked","inputs":"I am 415-555-0132","output":"No idea."}`)
	if err := c.Process.Signal(syscall.SIGTERM); err != nil || c.Wait() != nil {
		t.Fatal(err, c.Stderr)
	}
	if r := w.report("traces"); r.Get("total").Int() != 4 {
		t.Fatalf("got %s", r)
	}

	var mu sync.Mutex
	var sent []string
	model := providertest.Start(providertest.Options{Reply: func(r providertest.Request) providertest.Reply {
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, gjson.Get(r.Body, "messages.#.content").Raw)
		return providertest.Reply{Text: "It rains."}
	}})
	defer model.Close()
	w.env = append(w.env, model.Env("openai")...)
	run := func(status int, part string, args ...string) {
		t.Helper()
		c := w.command(args...)
		c.Stdout, c.Stderr = nil, nil
		if out, err := c.CombinedOutput(); exitStatus(err) != status || !strings.Contains(string(out), part) {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	run(0, "Added 3 cases", "extract", "--traces", "--bad", "--operation", "chat", "--cases", "--out", "cases.jsonl")
	run(1, "tries", "test", "cases.jsonl", "--output", "production_output")
	if warnings := w.report("show", "latest").Get("warnings").Raw; !strings.Contains(warnings, "Not tested: 1 case needs an input") {
		t.Errorf("got %s", warnings)
	}
	marked, _ := os.ReadFile(filepath.Join(w.dir, "cases.jsonl")) // the next run fails without it
	w.write("cases.jsonl", strings.Replace(string(marked), `"needs_input":true,`, "", 1))
	w.write("new.md", "NEW PROMPT")
	w.write("wrap.md", "Answer: {{input}}")
	run(0, "", "test", "cases.jsonl", "--system", "new.md", "--model", "openai:gpt-4.1-mini")
	run(0, "", "test", "cases.jsonl", "--prompt", "wrap.md", "--model", "openai:gpt-4.1-mini")
	for _, want := range []string{`["NEW PROMPT","Hi","Hello","Rain?"]`, `["NEW PROMPT","Snow?"]`, `["Hi","Hello","Answer: Rain?"]`, `["Answer: Snow?"]`} {
		if len(sent) != 6 || !slices.Contains(sent, want) { // and none to a judge
			t.Errorf("%s is not among %q", want, sent)
		}
	}
	if cases, _ := os.ReadFile(filepath.Join(w.dir, "cases.jsonl")); strings.Contains(string(cases), "OLD PROMPT") || strings.Contains(string(cases), `"given"`) {
		t.Errorf("got %s", cases)
	}
	run(0, "marked needs_input: 1", "extract", "--traces", "--bad", "--operation", "masked", "--cases", "--out", "masked.jsonl")
	run(2, "needs an input", "test", "masked.jsonl", "--system", "new.md", "--model", "openai:gpt-4.1-mini")
}
