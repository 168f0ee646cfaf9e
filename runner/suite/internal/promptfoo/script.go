package promptfoo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A function is a config's own code.
type function struct {
	*script.Function
	source string
	// use stands for it in the suite's fingerprint.
	use golden.Check
}

// A purpose is what a function is for. It is also the usual name of one in Python.
type purpose string

const (
	asserting    purpose = "get_assert"
	transforming purpose = "get_transform"
	generating   purpose = "generate_tests"
	supplying    purpose = "get_var"
	hooking      purpose = "extension"
	// prompting has no usual name: Python is then run as a program.
	prompting purpose = ""
)

type functionKey struct {
	language *script.Language
	source   string
	purpose  purpose
}

// unknown finds what promptfoo tells a script and exp does not. To read it as empty could pass a case.
var unknown = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:context|ctx|providerResponse|provider)\W{1,6}(?:get\W\W)?(tokenUsage|logProbs|trace|callApi)\b`)
})

// function is nil after a problem. A file's extension decides its language.
func (r *reader) function(at string, language *script.Language, source string, p purpose) *function {
	key := functionKey{language, source, p}
	if f, ok := r.functions[key]; ok {
		return f
	}
	var f *script.Function
	var err error
	switch dir := filepath.Dir(r.path); {
	case strings.HasPrefix(source, filePrefix):
		f, err = cmp.Or(script.Of(source), language).File(dir, source, string(p))
	case language == script.JavaScript && p == asserting:
		f, err = language.Inline(dir, assertionBodies(strings.TrimSpace(source), strings.Contains(strings.TrimRight(source, " \t\r\n"), "\n"))...)
	case language == script.Python && strings.Contains(source, "\n"):
		f, err = language.Inline(dir, indented(source))
	case strings.Contains(source, "\n"):
		f, err = language.Inline(dir, source)
	default:
		f, err = language.Inline(dir, "return "+source)
	}
	if err = r.onThisMachine(err); err == nil {
		f, err = f.AsInPromptfoo(p == hooking)
	}
	if err != nil {
		r.Add(at, "%v", err)
		return nil
	}
	if f.Path != "" {
		source = r.read(at, f.Path)
	}
	if m := unknown().FindStringSubmatch(source); m != nil && (p == asserting || p == transforming) && (m[1] != "tokenUsage" || r.prompted) {
		r.Add(at, "a script that reads %s from its context is not supported", m[1])
	}
	f.Timeout = r.timeout
	r.functions[key] = &function{f, key.source, golden.Check{Spec: score.Spec{Type: "javascript"}, Scorer: &score.Scorer{Files: f.Files}}}
	return r.functions[key]
}

var firstIndent = regexp.MustCompile(`(?m)^([ \t]+)\S`)

// indented moves a body in as promptfoo does, which also changes the texts of several lines in it.
func indented(body string) string {
	margin := "    "
	if m := firstIndent.FindStringSubmatch(body); m != nil {
		margin = m[1]
	}
	return "if True:\n" + margin + strings.ReplaceAll(body, "\n", "\n"+margin)
}

// transformer is nil if there is no transform.
func (r *reader) transformer(n node) *function {
	if n.Node != nil && n.text() == "" {
		r.Add(n.at(), "a transform is JavaScript, or file://PATH")
	}
	if n.text() == "" {
		return nil
	}
	return r.function(n.at(), script.JavaScript, n.text(), transforming)
}

var declaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(const|let|var)\s`) })

// assertionBodies reads several lines as a body, and one as an expression, which declarations
// may precede. Of the places where that could start, only the right one compiles.
func assertionBodies(source string, severalLines bool) (bodies []string) {
	if severalLines {
		return []string{source}
	}
	source = strings.TrimRight(source, "; ")
	if !declaration().MatchString(source) {
		return []string{"return " + source}
	}
	for i := strings.LastIndex(source, ";"); i >= 0; i = strings.LastIndex(source[:i], ";") {
		bodies = append(bodies, source[:i]+";\nreturn ("+source[i+1:]+"\n)")
	}
	return append(bodies, source)
}

// scripted is a javascript or python assertion. As in promptfoo, one that throws or returns
// something else fails, with not- too: more often than not, the output was not what it expected.
func (r *reader) scripted(a assertion, c *scene, check *golden.Check) (score.Scorer, grading) {
	language := script.JavaScript
	if a.base() == "python" {
		language = script.Python
	}
	source := gjson.Parse(string(check.Value)).Str
	if strings.TrimSpace(source) == "" {
		r.Add(a.Source, "%s needs a value: an expression, a function's body, or file://PATH", a.Type)
		return score.Scorer{}, nil
	}
	f := r.function(a.Source, language, source, asserting)
	if f == nil {
		return score.Scorer{}, nil
	}
	check.Uses = append(check.Uses, f.use)
	d := c.decider(a)
	return d.scorer(), func(ctx context.Context, v view) ([]results.Score, error) {
		result, err := f.Call(ctx, []byte(v.output), []byte(c.context(a, v)))
		if thrown, ok := errors.AsType[script.Exception](err); ok {
			return d.scores(verdict{reason: "it threw " + thrown.Error()}), nil
		} else if err != nil {
			return nil, err
		}
		return d.scores(a.verdict(result)), nil
	}
}

