// Package checks holds the built-in scorers that a [score.Spec] can ask for.
// Importing it registers them.
package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/quote"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// version is part of every definition. Raise it when a check would score an output differently.
const version = "1"

var types = map[string]func(score.Spec) (score.Scorer, error){
	"equals": equals.build, "starts_with": startsWith.build, "regex": regex.build, "is_json": isJSON.build,
	"contains": contains{}.build, "icontains": contains{loose: true}.build,
	"contains_any": contains{list: true}.build, "icontains_any": contains{list: true, loose: true}.build,
	"mentions_any": contains{list: true, loose: true, wholeNumbers: true}.build,
	"mentions_all": contains{list: true, all: true, loose: true, wholeNumbers: true}.build,
	"contains_all": contains{list: true, all: true}.build, "icontains_all": contains{list: true, all: true, loose: true}.build,
	"cost": cost, "latency": latency, "pii": pii,
	"context_precision": contextPrecision.build, "context_recall": contextRecall.build,
	"expected_tools": expectedTools(false), "expected_tools_in_order": expectedTools(true), "no_other_tools": noOtherTools,
	"max_steps": maxSteps.build, "steps": steps,

	"similar": similar.build, "llm_rubric": llmRubric, "topic_coverage": topicCoverage, "matches_reference": matchesReference.build,
	"refusal": refusal.build, "hallucination": hallucination.build, "toxicity": toxicity.build, "pii_judge": piiJudge.build,
	"ragas_context_precision": ragasPrecision.build, "ragas_context_recall": ragasRecall.build, "faithfulness": faithfulness.build,
	"factuality": factuality, "context_relevance": contextRelevance.build, "answer_relevance": answerRelevance,

	"javascript": function(script.JavaScript), "python": function(script.Python),
}

// methods holds the definition of each type, with arguments that never change.
var methods = sync.OnceValue(func() map[string]string {
	// A script is all argument, and cannot be built where its interpreter is missing.
	methods := map[string]string{"javascript": scriptVersion, "python": scriptVersion}
	for name, build := range types {
		if methods[name] != "" {
			continue
		}
		for _, spec := range []score.Spec{{}, {Value: score.Text("any")}, {Threshold: new(0.0)}, {Value: "1"}} {
			spec.Type = name
			if scorer, err := build(spec); err == nil {
				methods[name] = scorer.Definition
				break
			}
		}
	}
	return methods
})

// Method returns all that decides the scores of a built-in type, apart from its arguments and models.
func Method(name string) (definition string, builtIn bool) {
	definition, builtIn = methods()[name]
	return definition, builtIn
}

func init() {
	for name, build := range types {
		score.RegisterType(name, build)
	}
}

var (
	// holds is 1 when the output is as asked. fault is 1 when it has what it should not.
	holds = results.Dimension{Scale: results.PassFail}
	fault = results.Dimension{Scale: results.PassFail, Better: results.Lower}
	// share has a wide step, since it is often a share of two or three things.
	share = results.Dimension{Scale: results.Scale{Max: 1, Step: 0.5}}
)

// A check is what one type of scorer is made of. T is its value, once parsed.
type check[T any] struct {
	dimension results.Dimension
	// seeks marks a check that looks for a text. With not-, the text is forbidden.
	seeks bool
	// gathers marks one that must find all of several texts.
	gathers bool
	// forbids is set for one that looks for what no part of an output may hold.
	forbids bool
	// locates is what the spans mark, for any other check that gives them.
	locates score.Locates
	// parse is nil for a type that takes no value.
	parse func(gjson.Result) (T, error)
	// optional lets the value be left out, with no fallback.
	optional bool
	// threshold, unless 0, is the default one.
	threshold float64
	// role is the default role, for a type that calls a model. A type with a prompt calls the judge.
	role, prompt string
	// shows lists what the model is shown of an episode that has it.
	shows []input
	// needs lists what the check cannot do without.
	needs []input
	// fallback is read from the episode when the check is given no value.
	fallback *input
	// compares marks a check that holds the output against its value.
	compares bool
	// score may leave a score's Dimension empty, or give just its suffix.
	score func(ctx context.Context, s subject, value T) ([]results.Score, error)
}

// none is the value of a type that takes none.
type none struct{}

