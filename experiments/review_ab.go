package experiments

import (
	"context"

	"github.com/exp/exp/runner"
)

// ReviewAB gives two models the same review prompt: by default Gemini, in the
// role that production fills, against DeepSeek.
type ReviewAB struct{}

func init() {
	step := func(role string) []runner.Step {
		return []runner.Step{{Name: "review", Role: role, Prompt: "prompts/review.md", Flag: "prompt", Vars: []string{"script"}}}
	}
	runner.Register(ReviewAB{}, runner.Spec{
		Name: "review_ab", Doc: "Review the script with one prompt: Gemini against DeepSeek.",
		Stage: "draft_script", LabelA: "role review", LabelB: "role challenger",
		StepsA: step("review"), StepsB: step("challenger"),
	})
}

// A is the script as its step's model reviews it.
func (ReviewAB) A(ctx context.Context, t *runner.Trial) (string, error) {
	return t.Revise(ctx, "review")
}

// B differs from A only in its step's role.
func (r ReviewAB) B(ctx context.Context, t *runner.Trial) (string, error) { return r.A(ctx, t) }
