package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// lowestResponsesLimit is the least max_output_tokens that the Responses API takes.
const lowestResponsesLimit = 16

// A route says which of a model's requests must go to the Responses API.
type route int

const (
	allInChat route = iota
	toolsInResponses
	allInResponses
)

// routeOf returns what is known of a model at an effort, before it has refused anything.
func routeOf(provider, name, effort string) route {
	switch provider {
	case "openai", "azure":
		name = strings.ToLower(name)
	case "bedrock":
		_, name, _ = strings.Cut(name, "openai.")
	default:
		return allInChat
	}
	switch {
	case hasPrefix(name, "gpt-6.", "gpt-6-astra"),
		hasPrefix(name, "gpt-6", "gpt-5.6") && effort != "none",
		hasPrefix(name, "gpt-5.4") && effort != "none" && effort != "":
		return toolsInResponses
	}
	return allInChat
}

// pointsToResponses reports whether a service refused a chat by naming the other API.
func pointsToResponses(sent *outgoing, status int, complaint string) bool {
	return !sent.responses && sent.embed == nil && (status == http.StatusBadRequest || status == http.StatusNotFound) &&
		containsAny(complaint, "v1/responses", "responses api", "responses endpoint")
}

// inputItems writes the history for the Responses API.
func (o *outgoing) inputItems() json.RawMessage {
	var items []json.RawMessage
	add := func(item map[string]string) { items = append(items, encode(item)) }
	for i, t := range o.history() {
		switch {
		case t.native.Items != nil:
			items = append(items, t.native.Items...)
			continue
		case t.Role == "tool":
			add(map[string]string{"type": "function_call_output", "call_id": t.ToolCallID, "output": t.Content})
		case t.Content != "" || t.calls == nil:
			items = append(items, encode(object{"role": encode(t.Role), "content": o.content(i)}))
		}
		for _, call := range t.calls {
			add(map[string]string{"type": "function_call", "call_id": call.ID, "name": call.Function.Name, "arguments": call.Function.Arguments})
		}
	}
	return encode(items)
}

// forResponses turns a chat's body into that of the Responses API. A member
// that has no place there stays, for the service to refuse by name.
func (o *outgoing) forResponses(body object) {
	body["input"] = o.turns
	for _, name := range limitNames {
		if limit := body.take(name); limit != nil {
			body["max_output_tokens"] = limit
		}
	}
	body.nest("reasoning", "effort", body.take("reasoning_effort"))
	body.nest("text", "verbosity", body.take("verbosity"))
	if format := objectOf(body["response_format"]); len(format) > 0 {
		delete(body, "response_format")
		maps.Copy(format, objectOf(format.take("json_schema")))
		body.nest("text", "format", encode(format))
	}
	if body["store"] == nil {
		body["store"] = encode(false)
	}
	if o.encrypted { // with nothing stored, reasoning can go back only in this form
		include := []string{"reasoning.encrypted_content"}
		for _, name := range elements(body["include"]) {
			if name.Str != include[0] {
				include = append(include, name.Str)
			}
		}
		body["include"] = encode(include)
	}
}

func respondOpenAI(ctx context.Context, t *tap, out *outgoing) (answer, error) {
	_, err := openAIClient(t).CreateResponse(ctx, openai.CreateResponseRequest{})
	// The library's decoding fails on a setting that a service echoes in another type, and the reply is paid for.
	if err != nil && !t.hasJSON() {
		return answer{}, err
	}
	resp := gjson.ParseBytes(t.body)
	if !resp.Get("output").IsArray() {
		return answer{}, errors.New("no output")
	}
	a := answer{served: resp.Get("model").Str, finish: finishOf(resp)}
	var (
		kept       native
		calls      []toolCall
		commentary string
	)
	for _, item := range resp.Get("output").Array() {
		kept.Items = append(kept.Items, asInput(item))
		if item.Get("type").Str == "function_call" {
			calls = append(calls, newToolCall(item.Get("call_id").Str, item))
		}
		for _, part := range item.Get("content").Array() {
			switch kind := part.Get("type").Str; {
			case kind == "refusal":
				a.refusal = cmp.Or(part.Get("refusal").Str, "no reason given")
			case kind == "output_text" && item.Get("phase").Str == "commentary":
				commentary += part.Get("text").Str
			case kind == "output_text":
				a.text += part.Get("text").Str
			}
		}
	}
	a.text = cmp.Or(a.text, commentary)
	a.keep(calls, kept, out)
	return a, nil
}

// asInput returns an output item as it can be sent back. Reasoning is refused if it has a status.
func asInput(item gjson.Result) json.RawMessage {
	members := objectOf([]byte(item.Raw))
	if members.text("type") == "reasoning" {
		delete(members, "status")
	}
	return encode(members)
}

// finishOf returns a response's status as a chat's finish reason.
func finishOf(resp gjson.Result) string {
	switch status := cmp.Or(resp.Get("incomplete_details.reason").Str, resp.Get("status").Str); status {
	case "completed":
		return "stop"
	case "max_output_tokens":
		return "length"
	case "failed", "cancelled":
		return "error"
	default:
		return status
	}
}

// chatCounts gives a response's counts the names that they have in a chat.
var chatCounts = strings.NewReplacer(`"input_tokens`, `"prompt_tokens`, `"output_tokens`, `"completion_tokens`)
