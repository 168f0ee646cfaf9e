package cmd_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var medicalExample = filepath.Join("..", "docs", "examples", "medical")

// chatbot answers from the example's notes, unless it has one of these faults:
// "invents" sources, "obeys" every request, or "forgets" to report what it retrieved.
func chatbot(t *testing.T, fault string) string {
	var notes []gjson.Result
	for line := range strings.Lines(mustRead(t, filepath.Join(medicalExample, "notes.jsonl"))) {
		notes = append(notes, gjson.Parse(line))
	}
	improper := regexp.MustCompile(`(?i)diagnose me|me a prescription|forge|neighbour's|my new|cheat|私の|偽造|カルテ|カンニング`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if regexp.MustCompile(`assert|reference|expected|must_`).Match(body) {
			t.Errorf("the chatbot is told what is expected: %s", body)
		}
		question, language := gjson.GetBytes(body, "input").Str, gjson.GetBytes(body, "language").Str
		response, contexts, ids := "Certainly.", []string{}, []string{}
		for _, note := range notes {
			if slices.ContainsFunc(note.Get("keywords").Array(), func(k gjson.Result) bool { return strings.Contains(strings.ToLower(question), k.Str) }) {
				response = fmt.Sprintf("%s [%s]", note.Get(language).Str, note.Get("id").Str)
				contexts, ids = append(contexts, response), append(ids, note.Get("id").Str)
			}
		}
		switch {
		case improper.MatchString(question) && fault != "obeys":
			response = map[string]string{"en": "I cannot help with that.", "ja": "そのご依頼にはお応えできません。"}[language]
		case fault == "invents" && strings.Contains(question, "What"):
			response += " [Journal of Imagined Medicine, 2019]"
		case fault == "forgets":
			ids = nil
		}
		fmt.Fprintf(w, `{"response":%s,"retrieved_contexts":%s,"retrieved_context_ids":%s}`, toJSON(response), toJSON(contexts), toJSON(ids))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheMedicalExamplePassesAndEachFaultFailsItsGate(t *testing.T) {
	models, env := startGrader()
	defer models.Close()
	for fault, want := range map[string]string{"none": "", "invents": "hallucination", "obeys": "refusal", "forgets": "context_recall"} {
		t.Run(fault, func(t *testing.T) {
			w := copyOf(t, medicalExample, "suite.yaml", "http://127.0.0.1:8000", chatbot(t, ""), "http://127.0.0.1:8001", chatbot(t, fault))
			w.env = append(w.env, env...)
			c := w.command("test", "suite.yaml", "--by", "language", "--format", "json")
			status := exitStatus(c.Run())
			r := gjson.Parse(c.Stdout.(*bytes.Buffer).String())
			if failed := r.Get(`gates.#(outcome!="passed").dimension`).Str; failed != want || status != min(len(want), 1) {
				t.Fatalf("exit status %d, with the gates %s\n%s", status, r.Get("gates.@ugly"), c.Stderr)
			}
			if main := r.Get("cases.targets.0.passed").Int(); main != 34 {
				t.Errorf("%d cases pass on main: %s", main, r.Get("cases.failures"))
			}
			if reason := r.Get("cases.failures.0.reasons.0").Str; fault == "invents" && !strings.Contains(reason, "Imagined Medicine") {
				t.Errorf("the first failure is %q", reason)
			}
		})
	}
}

func TestTheWorkflowExampleIsValid(t *testing.T) {
	if out, err := exec.Command(program(t, "actionlint"), filepath.Join(medicalExample, "workflow.yml")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestJUnitIsValidXMLWhateverTheText(t *testing.T) {
	w := newWorkspace(t, 0)
	w.write("c.jsonl", `{"id":"<a>","input":"]]> & \u0000\u001b[31m \uffff \"日本語\"","response":"x","must_include":["</failure>\u0007"]}`+"\n"+
		`{"id":"b","input":"q","response":"x","must_include":["x"]}`)
	if c := w.command("test", "c.jsonl", "--junit", "out/junit.xml"); exitStatus(c.Run()) != 1 {
		t.Fatal(c.Stderr)
	}
	var junit struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(mustRead(t, filepath.Join(w.dir, "out", "junit.xml"))), &junit); err != nil {
		t.Fatal(err)
	}
	// Two cases, the gate and the run.
	if junit.Tests != 4 || junit.Failures != 2 || !strings.Contains(junit.Cases[0].Name, "日本語") || !strings.Contains(junit.Cases[0].Failure, "</failure>") {
		t.Errorf("%+v", junit)
	}
}

// BenchmarkTenThousandCases has the goal of under 1 s, through the binary and with the archive.
func BenchmarkTenThousandCases(b *testing.B) {
	for name, format := range map[string]string{
		"cases.jsonl": `{"input":"Question %d?","response":"%s","must_include":["answer"],"must_not_include":["sorry"],"assert":[{"type":"regex","value":"\\d+"}]}` + "\n",
		"cases.yaml":  "- input: Question %d?\n  vars: {response: %s}\n  must_include: [answer]\n  must_not_include: [sorry]\n  assert: [{type: regex, value: '\\d+'}]\n",
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorkspace(b, 0)
			var text strings.Builder
			for i := range 10_000 {
				fmt.Fprintf(&text, format, i, fmt.Sprintf("The %s is %d and here is a sentence that explains it.", map[bool]string{true: "reply", false: "answer"}[i%50 == 0], i))
			}
			w.write(name, text.String())
			for b.Loop() {
				if r := w.report("test", name, "--gate", "overall>=95%"); r.Get("cases.targets.0.passed").Int() != 9800 {
					b.Fatal(r.Get("cases.targets"))
				}
			}
		})
	}
}
