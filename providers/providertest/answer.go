package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// An answer is a response in the making. Faults edit it.
type answer struct {
	req                          Request
	model, text, refusal, finish string
	calls                        []ToolCall
	usage                        Usage
	problem                      problem
	// raw, if set, is the whole body.
	raw                                              string
	padding                                          string
	stall                                            time.Duration
	inParts, noUsage, thinkingOnlyInTotal, cut, drop bool
}

func (a *answer) fill(reply Reply) {
	a.model, a.text, a.finish = a.req.Model, reply.Text, "stop"
	written := 0
	if a.req.Tools != nil && len(reply.ToolCalls) > 0 {
		a.calls, a.finish = reply.ToolCalls, "tool_calls"
		written = len(fmt.Sprint(a.calls))
	}
	if a.text == "" && a.req.Embed == nil && a.calls == nil {
		a.text = "This is the fake server's reply."
		if a.req.Schema != "" {
			a.text = Example(a.req.Schema)
		}
	}
	a.usage = reply.Usage
	a.usage.Output = cmp.Or(a.usage.Output, (len(a.text)+written+3)/4)
	a.usage.Flex = a.req.Flex && !reply.Standard && (a.req.Service == "openai" || a.req.Service == "gemini")
	a.thinkingOnlyInTotal = a.req.Service == "gemini"
	if reply.Fault != "" {
		faults[reply.Fault](a)
	}
	limit := a.req.MaxTokens
	if limit > 0 && a.req.Service == "xai" { // whose limit leaves out reasoning
		limit += a.usage.Reasoning
	}
	if limit > 0 && a.usage.Output > limit {
		a.usage.Output, a.usage.Reasoning, a.finish = limit, min(a.usage.Reasoning, limit), "length"
	}
}

func (a *answer) write(w http.ResponseWriter) {
	if a.drop {
		panic(http.ErrAbortHandler)
	}
	status, body := cmp.Or(a.problem.status, http.StatusOK), a.raw
	switch {
	case body != "":
	case a.problem.status != 0:
		body = a.problem.body(a.req.Service, w.Header())
	case a.req.Embed != nil:
		body = a.embeddings()
	case a.req.Responses:
		body = a.response()
	default:
		body = a.chat()
	}
	body = a.padding + body
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if a.cut { // the server hangs up on a body that is shorter than it said
		body = body[:len(body)/2]
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func (a *answer) chat() string {
	content := quote(a.text)
	switch {
	case a.refusal != "":
		content = `null,"refusal":` + quote(a.refusal)
	case a.text == "" && a.calls != nil:
		content = "null"
	case a.req.Service == "mistral" && a.usage.Reasoning > 0:
		content = `[{"type":"thinking","thinking":[{"type":"text","text":"Let me see."}]},{"type":"text","text":` + content + `}]`
	case a.inParts:
		content = `[{"type":"text","text":` + content + `}]`
	}
	return `{"id":"fake","object":"chat.completion","model":` + quote(a.model) + `,"choices":[{"index":0,"finish_reason":` +
		quote(a.finish) + `,"message":{"role":"assistant","content":` + content + a.toolMembers() + `}}]` + a.tierMember() + a.usageMember() + `}`
}

func (a *answer) tierMember() string {
	switch {
	case a.usage.Flex:
		return `,"service_tier":"flex"`
	case a.req.Service == "openai":
		return `,"service_tier":"default"`
	}
	return ""
}

func (a *answer) usageMember() string {
	if a.noUsage {
		return ""
	}
	u := a.usage
	completion, reasoning := u.Output, u.Reasoning
	switch {
	case a.thinkingOnlyInTotal:
		completion, reasoning = u.Output-u.Reasoning, 0
	case a.req.Service == "vertex" || a.req.Service == "xai":
		completion = u.Output - u.Reasoning
	}
	cached := `"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":` + strconv.Itoa(u.Written) + `}`
	if a.req.Service == "deepseek" {
		cached = `"prompt_cache_hit_tokens":%d`
	}
	return fmt.Sprintf(`,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+cached+
		`,"completion_tokens_details":{"reasoning_tokens":%d}}`, u.Input, completion, u.Input+u.Output, u.Cached, reasoning)
}

func (a *answer) embeddings() string {
	items := make([]string, len(a.req.Embed))
	for i, text := range a.req.Embed {
		vector, _ := json.Marshal(Vector(text))
		index := fmt.Sprintf(`"index":%d,`, i)
		if a.req.Service == "gemini" {
			index = ""
		}
		items[i] = `{` + index + `"embedding":` + string(vector) + `}`
	}
	return `{"object":"list","model":` + quote(a.model) + `,"data":[` + strings.Join(items, ",") + `]` + a.usageMember() + `}`
}

// Vector is the server's embedding of a text. Texts that share words have like vectors.
func Vector(text string) []float32 {
	const width = 64
	v := make([]float32, width)
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		v[crc32.ChecksumIEEE([]byte(word))%width]++
	}
	return v
}

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

// A problem is an error response.
type problem struct {
	status        int
	code, message string
	// quota is the limit that was passed, as Gemini names it.
	quota string
	wait  time.Duration
}

func invalid(message string) problem {
	return problem{status: http.StatusBadRequest, code: "invalid_request_error", message: message}
}

func rateLimited(service string, wait time.Duration) problem {
	p := problem{status: http.StatusTooManyRequests, code: "rate_limit_exceeded", message: "Too many requests.", quota: "RequestsPerMinute", wait: wait}
	if isGoogle(service) {
		p.message = "Your quota is exceeded: check your plan and billing."
	}
	return p
}

// body spells the problem as the service does, and sets the headers that go with it.
func (p problem) body(service string, h http.Header) string {
	seconds := int((p.wait + time.Second - 1) / time.Second)
	if isGoogle(service) {
		return fmt.Sprintf(`[{"error":{"code":%d,"message":%s,"status":%q,"details":[{"violations":[{"quotaId":%q}]},`+
			`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}]}}]`, p.status, quote(p.message), p.code, p.quota, seconds)
	}
	if seconds > 0 {
		h.Set("Retry-After", strconv.Itoa(seconds))
	}
	switch service {
	case "mistral":
		return fmt.Sprintf(`{"object":"error","message":%s,"type":%q}`, quote(p.message), p.code)
	case "xai":
		return fmt.Sprintf(`{"code":"refused","error":%s}`, quote(p.message))
	case "openrouter", "llamacpp":
		return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"type":%q}}`, p.status, quote(p.message), p.code)
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"code":%[2]q}}`, quote(p.message), p.code)
}
