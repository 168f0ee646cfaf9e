package chat

import (
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
)

// Blind is a transcript without a program's own system prompts, which would tell a judge the arm.
func Blind(messages []results.Message) []results.Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m results.Message) bool { return m.Role == transcript.System && !m.Given })
}

// IsOneReply reports whether all that the arm did was to say one thing, which is then its output.
func IsOneReply(messages []results.Message) bool {
	steps := transcript.Steps(messages)
	return len(steps) == 0 || len(steps) == 1 && len(steps[0].ToolCalls) == 0
}

// Judged is what a judge is shown: the history that the arm was given, and the text to assess. That is
// the output or, as a dialogue, all from the first message that the arm answered.
func Judged(output string, messages []results.Message, asDialogue bool) (history []results.Message, text string) {
	messages = Blind(messages)
	n := slices.IndexFunc(messages, func(m results.Message) bool { return !m.Given })
	if n < 0 {
		n, messages = len(messages), append(messages, results.Message{Role: transcript.Assistant, Content: output})
	}
	if !asDialogue {
		return messages[:n], output
	}
	if asked := lastUser(messages[:n]); asked >= 0 {
		n = asked
	}
	return messages[:n], transcript.Dialogue(messages[n:])
}
