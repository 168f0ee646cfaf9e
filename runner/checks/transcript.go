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
	if len(replies) == 1 && replies[0] == chat.Said(s.Output) {
		replies = nil
	}
	isReply := func(m results.Message) bool { return m.Role == transcript.Assistant && !m.Given }
	switch {
	case c.role == "" && (c.seeks || c.forbids):
		if replies != nil {
			return c.search(ctx, s, value, field)
		}
	case c.prompt == rubricPrompt:
		history, text := chat.Judged(s.Output, messages, !chat.IsOneReply(messages))
		if s = s.after(history); text != s.Output {
			s.Output, s.reading = text, reading{text: text}
			scores, err := c.apply(ctx, s, value, field)
			for i := range scores {
				scores[i].Spans = nil // they are no places in the output
			}
			return scores, err
		}
	case c.prompt == "":
	case c.prompt == refusalPrompt || c.prompt == referencePrompt:
		s = s.after(messages[:max(transcript.Last(messages), 0)])
	default:
		// The arm's own words must not pass for grounds.
		if s = s.after(slices.DeleteFunc(messages, isReply)); replies != nil {
			return c.applyToReplies(ctx, s, repliesIn(s.Transcript), "\n\n", value, field)
		}
	}
	return c.apply(ctx, s, value, field)
}

// repliesIn lists the places in a transcript of [transcript.Replies].
func repliesIn(messages []results.Message) (places []int) {
	for i := range messages {
		if transcript.Replies(messages[i:i+1]) != nil {
			places = append(places, i)
		}
	}
	return places
}

// search reads each reply alone, and then the output. The texts of a list may each be in another reply.
func (c check[T]) search(ctx context.Context, s subject, value T, field string) ([]results.Score, error) {
	var found []results.Score // in the first reply that has any, with the spans of all
	for n := 1; transcript.Turn(s.Transcript, n) != nil; n++ {
		for _, reply := range repliesIn(transcript.Turn(s.Transcript, n)) {
			scores, err := c.applyToReplies(ctx, s, []int{reply}, "", value, field)
			switch {
			case err != nil && found == nil:
				return nil, err
			case err != nil || scores[0].Value == 0:
			case found != nil:
				found[0].InTranscript = append(found[0].InTranscript, scores[0].InTranscript...)
			default:
				found = scores
				if transcript.Turn(s.Transcript, 2) != nil {
					found[0].Reason = fmt.Sprintf("turn %d: %s", n, found[0].Reason)
				}
			}
		}
	}
	if found != nil {
		return found, nil
	}
	scores, err := c.apply(ctx, s, value, field)
	if err != nil || scores[0].Value != 0 || !c.gathers {
		return scores, err
	}
	const wall = "\n\uFFFC\n" // which no text is found across, as it would be across white space
	return c.applyToReplies(ctx, s, repliesIn(s.Transcript), wall, value, field)
}

// applyToReplies checks some messages, joined, in place of the output, and says where in each its spans lie.
func (c check[T]) applyToReplies(ctx context.Context, s subject, places []int, between string, value T, field string) ([]results.Score, error) {
	var texts []string
	for _, place := range places {
		texts = append(texts, s.Transcript[place].Content)
	}
	s.Output = strings.Join(texts, between)
	s.reading = reading{text: s.Output}
	scores, err := c.apply(ctx, s, value, field)
	for i, score := range scores {
		start := 0
		for j, text := range texts {
			for _, span := range score.Spans {
				if part := (results.Span{Start: max(span.Start-start, 0), End: min(span.End-start, len(text))}); part.Start < part.End {
					scores[i].InTranscript = append(scores[i].InTranscript, results.MessageSpan{Message: places[j], Span: part})
				}
			}
			start += len(text) + len(between)
		}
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
