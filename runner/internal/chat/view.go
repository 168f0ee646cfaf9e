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
	return len(steps) == 0 || len(steps) == 1 && steps[0].ToolCalls == nil
}

// Split parts a transcript into the history that the arm was given, and the rest.
func Split(messages []results.Message) (history, rest []results.Message) {
	messages = Blind(messages)
	n := slices.IndexFunc(messages, func(m results.Message) bool { return !m.Given })
	if n < 0 {
		return messages, nil
	}
	return messages[:n], messages[n:]
}

// Judged is what a judge assesses: the one reply, or else the dialogue from the first message that the arm answered.
func Judged(output string, messages []results.Message) string {
	if IsOneReply(messages) {
		return output
	}
	return Exchange(output, messages)
}

// Exchange is [Judged] as a dialogue, even of one reply.
func Exchange(output string, messages []results.Message) string {
	history, rest := Split(messages)
	if rest == nil {
		rest = []results.Message{{Role: transcript.Assistant, Content: output}}
	}
	if asked := lastUser(history); asked >= 0 {
		rest = slices.Concat(history[asked:], rest)
	}
	return transcript.Dialogue(rest)
}
