package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/pyliteral"
)

// roles has OpenAI's names, LangChain's and ShareGPT's.
var roles = map[string]string{
	"system": transcript.System, "developer": transcript.System, "user": transcript.User, "human": transcript.User,
	"assistant": transcript.Assistant, "ai": transcript.Assistant, "gpt": transcript.Assistant, "chatgpt": transcript.Assistant,
	"bing": transcript.Assistant, "bard": transcript.Assistant, "model": transcript.Assistant, "function_call": transcript.Assistant,
	"tool": transcript.Tool, "function": transcript.Tool, "observation": transcript.Tool, "function_response": transcript.Tool,
	"function_call_output": transcript.Tool, "tool_call": transcript.Assistant, "tool_response": transcript.Tool,
	"mcp_call": transcript.Assistant, "web_search_call": transcript.Assistant, "file_search_call": transcript.Assistant,
	"code_interpreter_call": transcript.Assistant,
}

// Role is OpenAI's name for a role, if it has one.
func Role(name string) string { return cmp.Or(roles[strings.ToLower(name)], name) }

// A Chat is a list of messages that was read from JSON.
type Chat struct {
	Messages []results.Message
	// Unsendable says why no model can be given the messages as their author meant them.
	Unsendable error

	// items are the list's items as they were written, and origins has the item of each message.
	items   []gjson.Result
	origins []int
	// foreign is set if a speaker has none of the known roles.
	foreign bool
}

// Parse reads a list of messages, or an object around one. It returns nil for any other JSON.
func Parse(raw string) *Chat {
	list := pyliteral.Parse(raw)
	c := &Chat{}
	if list.IsObject() {
		if len(list.Map()) > 1 {
			c.Unsendable = errors.New("it has other members beside its messages")
		}
		list = list.Get("messages")
	}
	if !list.IsArray() || !slices.ContainsFunc(list.Array(), isMessage) {
		return nil
	}
	c.items = list.Array()
	var open []string // the ids of the calls that have no result yet
	for i, item := range c.items {
		messages, err := read(item, i)
		for _, m := range messages {
			for _, call := range transcript.Calls(m) {
				open = append(open, call.ID)
				if call.Name == "" {
					m.Unread = "has a tool call whose name cannot be read"
				}
			}
			switch at := slices.IndexFunc(open, func(id string) bool { return id == cmp.Or(m.ToolCallID, id) }); {
			case m.Role != transcript.Tool:
			case at < 0:
				m.Unread = "is a tool's result that answers no call"
				err = errors.New(m.Unread)
			default:
				m.ToolCallID = open[at]
				open = slices.Delete(open, at, at+1)
			}
			c.foreign = c.foreign || roles[m.Role] == ""
			c.Messages, c.origins = append(c.Messages, m), append(c.origins, i)
		}
		if err != nil && c.Unsendable == nil {
			c.Unsendable = fmt.Errorf("message %d %w", i+1, err)
		}
	}
	return c
}

// parts finds a message's role and content, also in LangChain's stored forms and in a pair.
func parts(m gjson.Result) (role string, content, whole gjson.Result) {
	if pair := m.Array(); m.IsArray() && len(pair) == 2 && roles[pair[0].Str] != "" {
		return pair[0].Str, pair[1], gjson.Result{}
	}
	class := strings.TrimSuffix(m.Get("id|@reverse|0").Str, "Message")
	role = strings.ToLower(strings.TrimSpace(cmp.Or(m.Get("role").Str, m.Get("from").Str, class, m.Get("type").Str)))
	for _, key := range []string{"data", "kwargs"} {
		if inner := m.Get(key); inner.IsObject() {
			m = inner
		}
	}
	if m.Get("parts.0").Exists() { // beside them, the AI SDK's content is only their text
		return role, m.Get("parts"), m
	}
	return role, First(m, "content", "value", "parts", "text", "output"), m
}

// First returns the first of an object's members that is not null.
func First(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if v := object.Get(path); v.Type != gjson.Null {
			return v
		}
	}
	return gjson.Result{}
}

func isMessage(m gjson.Result) bool {
	role, content, _ := parts(m)
	if roles[role] == transcript.Tool || role == "model" { // words that other lists have too
		return content.Exists() && m.Get("role").Exists()
	}
	return roles[role] != "" || m.Get("role").Exists() && content.Exists()
}

