package experiments

import (
	"context"

	"github.com/exp/exp/runner"
)

// CritiqueControl asks whether it is the critique that helps, or just a second
// try. Its B is that of [OutlineCritique].
type CritiqueControl struct{ OutlineCritique }

func init() {
	runner.Register(CritiqueControl{}, runner.Spec{
		Name: "critique_control", Doc: "Rewrite the outline without a critique, and with one.",
		Stage: "outline", LabelA: "rewritten", LabelB: "critiqued and rewritten",
		StepsA: []runner.Step{rewriteStep}, StepsB: []runner.Step{critiqueStep, rewriteStep},
	})
}

// A is the outline rewritten by the same prompt, with an empty critique.
func (CritiqueControl) A(ctx context.Context, t *runner.Trial) (string, error) {
	outline, err := t.Stored()
	if err != nil {
		return "", err
	}
	return t.Ask(ctx, "rewrite", runner.Vars{"outline": outline, "critique": ""})
}
