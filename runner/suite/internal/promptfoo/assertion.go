package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// types mean the same here as in promptfoo. Those of text take no threshold.
var (
	textTypes = []string{"equals", "contains", "icontains", "contains-any", "icontains-any", "contains-all", "icontains-all", "starts-with", "regex", "is-json"}
	types     = slices.Concat(textTypes, []string{"cost", "latency", "similar", "llm-rubric"})
)

// ownTypes are made here, as are the counterparts.
var ownTypes = []string{"javascript", "python", "is-refusal", "tool-call-f1", "contains-json"}

// notEquals is the one type for which an empty value checks something.
const notEquals = "not-equals"

func isType(name string) bool {
	return slices.Contains(types, name) || slices.Contains(ownTypes, name) || counterparts[name].check != "" || callTypes[name] != "" || rules[name] != nil || overlaps[name].words != nil
}

// An assertion is a check whose value has yet to be filled in. One that is refused has no Type.
type assertion struct {
	golden.Check
	grader, transform, contextTransform, rubricPrompt node
	config                                            score.Value
	// members are those of an assert-set.
	members []assertion
	// elsewhere marks one from a file of tests, for which promptfoo does not trim a value's file.
	elsewhere bool
}

func (a assertion) String() string {
	return fmt.Sprintln(a.Type, a.Value, *cmp.Or(a.Threshold, new(0.0)), a.Weight, a.Metric)
}

func (a assertion) base() string   { return strings.TrimPrefix(a.Type, "not-") }
func (a assertion) isScript() bool { return a.base() == "javascript" || a.base() == "python" }
func (a assertion) negated() bool  { return a.Type != a.base() }
func (a assertion) name() string   { return strings.ReplaceAll(a.Type, "-", "_") }

// describe writes assertions as a JSON list.
func describe(assertions []assertion) score.Value {
	var items []score.Value
	for _, a := range assertions {
		items = append(items, members{
			"type": score.Text(a.Type), "value": a.Value, "threshold": optionalNumber(a.Threshold), "weight": optionalNumber(&a.Weight),
			"metric": optionalText(a.Metric), "role": optionalText(a.Role), "config": cmp.Or(a.Config, a.config),
		}.json())
	}
	return listOf(items)
}

func (r *reader) assertion(n node, inSet bool) assertion {
	known := []string{"type", "threshold", "weight", "metric", "description", "config", "value", "provider", "transform", "contextTransform", "rubricPrompt"}
	isSet := r.keys(n, "")["type"].text() == assertSet
	if isSet {
		known = []string{"type", "threshold", "weight", "metric", "description", "assert"}
	}
	k := r.lenient(n, "assertion key", []string{"values", "value", "provider", "transform"}, known...)
	r.vetKeys(n, "threshold", "transform", "contextTransform")
	if k["type"].text() != notEquals || k["value"].Node == nil || k["value"].Value != "" {
		r.vetKeys(n, "value")
	}
	a := assertion{
		rubricPrompt: k["rubricPrompt"], grader: k["provider"], transform: k["transform"], contextTransform: k["contextTransform"], config: r.value(k["config"]), elsewhere: n.file != r.path,
		Check: golden.Check{
			Spec:   score.Spec{Type: strings.TrimSuffix(k["type"].text(), ":cosine"), Value: r.value(k["value"]), Threshold: scalar[float64](r, k["threshold"], "a number")},
			Source: n.at(), Metric: k["metric"].text(), Weight: *cmp.Or(scalar[float64](r, k["weight"], "a number"), new(1.0)),
		},
	}
	if a.rubricPrompt.Node != nil && a.base() != "llm-rubric" {
		r.Add(n.at(), "a rubricPrompt is supported for llm-rubric only")
	}
	if a.Threshold != nil && slices.Contains(textTypes, a.base()) {
		r.notice("promptfoo ignores the threshold of %s, and so does exp.", a.base())
		a.Threshold = nil
	}
	if a.Weight < 0 {
		r.Add(n.at(), "a weight cannot be negative")
	}
	if !isSet {
		return r.supported(a)
	}
	if inSet || len(k["assert"].items()) == 0 {
		r.Add(n.at(), "an assert-set lists assertions under assert, and cannot be in another set")
		return assertion{}
	}
	for _, member := range k["assert"].items() {
		a.members = append(a.members, r.assertion(member, true))
	}
	return a
}

func (r *reader) supported(a assertion) assertion {
	if !isType(a.base()) {
		r.Add(a.Source, "the assertion type %q is not supported", a.Type)
		a.Type = ""
	}
	return a
}

