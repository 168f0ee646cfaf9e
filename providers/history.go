package providers

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// native is what [Message.Native] holds. It goes back only to the model that wrote it, as no other can verify it.
type native struct {
	Model string `json:"model"`
	// Members and Extras belong to a chat message and to its tool calls.
	Members object  `json:"members,omitempty"`
	Extras  []extra `json:"extras,omitempty"`
	// Items is the whole output of the Responses API.
	Items []json.RawMessage `json:"items,omitempty"`
}

type extra struct {
	Call    int             `json:"call"`
	Content json.RawMessage `json:"content"`
}

// A turn is a message whose tool calls and results are paired by ids that the service takes.
type turn struct {
	Message
	calls  []toolCall
	native native
	// function is the one whose result a tool's message holds.
	function string
}

// unsigned stands in for the signature of a call that Gemini did not make.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

var (
	nineCharacters = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	plainID        = regexp.MustCompile(`^[\w-]{1,40}$`)
	// callIDs holds the ids that a service takes, if not all. A history may come from another.
	callIDs = map[string]*regexp.Regexp{"mistral": nineCharacters, "openai": plainID, "azure": plainID, "anthropic": plainID, "bedrock": plainID}
)

func (m Message) usesTools() bool { return m.Role == "tool" || len(elements(m.ToolCalls)) > 0 }

func (o *outgoing) history() []turn {
	turns := make([]turn, len(o.messages))
	var open []toolCall // under their ids as given
	var foreign bool    // whether another model made them
	spell := func(id string) string {
		if form := callIDs[o.provider]; foreign && form != nil && !form.MatchString(id) {
			return digest(id)[:9]
		}
		return id
	}
	for i, m := range o.messages {
		t := turn{Message: m, calls: readToolCalls(m.ToolCalls, i)}
		if json.Unmarshal(m.Native, &t.native) != nil || t.native.Model != o.model {
			t.native = native{}
		}
		if t.calls != nil {
			open, foreign = slices.Clone(t.calls), t.native.Model == ""
		}
		for j := range t.calls {
			call := &t.calls[j]
			call.ID, call.Function.Arguments = spell(call.ID), cmp.Or(call.Function.Arguments, "{}")
		}
		// A result that names no call answers the first that is still open.
		j := slices.IndexFunc(open, func(c toolCall) bool { return m.ToolCallID == "" || c.ID == m.ToolCallID })
		if m.Role == "tool" && j >= 0 {
			t.ToolCallID, t.function = spell(open[j].ID), open[j].Function.Name
			open = slices.Delete(open, j, j+1)
		}
		turns[i] = t
	}
	return turns
}

// chatMessages writes the history for the chat API.
func (o *outgoing) chatMessages() json.RawMessage {
	google := o.provider == "gemini" || o.provider == "vertex"
	var messages []object
	for i, t := range o.history() {
		m := object{"role": encode(t.Role), "content": o.content(i)}
		if t.Role == "assistant" && o.provider == "deepseek" && o.tools != nil {
			m["reasoning_content"] = encode("")
		}
		for name, value := range t.native.Members {
			m[name] = value
		}
		if t.calls != nil {
			m["tool_calls"] = encode(t.signedCalls(google && wantsSignatures(o.settings.Model)))
		}
		if t.calls != nil && t.Content == "" {
			m["content"] = json.RawMessage("null")
		}
		if t.Role == "tool" {
			m["tool_call_id"] = encode(t.ToolCallID)
		}
		if t.function != "" && (google || o.provider == "mistral") {
			m["name"] = encode(t.function)
		}
		messages = append(messages, m)
	}
	return encode(messages)
}

// signedCalls gives calls their signatures back. Of parallel calls, only the first needs one.
func (t turn) signedCalls(required bool) []toolCall {
	for i := range t.calls {
		if !required {
			t.calls[i].Extra = nil
		}
	}
	for _, e := range t.native.Extras {
		if e.Call >= 0 && e.Call < len(t.calls) {
			t.calls[e.Call].Extra = e.Content
		}
	}
	if required && t.calls[0].Extra == nil {
		t.calls[0].Extra = json.RawMessage(unsigned)
	}
	return t.calls
}

// wantsSignatures holds from Gemini 3 on, and for names like gemini-flash-latest.
func wantsSignatures(model string) bool {
	version := geminiVersion(model)
	return version >= 3 || version == 0 && strings.HasPrefix(geminiName(model), "gemini-")
}
