package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/internal/textfile"
)

// ArgumentKeys are the names under which a call has its arguments.
var ArgumentKeys = []string{"args", "arguments", "input", "parameters", "input_parameters"}

// idKeys are the names under which a call, or a part that answers it, has its id.
var idKeys = []string{"call_id", "tool_use_id", "toolCallId", "toolUseId", "id"}

// callsOf finds the calls that stand beside a message's content. Without any, it names a member that may hold some.
func callsOf(m gjson.Result) (calls []gjson.Result, unread string) {
	for _, object := range []gjson.Result{m, m.Get("additional_kwargs")} {
		for key, member := range object.ForEach {
			name := strings.ToLower(strings.ReplaceAll(key.Str, "_", ""))
			switch items := pyliteral.Parse(member.Raw); {
			case items.Type != gjson.JSON || len(items.Array()) == 0:
			case name == "toolcalls" || name == "functioncall":
				return items.Array(), ""
			case name != "tools" && hasAny(name, "tool", "call", "function"):
				unread = fmt.Sprintf("has the unknown member %.40q", key.Str)
			}
		}
	}
	return nil, unread
}

// kindOf is a part's type. Gemini and Bedrock have none, and put a call or a result under a key.
func kindOf(part gjson.Result) (kind string, inner gjson.Result) {
	if call := First(part, "functionCall", "function_call", "toolUse"); call.IsObject() {
		return "tool_use", call
	}
	if result := First(part, "functionResponse", "function_response", "toolResult"); result.IsObject() {
		return "tool_result", result
	}
	if part.Get("reasoningContent").Exists() {
		return "reasoning", part
	}
	return part.Get("type").Str, part
}

func isCall(kind string) bool {
	return strings.HasSuffix(kind, "tool_use") || kind == "tool-call" || kind == "tool_call"
}

func isResult(kind string) bool {
	return strings.HasSuffix(kind, "tool_result") || kind == "tool-result"
}

// isMedia reports a part that is no text, and surely no call.
func isMedia(kind string) bool {
	return !hasAny(kind, "tool", "call") && hasAny(kind, "image", "audio", "file", "document", "source")
}

func hasAny(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// ReadCall finds a tool's name and arguments, as the usual libraries and datasets write them.
func ReadCall(call gjson.Result) (name string, arguments gjson.Result) {
	if inner := call.Get("function"); inner.IsObject() {
		call = inner
	}
	arguments = First(call, ArgumentKeys...)
	if strings.HasPrefix(arguments.Str, `"`) && gjson.Valid(arguments.Str) { // some files encode them twice
		arguments = gjson.Parse(arguments.Str)
	}
	return First(call, "name", "tool", "toolName").Str, pyliteral.Parse(arguments.Raw)
}

// encodeCalls writes the calls of the nth item in OpenAI's form.
func encodeCalls(calls []gjson.Result, n int) json.RawMessage {
	var ids []string
	var read []transcript.Call
	for i, call := range calls {
		id, kind := cmp.Or(First(call, idKeys...).Str, fmt.Sprintf("call_%d_%d", n+1, i+1)), call.Get("type").Str
		if isCall(kind) && slices.Contains(ids, id) { // LangChain has it among the calls too
			continue
		}
		name, arguments := ReadCall(call)
		if tool, ok := strings.CutSuffix(kind, "_call"); ok && name == "" && hasAny(tool, "search", "interpreter") {
			name = tool
		}
		text := textfile.Unescape(cmp.Or(arguments.String(), "{}"))
		if arguments.Str != "" && call.Get("input").Exists() { // a tool that takes one text
			text = arguments.Raw
		}
		ids = append(ids, id)
		read = append(read, transcript.Call{ID: id, Name: name, Arguments: text})
	}
	return transcript.Encode(read)
}
