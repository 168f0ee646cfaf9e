package promptfoo

import (
	"context"
	"fmt"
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

func outcomeOf(result gjson.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	return "it gave " + result.Raw
}
