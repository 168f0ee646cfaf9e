package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
)

// scriptVersion is raised when what a function is given, or how its result is read, changes.
const scriptVersion = "script 1"

// scriptContext is a function's second argument.
type scriptContext struct {
	Vars       json.RawMessage   `json:"vars"`
	Transcript []results.Message `json:"transcript"`
	Config     json.RawMessage   `json:"config"`
}

// function is the check that calls the user's own code.
func function(language *script.Language) func(score.Spec) (score.Scorer, error) {
	return func(spec score.Spec) (score.Scorer, error) {
		f, err := functionOf(language, spec)
		if err != nil {
			return score.Scorer{}, err
		}
		f.Timeout = spec.Timeout
		grade, verdict := share, holds
		grade.Name, verdict.Name = spec.Type, spec.Type+score.PassSuffix
		scorer := score.Scorer{
			Name: spec.Type, Dimensions: []results.Dimension{grade, verdict},
			Definition: fmt.Sprintln(spec.Type, scriptVersion, spec.Value, spec.Config, f.Files),
			Locates:    score.Nothing, Configurable: true, RunsCode: true, Files: f.Files,
		}
		if spec.Field != "" {
			scorer.Fields = []string{spec.Field}
		}
		scorer.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
			about, err := json.Marshal(scriptContext{in.Episode.JSON(), append([]results.Message{}, in.Transcript...), json.RawMessage(cmp.Or(spec.Config, "{}"))})
			if err != nil {
				return nil, err
			}
			result, err := f.Call(ctx, []byte(score.Text(in.Output)), about)
			if err != nil {
				return nil, err
			}
			return scoresOf(result, spec)
		}
		return scorer, nil
	}
}

// functionOf takes source only from the value: a field is data.
func functionOf(language *script.Language, spec score.Spec) (*script.Function, error) {
	value := gjson.Parse(string(spec.Value))
	source, err := parseProse(value)
	switch {
	case spec.Value == "":
		return nil, errors.New("it needs a value: an expression, a function's body, or file://PATH")
	case err != nil:
		return nil, err
	case spec.Role != "":
		return nil, errors.New("it calls no model, and so takes no role")
	case spec.Timeout < 0:
		return nil, errors.New("the timeout is negative")
	case spec.Config != "" && (!validJSON(string(spec.Config)) || !gjson.Parse(string(spec.Config)).IsObject()):
		return nil, errors.New("config must be keys and values")
	case strings.HasPrefix(source, script.FilePrefix):
		return language.File(spec.Dir, source, "get_assert")
	case script.Of(script.FilePrefix+source) != nil && !strings.ContainsAny(source, " (\n"):
		return nil, fmt.Errorf("to name a file, write %s%s", script.FilePrefix, source)
	}
	expression := "return (" + strings.TrimRight(source, "; \t\r\n") + "\n)"
	if language == script.Python {
		const imports = "import math, re\n"
		return language.Inline(spec.Dir, imports+expression, imports+source)
	}
	return language.Inline(spec.Dir, expression, source)
}

// scoresOf reads a boolean, a number or {pass, score, reason}. A threshold is applied afterwards.
func scoresOf(result gjson.Result, spec score.Spec) ([]results.Score, error) {
	var pass, grade gjson.Result
	var reason string
	switch {
	case result.IsBool():
		pass = result
	case result.Type == gjson.Number:
		grade = result
	case result.IsObject():
		pass, grade, reason = result.Get("pass"), result.Get("score"), result.Get("reason").String()
	}
	if !pass.Exists() && !grade.Exists() || pass.Exists() && !pass.IsBool() || grade.Exists() && grade.Type != gjson.Number {
		return nil, errors.New("it must return true or false, a number, or {pass, score, reason}, and returned " + sortOf(result))
	}
	if !pass.Exists() && result.IsObject() && spec.Threshold == nil {
		return nil, errors.New("it returned an object without pass; add that, or give the check a threshold")
	}
	for key := range result.Map() {
		lacks := !pass.Exists() || !grade.Exists() && spec.Threshold != nil
		if lacks && key != "pass" && key != "score" && key != "reason" {
			return nil, errors.New("it returned an object that lacks pass or score, and has another key; is that misspelt?")
		}
	}
	if grade.Num < 0 || grade.Num > 1 {
		return nil, fmt.Errorf("it returned the score %g, and a score is from 0 to 1", grade.Num)
	}
	passes := pass.Bool() || !pass.Exists() && (grade.Num > 0 || spec.Threshold != nil)
	verdict := yesNo(passes, fmt.Sprintf("%.2000s", cmp.Or(reason, "it returned "+cmp.Or(pass.Raw, grade.Raw))))[0]
	graded := verdict
	if grade.Exists() {
		graded.Value = grade.Num
	}
	graded.Dimension, verdict.Dimension = spec.Type, spec.Type+score.PassSuffix
	return []results.Score{graded, verdict}, nil
}

// sortOf quotes nothing, since a result may hold the output.
func sortOf(result gjson.Result) string {
	switch {
	case result.IsObject():
		return "an object without a boolean pass or a numeric score"
	case result.IsArray():
		return "a list"
	case result.Type == gjson.String:
		return "text"
	}
	return "nothing"
}