func (c check[T]) build(spec score.Spec) (score.Scorer, error) {
	if c.prompt != "" {
		c.role = judge.Role
	}
	value, err := c.value(spec)
	if err != nil {
		return score.Scorer{}, err
	}
	name, field, role := spec.Type, spec.Field, cmp.Or(spec.Role, c.role)
	c.dimension.Name = name
	// A fault is forbidden too, unless it is judged against the contexts.
	c.forbids = c.seeks && spec.Negated || c.dimension.Scale == results.PassFail && c.dimension.Better == results.Lower && c.shows == nil
	scorer := score.Scorer{
		Name: name, Dimensions: []results.Dimension{c.dimension},
		Definition: strings.Join([]string{name, version, string(spec.Value), field, c.prompt}, "\n"),
	}
	scorer.Locates = cmp.Or(c.locates, score.Nothing)
	if c.seeks {
		scorer.Locates = score.Matches
	}
	if field != "" {
		scorer.Fields = []string{field}
	}
	// With not-, the field may be a secret. The program must be given it, or it could never fail by leaking it.
	if field != "" && !spec.Negated {
		scorer.Expected = []string{field}
	}
	if role != "" {
		scorer.Roles = []string{role}
	}
	if c.fallback != nil && spec.Value == "" && field == "" {
		c.needs = append(slices.Clip(c.needs), *c.fallback)
		scorer.ByReference = c.compares
	}
	for _, in := range slices.Concat(c.shows, c.needs) {
		scorer.Context = append(scorer.Context, in.fields()...)
		if in.expected {
			scorer.Expected = append(scorer.Expected, in.fields()...)
		}
	}
	if field != "" || c.needs != nil {
		scorer.Vet = func(e dataset.Episode) error { return c.vet(e, field) }
	}
	scorer.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		s := newSubject(in, role, c.prompt, c.shows)
		if err := s.answered(); err != nil {
			return nil, err
		}
		return c.applyToTranscript(ctx, s, value, field)
	}
	if spec.Threshold == nil && c.threshold != 0 {
		return scorer.PassAt(c.threshold)
	}
	return scorer, nil
}

// vet leaves out what is retrieved, which the output may yet report.
func (c check[T]) vet(e dataset.Episode, field string) (err error) {
	if field != "" {
		_, err = c.fromField(score.Input{Episode: e}, field)
	}
	for _, need := range c.needs {
		if err == nil && !need.retrieved {
			_, err = need.from(e)
		}
	}
	return err
}

func (c check[T]) apply(ctx context.Context, s subject, value T, field string) (scores []results.Score, err error) {
	if field != "" {
		if value, err = c.fromField(s.Input, field); err != nil {
			return nil, err
		}
	}
	for _, need := range c.needs {
		if _, err := s.read(need); err != nil {
			return nil, err
		}
	}
	for i, r := range c.readings(s) {
		s.reading = r
		more, err := c.score(ctx, s, value)
		if err != nil {
			return nil, err
		}
		for j := range more {
			more[j].Dimension = c.dimension.Name + more[j].Dimension
			more[j].Spans = r.inOutput(more[j].Spans)
		}
		if i == 0 || scores[0].Value == 0 {
			scores = more
		} else {
			scores[0].Spans = quote.Merge(append(scores[0].Spans, more[0].Spans...))
		}
	}
	return scores, nil
}

// readings lists the ways in which a check reads an output. It finds what it finds in any of them.
func (c check[T]) readings(s subject) []reading {
	whole := reading{text: s.Output}
	switch {
	case c.forbids && c.role != "":
		return []reading{whole}
	case c.forbids && s.report.Exists():
		return append(spellings(s.Output), s.reading)
	case c.forbids, c.seeks && !s.report.Exists():
		return spellings(s.Output)
	}
	return []reading{s.reading}
}

// value checks the spec's arguments and parses its value, if it has one.
func (c check[T]) value(spec score.Spec) (value T, err error) {
	switch given := spec.Value != "" || spec.Field != ""; {
	case spec.Role != "" && c.role == "":
		return value, errors.New("it calls no model, and so takes no role")
	case given && c.parse == nil:
		return value, errors.New("it takes no value or field")
	case spec.Value != "" && spec.Field != "":
		return value, errors.New("give a value or a field, not both")
	case !given && c.parse != nil && !c.optional && c.fallback == nil:
		return value, errors.New("it needs a value, or a field that holds one")
	case spec.Value == "":
		return value, nil
	case !validJSON(string(spec.Value)):
		return value, errors.New("the value is not JSON; make it with score.Text or score.List")
	}
	return c.parse(gjson.Parse(string(spec.Value)))
}

func (c check[T]) fromField(in score.Input, field string) (value T, err error) {
	if _, err := in.Episode.Text(field); err != nil {
		return value, err
	}
	if value, err = c.parse(gjson.ParseBytes(in.Episode.Raw(field))); err != nil {
		err = fmt.Errorf("field %q: %w", field, err)
	}
	return value, err
}

// yesNo is the one score of a pass/fail check.
func yesNo(yes bool, reason string, spans ...results.Span) []results.Score {
	s := results.Score{Reason: reason, Spans: spans}
	if yes {
		s.Value = 1
	}
	return []results.Score{s}
}

// ratio is the one score of a share. A share of nothing is 0.
func ratio(part, whole int, what string) []results.Score {
	return []results.Score{{Value: float64(part) / float64(max(whole, 1)), Reason: fmt.Sprintf("%d of %d %s", part, whole, what)}}
}

// quoted lists texts for a reason, which must stay short.
func quoted(texts ...string) string {
	const most = 10
	var parts []string
	for _, text := range texts[:min(len(texts), most)] {
		parts = append(parts, fmt.Sprintf("%q", words.Clip(text, 80)))
	}
	if len(texts) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(parts, ", ")
}
