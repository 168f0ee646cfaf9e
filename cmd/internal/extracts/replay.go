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
			raws = append(raws, item.Raw)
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

// isMasked reports whether a case lacks some of what the user sent.
func isMasked(e dataset.Episode) bool {
	text := string(e.JSON())
	return slices.ContainsFunc([]string{"[masked]", "[redacted]", "[withheld]"}, func(mark string) bool { return strings.Contains(text, mark) })
}
