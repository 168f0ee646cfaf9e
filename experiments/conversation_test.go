package experiments_test

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/runnertest"
)

// polishing has B revise the last reply.
type polishing struct{}

func (polishing) A(ctx context.Context, t *runner.Trial) (string, error) {
	return t.Ask(ctx, "chat", nil)
}

func (p polishing) B(ctx context.Context, t *runner.Trial) (string, error) {
	draft, err := p.A(ctx, t)
	if err != nil {
		return "", err
	}
	return t.Ask(ctx, "polish", runner.Vars{"draft": draft})
}

func init() {
	chat := runner.Step{Name: "chat", Role: "writer", System: "tutor.md"}
	runner.Register(polishing{}, runner.Spec{
		Name: "polishing", Rubric: "answer",
		StepsA: []runner.Step{chat},
		StepsB: []runner.Step{chat, {Name: "polish", Role: "critic", Prompt: "polish.md", Vars: []string{"draft"}}},
		Files:  fstest.MapFS{"tutor.md": {Data: []byte("Teach.")}, "polish.md": {Data: []byte("Polish: {{draft}}")}},
	})
}

func TestAskAnswersEveryTurnAndTheTranscriptEndsInTheOutput(t *testing.T) {
	r := runnertest.Run(t, "polishing", runnertest.Case{
		Episode: `{"turns": ["One?", "Two?"]}`, Replies: map[string]string{"writer": "Draft.", "critic": "Polished."},
	})
	const start = "user: One?\nassistant: Draft.\nuser: Two?\nassistant: "
	if a, b := transcript.Dialogue(r.A.Transcript), transcript.Dialogue(r.B.Transcript); a != start+"Draft." || b != start+"Polished." || len(r.B.Calls) != 3 {
		t.Errorf("%s\n%s\n%+v", a, b, r.B)
	}
}
