package online_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/online"
)

const (
	patient = "Hanako Mori"
	paying  = "max_daily_cost: {guardrails: 5}\n"
)

// A clinic has a judge that finds the patient, and notes what all other judges and the observer get.
type clinic struct {
	*app
	mu       sync.Mutex
	sent     string
	searches int
}

func newClinic(t *testing.T, settings string) *clinic {
	c := &clinic{}
	c.app = newApp(t, paying+settings, func(r providertest.Request) providertest.Reply {
		c.mu.Lock()
		defer c.mu.Unlock()
		if strings.Contains(r.Body, "Find personal data") {
			c.searches++
			if strings.Contains(r.Prompt, patient) {
				return providertest.Reply{Text: `{"findings":[{"quote":"` + patient + `","kind":"name"}],"found":true}`}
			}
		} else {
			c.sent += r.Body
		}
		if strings.Contains(r.Body, "findings") {
			return providertest.Reply{Text: `{"findings":[],"found":false}`}
		}
		return providertest.Reply{}
	})
	c.options.Observe = func(trace *results.Trial, later *results.Scoring) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sent += fmt.Sprintf("%s %+v %+v", trace.Inputs, trace, later)
	}
	c.open()
	return c
}

// keptIn closes the service, and fails if the text was stored or sent.
func (c *clinic) keptIn(text string) []results.Trace {
	c.Helper()
	traces := c.traces()
	c.nowhere(text)
	if strings.Contains(c.sent, text) {
		c.Errorf("%q was sent in %s", text, c.sent)
	}
	return traces
}

// arrivals are the ways in which a call becomes a trace.
var arrivals = map[string]func(a *app, question, answer string){
	"wrapped": func(a *app, question, answer string) {
		f := online.Wrap(a.Service, "answer", func(context.Context, string) (string, error) { return answer, nil })
		_, _ = f(a.Context(), question) // it may be blocked
	},
	"submitted": func(a *app, question, answer string) {
		_, err := a.Submit(a.Context(), online.Trace{Operation: "answer", Inputs: fmt.Appendf(nil, "%q", question), Output: answer})
		a.must(err)
	},
	"checked first": func(a *app, question, answer string) {
		inputs := fmt.Appendf(nil, "%q", question)
		in, inErr := a.Check(a.Context(), online.Check{On: online.Input, Text: question})
		out, outErr := a.Check(a.Context(), online.Check{Text: answer, Inputs: inputs})
		_, err := a.Submit(a.Context(), online.Trace{Operation: "answer", Inputs: inputs, Output: answer, Guardrails: append(in.Guardrails, out.Guardrails...)})
		a.must(errors.Join(inErr, outErr, err))
	},
}

func TestAFindingIsNeitherStoredNorSentWhateverTheActionAndArrival(t *testing.T) {
	for check, secret := range map[string]string{"pii": phone, "not-pii": phone, "pii-judge": patient} {
		for _, action := range []string{"block", "flag", "mask", "template, template: No."} {
			for arrival, arrive := range arrivals {
				t.Run(check+" "+action+" "+arrival, func(t *testing.T) {
					c := newClinic(t, "guardrails: [{check: hallucination, action: flag}, {name: private, on: both, check: "+check+", action: "+action+"}]\n"+
						"monitors: [{name: helps, prompt: 'Does {output} answer {input}?'}]")
					arrive(c.app, "It is for "+secret+".", "Noted.")
					arrive(c.app, "Who is next?", "Next is "+secret+".")
					c.must(c.Feedback(t.Context(), "any", 0, "It named "+secret))
					traces := c.keptIn(secret)
					for _, trace := range traces {
						stored, _ := json.Marshal(trace.Trial) // it was read from JSON
						if len(trace.Guardrails) != 1 || trace.Guardrails[0].Guardrail != "private" || !strings.Contains(string(stored), " [masked].") {
							t.Errorf("stored %s", stored)
						}
					}
					if len(traces) != 2 {
						t.Errorf("%d traces", len(traces))
					}
				})
			}
		}
	}
}

func TestASubmittedTraceIsFlaggedNotBlockedAndKeepLeavesItWhole(t *testing.T) {
	c := newClinic(t, "guardrails: [{check: pii, keep: true}]")
	arrivals["submitted"](c.app, "q", phone)
	if trace := c.traces()[0]; trace.Output != phone || !trace.Did(results.Flag) || trace.Blocked() {
		t.Errorf("got %+v", trace.Trial)
	}
}