// read makes messages of the list's nth item: several, if it holds tools' results as Anthropic's
// messages do. With an error they are still fit to be shown, but not to be sent.
func read(item gjson.Result, n int) (messages []results.Message, err error) {
	role, content, m := parts(item)
	if role == "reasoning" || role == "mcp_list_tools" {
		return nil, nil
	}
	// openai/evals marks the turns of an example with a name.
	name := m.Get("name").Str
	if example, ok := strings.CutPrefix(name, "example_"); ok && roles[example] != "" {
		role, name = example, ""
	}
	calls, unread := callsOf(m)
	switch {
	case role == "function_call" || role == "tool_call":
		calls, content, name = pyliteral.Parse(cmp.Or(content.Raw, m.Raw)).Array(), gjson.Result{}, ""
	case strings.HasSuffix(role, "_call") && roles[role] != "": // a tool that OpenAI ran
		calls, content, name = m.Array(), gjson.Result{}, ""
	case roles[role] == transcript.Tool:
		unread = ""
	}
	var texts []string
	own := func() results.Message {
		return results.Message{Role: cmp.Or(roles[role], role), Content: strings.Join(texts, "\n"), ToolCalls: encodeCalls(calls, n), Unread: unread}
	}
	for _, part := range content.Array() {
		switch kind, part := kindOf(part); {
		case part.Type != gjson.JSON:
			texts = append(texts, part.String())
		case isCall(kind) && roles[role] != transcript.Tool:
			calls = append(calls, part)
		case isResult(kind):
			if len(calls) > 0 { // the service ran the tool within one message
				messages = append(messages, own())
				texts, calls = nil, nil
			}
			result := First(part, "content.0.text", "content", "output.value", "output", "result", "response").String()
			messages = append(messages, results.Message{Role: transcript.Tool, Content: result, ToolCallID: First(part, idKeys...).Str})
		case strings.HasSuffix(kind, "thinking"), kind == "reasoning", kind == "step-start":
		case First(part, "text", "refusal").Exists():
			texts = append(texts, First(part, "text", "refusal").String())
		case roles[role] == transcript.Tool:
			texts = append(texts, part.Raw)
		case kind == "":
			texts, err = append(texts, part.Raw), errors.New("holds more than text")
			unread = "has a part that cannot be read"
		default:
			texts, err = append(texts, "["+kind+"]"), errors.New("holds more than text")
			if !isMedia(kind) {
				unread = fmt.Sprintf("has a part of the unknown type %.40q", kind)
			}
		}
	}
	if refusal := m.Get("refusal").Str; refusal != "" {
		texts = append(texts, refusal)
	}
	switch {
	case roles[role] == "":
		err = fmt.Errorf("has the role %.40q", role)
		unread = err.Error()
	case texts == nil && messages != nil && len(calls) == 0:
		return messages, err
	case name != "" && roles[role] != transcript.Tool:
		err = errors.New("has a name")
	case texts == nil && len(calls) == 0 && roles[role] != transcript.Tool:
		err = errors.New("has no content")
	}
	last := own()
	if last.Role == transcript.Tool {
		last.ToolCallID = First(m, "tool_call_id", "call_id", "toolCallId").Str
	}
	return append(messages, last), err
}

func list(items []string) json.RawMessage {
	return json.RawMessage("[" + strings.Join(items, ",") + "]")
}

// encode writes texts and messages, which always can be.
func encode[T string | []results.Message](v T) json.RawMessage {
	var b strings.Builder
	_ = results.NewEncoder(&b).Encode(v)
	return json.RawMessage(strings.TrimSpace(b.String()))
}

// Tools reads a list of tools, and writes it in OpenAI's form. A tool may be a bare function, or in Anthropic's form.
func Tools(raw string) (json.RawMessage, error) {
	tools := pyliteral.Parse(raw)
	if tools.Get("tools").IsArray() {
		tools = tools.Get("tools")
	}
	var items []string
	for i, tool := range tools.Array() {
		switch name := First(tool, "function.name", "name"); {
		case name.Str == "":
			return nil, fmt.Errorf("tool %d is no function with a name", i+1)
		case tool.Get("type").Exists():
			items = append(items, tool.Raw)
		case tool.Get("function").Exists():
			items = append(items, `{"type":"function","function":`+tool.Get("function").Raw+"}")
		default:
			items = append(items, `{"type":"function","function":`+tool.Get(`{name,description,parameters,"parameters":input_schema,strict}`).Raw+"}")
		}
	}
	if items == nil {
		return nil, nil
	}
	return list(items), nil
}
