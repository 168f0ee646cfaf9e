// Package transcript reads the messages that led to an output: who said what, and which tools were called.
package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// The roles of messages.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// A Call is one use of a tool. Arguments is JSON, unless the model wrote something else.
type Call struct{ ID, Name, Arguments string }

// Calls lists the tools that some messages call, in order.
func Calls(messages ...results.Message) (calls []Call) {
	for _, m := range messages {
		for _, c := range gjson.ParseBytes(m.ToolCalls).Array() {
			calls = append(calls, Call{c.Get("id").Str, c.Get("function.name").Str, c.Get("function.arguments").String()})
		}
	}
	return calls
}

// Encode writes calls as a message holds them.
func Encode(calls []Call) json.RawMessage {
	var items []string
	quoted := func(text string) []byte {
		out, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced all the same
		return out
	}
	for _, c := range calls {
		items = append(items, fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quoted(c.ID), quoted(c.Name), quoted(c.Arguments)))
	}
	if items == nil {
		return nil
	}
	return json.RawMessage("[" + strings.Join(items, ",") + "]")
}

func isStep(m results.Message) bool { return m.Role == Assistant && !m.Given }

// Steps lists the assistant's messages that the arm made itself.
func Steps(messages []results.Message) []results.Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m results.Message) bool { return !isStep(m) })
}

// Replies lists all that the arm said to its user.
func Replies(messages []results.Message) (texts []string) {
	for _, m := range Steps(messages) {
		if strings.TrimSpace(m.Content) != "" {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

// Last is the index of the arm's last step, or -1.
func Last(messages []results.Message) int {
	for i, m := range slices.Backward(messages) {
		if isStep(m) {
			return i
		}
	}
	return -1
}

// Output is the text of the arm's last step or, if that has none, its tool calls.
func Output(messages []results.Message) string {
	i := Last(messages)
	switch {
	case i < 0:
		return ""
	case strings.TrimSpace(messages[i].Content) == "":
		return string(messages[i].ToolCalls)
	}
	return messages[i].Content
}

// Shows reports whether the output is the text or the tool calls of the arm's last step.
func Shows(messages []results.Message, output string) bool {
	i := Last(messages)
	return i >= 0 && output != "" && (messages[i].Content == output || string(messages[i].ToolCalls) == output)
}

// Turn returns the transcript as it stood after the arm's nth turn, counted from 1,
// with all before that turn as given. It is nil if there are fewer turns.
func Turn(messages []results.Message, n int) []results.Message {
	messages = slices.Clone(messages)
	answered := false
	for i, m := range messages {
		if answered && m.Given && m.Role == User {
			if n == 1 {
				return messages[:i]
			}
			n, answered = n-1, false
		}
		answered = answered || isStep(m)
		messages[i].Given = m.Given || n > 1
	}
	if n > 1 || !answered {
		return nil
	}
	return messages
}

// Dialogue prints messages for a reader or a judge. Only the line that names a
// speaker starts at the margin, so no text can pass for another message.
func Dialogue(messages []results.Message) string {
	var lines []string
	indent := strings.NewReplacer("\r\n", "\n  ", "\n", "\n  ", "\r", "\n  ", "\u2028", "\n  ", "\u2029", "\n  ")
	say := func(speaker, text string) { lines = append(lines, indent.Replace(speaker+": "+text)) }
	tools := map[string]string{}
	for _, m := range messages {
		switch {
		case m.Role == Tool:
			say(cmp.Or(tools[m.ToolCallID], "a tool")+" returns", m.Content)
		case m.Content != "" || len(m.ToolCalls) == 0:
			say(m.Role, m.Content)
		}
		for _, c := range Calls(m) {
			tools[c.ID] = "tool " + c.Name
			say(m.Role+" calls "+c.Name, c.Arguments)
		}
	}
	return strings.Join(lines, "\n")
}
