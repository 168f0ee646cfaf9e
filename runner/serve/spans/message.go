package spans

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
)

type message struct {
	Role    string
	Content string            `json:",omitzero"`
	Calls   []transcript.Call `json:",omitzero"`
	// Answers is the id of the call whose result this is.
	Answers string `json:",omitzero"`
}

func (m message) hasText() bool { return strings.TrimSpace(m.Content) != "" }

func (m message) stored() results.Message {
	return results.Message{Role: m.Role, Content: m.Content, ToolCalls: transcript.Encode(m.Calls), ToolCallID: m.Answers}
}

// said is a message with a text, or none.
func said(role, text string) []message {
	if text == "" {
		return nil
	}
	return []message{{Role: role, Content: text}}
}

// newCall gives a call that has no id one that its copy in a later prompt gets too.
func newCall(id, name, arguments string) transcript.Call {
	return transcript.Call{ID: cmp.Or(id, fmt.Sprintf("call_%x", hash(name, strings.Join(strings.Fields(arguments), "")))), Name: name, Arguments: arguments}
}

func readCall(call gjson.Result) transcript.Call {
	name, arguments := chat.ReadCall(call)
	return newCall(chat.First(call, "call_id", "toolCallId", "id").Str, cmp.Or(name, call.Get("toolName").Str), arguments.String())
}

// readMessages reads a list of messages. Any other text is one message, unless it is such a list cut short.
func readMessages(text, role string) (messages []message) {
	list := parse(text)
	if list.Type == gjson.String && (strings.HasPrefix(text, `[{"role"`) || strings.HasPrefix(text, `[{"parts"`)) || text == "[]" {
		return nil
	} else if !list.IsArray() || !chat.First(list, "0.role", "0.parts", "0.type").Exists() {
		return said(role, text)
	}
	for _, m := range list.Array() {
		messages = append(messages, readMessage(m, role)...)
	}
	return messages
}

// readMessage reads a message in the form of the conventions, OpenAI's two APIs, Anthropic or the AI SDK.
func readMessage(m gjson.Result, role string) []message {
	content := chat.First(m, "parts", "content", "refusal")
	if kind := m.Get("type").Str; kind != "" && kind != "message" && !m.Get("role").Exists() {
		return readContent(message{Role: transcript.Assistant}, m) // the Responses API has parts among its messages
	}
	own := message{Role: cmp.Or(m.Get("role").Str, role), Answers: chat.First(m, "tool_call_id", "id").Str}
	for _, call := range chat.First(m, "tool_calls", "function_call").Array() {
		own.Calls = append(own.Calls, readCall(call))
	}
	return readContent(own, content)
}

// readContent fills a message with its text or its parts, of which a tool's result is a message of its own.
// It leaves out reasoning and media, and says so where a user sent media.
func readContent(m message, content gjson.Result) (messages []message) {
	m.Role = chat.Role(m.Role)
	if m.Role != transcript.Tool {
		m.Answers = ""
	}
	if strings.HasPrefix(content.Str, `[{"type"`) && m.Role != transcript.Assistant && m.Role != transcript.Tool { // parts, where only text fits
		content = parse(content.Str)
	}
	var texts []string
	for _, item := range content.Array() {
		switch kind := strings.ReplaceAll(item.Get("type").Str, "-", "_"); kind {
		case "text", "input_text", "output_text", "refusal":
			texts = append(texts, chat.First(item, "content", "text", "refusal").String())
		case "tool_call", "tool_use", "function_call":
			m.Calls = append(m.Calls, readCall(item))
		case "tool_call_response", "tool_result", "function_call_output":
			if texts != nil || m.Calls != nil {
				m.Content = strings.Join(texts, "\n")
				messages, m, texts = append(messages, m), message{Role: m.Role}, nil
			}
			result := chat.First(item, "response", "result", "output.value", "output", "content.0.text", "content").String()
			id := chat.First(item, "call_id", "toolCallId", "tool_use_id", "id").Str
			messages = append(messages, message{Role: transcript.Tool, Content: result, Answers: id})
		default:
			if kind == "" || m.Role == transcript.Tool {
				texts = append(texts, cmp.Or(item.Get("text").Str, item.String()))
			} else if m.Role == transcript.User {
				texts = append(texts, results.Attachment)
			}
		}
	}
	if texts == nil && m.Calls == nil && messages != nil {
		return messages
	}
	m.Content = strings.Join(texts, "\n")
	return append(messages, m)
}

func asContent(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// reply makes one message of a model's output, which may be several choices or one item after another.
// An output with tools' results is a whole loop, and stays as it is.
func reply(output []message) []message {
	if len(output) == 0 || slices.ContainsFunc(output, func(m message) bool { return m.Role == transcript.Tool }) {
		return output
	}
	one := message{Role: transcript.Assistant}
	for _, m := range output {
		one.Content, one.Calls = cmp.Or(one.Content, m.Content), append(one.Calls, m.Calls...)
	}
	return []message{one}
}

// usedTool fills the part of a tool's span.
func (p *part) usedTool(id, name, arguments, result string) {
	call := newCall(id, name, arguments)
	if quoted := parse(result); quoted.Type == gjson.String {
		result = quoted.Str
	}
	p.Kind, p.Output = toolCall, []message{{Role: transcript.Assistant, Calls: []transcript.Call{call}}, {Role: transcript.Tool, Content: result, Answers: call.ID}}
}

func wantsTools(finishReason string) bool {
	reason := strings.ToLower(finishReason)
	return strings.Contains(reason, "tool") || strings.Contains(reason, "function_call")
}
