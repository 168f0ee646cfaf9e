package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An object is a JSON object whose members stay as they were written.
type object map[string]json.RawMessage

// objectOf is empty, and never nil, for anything but an object.
func objectOf(data []byte) object {
	o := object{}
	if value := gjson.ParseBytes(data); value.IsObject() {
		for name, member := range value.Map() {
			o[name] = json.RawMessage(member.Raw)
		}
	}
	return o
}

// encode is for values whose raw parts are known to be valid. Its result
// is the same after a trip through the cache, so a later turn keeps its key.
func encode[T any](v T) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

func (o object) text(name string) string { return gjson.ParseBytes(o[name]).Str }

func (o object) take(name string) json.RawMessage {
	defer delete(o, name)
	return o[name]
}

// put sets a member, or adds to it if both are objects.
func (o object) put(name string, value json.RawMessage) {
	if old := objectOf(o[name]); len(old) > 0 && gjson.ParseBytes(value).IsObject() {
		maps.Copy(old, objectOf(value))
		value = encode(old)
	}
	o[name] = value
}

// nest puts a value, if there is one, in the object of that name.
func (o object) nest(name, member string, value json.RawMessage) {
	if value != nil {
		o.put(name, encode(object{member: value}))
	}
}

var limitNames = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

// Check reports what is wrong with a request's schema, tools, messages or body. It contacts nothing.
func (r Request) Check() error {
	if len(r.Schema) > 0 && !gjson.ValidBytes(r.Schema) {
		return errors.New("the schema is not valid JSON")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Body)) {
		if why := r.objectionTo(name); why != "" {
			return fmt.Errorf("the setting %s cannot be sent: %s", name, why)
		}
	}
	for i, m := range r.Messages {
		if err := m.check(); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return checkTools(r.Tools)
}

// objectionTo says why a member of the body would undo the request, or make its cost wrong.
func (r Request) objectionTo(name string) string {
	value, isLimit := gjson.ParseBytes(r.Body[name]), slices.Contains(limitNames, name)
	switch {
	case !json.Valid(r.Body[name]):
		return "it is not valid JSON"
	case slices.Contains([]string{"model", "messages", "input", "tools", "functions", "previous_response_id", "conversation"}, name):
		return "the model, the messages and the tools are given apart from the settings"
	case (name == "stream" || name == "background") && value.Bool(), name == "n" && value.Num != 1:
		return "a call gets one whole reply"
	case name == "web_search_options", name == "service_tier" && value.Str != "auto" && value.Str != "default":
		return "it is billed at rates that the prices do not hold"
	case isLimit && value.Num < 1:
		return "it is not a positive number"
	case name == "temperature" && r.Model.Temperature != nil, name == "reasoning_effort" && r.Model.Effort != "",
		name == "reasoning" && value.Get("effort").Exists() && r.Model.Effort != "", name == "response_format" && len(r.Schema) > 0:
		return "it is set twice"
	}
	return ""
}

// tidy returns a checked request in the form that the rest of the package takes.
// A limit in its body becomes the model's, where the budget sees it.
func (r Request) tidy() Request {
	if len(elements(r.Tools)) == 0 {
		r.Tools = nil
	}
	r.Body = maps.Clone(r.Body)
	for _, name := range limitNames {
		r.Model.MaxTokens = lowest(r.Model.MaxTokens, int(gjson.ParseBytes(object(r.Body).take(name)).Int()))
	}
	return r
}

// setsJSONFormat reports whether the body asks for JSON, in the words of either API.
func (r Request) setsJSONFormat() bool {
	return strings.HasPrefix(objectOf(r.Body["response_format"]).text("type"), "json") ||
		strings.HasPrefix(gjson.GetBytes(r.Body["text"], "format.type").Str, "json")
}

// parameters returns the settings and the user's members, under the chat API's names.
func (o *outgoing) parameters() object {
	all := objectOf(o.settings.json())
	for name, value := range o.members {
		all.put(name, value)
	}
	return all
}

// body returns the JSON of a request that the client libraries cannot express.
func (o *outgoing) body() []byte {
	body := o.parameters()
	if o.schema != "" {
		body["response_format"] = json.RawMessage(strictFormat(o.schema))
	}
	if o.tools != nil {
		body["tools"] = o.tools
	}
	if choice := objectOf(body["tool_choice"]); choice.text("type") == "function" {
		body["tool_choice"] = encode(respellFunction(choice, o.responses))
	}
	if o.responses {
		o.forResponses(body)
	} else {
		body["messages"] = o.turns
	}
	data := encode(body)
	return append(data[:len(data)-1], o.pricing()+"}"...)
}

// record returns the settings to keep with a call.
func (o *outgoing) record() json.RawMessage {
	if o.turns == nil {
		return o.settings.json()
	}
	all := o.parameters()
	if o.responses {
		all["api"] = encode("responses")
	}
	if o.tools != nil {
		all["tools"] = encode(toolNames(o.tools))
	}
	return encode(all)
}

// blamed lists the user's members that a service's complaint names.
func (o *outgoing) blamed(complaint string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		// Google writes top_p as topP.
		spelt := strings.ReplaceAll(regexp.QuoteMeta(strings.ToLower(name)), "_", "_?")
		if name == "response_format" {
			spelt += `|text\.format`
		}
		if regexp.MustCompile(`\b(` + spelt + `)\b`).MatchString(complaint) {
			names = append(names, name)
		}
	}
	return names
}

// explain adds to a refusal the user's members that are, or may be, its cause.
func (a *attempt) explain() string {
	if names := a.sent.blamed(a.complaint); names != nil {
		return "the setting " + strings.Join(names, ", ") + " is not taken: " + a.message
	}
	if len(a.sent.members) > 0 {
		return a.message + " (sent with " + strings.Join(slices.Sorted(maps.Keys(a.sent.members)), ", ") + ")"
	}
	return a.message
}
