package providers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/tidwall/gjson"
)

// A toolCall is in the form of OpenAI's chat API.
type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	// Extra holds Gemini's signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// newToolCall takes arguments as text or, as some servers and people write them, as an object.
func newToolCall(id string, function gjson.Result) toolCall {
	call := toolCall{ID: id, Type: "function"}
	call.Function.Name, call.Function.Arguments = function.Get("name").Str, function.Get("arguments").String()
	return call
}

// readToolCalls reads the calls of a chat's nth message, and gives an id to each that has none.
func readToolCalls(list []byte, n int) (calls []toolCall) {
	for i, item := range elements(list) {
		call := newToolCall(cmp.Or(item.Get("id").String(), fmt.Sprintf("call_%d_%d", n, i)), item.Get("function"))
		call.Extra = objectOf([]byte(item.Raw))["extra_content"]
		calls = append(calls, call)
	}
	return calls
}

func elements(array []byte) []gjson.Result { return gjson.ParseBytes(array).Array() }

// isList also takes null, and nothing at all.
func isList(data []byte) bool {
	value := gjson.ParseBytes(data)
	return len(data) == 0 || json.Valid(data) && (value.IsArray() || value.Type == gjson.Null)
}

func (m Message) check() error {
	if !isList(m.ToolCalls) {
		return errors.New("its tool calls are not a JSON array")
	}
	for _, call := range readToolCalls(m.ToolCalls, 0) {
		if call.Function.Name == "" {
			return errors.New("a tool call has no function.name")
		}
	}
	return nil
}

func checkTools(tools json.RawMessage) error {
	if !isList(tools) {
		return errors.New("the tools are not a JSON array")
	}
	for i, item := range elements(tools) {
		tool := objectOf([]byte(item.Raw))
		switch kind := tool.text("type"); {
		case kind != "" && kind != "function": // a service's own tools are billed apart from tokens
			return fmt.Errorf("tool %d has the type %q, and only functions can be sent", i+1, kind)
		case respellFunction(tool, true).text("name") == "":
			return fmt.Errorf("tool %d has no name", i+1)
		}
	}
	return nil
}

// spellTools writes tools for the Responses API, or else for chat.
func spellTools(tools json.RawMessage, responses bool) json.RawMessage {
	var spelt []object
	for _, item := range elements(tools) {
		tool := respellFunction(objectOf([]byte(item.Raw)), responses)
		if responses && item.Get("function").Exists() && tool["strict"] == nil {
			tool["strict"] = encode(false) // as in chat: Responses would make every argument required
		}
		spelt = append(spelt, tool)
	}
	if spelt == nil {
		return nil
	}
	return encode(spelt)
}

// respellFunction writes a tool, or the choice of one, flat or with its members under "function".
func respellFunction(tool object, flat bool) object {
	function := maps.Clone(tool)
	maps.Copy(function, objectOf(function.take("function")))
	delete(function, "type")
	if !flat {
		function = object{"function": encode(function)}
	}
	function["type"] = encode("function")
	return function
}

func toolNames(tools json.RawMessage) (names []string) {
	for _, tool := range elements(tools) {
		names = append(names, cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str))
	}
	return names
}

// readTurn adds to an answer the tool calls of a chat reply, and what must go back with them.
func (a *answer) readTurn(body []byte, sent *outgoing) {
	message := objectOf([]byte(gjson.GetBytes(body, "choices.0.message").Raw))
	kept := native{Members: object{}}
	for _, name := range []string{"reasoning_content", "reasoning_details", "extra_content"} {
		if gjson.ParseBytes(message[name]).Type != gjson.Null {
			kept.Members[name] = message[name]
		}
	}
	calls := readToolCalls(message["tool_calls"], len(sent.messages))
	for i, call := range calls {
		if call.Extra != nil {
			kept.Extras = append(kept.Extras, extra{i, call.Extra})
			calls[i].Extra = nil
		}
	}
	a.keep(calls, kept, sent)
}

func (a *answer) keep(calls []toolCall, kept native, sent *outgoing) {
	if calls != nil && sent.tools != nil {
		a.toolCalls = encode(calls)
	}
	if len(kept.Members)+len(kept.Extras)+len(kept.Items) > 0 {
		kept.Model = sent.model
		a.native = encode(kept)
	}
}
