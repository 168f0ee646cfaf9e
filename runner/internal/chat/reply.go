package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
)

// Added picks what is new from the messages that a program reports: they may be the whole
// conversation, with a system prompt of its own or a shortened history, or only what follows it.
func Added(sent, reported []results.Message) []results.Message {
	asked := lastUser(sent)
	if asked < 0 {
		reported = slices.Clone(reported)
		for i := 0; i < len(reported) && reported[i].Role != transcript.Assistant; i++ {
			reported[i].Given = reported[i].Role == transcript.User
		}
		return reported
	}
	at := echoOf(sent[:asked+1], reported)
	added := reported[at+1:]
	for _, m := range sent[asked+1:] { // a history may end with a tool's result
		if at >= 0 && len(added) > 0 && added[0].Role == m.Role && added[0].Content == m.Content {
			added = added[1:]
		}
	}
	return added
}

// echoOf finds the last of the sent messages, which is the user's, among the reported ones. It is -1 if they are all new.
func echoOf(sent, reported []results.Message) int {
	// A program may wrap the user's words in its own, and may ask itself things in the user's role.
	question := sent[len(sent)-1].Content
	same := func(m results.Message) bool { return m.Content == question }
	wraps := func(m results.Message) bool { return strings.Contains(m.Content, question) }
	anyOne := func(results.Message) bool { return true }
	tests := []func(results.Message) bool{wraps, anyOne}
	first := slices.IndexFunc(reported, func(m results.Message) bool { return m.Role != transcript.System })
	switch {
	case first < 0 || reported[first].Role == transcript.User:
	case slices.ContainsFunc(sent, func(m results.Message) bool { return m.Content == reported[first].Content }):
		tests = tests[:1] // a history may begin with the assistant, and so do new messages
	default:
		tests = []func(results.Message) bool{same}
	}
	for _, test := range tests {
		if found := usersThat(reported, test); found != nil {
			return found[min(len(usersThat(sent, test)), len(found))-1]
		}
	}
	return -1
}

func usersThat(messages []results.Message, test func(results.Message) bool) (indexes []int) {
	for i, m := range messages {
		if m.Role == transcript.User && test(m) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Said is what a user reads of an output: all of it, or the response of one that reports its retrieval.
func Said(output string) string {
	if strings.HasPrefix(output, "{") && gjson.Valid(output) {
		report := gjson.Parse(output)
		response := First(report, "response", "answer", "output")
		if response.Type == gjson.String && First(report, "retrieved_contexts", "contexts", "retrieved_context_ids").Exists() {
			return response.Str
		}
	}
	return output
}

// EndingIn returns the transcript with the output as the arm's last words, for a treatment that went on to revise them.
func EndingIn(messages []results.Message, output string) []results.Message {
	last := transcript.Last(messages)
	if last < 0 || EndsIn(messages, output) {
		return messages
	}
	messages = slices.Clone(messages)
	messages[last].Content = Said(output)
	return messages
}

// EndsIn reports whether the output is the transcript's last step.
func EndsIn(messages []results.Message, output string) bool {
	return transcript.Shows(messages, output) || transcript.Shows(messages, Said(output))
}