// onlyJavaScript finds a lookaround, a backreference or an escape that Go's patterns lack.
var onlyJavaScript = regexp.MustCompile(`(^|[^\\])(\\\\)*(\(\?<?[=!]|\\[1-9]|\\k<|\\u[0-9a-fA-F]{4}|\[\^\])`)

// isOnlyJavaScript also knows of a count above 1,000, and of a backslash before a letter such as é.
func isOnlyJavaScript(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	fault, ok := errors.AsType[*syntax.Error](err)
	return onlyJavaScript.MatchString(pattern) || ok && (fault.Code == syntax.ErrInvalidRepeatSize || fault.Code == syntax.ErrInvalidEscape && !isASCII(fault.Expr))
}

func isASCII(text string) bool { return len(text) == utf8.RuneCountInString(text) }

// scriptedRegex leaves such a pattern to node. One that node refuses leaves the case unscored.
func (r *reader) scriptedRegex(a assertion, check *golden.Check) (score.Scorer, grading) {
	f, pattern := r.function(a.Source, script.JavaScript, "new RegExp(context).test(output)", transforming), check.Value
	if f == nil {
		return score.Scorer{}, nil
	}
	check.Uses = []golden.Check{rulesUse}
	s := a.passFail()
	return s, func(ctx context.Context, v view) ([]results.Score, error) {
		matches, err := f.Call(ctx, []byte(score.Text(textOf(v.output))), []byte(pattern))
		if err != nil {
			return nil, err
		}
		return []results.Score{{Dimension: s.Name, Value: oneIf(matches.Bool() != a.negated()), Reason: fmt.Sprintf("that it matches %s is %s", pattern, matches.Raw)}}, nil
	}
}

// context is an assertion's second argument.
func (c *scene) context(a assertion, v view) score.Value {
	test := members{
		"vars": c.key, "metadata": members(c.metadata).json(), "assert": describe(c.assertions),
		"description": optionalText(c.description), "threshold": optionalNumber(c.threshold),
	}
	response := maps.Clone(v.response)
	maps.Copy(response, members{"output": v.tested, "cost": optionalNumber(v.Cost), "latencyMs": optionalNumber(new(score.Millis(v.Latency)))})
	return members{
		"vars": c.key, "prompt": score.Text(c.prompt(v.answer)), "test": test.json(), "config": a.config, "provider": v.about().json(),
		"providerResponse": response.json(), "metadata": v.response["metadata"],
	}.json()
}

// verdict reads what a function returned. With not-, a score stays as it is.
func (a assertion) verdict(result gjson.Result) verdict {
	python := a.base() == "python"
	if python && result.Type == gjson.String {
		result = spelt(result)
	}
	pass, grade, reason := result.Get("pass"), result.Get("score"), result.Get("reason")
	if python && !pass.Exists() {
		pass = result.Get("pass_")
	}
	reached := func(grade float64) bool { return a.Threshold == nil || grade >= *a.Threshold }
	switch {
	case result.IsBool():
		passes := result.Bool() != a.negated()
		return verdict{passes, oneIf(passes), "it returned " + result.Raw}
	case result.Type == gjson.Number && a.Threshold == nil:
		return verdict{result.Num > 0 != a.negated(), result.Num, "it returned " + result.Raw}
	case result.Type == gjson.Number:
		return verdict{reached(result.Num) != a.negated(), result.Num, fmt.Sprintf("it returned %s, against a threshold of %g", result.Raw, *a.Threshold)}
	case !result.IsObject() || !pass.IsBool() || grade.Type != gjson.Number || reason.Type != gjson.String:
		return verdict{reason: fmt.Sprintf("it must return true or false, a number, or all of {pass, score, reason}, and returned %.200s", cmp.Or(result.Raw, "nothing"))}
	case python && !reached(grade.Num): // JavaScript's pass stands, whatever the threshold
		return verdict{a.negated(), grade.Num, fmt.Sprintf("%g misses the threshold of %g: %s", grade.Num, *a.Threshold, reason.Str)}
	}
	return verdict{pass.Bool() != a.negated(), grade.Num, reason.Str}
}

// spelt reads a result that Python gave as text.
func spelt(text gjson.Result) gjson.Result {
	lower := strings.ToLower(text.Str)
	number, err := strconv.ParseFloat(strings.TrimSpace(lower), 64)
	switch {
	case lower == "true", lower == "false":
		return gjson.Parse(lower)
	case strings.HasPrefix(lower, "{") && json.Valid([]byte(text.Str)):
		return gjson.Parse(text.Str)
	case err == nil && number-number == 0:
		return gjson.Parse(fmt.Sprint(number))
	}
	return text
}
