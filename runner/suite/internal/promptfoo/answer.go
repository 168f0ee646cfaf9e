package promptfoo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A scene is what the assertions of one case can see of it.
type scene struct {
	test
	// key is its vars, as JSON.
	key score.Value
	// prompts are as rendered for the case.
	prompts []string
	// transformer is the test's, or nil.
	transformer *function
}

// An answer is one target's output on its way through the transforms: the provider's, the test's
// and then an assertion's. It is JSON, since a transform may make an object of a text.
// Scorers are not told the arm, so the target puts it in their context.
type answer struct {
	asker
	// made is the prompt, if a function made it.
	made string
	// response has what a program returned beside its output.
	response members
	// provided is the output after the provider's transform, and tested after the test's.
	provided, tested score.Value
	once             sync.Once
	err              error
}

type answerKey struct{}

func (c *scene) prompt(a *answer) string { return cmp.Or(a.made, c.prompts[a.index]) }

type scoreFunc = func(context.Context, score.Input) ([]results.Score, error)

// onText scores another text than the output, whose spans would mark the wrong places.
func onText(ctx context.Context, f scoreFunc, in score.Input, output score.Value) ([]results.Score, error) {
	in.Output = textOf(output)
	scores, err := f(ctx, in)
	for i := range scores {
		scores[i].Spans = nil
	}
	return scores, err
}

func textOf(v score.Value) string {
	if parsed := gjson.Parse(string(v)); parsed.Type == gjson.String {
		return parsed.Str
	}
	return string(v)
}

// A view is what one assertion is applied to.
type view struct {
	score.Input
	*answer
	output score.Value
}

// A grading scores a view.
type grading func(context.Context, view) ([]results.Score, error)

// made completes a check whose scorer grades the output after the test's transform and its own, which may be nil.
func (c *scene) made(check golden.Check, s score.Scorer, own *function, grade grading) golden.Check {
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		a, ok := ctx.Value(answerKey{}).(*answer)
		if !ok {
			return nil, errors.New("it was given no answer of a target")
		}
		a.once.Do(func() { a.tested, a.err = c.transformer.transform(ctx, a.provided, c.key, c.prompt(a), a.response) })
		if a.err != nil {
			return nil, a.err
		}
		output, err := own.transform(ctx, a.tested, c.key, c.prompt(a), a.response)
		if err != nil {
			return nil, err
		}
		return grade(ctx, view{in, a, output})
	}
	for _, f := range []*function{c.transformer, own} {
		if f != nil {
			check.Uses = append(slices.Clip(check.Uses), f.use)
		}
	}
	check.Scorer = &s
	return check
}

// transform leaves the output as it is if there is no function.
func (f *function) transform(ctx context.Context, output, vars score.Value, prompt string, response members) (score.Value, error) {
	if f == nil {
		return output, nil
	}
	about := members{"vars": vars, "metadata": response["metadata"], "prompt": members{"raw": score.Text(prompt), "label": score.Text(prompt)}.json()}
	result, err := f.Call(ctx, []byte(output), []byte(about.json()))
	if err == nil && result.Type == gjson.Null {
		err = errors.New("it returned nothing")
	}
	if err != nil {
		return "", fmt.Errorf("the transform: %w", err)
	}
	return score.Value(result.Raw), nil
}

// members are those of a JSON object. An empty one is left out.
type members map[string]score.Value

// membersOf is empty for anything but an object.
func membersOf(v score.Value) members {
	m := members{}
	if object := gjson.Parse(string(v)); object.IsObject() {
		for name, raw := range object.AllRaw() {
			m[name] = score.Value(raw)
		}
	}
	return m
}

// compact puts valid JSON on one line.
func compact(text string) score.Value { return score.Value(gjson.Get(text, "@ugly").Raw) }

// withTexts replaces each text in a value, but for the names of members.
func withTexts(v score.Value, change func(string) score.Value) score.Value {
	parsed := gjson.Parse(string(v))
	switch {
	case parsed.Type == gjson.String:
		return change(parsed.Str)
	case parsed.Type != gjson.JSON:
		return v
	}
	var parts []string
	parsed.ForEach(func(key, inner gjson.Result) bool {
		part := string(withTexts(score.Value(inner.Raw), change))
		if parsed.IsObject() {
			part = key.Raw + ":" + part
		}
		parts = append(parts, part)
		return true
	})
	if parsed.IsObject() {
		return score.Value("{" + strings.Join(parts, ",") + "}")
	}
	return score.Value("[" + strings.Join(parts, ",") + "]")
}

// json does not read the values again, since it is called for every trial.
func (m members) json() score.Value {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if m[name] != "" {
			parts = append(parts, string(score.Text(name))+":"+string(m[name]))
		}
	}
	return score.Value("{" + strings.Join(parts, ",") + "}")
}

func listOf(items []score.Value) score.Value {
	var parts []string
	for _, item := range items {
		parts = append(parts, string(item))
	}
	return score.Value("[" + strings.Join(parts, ",") + "]")
}

func optionalText(text string) score.Value {
	if text == "" {
		return ""
	}
	return score.Text(text)
}

func optionalNumber(number *float64) score.Value {
	if number == nil {
		return ""
	}
	return score.Value(fmt.Sprint(*number))
}

// A verdict is an assertion's result. promptfoo's scores have no scale.
type verdict struct {
	pass   bool
	score  float64
	reason string
}

// A decider turns verdicts into scores from 0 to 1. With raw, it also keeps each as it came, for a weighted mean.
type decider struct {
	name string
	raw  bool
}

// decider keeps raw scores only where a script or a rubric could give one off the scale, and a threshold would weigh it.
func (c *scene) decider(a assertion) decider {
	weighs := func(a assertion) bool { return a.Type == assertSet && a.Threshold != nil }
	unbounded := func(a assertion) bool { return a.isScript() || a.hasOwnScale() }
	return decider{a.name(), (unbounded(a) || slices.ContainsFunc(a.members, unbounded)) && (c.threshold != nil || slices.ContainsFunc(c.assertions, weighs))}
}

// scorer has yet to be given its function.
func (d decider) scorer() score.Scorer {
	s := score.Scorer{Name: d.name, Dimensions: []results.Dimension{
		{Name: d.name, Scale: results.Scale{Max: 1, Step: 0.5}}, {Name: d.name + score.PassSuffix, Scale: results.PassFail},
	}}
	if d.raw {
		s.Dimensions = append(s.Dimensions, results.Dimension{Name: d.name + golden.RawSuffix})
	}
	return s
}

func (d decider) scores(v verdict) []results.Score {
	reason := fmt.Sprintf("%.2000s", cmp.Or(v.reason, "it gave no reason"))
	scores := []results.Score{
		{Dimension: d.name, Value: min(max(v.score, 0), 1), Reason: reason},
		{Dimension: d.name + score.PassSuffix, Value: oneIf(v.pass), Reason: reason},
	}
	if d.raw {
		scores = append(scores, results.Score{Dimension: d.name + golden.RawSuffix, Value: v.score})
	}
	return scores
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