func TestTextThatAnotherRuleRefusedIsStillSearchedForPersonalData(t *testing.T) {
	c := newClinic(t, "guardrails: [{check: pii-judge}, {check: {type: not-regex, value: 'dose: \\d+'}, action: template, template: No.}]")
	out, err := online.Wrap(c.Service, "answer", func(context.Context, string) (string, error) {
		return `{"for":"` + patient + `","dose":"4096 mg"}`, nil
	})(t.Context(), "q")
	if withheld := c.keptIn(patient)[0].Guardrails[0].Withheld; out != "No." || err != nil || strings.Contains(withheld, "4096") {
		t.Errorf("got %q, %v, and stored %s", out, err, withheld)
	}
}

func TestACheckedTextIsNotPaidForAgainWhenItIsSubmitted(t *testing.T) {
	c := newClinic(t, "guardrails: [{check: pii-judge, on: both}]")
	arrivals["checked first"](c.app, "Why?", "Because.")
	c.traces()
	if c.searches != 3 {
		t.Errorf("%d calls for two texts and the operation's name", c.searches)
	}
}

func TestAFindingThatAJudgeCannotRepeatIsWithheld(t *testing.T) {
	c := newClinic(t, "guardrails: [{check: pii-judge, on: input}]")
	did := results.Intervention{Guardrail: "pii_judge", On: online.Input, Action: results.Block}
	_, err := c.Submit(t.Context(), online.Trace{Operation: "answer", Inputs: []byte(`"I am Taro Abe"`), Guardrails: []results.Intervention{did}})
	c.must(err)
	c.keptIn("Taro Abe")
}

func TestAnOutageWithholdsOnlyWhatWasToBeSearchedForPersonalData(t *testing.T) {
	for check, want := range map[string]string{"pii-judge": "[withheld]", "toxicity": patient} {
		a := newApp(t, paying+"guardrails: [{action: flag, check: "+check+"}]", func(providertest.Request) providertest.Reply { return providertest.Reply{Text: "?"} }).open()
		arrivals["submitted"](a, "q", patient)
		if got := a.traces()[0].Output; got != want {
			t.Errorf("%s: stored %q", check, got)
		}
	}
}

func TestAnAnswerIsAlsoMaskedAsTheHistoryOfTheNext(t *testing.T) {
	c := newClinic(t, "guardrails: [{check: pii}]")
	_, err := c.Submit(t.Context(), online.Trace{Operation: "chat", Inputs: []byte(`{"messages":[{"role":"assistant","content":"Ring ` + phone + `"}]}`), Output: "Bye."})
	c.must(err)
	c.keptIn(phone)
}

func TestKeysAreNotStoredOrSentToAJudge(t *testing.T) {
	own, apps := "ours/"+strings.Repeat("k7", 9), "sk-proj-"+strings.Repeat("Q3", 20)
	const name = "sk-learn-pipelines-for-busy-beginners"
	for _, arrive := range arrivals {
		a := newApp(t, paying+"guardrails: [{check: refusal, action: flag}]\nmonitors: [{name: helps, prompt: 'Does {output} answer {input}?'}]",
			func(r providertest.Request) providertest.Reply {
				if strings.Contains(r.Body, "k7k7") || strings.Contains(r.Body, "Q3Q3") {
					t.Errorf("a judge was sent %s", r.Body)
				}
				return providertest.Reply{}
			})
		a.options.Getenv = func(name string) string { return map[string]string{"OPENAI_API_KEY": own}[name] }
		arrive(a.open(), "Is "+own+" or "+apps+" in "+name+"?", `{"key":"`+strings.ReplaceAll(own, "/", `\/`)+`"}`)
		a.must(a.Feedback(t.Context(), "any", 0, apps))
		if inputs := string(a.traces()[0].Inputs); !strings.Contains(inputs, "[redacted] or [redacted] in "+name) {
			t.Errorf("stored %s", inputs)
		}
		a.nowhere("k7k7")
		a.nowhere("Q3Q3")
	}
}

func TestEveryForbiddenTextCanBeMasked(t *testing.T) {
	for _, check := range []string{"mentions-any, value: [cure]", "mentions-all, value: [cure]", "icontains, value: cure", "regex, value: ＣＵＲＥ", "starts-with, value: ＣＵＲＥ"} {
		a := newApp(t, "guardrails: [{action: mask, check: {type: not-"+check+"}}]", nil).open()
		if v, err := a.Check(t.Context(), online.Check{Text: "ＣＵＲＥ now"}); err != nil || v.Text != "[masked] now" {
			t.Errorf("%s: got %+v, %v", check, v, err)
		}
	}
}
