package providers

import "strings"

// quirks are the settings that a model has refused. They only ever get
// stricter, so a request is sent again a bounded number of times.
type quirks struct {
	noTemperature bool
	// otherMaxField swaps max_tokens and max_completion_tokens.
	otherMaxField bool
	effort        effortRange
	format        format
	route         route
	// noEncryption is for a model that has no reasoning to encrypt.
	noEncryption    bool
	noFlex, noMarks bool
	// publisher puts google/ before Gemini's names. It is known from the endpoint, not learnt.
	publisher bool
}

// A format is a way to ask for JSON. The strictest comes first.
type format int

const (
	wholeSchema format = iota
	portableSchema
	anyObject
	promptOnly
)

type effortRange int

const (
	anyEffort effortRange = iota
	belowMax
	commonEffort
	noEffort
)

func (r effortRange) apply(effort string) string {
	switch {
	case r == noEffort:
		return ""
	case r == belowMax && effort == "max":
		return "xhigh"
	case r == commonEffort && (effort == "none" || effort == "minimal"):
		return "low"
	case r == commonEffort && (effort == "xhigh" || effort == "max"):
		return "high"
	}
	return effort
}

// relax gives up the setting that a service's complaint is about, and returns
// its name. The name is empty if the complaint is about nothing that was sent.
func (q quirks) relax(sent *outgoing, complaint string) (quirks, string) {
	s := sent.settings
	// OpenRouter does not say which parameter no provider takes.
	vague := strings.Contains(complaint, noRoute)
	about := func(words ...string) bool { return vague || containsAny(complaint, words...) }
	switch {
	case sent.encrypted && strings.Contains(complaint, "encrypted content is not supported"):
		q.noEncryption = true
		return q, "request for encrypted reasoning"
	case sent.flex && containsAny(complaint, "service_tier", "service tier", "servicetier", "flex"):
		q.noFlex = true
		return q, "flex tier"
	case sent.blamed(complaint) != nil, sent.usesTools() && containsAny(complaint, "tool", "function", "reasoning_content", "signature"),
		sent.responses && containsAny(complaint, "item", "encrypted") && !strings.Contains(complaint, "schema"):
		return q, "" // its other words would have the wrong setting changed
	case s.Temperature != nil && about("temperature"):
		q.noTemperature = true
		return q, "temperature"
	case q.effort < noEffort && (s.Effort != "" || s.Reasoning != nil || s.Thinking != nil) && about("effort", "thinking", "reasoning"):
		q.effort++
		if q.effort == belowMax && s.Effort != "max" && !strings.Contains(string(s.Reasoning), "max") {
			q.effort++
		}
		return q, "reasoning effort"
	case !q.otherMaxField && s.MaxTokens+s.MaxCompletionTokens > 0 && strings.Contains(complaint, "max_completion_tokens") &&
		containsAny(complaint, "unsupported", "unknown", "unrecognized", "not permitted"):
		q.otherMaxField = true
		return q, "output limit's field"
	case strings.Contains(sent.schema, `"maxLength"`) && q.format < portableSchema && containsAny(complaint, "maxlength", "grammar"):
		q.format = portableSchema
		return q, "schema's maxLength"
	case s.Format.Type != "" && about("response_format", "text.format", "response format", "schema", "json_object", "json mode", "structured output"):
		q.format = anyObject
		if sent.schema == "" {
			q.format = promptOnly
		}
		return q, "response format " + s.Format.Type
	}
	return q, ""
}

func (q quirks) merge(other quirks) quirks {
	return quirks{
		noTemperature: q.noTemperature || other.noTemperature,
		otherMaxField: q.otherMaxField || other.otherMaxField,
		effort:        max(q.effort, other.effort),
		format:        max(q.format, other.format),
		route:         max(q.route, other.route),
		noEncryption:  q.noEncryption || other.noEncryption,
		noFlex:        q.noFlex || other.noFlex,
		noMarks:       q.noMarks || other.noMarks,
	}
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}
