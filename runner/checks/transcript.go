package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
)

// applyToTranscript shows a check all that the arm's user saw, unless it is about the final answer.
func (c check[T]) applyToTranscript(ctx context.Context, s subject, value T, field string) ([]results.Score, error) {
	if len(s.Transcript) == 0 {
		return c.apply(ctx, s, value, field)
	}
	messages := chat.Blind(s.Transcript)
	replies := transcript.Replies(messages)
	all := strings.Join(replies, "\n\n")
	if len(replies) == 1 && replies[0] == chat.Said(s.Output) {
		replies = nil
	}
	isReply := func(m results.Message) bool { return m.Role == transcript.Assistant && !m.Given }
	switch {
	case c.role == "" && (c.seeks || c.forbids):
		if replies != nil {
			return c.search(ctx, s, replies, value, field)
		}
	case c.prompt == rubricPrompt:
		history, text := chat.Judged(s.Output, messages, !chat.IsOneReply(messages))
		if s = s.after(history); text != s.Output {
			return c.applyTo(ctx, s, text, value, field)
		}
	case c.prompt == "":
	case c.prompt == refusalPrompt || c.prompt == referencePrompt:
		s = s.after(messages[:max(transcript.Last(messages), 0)])
	default:
		// The arm's own words must not pass for grounds.
		if s = s.after(slices.DeleteFunc(messages, isReply)); replies != nil {
			return c.applyTo(ctx, s, all, value, field)
		}
	}
	return c.apply(ctx, s, value, field)
}

// search reads each reply alone, and then the output. The texts of a list may each be in another reply.
func (c check[T]) search(ctx context.Context, s subject, replies []string, value T, field string) ([]results.Score, error) {
	for n := 1; transcript.Turn(s.Transcript, n) != nil; n++ {
		for _, reply := range transcript.Replies(transcript.Turn(s.Transcript, n)) {
			scores, err := c.applyTo(ctx, s, reply, value, field)
			if err == nil && scores[0].Value == 0 {
				continue
			}
			if err == nil && transcript.Turn(s.Transcript, 2) != nil {
				scores[0].Reason = fmt.Sprintf("turn %d: %s", n, scores[0].Reason)
			}
			return scores, err
		}
	}
	scores, err := c.apply(ctx, s, value, field)
	if err != nil || scores[0].Value != 0 || !c.gathers {
		return scores, err
	}
	const wall = "\n\uFFFC\n" // which no text is found across, as it would be across white space
	return c.applyTo(ctx, s, strings.Join(replies, wall), value, field)
}

// applyTo checks a text in place of the output. It gives no spans, since those are places in the output.
func (c check[T]) applyTo(ctx context.Context, s subject, text string, value T, field string) ([]results.Score, error) {
	s.Output, s.reading = text, reading{text: text}
	scores, err := c.apply(ctx, s, value, field)
	for i := range scores {
		scores[i].Spans = nil
	}
	return scores, err
}

// after makes some messages the question that a judge is shown.
func (s subject) after(messages []results.Message) subject {
	var asked string
	if v, err := question.from(s.Episode); err == nil && chat.Of(s.Episode) == nil {
		asked = textOf(v)
		messages = slices.DeleteFunc(slices.Clone(messages), func(m results.Message) bool { return m.Given && m.Content == asked })
	}
	// With nothing before the first turn, the input itself must not show: it may end with the right answer.
	text := cmp.Or(strings.TrimSpace(asked+"\n"+transcript.Dialogue(messages)), "The text holds the whole conversation.")
	s.Episode = s.Episode.With(question.names[0], gjson.AppendJSONString(nil, text))
	return s
}
