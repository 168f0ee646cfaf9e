package experiments

import (
	"context"

	"github.com/exp/exp/runner"
)

// PromptAB gives one model two prompts.
type PromptAB struct{}

func init() {
	runner.Register(PromptAB{}, runner.Spec{
		Name: "prompt_ab", Doc: "Compare two prompt files on one model.",
		Rubric: "answer",
		StepsA: []runner.Step{{Name: "write", Role: "writer", Flag: "prompt-a"}},
		StepsB: []runner.Step{{Name: "write", Role: "writer", Flag: "prompt-b"}},
		Prepare: func(d *runner.Draft) error {
			d.A.Label, d.B.Label = d.Flags["prompt-a"], d.Flags["prompt-b"]
			return nil
		},
	})
}

// A is the reply to the first prompt.
func (PromptAB) A(ctx context.Context, t *runner.Trial) (string, error) {
	return t.Ask(ctx, "write", nil)
}

// B is the reply to the second.
func (PromptAB) B(ctx context.Context, t *runner.Trial) (string, error) {
	return t.Ask(ctx, "write", nil)
}
