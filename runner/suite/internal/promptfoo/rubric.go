package promptfoo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/jinja"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// programRubric is the prompt for a grader that is a program. Such programs look for these two tags.
const programRubric = `[
{"role": "system", "content": "Decide whether the output meets the rubric. Reply with only a JSON object: {\"reason\": text, \"pass\": true or false, \"score\": a number from 0 to 1}."},
{"role": "user", "content": "<Output>\n{{output}}\n</Output>\n<Rubric>\n{{rubric}}\n</Rubric>"}]`

// hasOwnScale is true of a rubric that asks for, say, 4 out of 5.
func (a assertion) hasOwnScale() bool {
	return a.base() == "llm-rubric" && a.Threshold != nil && *a.Threshold > 1
}

// ownRubric is a rubric with the config's own prompt for the grader, its own scale, or its own program as the grader.
func (r *reader) ownRubric(a assertion, c *scene, check *golden.Check) (score.Scorer, grading) {
	text, rubric, g := programRubric, check.Value, r.grader(a.grader, c.grader, false)
	if a.base() == gEval {
		rubric, a.Threshold = criteria(rubric), cmp.Or(a.Threshold, new(gEvalThreshold))
	} else if n := cmp.Or(a.rubricPrompt, c.rubricPrompt); n.Node != nil {
		text = textOf(r.withFiles(n, score.Text))
	} else if a.hasOwnScale() {
		text = strings.Replace(text, "from 0 to 1", "on the rubric's own scale", 1)
	}
	templates := map[string]*jinja.Template{}
	r.names["output"], r.names["rubric"] = true, true
	eachText(text, func(text string) string {
		templates[text] = r.vet(a.Source, text)
		return text
	})
	d := c.decider(a)
	s := d.scorer()
	s.Definition, s.Context, s.Files = text+g.definition, []string{"vars"}, g.files
	if g.program == nil {
		s.Roles = []string{cmp.Or(g.role, judge.Role)}
	}
	check.Uses = []golden.Check{{Spec: score.Spec{Type: "rubricPrompt", Value: score.Text(s.Definition)}, Scorer: new(s)}}
	return s, func(ctx context.Context, v view) ([]results.Score, error) {
		data := maps.Clone(c.vars)
		data["output"], data["rubric"] = score.Text(textOf(v.output)), rubric
		var errs []error
		prompt := eachText(text, func(text string) string {
			filled, err := templates[text].Render(jinja.Data{Field: func(name string) jinja.Field { return jinja.Field{JSON: string(data[name])} }})
			errs = append(errs, err)
			return filled
		})
		if err := errors.Join(errs...); err != nil {
			return nil, err
		}
		reply, err := g.ask(ctx, v.Models, prompt, members(data).json())
		if err != nil {
			return nil, err
		}
		given, err := a.graderVerdict(reply)
		if err != nil {
			return nil, err
		}
		return d.scores(given), nil
	}
}

func (g grader) ask(ctx context.Context, models *score.Caller, prompt string, vars score.Value) (string, error) {
	if g.program != nil {
		raw, _, err := g.program(ctx, question{prompt, gjson.Valid(prompt), vars, members{"vars": vars}.json()})
		if err != nil {
			return "", err
		}
		output, err := outputOf(gjson.Parse(string(raw)))
		return output.String(), err
	}
	messages, err := messagesOf(prompt)
	if err != nil {
		return "", err
	}
	reply, err := models.Call(ctx, cmp.Or(g.role, judge.Role), providers.Request{Messages: messages})
	return reply.Text, err
}

// graderVerdict reads the first object of a reply, which has pass, score or both.
func (a assertion) graderVerdict(reply string) (verdict, error) {
	result := gjson.Parse(cmp.Or(objectsIn(reply)...))
	pass, grade := result.Get("pass"), result.Get("score")
	if pass.Type == gjson.Null && grade.Type != gjson.Number {
		return verdict{}, errors.New("the grader's reply has neither pass nor a score")
	}
	v := verdict{pass.Bool() || slices.Contains([]string{"yes", "pass"}, pass.Str), grade.Float(), result.Get("reason").String()}
	switch {
	case pass.Type == gjson.Null:
		v.pass = a.Threshold != nil || v.score > 0
	case !grade.Exists():
		v.score = oneIf(v.pass)
	}
	v.pass = (v.pass && (a.Threshold == nil || v.score >= *a.Threshold)) != a.negated()
	if a.negated() {
		v.score = 1 - v.score
	}
	return v, nil
}
