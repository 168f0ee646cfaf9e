package suite

import (
	"context"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A writtenTurn is a message of the user, and the checks of the reply to it.
type writtenTurn struct {
	User          string `yaml:"user"`
	writtenChecks `yaml:",inline"`
}

func (t *writtenTurn) UnmarshalYAML(decode func(any) error) error {
	var at textfile.Node
	if err := decode(&at); err != nil {
		return err
	}
	if at.Kind == yaml.ScalarNode {
		return decode(&t.User)
	}
	if err := textfile.VetKeys(at.Node, append([]string{"user"}, checkKeys...)...); err != nil {
		return err
	}
	type plain writtenTurn
	return decode((*plain)(t))
}

// addTurns gives a case its turns and their checks. Its input is the history before them, or else the first of them.
func (c *writtenCase) addTurns(out *golden.Case, problems *golden.Problems) {
	var texts []string
	for i, turn := range c.Turns {
		if turn == nil || strings.TrimSpace(turn.User) == "" {
			problems.Add(out.Source, "turn %d needs the user's message", i+1)
			continue
		}
		texts = append(texts, turn.User)
		specs := turn.specs(turn.ExpectedTools, out.Source, problems)
		if !blank(turn.Reference) {
			specs = append(specs, score.Spec{Type: "matches-reference", Value: turn.Reference})
		}
		for _, spec := range specs {
			out.Checks = append(out.Checks, check(spec, out.Source, problems))
			out.Checks[len(out.Checks)-1].Turn = i + 1
		}
	}
	if texts == nil {
		return
	}
	out.Key += string(score.List(texts...))
	out.Add(chat.InputField, score.Text(texts[0]))
	out.Add(chat.TurnsField, score.List(texts...))
	if !blank(c.Input) && chat.Parse(string(c.Input)) == nil && pyliteral.Parse(c.Input).Str != texts[0] {
		problems.Add(out.Source, "beside turns, the input is a list of the messages before them; make this text the first turn")
	}
}

// allExpectedTools lists those of the case and of its turns. It is empty if none of them has the key.
func (c *writtenCase) allExpectedTools() score.Value {
	lists := []score.Value{c.ExpectedTools}
	for _, turn := range c.Turns {
		if turn != nil && turn.ExpectedTools != "" {
			lists = append(lists, turn.ExpectedTools)
		}
	}
	if len(lists) == 1 {
		return lists[0]
	}
	var items []string
	for _, list := range lists {
		list, _ = listCell(list, false) // its own check reports the error
		for _, item := range pyliteral.Parse(list).Array() {
			items = append(items, item.Raw)
		}
	}
	return score.Value("[" + strings.Join(items, ",") + "]")
}

// atTurn makes a scorer see the conversation as it stood after a turn, and name that turn. Turn 0 is the whole case.
func atTurn(n int, s score.Scorer) score.Scorer {
	if n == 0 {
		return s
	}
	inner := s.Score
	s.Score = func(ctx context.Context, in score.Input) ([]results.Score, error) {
		until := transcript.Turn(in.Transcript, n)
		if until == nil {
			return nil, fmt.Errorf("the output has no turn %d", n)
		}
		if len(until) < len(in.Transcript) {
			in.Output = transcript.Output(until)
		}
		in.Transcript = until
		scores, err := inner(ctx, in)
		if err != nil {
			return nil, fmt.Errorf("turn %d: %w", n, err)
		}
		for i := range scores {
			if last := transcript.Last(until); until[last].Content == in.Output {
				scores[i].MoveSpans(last)
			}
			scores[i].Reason, scores[i].Spans = fmt.Sprintf("turn %d: %s", n, scores[i].Reason), nil
		}
		return scores, nil
	}
	return s
}