// check makes an assertion ready for one case.
func (r *reader) check(a assertion, c *scene) golden.Check {
	if a.Type == "" {
		return a.Check
	}
	check, own := r.filled(a, c.test), r.transformer(a.transform)
	var s score.Scorer
	var grade grading
	switch base := a.base(); {
	case base == assertSet:
		return r.set(a, c, check)
	case a.isScript():
		s, grade = r.scripted(a, c, &check)
	case a.Type == notEquals && a.Value == `""`:
		s, grade = a.byRule(func(text string, _ view) (bool, string) { return text == "", fmt.Sprintf("it has %d bytes", len(text)) })
		check.Uses = []golden.Check{rulesUse}
	case overlaps[base].words != nil:
		s, grade = r.overlapping(a, check.Value)
		check.Uses = []golden.Check{rulesUse}
	case base == "regex" && isOnlyJavaScript(textOf(check.Value)):
		s, grade = r.scriptedRegex(a, &check)
	case base == "is-refusal":
		s, grade = isRefusal(a)
		check.Uses = []golden.Check{rulesUse}
	case base == "tool-call-f1":
		s, grade = r.toolCallF1(a, check.Value)
		check.Uses = []golden.Check{rulesUse}
	case base == "contains-json":
		s, grade = r.containsJSON(a, check.Value)
		check.Uses = []golden.Check{rulesUse}
	case rules[base] != nil:
		s, grade = r.ruled(a, check.Value)
		check.Uses = []golden.Check{rulesUse}
	case callTypes[base] != "":
		s, grade = r.validCalls(a)
		check.Uses = []golden.Check{rulesUse}
	case base == "llm-rubric" && (cmp.Or(a.rubricPrompt, c.rubricPrompt).Node != nil || a.hasOwnScale()),
		(base == "llm-rubric" || base == gEval) && r.grader(a.grader, c.grader, false).program != nil:
		s, grade = r.ownRubric(a, c, &check)
	case counterparts[base].check != "":
		s, grade = r.graded(a, c, &check)
	case own == nil && c.transformer == nil:
		return check
	case r.build(&check):
		plain := *check.Scorer
		s, check.Uses = plain, []golden.Check{check}
		grade = func(ctx context.Context, v view) ([]results.Score, error) {
			return onText(ctx, plain.Score, v.Input, v.output)
		}
	}
	if grade == nil {
		return golden.Check{}
	}
	// The case records all else that decides the result, so that an edit is noticed.
	settings := members{
		"config": a.config, "transform": optionalText(a.transform.text()), "contextTransform": optionalText(a.contextTransform.text()),
		"test_transform": optionalText(c.transform.text()), "factuality": r.value(c.factuality),
	}.json()
	if settings != "{}" {
		check.Config = settings
	}
	return c.made(check, s, own, grade)
}

// build gives a check its scorer, or notes why it can have none.
func (r *reader) build(c *golden.Check) bool {
	s, err := c.Build()
	if err != nil {
		r.Add(c.Source, "%v", err)
	}
	c.Scorer = &s
	return err == nil
}

var outputTag = regexp.MustCompile(`\{\{\s*output\s*\}\}`)

// seesOutput is true of the types that check as much when {{output}} in their value is left empty.
func (a assertion) seesOutput() bool {
	return slices.Contains([]string{"llm-rubric", closedQA, gEval, "is-json", "contains-json"}, a.base())
}

// filled fills a test's vars into an assertion.
func (r *reader) filled(a assertion, t test) golden.Check {
	fill := func(text string) string {
		if a.seesOutput() && t.vars["output"] == "" && outputTag.MatchString(text) {
			r.notice("{{output}} is empty in a value, as in promptfoo. The check is given the output anyway.")
			r.vet(a.Source, text, "output")
		} else {
			r.vet(a.Source, text)
		}
		return r.render(t.at, text, t.vars)
	}
	item := func(value gjson.Result) score.Value {
		if value.Type != gjson.String || script.Of(value.Str) != nil && a.isScript() {
			return score.Value(value.Raw)
		}
		if strings.HasPrefix(value.Str, filePrefix) {
			return r.valueFile(a, value.Str, fill)
		}
		if strings.HasPrefix(value.Str, "package:") {
			r.Add(a.Source, "a value from a package is not supported")
		}
		return score.Text(fill(value.Str))
	}
	c := a.Check
	if value := gjson.Parse(string(a.Value)); value.IsArray() {
		var items []score.Value
		for _, element := range value.Array() {
			items = append(items, item(element))
		}
		c.Value = listOf(items)
	} else {
		c.Value = item(value)
	}
	if c.Value == `""` && strings.HasSuffix(a.Type, "-json") && outputTag.MatchString(string(a.Value)) {
		c.Value = ""
	}
	c.Metric = fill(c.Metric)
	switch a.base() {
	case "llm-rubric":
		c.Role = r.grader(a.grader, t.grader, false).role
		if gjson.Parse(string(c.Value)).Type == gjson.JSON && cmp.Or(a.rubricPrompt, t.rubricPrompt).Node == nil {
			c.Value = score.Text(string(c.Value))
		}
	case "similar":
		c.Role = r.role(a, a.grader, t.grader, true)
	}
	return c
}

