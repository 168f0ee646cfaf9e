package providertest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// response writes the answer as the Responses API does.
func (a *answer) response() string {
	var items []string
	id := a.callID(0)
	if a.req.reasons() {
		sealed := ""
		if strings.Contains(gjson.Get(a.req.Body, "include").Raw, "reasoning.encrypted_content") {
			sealed = `,"encrypted_content":` + quote(seal("rs_"+id))
		}
		items = append(items, `{"type":"reasoning","id":"rs_`+id+`","status":"completed","summary":[]`+sealed+`}`)
	}
	part := `{"type":"output_text","annotations":[],"text":` + quote(a.text) + `}`
	if a.refusal != "" {
		part = `{"type":"refusal","refusal":` + quote(a.refusal) + `}`
	}
	if a.text != "" || a.refusal != "" {
		items = append(items, `{"type":"message","id":"msg_`+id+`","role":"assistant","status":"completed","content":[`+part+`]}`)
	}
	for i, call := range a.calls {
		items = append(items, fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":%[1]q,"name":%s,"arguments":%s,"status":"completed"}`,
			a.callID(i), quote(call.Name), quote(call.Arguments)))
	}
	usage := ""
	if u := a.usage; !a.noUsage {
		usage = fmt.Sprintf(`,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,`+
			`"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`, u.Input, u.Cached, u.Written, u.Output, u.Reasoning, u.Input+u.Output)
	}
	return `{"id":"fake","object":"response","model":` + quote(a.model) + `,` + a.status() + `,"output":[` + strings.Join(items, ",") + `]` + a.tierMember() + usage + `}`
}

func (a *answer) status() string {
	switch reason, _, _ := strings.Cut(a.finish, ":"); reason {
	case "stop", "tool_calls":
		return `"status":"completed","error":null,"incomplete_details":null`
	case "length":
		return `"status":"incomplete","error":null,"incomplete_details":{"reason":"max_output_tokens"}`
	case "content_filter":
		return `"status":"incomplete","error":null,"incomplete_details":{"reason":"content_filter"}`
	}
	return `"status":"failed","error":{"code":"server_error","message":"The model gave up."}`
}

func (r Request) reasons() bool { return !strings.HasPrefix(r.Model, "gpt-4") }

// responsesObjection returns the words with which the Responses API would refuse a request, or "".
func responsesObjection(r Request, f fields) string {
	for _, name := range []string{
		"messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "response_format", "verbosity",
		"seed", "stop", "frequency_penalty", "presence_penalty",
	} {
		if f[name].Exists() {
			return "Unknown parameter: '" + name + "'."
		}
	}
	switch format := f["text"].Get("format"); {
	case r.MaxTokens > 0 && r.MaxTokens < 16:
		return "max_output_tokens must be at least 16."
	case format.Get("type").Str == "json_schema" && !format.Get("name").Exists():
		return "Missing required parameter: 'text.format.name'."
	case !r.reasons() && strings.Contains(f["include"].Raw, "encrypted"):
		return "Encrypted content is not supported with this model."
	}
	var open, seen []string
	for _, item := range f["input"].Array() {
		id, call := item.Get("id").Str, item.Get("call_id").Str
		switch item.Get("type").Str {
		case "reasoning":
			if item.Get("status").Exists() {
				return "Unknown parameter: a reasoning item's 'status'."
			}
			if item.Get("encrypted_content").Str != seal(id) {
				return "The item " + id + " is not stored, and its encrypted content is missing."
			}
		case "function_call":
			if r.reasons() && opensTurn(call) && !slices.Contains(seen, "rs_"+call) {
				return "The function call " + call + " came without the reasoning item before it."
			}
			open = append(open, call)
		case "function_call_output":
			i := slices.Index(open, call)
			if i < 0 || !item.Get("output").Exists() {
				return "No tool call was found for a function call's output."
			}
			open = slices.Delete(open, i, i+1)
		}
		seen = append(seen, id)
	}
	if len(open) > 0 {
		return "No tool output was found for a function call."
	}
	return ""
}
