package promptfoo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// An asker is one provider with one prompt. What its assertions need beside the output's text goes to
// them through the trial's transcript, since they may be applied later, from the archive: a prompt that a
// function made as the user's message, and the rest of a program's response as a tool's.
type asker struct {
	provider
	prompt       prompt
	index        int
	promptConfig score.Value
}

const (
	testField = "_test"
	// typeMember is in a response whose output is JSON, and not a text that holds some.
	typeMember   = "outputType"
	finishMember = "finishReason"
)

func (a asker) about() members { return members{"id": score.Text(a.id), "label": score.Text(a.label)} }

func (a asker) treat(ctx context.Context, t *runner.Trial) (output string, err error) {
	vars := score.Value(t.Episode.Raw("vars"))
	text := gjson.ParseBytes(t.Episode.Raw(field(echo, a.index))).Str
	var notes []results.Message
	if a.prompt.function != nil {
		about := members{"vars": vars, "provider": a.about().json(), "config": cmp.Or(a.promptConfig, "{}")}
		if text, err = a.prompt.function(ctx, about.json()); err != nil {
			return "", fmt.Errorf("the prompt: %w", err)
		}
		notes = append(notes, results.Message{Role: transcript.User, Content: text, Given: true})
	}
	switch {
	case a.model != nil:
		output, err = a.askModel(ctx, t, text)
		if t.CutOff() {
			notes = append(notes, results.Message{Role: transcript.Tool, Content: string(members{finishMember: `"length"`}.json())})
		}
	case a.program != nil:
		var rest members
		if output, rest, err = a.askProgram(ctx, t, text, vars); len(rest) > 0 {
			notes = append(notes, results.Message{Role: transcript.Tool, Content: string(rest.json())})
		}
	default:
		output = text
	}
	if err != nil || notes == nil || strings.TrimSpace(output) == "" {
		return output, err
	}
	last := results.Message{Role: transcript.Assistant, Content: output}
	if a.model != nil && a.model.tools != nil && !t.CutOff() && gjson.Get(output, "0.function.name").Exists() {
		last.Content, last.ToolCalls = "", []byte(output)
	}
	t.Transcribe(append(notes, last)...)
	return output, nil
}

func (a asker) askModel(ctx context.Context, t *runner.Trial, text string) (string, error) {
	if a.prompt.function == nil && !a.model.rewrites() && !t.Episode.Has(field("chat", a.index)) {
		return t.Ask(ctx, golden.Step, nil)
	}
	messages, err := messagesOf(text)
	if a.model.completes {
		messages, err = []providers.Message{{Role: transcript.User, Content: text}}, nil
	}
	if err != nil {
		return "", err
	}
	if a.model.system != "" {
		messages = slices.Insert(messages, 0, providers.Message{Role: transcript.System, Content: a.model.system})
	}
	return t.Send(ctx, golden.Step, messages)
}

// askProgram also returns the response's other members.
func (a asker) askProgram(ctx context.Context, t *runner.Trial, text string, vars score.Value) (string, members, error) {
	test := membersOf(score.Value(t.Episode.Raw(testField)))
	test["vars"] = vars
	prompt := members{"raw": score.Text(a.prompt.text), "label": score.Text(cmp.Or(a.prompt.label, a.prompt.text)), "config": a.promptConfig}
	about := members{"vars": vars, "test": test.json(), "prompt": prompt.json()}
	raw, ran, err := a.program(ctx, question{text, a.prompt.function != nil || gjson.Valid(a.prompt.text), vars, about.json()})
	response := gjson.Parse(string(raw))
	t.Ran(ran, usageOf(response)...)
	if err != nil {
		return "", nil, err
	}
	output, err := outputOf(response)
	if err != nil {
		return "", nil, err
	}
	rest := membersOf(raw)
	delete(rest, "output")
	if output.Type != gjson.String {
		rest[typeMember] = `"json"`
	}
	return textOf(score.Value(output.Raw)), rest, nil
}

func outputOf(response gjson.Result) (gjson.Result, error) {
	output, failure := response.Get("output"), response.Get("error")
	switch {
	case failure.String() != "" && failure.Type != gjson.False:
		return output, fmt.Errorf("%.500s", failure.String())
	case output.Type == gjson.Null:
		return output, errors.New("the provider gave neither an output nor an error")
	}
	return output, nil
}

// usageOf is empty unless the response says what it spent.
func usageOf(response gjson.Result) []program.Usage {
	tokens, cost := response.Get("tokenUsage"), response.Get("cost")
	usage := program.Usage{InputTokens: int(max(tokens.Get("prompt").Int(), 0)), OutputTokens: int(max(tokens.Get("completion").Int(), 0))}
	if cost.Type == gjson.Number && cost.Num >= 0 {
		usage.Cost = &cost.Num
	}
	if usage == (program.Usage{}) {
		return nil
	}
	return []program.Usage{usage}
}

// answer is the output as promptfoo's provider would have given it.
func (a asker) answer(in score.Input) *answer {
	got := &answer{asker: a, provided: score.Text(in.Output), response: members{}}
	if a.model != nil { // unless the transcript says otherwise
		got.response[finishMember] = `"stop"`
	}
	for _, m := range in.Transcript {
		switch {
		case m.Role == transcript.User:
			got.made = m.Content
		case m.Role == transcript.Tool:
			got.response = membersOf(score.Value(m.Content))
		case len(m.ToolCalls) > 0 && a.model != nil:
			got.provided, got.response[finishMember] = a.model.called(m), `"tool_calls"`
			return got
		}
	}
	if (got.response[typeMember] != "" || a.model != nil && a.model.parsesOutput) && gjson.Valid(in.Output) {
		got.provided = compact(in.Output)
	}
	return got
}

// around makes the answer for the assertions of one target.
func (a asker) around(s score.Scorer) score.Scorer {
	inner := s.Score
	s.Score = func(ctx context.Context, in score.Input) (_ []results.Score, err error) {
		got := a.answer(in)
		ctx, in.Transcript = context.WithValue(ctx, answerKey{}, got), nil
		if a.transformer != nil {
			rendered := cmp.Or(got.made, gjson.ParseBytes(in.Episode.Raw(field(echo, a.index))).Str)
			if got.provided, err = a.transformer.transform(ctx, got.provided, score.Value(in.Episode.Raw("vars")), rendered, got.response); err != nil {
				return nil, err
			}
		}
		if textOf(got.provided) == in.Output {
			return inner(ctx, in)
		}
		return onText(ctx, inner, in, got.provided)
	}
	return s
}
