package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
)

// standInField marks the case of a dry run's stand-in.
const standInField = "_stand_in"

// generated gives the tests that a script makes.
func (r *reader) generated(n node, ref string, config node) []test {
	f := r.function(n.at(), nil, ref, generating)
	if f == nil || r.dry {
		r.warn(fmt.Sprintf("The tests of %s could not be counted, since a dry run executes no script. They stand as one case here.", strings.TrimPrefix(ref, filePrefix)))
		return []test{{at: n.at(), standIn: true}}
	}
	var args [][]byte
	if config.Node != nil {
		args = append(args, []byte(r.withFiles(config, score.Text)))
	}
	made, err := f.Call(context.Background(), args...)
	if err != nil || !made.IsArray() {
		r.Add(n.at(), "%s must give a list of tests: %.200s", ref, outcomeOf(made, err))
		return nil
	}
	var tests []test
	for _, item := range r.parse(n.at(), n.file, made.Raw).items() {
		moveTo(item.Node, n.Line)
		tests = append(tests, r.test(item))
	}
	return tests
}

// transformVars lays what a test's function returns over its vars.
func (r *reader) transformVars(t test) vars {
	source := t.transformVars.text()
	if t.transformVars.Node == nil {
		return t.vars
	}
	if !strings.HasPrefix(source, filePrefix) {
		if !strings.Contains(source, "\n") {
			source = "return " + source
		}
		source = "const vars = output;\n" + source
	}
	f := r.function(t.transformVars.at(), script.JavaScript, source, transforming)
	if f == nil || r.dry {
		r.warn("The prompts could not be measured with the vars of transformVars, since a dry run executes no script.")
		return t.vars
	}
	made, err := f.Call(context.Background(), []byte(members(t.vars).json()), []byte(`{"prompt":{}}`))
	if err != nil || !made.IsObject() {
		r.Add(t.at, "transformVars must give an object: %.200s", outcomeOf(made, err))
	}
	return merged(t.vars, vars(membersOf(score.Value(made.Raw))))
}

// supplied is the text that a script gives for a var. It is told of each prompt, as in promptfoo, and must give them one text.
func (r *reader) supplied(t test, name, ref string, v vars) (text score.Value) {
	f := r.function(t.at, nil, ref, supplying)
	if f == nil {
		return score.Text(ref)
	}
	if !supplies.MatchString(r.read(t.at, f.Path)) {
		r.Add(t.at, "the var %s names a script, which is run and not read; it needs get_var, or a function as its export", name)
		return score.Text(ref)
	}
	if r.dry {
		r.warn("The prompts could not be measured with the vars that scripts give, since a dry run executes no script.")
		r.guessing, r.guessed = true, true
		return score.Text(ref)
	}
	for _, p := range r.prompts {
		made, err := f.Call(context.Background(), []byte(score.Text(name)), []byte(score.Text(p.text)), []byte(members(v).json()))
		output := made.Get("output")
		if err != nil || output.Type != gjson.String || made.Get("error").Type == gjson.String && made.Get("error").Str != "" {
			r.Add(t.at, "%s must give {output: TEXT}: %.200s", ref, outcomeOf(made, err))
		}
		if output.Str = strings.TrimSuffix(output.Str, "\n"); script.Of(ref) == script.Python {
			output.Str = strings.TrimSpace(output.Str)
		}
		if text = cmp.Or(text, score.Text(output.Str)); text != score.Text(output.Str) {
			r.Add(t.at, "%s gives the var %s another text for each prompt, which is not supported", ref, name)
		}
	}
	return text
}

var supplies = regexp.MustCompile(`\bget_var\b|\bmodule\.exports\b|\bexport default\b`)

func outcomeOf(result gjson.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	return "it gave " + result.Raw
}
