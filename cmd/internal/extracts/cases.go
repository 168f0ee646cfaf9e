package extracts

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/production"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite"
)

// A check is a [score.Spec] as a case spells it.
type check struct {
	Type      string          `json:"type"`
	Value     json.RawMessage `json:"value,omitempty"`
	Field     string          `json:"field,omitempty"`
	Threshold *float64        `json:"threshold,omitempty"`
	Name      string          `json:"name,omitempty"`
	Role      string          `json:"role,omitempty"`
	Config    json.RawMessage `json:"config,omitempty"`
}

// inCase reports whether a name means something in a case, so that no argument may keep it.
func inCase(name string) bool {
	return suite.Reserves(name) || among("trace", "production_output")(name)
}

// goldenCase has as its input what the user said in a chat, or the one argument, or else all of them as JSON.
// The other arguments are vars.
func (x *Writer) goldenCase(e dataset.Episode, p production.Pick) (dataset.Episode, []string) {
	var checks []check
	for i, scorer := range p.Scorers {
		c, ok := x.checkOf(p, scorer)
		if ok && !slices.Contains(p.Scorers[:i], scorer) {
			checks = append(checks, c)
		}
	}
	arguments := gjson.GetBytes(p.Inputs, "@values").Array()
	if len(checks) == 0 || len(arguments) == 0 {
		return e, nil
	}
	e, used := replay(e, p.Trial)
	if used == nil && len(arguments) > 1 {
		e = e.With("input", p.Inputs)
	} else if used == nil {
		e, used = e.With("input", json.RawMessage(arguments[0].Raw)), []string{"input"}
	}
	if strings.TrimSpace(gjson.ParseBytes(e.Raw("input")).String()) == "" {
		return e, nil
	}
	content := []string{"input"}
	if e.Has("turns") {
		content = append(content, "messages")
	}
	e, _ = withInputs(e, p.Inputs, inCase, used...)
	if isIncomplete(p.Trial) { // the fault may well have come from what is missing
		e = e.With(suite.NeedsInput, json.RawMessage("true"))
	}
	return e.With("assert", encode(checks)).With("production_output", encode(outputOf(p.Trial))), content
}

// checkOf carries a scorer over from the settings. Where it has no form as a
// check, a judge looks for the fault that the scorer or the person named.
func (x *Writer) checkOf(p production.Pick, scorer string) (check, bool) {
	for _, i := range p.Guardrails {
		if i.Guardrail == scorer && i.On == "input" && !i.Error && (i.Action == results.Block || i.Action == results.Template) {
			return check{Type: "refusal"}, true
		}
	}
	for _, g := range x.Settings.Guardrails {
		if c, ok := carried(g.Scope, scorer); ok {
			return c, g.On != "input" // what it asks of an input says nothing of the answer
		}
	}
	for _, m := range x.Settings.Monitors {
		if c, ok := carried(m.Scope, scorer); ok {
			return c, true
		} else if m.Name == scorer && m.Prompt != "" {
			return check{Type: "llm-rubric", Name: scorer, Value: encode(inWords(m.Prompt))}, true
		}
	}
	fault := faultOf(p, scorer)
	return check{Type: "llm-rubric", Name: "fault_mended", Value: encode(faultRubric + fault)}, fault != ""
}

const faultRubric = "An earlier answer to this input was faulted in the words below. This answer does not have that fault.\n"

// carried returns the scope's check if it is the named scorer, and can fail.
func carried(scope config.Scope, scorer string) (check, bool) {
	s := scope.Check
	if s.Type == "" || scope.Name != "" && scope.Name != scorer {
		return check{}, false
	}
	s.Name = cmp.Or(s.Name, scope.Name)
	built, err := s.Build()
	_, decides := score.Deciding(built.Dimensions)
	portable := len(built.Files) == 0 // a path would start at another folder
	return check{s.Type, json.RawMessage(s.Value), s.Field, s.Threshold, s.Name, s.Role, json.RawMessage(s.Config)}, err == nil && decides && portable && cmp.Or(scope.Name, built.Name) == scorer
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{ *[\pL_][\pL\pN_.-]* *\}`) })

// inWords spells out the placeholders of a monitor's prompt, for a judge that sees the input and the answer.
func inWords(prompt string) string {
	return placeholder().ReplaceAllStringFunc(prompt, func(match string) string {
		switch name := strings.Trim(match, "{ }"); name {
		case "output":
			return "(the answer)"
		case "inputs", "input":
			return "(the input)"
		default:
			return "(the " + name + " in the input)"
		}
	})
}

// faultOf is the reason that went with the scorer's lowest score. A good rating names no fault.
func faultOf(p production.Pick, scorer string) (reason string) {
	var lowest float64
	for _, scoring := range p.Scorings {
		for _, s := range scoring.Scores {
			praise := scorer == results.Feedback && production.RatingWord(s.Value) == "good"
			if scoring.Scorer == scorer && s.Reason != "" && !praise && (reason == "" || s.Value < lowest) {
				reason, lowest = s.Reason, s.Value
			}
		}
	}
	return reason
}
