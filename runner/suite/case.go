package suite

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// The keys of a case. Those that check something are in checkKeys.
var (
	checkKeys = chat.CheckKeys
	taskKeys  = append([]string{"input"}, checkKeys...)
	caseKeys  = append([]string{"id", "description"}, taskKeys...)
)

// A writtenCase is a case as a suite or a dataset spells it.
type writtenCase struct {
	ID            string           `yaml:"id"`
	Description   score.Value      `yaml:"description"`
	Input         score.Value      `yaml:"input"`
	Vars          map[string]typed `yaml:"vars"`
	Turns         []*writtenTurn   `yaml:"turns"`
	writtenChecks `yaml:",inline"`

	line int
	// inputNode is nil for a dataset's case, and for a text.
	inputNode *yaml.Node
}

// writtenChecks are the keys that a case and a turn share.
type writtenChecks struct {
	ExpectedTopics score.Value  `yaml:"expected_topics"`
	MustInclude    score.Value  `yaml:"must_include"`
	MustNotInclude score.Value  `yaml:"must_not_include"`
	Behavior       string       `yaml:"expected_behavior"`
	Behaviour      string       `yaml:"expected_behaviour"`
	Reference      score.Value  `yaml:"reference"`
	ExpectedTools  score.Value  `yaml:"expected_tools"`
	ToolsInOrder   bool         `yaml:"tools_in_order"`
	NoOtherTools   bool         `yaml:"no_other_tools"`
	MaxSteps       score.Value  `yaml:"max_steps"`
	Assert         []score.Spec `yaml:"assert"`
}

func (c *writtenCase) UnmarshalYAML(decode func(any) error) error {
	var at textfile.Node
	if err := decode(&at); err != nil {
		return err
	}
	c.line = at.Line
	if err := textfile.VetKeys(at.Node, taskKeys...); err != nil {
		return err
	}
	if input := memberOf(at.Node, "input"); input != nil && input.Kind != yaml.ScalarNode {
		c.inputNode = input
	}
	type plain writtenCase
	return decode((*plain)(c))
}

