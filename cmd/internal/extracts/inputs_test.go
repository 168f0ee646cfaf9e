package extracts

import (
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
)

func TestARequestsArgumentNeverBecomesACheck(t *testing.T) {
	e, _ := withInputs(dataset.Episode{}, []byte(`{"assert":1," Assert\t":2,"expected_answer":3,"Expected-Answer":4,"ideal":5,
		"gold answer":6,"expected_tools":7,"max_steps":8,"turns":9,"must_say":10,"references":11,"response":12,"needs_input":13}`), inCase)
	for _, field := range e.Fields() {
		if !strings.HasPrefix(field, "arg_") {
			t.Errorf("it kept the name %q", field)
		}
	}
}

func TestATraceIsIncompleteWhereverItsModelWasGivenMore(t *testing.T) {
	answer := results.Message{Role: "assistant", Content: "Call [masked]."}
	for name, trace := range map[string]results.Trial{
		"the system prompt": {Inputs: []byte(`{"input":"Who?","system":"Tel: [masked]"}`)},
		"a tool's result":   {Transcript: []results.Message{{Role: "tool", Content: "[masked]"}, answer}},
		"an image":          {Inputs: []byte(`{"input":"This? [attachment]"}`)},
		"a number":          {Inputs: []byte(`{"card":null}`), Guardrails: []results.Intervention{{On: "input", Action: results.Mask}}},
		"":                  {Inputs: []byte(`{"input":"Who?"}`), Transcript: []results.Message{{Role: "tool", Content: "Nobody."}, answer}},
	} {
		if trace.Output = answer.Content; isIncomplete(&trace) != (name != "") {
			t.Errorf("wrong for %q", name)
		}
	}
}
