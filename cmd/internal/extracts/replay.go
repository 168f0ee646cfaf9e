package extracts

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/dataset"
)

// replay makes a case of what a user said in a chat, without the system prompts, which the case is to test anew.
// It returns the names of the arguments that it has dealt with, and none for a trace that is no chat.
func replay(e dataset.Episode, t *results.Trial) (_ dataset.Episode, used []string) {
	arguments := gjson.ParseBytes(t.Inputs)
	input := arguments.Get("input")
	for _, name := range []string{"messages", "input"} {
		messages := slices.DeleteFunc(arguments.Get(name).Array(), func(m gjson.Result) bool {
			role := m.Get("role").Str
			// A result that names no call is refused by every service.
			return role == transcript.System || role == "developer" || role == transcript.Tool && m.Get("tool_call_id").Str == ""
		})
		for i, m := range slices.Backward(messages) {
			if m.Get("role").Str == transcript.User {
				return withChat(e, messages[:i], m), []string{"input", name, "system"}
			}
		}
	}
	for name := range arguments.Map() {
		if !slices.Contains([]string{"input", "system", "model", "service"}, name) {
			return e, nil
		}
	}
	if input.Type != gjson.String && t.Span == "" {
		return e, nil
	}
	return e.With("input", encode(input.Str)), []string{"input", "system"}
}

// withChat has the last message as a turn, so that a prompt may wrap it, unless it holds more than text.
func withChat(e dataset.Episode, history []gjson.Result, last gjson.Result) dataset.Episode {
	list := func(items ...gjson.Result) json.RawMessage {
		var raws []string
		for _, item := range items {
			raws = append(raws, strings.Replace(item.Raw, `,"given":false,"bare":false`, "", 1)) // which older traces have
		}
		return json.RawMessage("[" + strings.Join(raws, ",") + "]")
	}
	text := last.Get("content")
	if text.Type != gjson.String {
		return e.With("input", list(append(history, last)...))
	}
	e = e.With("input", json.RawMessage(text.Raw))
	if len(history) == 0 {
		return e
	}
	return e.With("messages", list(history...)).With("turns", list(text))
}

// isIncomplete reports whether a trace lacks some of what its model was given: in the arguments, the system prompt or a tool's result.
func isIncomplete(t *results.Trial) bool {
	given := string(t.Inputs)
	for i, m := range t.Transcript {
		if i < len(t.Transcript)-1 || t.Output == "" { // the last is the answer
			given += m.Content + string(m.ToolCalls)
		}
	}
	marks := []string{"[masked]", "[redacted]", "[withheld]", results.Attachment}
	// A masked number leaves only a null.
	maskedInput := func(did results.Intervention) bool { return did.On == "input" && did.Action == results.Mask }
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(given, mark) }) || slices.ContainsFunc(t.Guardrails, maskedInput)
}