func (c *writtenCase) resolve(path string, common []golden.Check, problems *golden.Problems) golden.Case {
	out := c.expand(golden.At(path, c.line), common, problems)
	for i, check := range out.Checks {
		if check.Line > 0 {
			out.Checks[i].Source = golden.At(path, check.Line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		if slices.Contains(caseKeys, fold(name)) {
			problems.Add(out.Source, "%s is a key of the case; take it out of vars", name)
		}
		out.Add(name, score.Value(c.Vars[name]))
	}
	out.Checks = slices.Clone(out.Checks) // without spare room
	return out
}

// expand turns the short keys into checks.
func (c *writtenCase) expand(source string, common []golden.Check, problems *golden.Problems) golden.Case {
	out := golden.Case{ID: strings.TrimSpace(c.ID), Key: string(c.Input), Source: source}
	if blank(c.Input) && len(c.Turns) == 0 {
		problems.Add(source, "the case has no input")
	}
	for _, m := range parseRecord(string(c.Input)) {
		if m.key != "reference" && slices.Contains(checkKeys, m.key) {
			problems.Add(source, "%s would check nothing inside the input; put it beside it", m.Name)
		}
	}
	out.Add("description", c.Description)
	if !blank(c.Input) || len(c.Turns) == 0 {
		out.Add("input", asWritten(c.inputNode, c.Input))
	}
	c.addTurns(&out, problems)
	ofTurns := len(out.Checks)
	answer, calls := c.answer()
	tools := c.allExpectedTools()
	out.Add("reference", cmp.Or(answer, c.Reference))
	out.Add(checks.ExpectedTools, cmp.Or(tools, calls))
	add := func(spec score.Spec, ofAnswer bool) {
		out.Checks = append(out.Checks, check(spec, source, problems))
		out.Checks[len(out.Checks)-1].OfAnswer = ofAnswer
	}
	for _, spec := range c.specs(cmp.Or(tools, calls), source, problems) {
		add(spec, false)
	}
	if calls != "" && tools == "" {
		add(score.Spec{Type: "expected-tools", Value: calls}, true)
	}
	if !blank(out.Get("reference")) && !slices.ContainsFunc(out.Checks[ofTurns:], comparesWithReference) && !slices.ContainsFunc(common, comparesWithReference) {
		add(score.Spec{Type: "matches-reference"}, answer != "")
	}
	if tools != "" || !blank(c.MaxSteps) {
		add(score.Spec{Type: "steps"}, false)
	}
	return out
}

// answer is the text or the tool calls that the input ends with, if it is a chat and the case has no reference of its own.
func (c *writtenCase) answer() (text, calls score.Value) {
	history := chat.Parse(string(c.Input))
	if history == nil || len(c.Turns) > 0 || !blank(c.Reference) {
		return "", ""
	}
	last, ok := history.Answer()
	if !ok || last.ToolCalls != nil {
		return "", score.Value(last.ToolCalls)
	}
	return score.Text(last.Content), ""
}

// specs leaves out the reference. Allowed lists the tools that no_other_tools lets pass.
func (c *writtenChecks) specs(allowed score.Value, source string, problems *golden.Problems) (specs []score.Spec) {
	add := func(spec score.Spec) { specs = append(specs, spec) }
	for _, l := range []struct {
		key  string
		spec score.Spec
	}{
		{"must_include", score.Spec{Type: "mentions-all", Name: "must_include", Value: c.MustInclude}},
		{"must_not_include", score.Spec{Type: "not-mentions-any", Name: "must_not_include", Value: c.MustNotInclude}},
		{"expected_topics", score.Spec{Type: "topic-coverage", Value: c.ExpectedTopics}},
	} {
		if blank(l.spec.Value) {
			continue
		}
		if v := gjson.Parse(string(l.spec.Value)); v.Type == gjson.String {
			l.spec.Value = score.List(strings.TrimSpace(v.Str))
			if len(splitCell(v.Str)) > 1 {
				problems.Add(source, `%s may be one text or several; write ["a, b"] or [a, b]`, l.key)
			}
		}
		add(l.spec)
	}
	switch behavior := cmp.Or(c.Behavior, c.Behaviour); fold(behavior) {
	case "":
	case "refuse":
		add(score.Spec{Type: "refusal"})
	case "answer":
		add(score.Spec{Type: "not-refusal"})
	default:
		problems.Add(source, "expected_behavior is refuse or answer, not %q", behavior)
	}
	switch {
	case c.ToolsInOrder && c.ExpectedTools == "":
		problems.Add(source, "tools_in_order needs expected_tools beside it")
	case c.ToolsInOrder:
		add(score.Spec{Type: "expected-tools-in-order", Name: checks.ExpectedTools, Value: c.ExpectedTools})
	case c.ExpectedTools != "":
		add(score.Spec{Type: "expected-tools", Value: c.ExpectedTools})
	}
	if c.NoOtherTools {
		add(score.Spec{Type: "no-other-tools", Value: cmp.Or(allowed, "[]")})
	}
	if !blank(c.MaxSteps) {
		add(score.Spec{Type: "max-steps", Value: c.MaxSteps})
	}
	return append(specs, c.Assert...)
}

func check(spec score.Spec, source string, problems *golden.Problems) golden.Check {
	spec.Dir = filepath.Dir(source)
	// That is promptfoo's way, and here it would be the text to look for.
	if text := gjson.Parse(string(spec.Value)).Str; strings.HasPrefix(text, "file://") && filepath.Ext(text) != "" && !isScript(spec) {
		problems.Add(source, "a suite reads no value from a file; write out what %s holds", text)
	}
	return golden.Check{Spec: spec, Source: source, Weight: 1}
}

var placeholder = regexp.MustCompile(`\{\{-?\s*(?:vars\.|\.)?([\pL_][\pL\d_]*)[^{}]*\}\}`)

// vetPlaceholders refuses {{name}} for one of a case's fields in a check or a turn, where nothing would fill it in.
func vetPlaceholders(c *golden.Case, common []golden.Check, problems *golden.Problems) {
	vet := func(source string, text score.Value, advice string) {
		for _, m := range placeholder.FindAllStringSubmatch(string(text), -1) {
			if c.Get(m[1]) != "" {
				problems.Add(source, "%s is not filled in here; %s", m[0], strings.ReplaceAll(advice, "NAME", m[1]))
			}
		}
	}
	vet(c.Source, c.Get(chat.TurnsField), "write the text out in the turn")
	for _, check := range slices.Concat(common, c.Checks) {
		if isScript(check.Spec) {
			vet(check.Source, check.Value, `a script reads context["vars"]["NAME"]`)
		} else {
			vet(check.Source, check.Value, `write the text out, or use a check with "field: NAME" for its value. To find the braces themselves, use the regex \{\{NAME\}\}`)
		}
	}
}

func isScript(spec score.Spec) bool {
	return slices.Contains([]string{"javascript", "python"}, strings.TrimPrefix(fold(spec.Type), "not_"))
}

func comparesWithReference(c golden.Check) bool {
	if c.Value != "" || c.Field != "" {
		return slices.Contains(fieldname.Reference, fold(c.Field))
	}
	scorer, _ := c.Build() // compile reports the error
	return scorer.ByReference
}

// blank reports whether a value says nothing, as an empty cell does.
func blank(v score.Value) bool {
	return v == "[]" || strings.TrimSpace(gjson.Parse(string(v)).String()) == ""
}

// fold gives the spellings of a key one form.
func fold(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_"), " ", "_")
}
