// Package experiments holds the built-in experiments, one to a file. Importing
// it registers them, and the podcast example that they run on by default.
package experiments

import (
	"context"

	_ "github.com/exp/exp/experiments/podcast" // the prompts, rubrics and sample
	"github.com/exp/exp/runner"
)

// OutlineCritique asks whether a critique and a rewrite improve an outline.
type OutlineCritique struct{}

var (
	critiqueStep = runner.Step{Name: "critique", Role: "critic", Prompt: "prompts/critique.md", Flag: "critique-prompt", Vars: []string{"outline"}}
	rewriteStep  = runner.Step{Name: "rewrite", Role: "writer", Prompt: "prompts/rewrite.md", Flag: "rewrite-prompt", Vars: []string{"outline", "critique"}}
)

func init() {
	runner.Register(OutlineCritique{}, runner.Spec{
		Name: "outline_critique", Doc: "Critique the outline, then rewrite it.",
		Stage: "outline", LabelA: "as stored", LabelB: "critiqued and rewritten",
		StepsB: []runner.Step{critiqueStep, rewriteStep},
	})
}

// A is the outline as stored.
func (OutlineCritique) A(_ context.Context, t *runner.Trial) (string, error) { return t.Stored() }

// B is the outline rewritten from a critique of it.
func (OutlineCritique) B(ctx context.Context, t *runner.Trial) (string, error) {
	outline, err := t.Stored()
	if err != nil {
		return "", err
	}
	critique, err := t.Ask(ctx, "critique", runner.Vars{"outline": outline})
	if err != nil {
		return "", err
	}
	return t.Ask(ctx, "rewrite", runner.Vars{"outline": outline, "critique": critique})
}
