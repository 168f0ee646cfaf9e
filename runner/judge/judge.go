// Package judge scores outputs with a model and a rubric.
//
// The judge is blind and shows its evidence. One call covers all dimensions:
// for each, a quotation, a reason and then a level. The program does the
// arithmetic, and looks up each quotation in the text.
package judge

import (
	"cmp"
	"context"
	_ "embed" // for the instructions
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/quote"
	"github.com/exp/exp/runner/score"
)

// Role is the role that judges.
const Role = "judge"

//go:embed instructions.md
var instructions string

// New returns the scorer for a rubric. It gives [results.Overall] and each of
// the rubric's dimensions and items.
func New(r *Rubric) score.Scorer {
	q := r.question(instructions, r.levelForm())
	s := r.scorer(q)
	s.Pairwise = r.pairwise
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		history, text := chat.Judged(in.Output, in.Transcript, !chat.IsOneReply(in.Transcript))
		given, err := q.ask(ctx, in, background(in, s.Context, history), Block{Subject, text})
		if err != nil {
			return nil, err
		}
		return r.scores(given, text), nil
	}
	return s
}

// scorer is all of a judge but its Score function.
func (r *Rubric) scorer(q question) score.Scorer {
	var weights []float64
	r.root().walk("", func(c Criterion, _ string) { weights = append(weights, c.weight()) })
	return score.Scorer{
		Name: cmp.Or(r.Name, Role), Dimensions: r.dimensions(), Roles: []string{Role}, Context: slices.Clone(r.Context), Language: r.Language,
		Definition: fmt.Sprintf("%s\n%s\n%q\n%v", q.system, q.schema, r.Context, weights),
	}
}

func (r *Rubric) scores(given map[string]finding, text string) []results.Score {
	var scores []results.Score
	source := quote.Source{Text: text}
	r.root().walk("", func(c Criterion, _ string) {
		f := given[c.Name]
		scores = append(scores, results.Score{
			Dimension: c.Name, Value: r.value(c, c.level(given)),
			Quote: f.quote, Reason: f.reason, QuoteNotFound: !source.Has(f.quote),
		})
	})
	return scores
}
