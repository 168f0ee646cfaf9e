package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

// The fields of an episode that say what an agent should do.
const (
	ExpectedTools = "expected_tools"
	ToolsInOrder  = "tools_in_order"
	MaxSteps      = "max_steps"
)

// ForAgents returns the measures that a dataset asks for by having those fields.
// Each applies to an output with a transcript, of an episode that has its field.
func ForAgents(data *dataset.Set) ([]score.Scorer, error) {
	var tools, limits bool
	for e, err := range data.All() {
		if err != nil {
			return nil, err
		}
		tools, limits = tools || says(e, ExpectedTools), limits || says(e, MaxSteps)
	}
	if !tools {
		return nil, nil
	}
	anyOrder := score.Spec{Type: ExpectedTools}.MustBuild()
	inOrder := score.Spec{Type: "expected_tools_in_order", Name: ExpectedTools}.MustBuild()
	expected := anyOrder
	expected.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		if text, _ := in.Episode.Text(ToolsInOrder); strings.EqualFold(text, "true") {
			return inOrder.Score(ctx, in)
		}
		return anyOrder.Score(ctx, in)
	}
	scorers := []score.Scorer{where(ExpectedTools, expected), where(ExpectedTools, score.Spec{Type: "no_other_tools"}.MustBuild())}
	if limits {
		scorers = append(scorers, where(MaxSteps, score.Spec{Type: MaxSteps, Field: MaxSteps}.MustBuild()))
	}
	return append(scorers, score.Spec{Type: "steps"}.MustBuild()), nil
}

func says(e dataset.Episode, field string) bool {
	text, _ := e.Text(field) // a missing field says nothing, as a blank cell does
	return strings.TrimSpace(text) != ""
}

func where(field string, s score.Scorer) score.Scorer {
	inner := s
	s.Fields, s.Expected = nil, append(slices.Clip(s.Expected), ToolsInOrder)
	s.Vet = func(e dataset.Episode) error {
		if !says(e, field) {
			return nil
		}
		return inner.Vet(e)
	}
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		switch {
		case !says(in.Episode, field):
		case len(in.Transcript) > 0:
			return inner.Score(ctx, in)
		case chat.Parse(in.Output) != nil:
			return nil, fmt.Errorf("%w: a message has an unknown role or type", errUnread)
		}
		return nil, nil
	}
	return s
}
