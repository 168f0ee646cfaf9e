package promptfoo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A counterpart is the check of ours that stands for one of promptfoo's graded types.
type counterpart struct {
	check string
	// rag marks a type that has a threshold, and whose question is the var "query". The others' is the prompt.
	rag bool
	// valued marks a type that takes a value.
	valued bool
	// contexts marks a type that reads them, and needsQuery one that cannot do with the prompt instead.
	contexts, needsQuery bool
}

const (
	closedQA       = "model-graded-closedqa"
	gEval          = "g-eval"
	gEvalThreshold = 0.7
)

var counterparts = map[string]counterpart{
	"factuality":              {check: "factuality", valued: true},
	"model-graded-factuality": {check: "factuality", valued: true},
	closedQA:                  {check: "llm-rubric", valued: true},
	gEval:                     {check: "llm-rubric", valued: true},
	"answer-relevance":        {check: "answer-relevance", rag: true},
	"context-recall":          {check: "ragas-context-recall", rag: true, valued: true, contexts: true},
	"context-faithfulness":    {check: "faithfulness", rag: true, contexts: true, needsQuery: true},
	"context-relevance":       {check: "context-relevance", rag: true, contexts: true, needsQuery: true},
}

// specOf asks for an assertion's counterpart, and notes in the check what it took from the test.
func (r *reader) specOf(a assertion, c *scene, check *golden.Check) score.Spec {
	kind := counterparts[a.base()]
	check.Role = r.role(a, a.grader, c.grader, false)
	spec := score.Spec{Type: strings.TrimSuffix(a.Type, a.base()) + kind.check, Name: a.name(), Role: check.Role}
	if kind.valued {
		spec.Value = cmp.Or(check.Value, score.Text(""))
	}
	if kind.rag {
		spec.Threshold = cmp.Or(a.Threshold, new(0.5))
	}
	if a.base() == gEval {
		spec.Value, spec.Threshold = criteria(spec.Value), cmp.Or(a.Threshold, new(gEvalThreshold))
	}
	switch kind.check {
	case "factuality":
		spec.Config = r.value(c.factuality)
	case "answer-relevance":
		spec.Config = members{"embedding_role": score.Text(cmp.Or(r.role(a, node{}, cmp.Or(a.grader, c.grader), true), checks.EmbeddingRole))}.json()
	}
	return spec
}

// criteria makes one text of a list.
func criteria(value score.Value) score.Value {
	var lines []string
	for _, criterion := range gjson.Parse(string(value)).Array() {
		lines = append(lines, criterion.String())
	}
	return score.Text(strings.Join(lines, "\n"))
}

// graded shows our check the question and the contexts that promptfoo would show its own.
func (r *reader) graded(a assertion, c *scene, check *golden.Check) (score.Scorer, grading) {
	kind, query := counterparts[a.base()], gjson.Parse(string(c.vars["query"]))
	if c.rubricPrompt.Node != nil && !kind.rag && a.base() != gEval {
		r.Add(c.rubricPrompt.at(), "a rubricPrompt is supported for llm-rubric only, and would apply to %s", a.Type)
	}
	if kind.needsQuery && !r.guessing && query.Type != gjson.String {
		r.Add(c.at, "%s needs the var query", a.Type)
	}
	finder := r.transformer(a.contextTransform)
	if finder != nil {
		check.Uses = append(check.Uses, finder.use)
	} else if kind.needsQuery && !r.guessing && a.contextTransform.Node == nil && !isContext(c.vars["context"]) {
		r.Add(c.at, "%s needs a contextTransform, or the var context with a text or a list of texts", a.Type)
	}
	ours := golden.Check{Spec: r.specOf(a, c, check), Source: a.Source}
	if !r.build(&ours) {
		return score.Scorer{}, nil
	}
	check.Uses = append(check.Uses, ours)
	s := score.Scorer{Name: a.name(), Dimensions: ours.Scorer.Dimensions, Roles: ours.Scorer.Roles, Context: []string{"vars"}}
	return s, func(ctx context.Context, v view) ([]results.Score, error) {
		prompt := score.Text(c.prompt(v.answer))
		question, output := prompt, v.output
		if kind.rag && query.Type == gjson.String {
			question = c.vars["query"]
		}
		if kind.contexts {
			contexts, err := c.contexts(ctx, finder, v)
			if err != nil {
				return nil, err
			}
			output = members{"response": v.output, "contexts": contexts}.json()
		}
		v.Episode = dataset.Episode{}.With("input", []byte(question))
		scores, err := onText(ctx, ours.Scorer.Score, v.Input, output)
		switch {
		case err != nil:
			return nil, err
		case len(scores) == 0:
			return nil, errors.New("the judge found no statement to check")
		case a.base() == closedQA: // which has no grade but its verdict
			scores[0].Value = scores[1].Value
		}
		return scores, nil
	}
}

// contexts come from a contextTransform, which is given the output before the test's transform, or else the var or the prompt.
func (c *scene) contexts(ctx context.Context, finder *function, v view) (contexts score.Value, err error) {
	if contexts = c.vars["context"]; finder != nil {
		contexts, err = finder.transform(ctx, v.provided, c.key, c.prompt(v.answer), v.response)
	} else if textOf(contexts) == "" {
		contexts = score.Text(c.prompt(v.answer))
	}
	if err == nil && !isContext(contexts) {
		err = errors.New("the context must be a text or a list of texts, and not empty")
	}
	return contexts, err
}

func isContext(v score.Value) bool {
	items := gjson.Parse(string(v)).Array()
	return len(items) > 0 && !slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Str == "" })
}
