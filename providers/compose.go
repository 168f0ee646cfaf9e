package providers

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// An outgoing is a request in one service's dialect.
type outgoing struct {
	provider string
	model    string // as the user wrote it, with the provider
	settings settings
	// schema goes into the response format. It is empty when only the prompt describes it.
	schema   string
	messages []Message
	embed    []string

	// turns is the messages as JSON. It is nil for a plain chat, which has none of what follows either.
	turns, tools json.RawMessage
	members      object // the user's own
	responses    bool
	// encrypted asks the Responses API for reasoning in a form that can be sent back.
	encrypted bool

	// What follows changes the price and not the reply, so it is no part of a request's digest.
	flex    bool
	caching caching
	marks   []mark
}

// settings are the parameters of a request, under their names on the wire.
// They are added to the JSON that a client library makes, because neither
// library can send a temperature of 0 or a service's own fields.
type settings struct {
	Model               string          `json:"model,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Effort              string          `json:"reasoning_effort,omitempty"`
	Reasoning           json.RawMessage `json:"reasoning,omitempty"`
	Thinking            json.RawMessage `json:"thinking,omitempty"`
	Provider            json.RawMessage `json:"provider,omitempty"`
	Format              typed           `json:"response_format,omitzero"`
}

type typed struct {
	Type string `json:"type"`
}

func (s settings) json() json.RawMessage {
	data, _ := json.Marshal(s) // cannot fail: Check refuses a temperature that is not a number
	return data
}

// compose writes req as its service takes it, less what the model is known to refuse.
func compose(req Request, q quirks) *outgoing {
	m := req.Model
	out := &outgoing{provider: m.Provider, model: m.String(), settings: settings{Model: m.Name}, embed: req.Embed}
	if req.Embed != nil {
		return out
	}
	out.settings = tune(m, q)
	if q.publisher {
		out.settings.Model = withPublisher(m.Name)
	}
	out.messages = req.Chat()
	if len(req.Schema) > 0 {
		out.addSchema(string(req.Schema), q.format)
	}
	route := max(q.route, routeOf(m.Provider, m.Name, out.settings.Effort))
	out.responses = req.Responses || route == allInResponses || route == toolsInResponses && req.Tools != nil
	out.tools, out.members = spellTools(req.Tools, out.responses), req.Body
	switch {
	case out.responses:
		out.turns, out.encrypted = out.inputItems(), !q.noEncryption && !hasPrefix(m.Name, "gpt-3", "gpt-4")
	case out.usesTools() || len(out.members) > 0, slices.ContainsFunc(out.messages, func(m Message) bool { return m.Content == "" }): // which the library would omit
		out.turns = out.chatMessages()
	}
	return out
}

func (o *outgoing) usesTools() bool {
	return o.tools != nil || slices.ContainsFunc(o.messages, Message.usesTools)
}

func (o *outgoing) addSchema(schema string, f format) {
	if o.messages[0].Role == "system" {
		o.messages[0].Content = o.askForJSON(o.messages[0].Content, schema, f)
	} else if system := o.askForJSON("", schema, f); system != "" {
		o.messages = slices.Insert(o.messages, 0, Message{Role: "system", Content: system})
	}
}

// askForJSON sets the strictest format left, and returns the system message to go with it.
func (o *outgoing) askForJSON(system, schema string, f format) string {
	switch {
	case o.provider == "deepseek":
		f = max(f, anyObject)
	case o.provider == "anthropic" && f == anyObject:
		f = promptOnly
	case builtin(o.provider).noMaxLength:
		f = max(f, portableSchema)
	}
	switch f {
	case wholeSchema:
		o.settings.Format.Type, o.schema = "json_schema", schema
		return system
	case portableSchema:
		o.settings.Format.Type, o.schema = "json_schema", withoutMaxLength(schema)
		if o.provider != "anthropic" { // whose documentation says that it ignores the format
			return system
		}
	case anyObject:
		o.settings.Format.Type = "json_object"
	}
	if system != "" {
		system += "\n\n"
	}
	return system + "Reply with one JSON object and nothing else, with its keys in the order of this JSON Schema:\n" + schema
}

// extra returns the members to add to a client library's JSON, each after a comma.
func (o *outgoing) extra() string {
	s, members := o.settings, ""
	s.Model = ""
	if o.schema != "" {
		s.Format = typed{}
		members = `,"response_format":` + strictFormat(o.schema)
	}
	if object := s.json(); len(object) > len("{}") {
		members = "," + string(object[1:len(object)-1]) + members
	}
	return members + o.pricing()
}

// pricing returns the members that choose the tier and the caching, each after a comma.
func (o *outgoing) pricing() (members string) {
	if o.flex {
		members = `,"service_tier":"` + flexTier + `"`
	}
	if o.caching > leftToService {
		members += `,"prompt_cache_options":` + explicitMode
	}
	return members
}

func strictFormat(schema string) string {
	return `{"type":"json_schema","json_schema":{"name":"reply","strict":true,"schema":` + schema + `}}`
}

// digest hashes all that is sent.
func (o *outgoing) digest() string {
	if o.turns != nil {
		return digest(o.provider, string(o.body()))
	}
	parts := []string{o.provider, string(o.settings.json()), o.schema, strconv.Itoa(len(o.embed))}
	for _, m := range o.messages {
		parts = append(parts, m.Role, m.Content)
	}
	return digest(append(parts, o.embed...)...)
}

// size estimates the input tokens.
func (o *outgoing) size() int {
	const perMessage = 4
	n := EstimateTokens(o.schema) + EstimateTokens(string(o.tools)) + EstimateTokens(string(o.members["response_format"]))
	for _, m := range o.messages {
		n += perMessage + EstimateTokens(m.Content) + EstimateTokens(string(m.ToolCalls))
	}
	for _, text := range o.embed {
		n += EstimateTokens(text)
	}
	return n
}

func hasPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
