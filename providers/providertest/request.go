package providertest

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// A Request is what a client asked.
type Request struct {
	// Service is the first part of the path. That of a built-in provider brings its rules and spellings.
	Service string
	Model   string
	// Prompt is the last user message.
	System, Prompt string
	// Schema comes from the response format, or else from the end of the system message.
	Schema string
	Embed  []string
	// Tools names the functions on offer, and Results holds what tools have returned since the last user message.
	Tools, Results []string
	// Responses reports that the request came to the Responses API.
	Responses bool
	// Flex reports that it asks for the flex tier.
	Flex bool
	// MaxTokens is the limit on output tokens, or 0. A longer reply is cut there.
	MaxTokens int
	// Body is the JSON as sent.
	Body string
	HTTP *http.Request

	size     int      // bytes of text
	messages []fields // or input items
	prefixes []prefix
}

func (r Request) key() string {
	return strings.TrimPrefix(r.HTTP.Header.Get("Authorization"), "Bearer ")
}

func (r Request) inputTokens() int { return 1 + (r.size+len(r.Schema))/4 }

// fields are the members of a request's body, or of a message.
type fields map[string]gjson.Result

func readRequest(r *http.Request) (Request, problem) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	req := Request{Body: body.String(), HTTP: r}
	req.Service, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if err != nil || !gjson.Valid(req.Body) {
		return req, invalid("The body is not JSON.")
	}
	f := fields(gjson.Parse(req.Body).Map())
	req.Model, req.Flex = f["model"].Str, f["service_tier"].Str == "flex"
	switch {
	case strings.HasSuffix(r.URL.Path, "/embeddings"):
		for _, text := range f["input"].Array() {
			req.Embed = append(req.Embed, text.Str)
			req.size += len(text.Str)
		}
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		req.readChat(f, f["messages"], f["response_format"].Get("json_schema.schema"))
	case strings.HasSuffix(r.URL.Path, "/responses"):
		req.Responses = true
		req.readChat(f, f["input"], f["text"].Get("format.schema"))
	default:
		return req, problem{status: http.StatusNotFound, message: "Nothing is at this path."}
	}
	if why := cmp.Or(objection(req, f), toolObjection(req, f), cachingObjection(req, f)); why != "" {
		return req, invalid(why)
	}
	return req, problem{}
}

func (r *Request) readChat(f fields, messages, schema gjson.Result) {
	r.MaxTokens = int(max(f["max_tokens"].Int(), f["max_completion_tokens"].Int(), f["max_output_tokens"].Int()))
	r.size += len(f["tools"].Raw)
	for _, tool := range f["tools"].Array() {
		r.Tools = append(r.Tools, cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str))
	}
	for _, message := range messages.Array() {
		m := fields(message.Map())
		r.messages = append(r.messages, m)
		texts, _ := parts(m)
		text := cmp.Or(strings.Join(texts, ""), m["output"].Str)
		r.size += len(text) + len(m["tool_calls"].Raw) + len(m["arguments"].Str)
		switch cmp.Or(m["role"].Str, m["type"].Str) {
		case "tool", "function_call_output":
			r.Results = append(r.Results, text)
		case "system":
			r.System = text
		case "user":
			r.Prompt, r.Results = text, nil
		}
	}
	r.Schema = schema.Raw
	if r.Schema == "" {
		if _, schema, ok := strings.Cut(r.System, "JSON Schema:\n"); ok && gjson.Valid(schema) {
			r.Schema, r.size = schema, r.size-len(schema)
		}
	}
	r.readPrefixes(f)
}