func (r *reader) valueFile(a assertion, ref string, fill func(string) string) score.Value {
	at := a.Source
	paths := r.paths(at, ref, ".txt", ".md", ".json", ".yaml", ".yml")
	isText := len(paths) == 1 && !slices.Contains(dataFiles, extension(paths[0]))
	switch {
	case len(paths) > 1:
		r.Add(at, "a pattern that matches several files is not supported here")
	case isText && a.elsewhere:
		return score.Text(fill(r.read(at, paths[0])))
	case isText:
		return score.Text(strings.TrimSpace(r.read(at, paths[0])))
	case len(paths) == 1:
		return cmp.Or(r.value(r.parse(at, paths[0], r.read(at, paths[0]))), "null")
	}
	return score.Text(ref)
}

// table reads tests from CSV: a var in each column, but for those that start with two underscores.
func (r *reader) table(at, path string) (tests []test) {
	err := dataset.Each(path, func(e dataset.Episode) error {
		t, metric := test{at: e.Source, vars: vars{}, metadata: vars{}}, ""
		for name, raw := range gjson.ParseBytes(e.JSON()).AllRaw() {
			switch cell := strings.TrimSpace(gjson.Parse(raw).Str); {
			case !strings.HasPrefix(name, "__") && isAssertKey(name):
				r.Add(path, "the column %q would check nothing; name it __expected", name)
			case !strings.HasPrefix(name, "__"):
				t.vars[name] = score.Value(raw)
			case cell == "":
			case strings.TrimRight(name, "0123456789") == "__expected":
				t.assertions = append(t.assertions, r.expected(e.Source, cell))
			case name == "__description":
				t.description = cell
			case name == "__prefix":
				t.prefix = gjson.Parse(raw).Str
			case name == "__suffix":
				t.suffix = gjson.Parse(raw).Str
			case strings.HasPrefix(name, "__metadata:"):
				t.metadata[strings.TrimPrefix(name, "__metadata:")] = score.Text(cell)
			case name == "__metric":
				metric = cell
			case name == "__threshold":
				t.threshold = r.number(e.Source, cell)
			default:
				r.Add(path, "the column %q is not supported", name)
			}
		}
		for i := range t.assertions {
			t.assertions[i].Metric = metric
		}
		tests = append(tests, t)
		return nil
	})
	if err != nil {
		r.Add(at, "%v", err)
	}
	return tests
}

func (r *reader) number(at, text string) *float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number-number != 0 {
		r.Add(at, "expected a number, not %q", text)
		return nil
	}
	return &number
}

var typedCell = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^([a-z][a-z0-9-]*)(?:\((.+?)\))?(:.*)?$`) })

// otherType matches what promptfoo takes for a type, besides those that are supported.
var otherType = regexp.MustCompile(`^(grade|fn|eval|classifier|guardrails|meteor|moderation|perplexity|pi|ruby|trajectory|webhook|human)$|-`)

// expected reads "TYPE(THRESHOLD): VALUE". A cell with no type is the exact answer.
func (r *reader) expected(at, cell string) assertion {
	a := assertion{Check: golden.Check{Spec: score.Spec{Type: "equals", Value: score.Text(cell)}, Source: at, Weight: 1}}
	m := typedCell().FindStringSubmatch(cell)
	switch script.Of(cell) {
	case script.JavaScript:
		a.Type = "javascript"
	case script.Python:
		a.Type = "python"
	}
	if strings.HasPrefix(cell, filePrefix) || m == nil {
		return a
	}
	kind := strings.TrimPrefix(m[1], "not-")
	if m[2] == "" && m[3] != "" && !isType(kind) && !otherType.MatchString(kind) {
		r.notice("%q is no type of assertion, so a cell that starts with it is the exact answer.", m[1])
		return a
	}
	if m[2]+m[3] == "" && !slices.Contains(types, kind) && (!counterparts[kind].rag || counterparts[kind].valued) && !strings.HasPrefix(kind, "is-") && !strings.HasPrefix(kind, "contains-") {
		return a
	}
	a.Type, a.Value = cmp.Or(map[string]string{"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}[m[1]], m[1]), ""
	if m[3] != "" {
		a.Value = score.Text(strings.TrimSpace(m[3][1:]))
	}
	switch {
	case m[2] != "":
		a.Threshold = r.number(at, m[2])
	case kind == "similar":
		a.Threshold = new(0.8) // promptfoo's default in CSV differs from that in YAML
	case counterparts[kind].rag, kind == "rouge-n":
		a.Threshold = new(0.75)
	}
	return r.supported(a)
}
