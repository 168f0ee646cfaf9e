package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A ToolCall is a model's call of a function. Its arguments need not be valid JSON.
type ToolCall struct{ Name, Arguments string }

var callMark = regexp.MustCompile(`call:([\w-]+)`)

// MarkedCalls returns the calls that the prompt spells out, as in call:get_weather{"city":"Oslo"}
// or call:get_time, and none once a tool has answered.
func (r Request) MarkedCalls() (calls []ToolCall) {
	if r.Results != nil {
		return nil
	}
	for _, at := range callMark.FindAllStringSubmatchIndex(r.Prompt, -1) {
		arguments := json.RawMessage("{}")
		if rest := r.Prompt[at[1]:]; strings.HasPrefix(rest, "{") && json.NewDecoder(strings.NewReader(rest)).Decode(&arguments) != nil {
			arguments = json.RawMessage(rest)
		}
		calls = append(calls, ToolCall{r.Prompt[at[2]:at[3]], string(arguments)})
	}
	return calls
}

// The server keeps nothing. It knows its own calls by their ids, and what it sent with them follows from those.
var ownCall = regexp.MustCompile(`^fk\d{7}$`)

func (a *answer) callID(i int) string { return fmt.Sprintf("fk%04d%03d", len(a.req.messages), i) }

func opensTurn(id string) bool { return ownCall.MatchString(id) && strings.HasSuffix(id, "000") }

func seal(id string) string { return "sealed-" + id }

// toolMembers returns what a chat message has besides its content, each member after a comma.
func (a *answer) toolMembers() (members string) {
	if a.req.Service == "deepseek" && a.req.Tools != nil {
		members = `,"reasoning_content":` + quote(seal(a.callID(0)))
	}
	var calls []string
	for i, call := range a.calls {
		signature := ""
		if i == 0 && a.req.signs() {
			signature = `,"extra_content":{"google":{"thought_signature":` + quote(seal(a.callID(0))) + `}}`
		}
		calls = append(calls, fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%s,"arguments":%s}%s}`,
			a.callID(i), quote(call.Name), quote(call.Arguments), signature))
	}
	if calls != nil {
		members += `,"tool_calls":[` + strings.Join(calls, ",") + `]`
	}
	return members
}

func (r Request) signs() bool {
	maker, model := r.maker()
	return maker == "gemini" && strings.HasPrefix(model, "gemini-3")
}

// toolObjection returns the words with which a service would refuse a request's tools or history, or "".
func toolObjection(r Request, f fields) string {
	for _, tool := range f["tools"].Array() {
		if tool.Get("name").Exists() != r.Responses || tool.Get("function.name").Exists() == r.Responses {
			return "A tool is not in the form of this API."
		}
	}
	if f["tool_choice"].IsObject() && f["tool_choice"].Get("function").Exists() == r.Responses {
		return "tool_choice is not in the form of this API."
	}
	if r.Responses {
		return responsesObjection(r, f)
	}
	if r.Tools != nil && r.refusesToolsInChat(f.effort()) {
		return "This model takes no function tools with that reasoning_effort in /v1/chat/completions. Use /v1/responses."
	}
	var open []string
	for _, m := range r.messages {
		if m["role"].Str == "tool" {
			i := slices.Index(open, m["tool_call_id"].Str)
			if i < 0 || !m["content"].Exists() {
				return "A tool message must have content, and answer one of the tool calls before it."
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if why := r.turnObjection(m); why != "" {
			return why
		}
		for _, id := range m["tool_calls"].Get("#.id").Array() {
			open = append(open, id.Str)
		}
	}
	if len(open) > 0 {
		return "A tool call has no tool message that answers it."
	}
	return ""
}

func (r Request) refusesToolsInChat(effort string) bool {
	maker, model := r.maker()
	is := func(prefix string) bool { return maker == "openai" && strings.HasPrefix(model, prefix) }
	return is("gpt-6.") || is("gpt-6-astra") || (is("gpt-6") || is("gpt-5.6")) && effort != "none" ||
		is("gpt-5.4") && cmp.Or(effort, "none") != "none"
}

var mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

func (r Request) turnObjection(m fields) string {
	first := m["tool_calls"].Get("0")
	id, signature := first.Get("id").Str, first.Get("extra_content.google.thought_signature").Str
	reasoning := m["reasoning_content"]
	switch {
	case r.Service == "deepseek" && r.Tools != nil && m["role"].Str == "assistant" && reasoning.Type != gjson.String:
		return "In thinking mode, reasoning_content must be passed back."
	case !first.Exists():
	case first.Get("function.arguments").Type != gjson.String:
		return "A tool call's arguments must be a string."
	case r.signs() && signature != seal(id) && signature != "skip_thought_signature_validator":
		return "A function call lacks its thought_signature."
	case r.Service == "mistral" && !mistralID.MatchString(id):
		return "A tool call's id must be nine letters or digits."
	case r.Service == "mistral" && (reasoning.Exists() || signature != ""):
		return "A message with tool calls holds extra inputs, which are not permitted."
	}
	return ""
}
