package providertest

import (
	"cmp"
	"slices"
	"strings"
)

// vertexPath ends Vertex AI's base URL.
const vertexPath = "/projects/fake/locations/global/endpoints/openapi"

func isGoogle(service string) bool { return service == "gemini" || service == "vertex" }

// maker returns whose rules a request's model follows, and its name there.
func (r Request) maker() (service, model string) {
	switch r.Service {
	case "azure":
		return "openai", r.Model
	case "vertex":
		return "gemini", strings.TrimPrefix(r.Model, "google/")
	case "bedrock":
		_, model, _ = strings.Cut(r.Model, "openai.")
		return "openai", model
	}
	return r.Service, r.Model
}

// objection returns the words with which the request's service would refuse it, or "".
func objection(r Request, f fields) string {
	has := func(name string) bool { return f[name].Exists() }
	maker, model := r.maker()
	is := func(service, modelPrefix string) bool {
		return maker == service && strings.HasPrefix(model, modelPrefix)
	}
	format, effort := f["response_format"].Get("type").Str, f.effort()
	effortBeyond := func(taken ...string) bool { return effort != "" && !slices.Contains(taken, effort) }
	reasons := is("openai", "gpt-5") || is("openai", "gpt-6")
	if effort == "" && (is("openai", "gpt-5.1") || is("openai", "gpt-5.2") || is("openai", "gpt-5.4")) {
		effort = "none"
	}
	switch {
	case slices.Contains(r.Embed, ""):
		return "An input is empty."
	case reasons && has("temperature") && f["temperature"].Num != 1 && effort != "none":
		return "Unsupported value: 'temperature' can only be 1 with this model."
	case reasons && has("top_p") && effort != "none":
		return "Unsupported parameter: 'top_p' is not supported while this model is reasoning."
	case reasons && has("max_tokens"):
		return "Unsupported parameter: 'max_tokens'. Send 'max_completion_tokens'."
	case is("deepseek", "") && format == "json_schema":
		return "This response_format type is not available."
	case is("deepseek", "") && format == "json_object" && !strings.Contains(strings.ToLower(r.System+r.Prompt), "json"):
		return "The prompt must mention json to get a json_object."
	case r.Service == "vertex" && !strings.Contains(r.Model, "/"):
		return "The model must be written as publisher/model."
	case is("gemini", "") && unknownToGemini(f) != "":
		return "Unknown name " + unknownToGemini(f) + ": no such field."
	case is("gemini", "") && len(r.Embed) > 100:
		return "A batch holds at most 100 inputs."
	case is("gemini", "gemini-3") && effort == "none", is("gemini", "gemini-3.8") && effort == "minimal":
		return "This model does not support that thinking level."
	case is("anthropic", "") && format != "" && !f["response_format"].Get("json_schema.strict").Bool():
		return "response_format must be a strict json_schema."
	case is("anthropic", "claude-opus-5") && has("temperature"):
		return "This model takes no temperature."
	case is("groq", "llama") && format == "json_schema":
		return "This model does not take the response format json_schema."
	case is("mistral", "") && has("max_completion_tokens"):
		return "max_completion_tokens: extra inputs are not permitted."
	case slices.Contains([]string{"groq", "together", "bedrock", "azure"}, r.Service) && strings.Contains(model, "gpt-oss") && effortBeyond("low", "medium", "high"),
		is("groq", "llama") && effortBeyond(),
		is("mistral", "") && effortBeyond("none", "high"),
		is("xai", "grok-4.20") && effortBeyond(),
		is("xai", "grok-4.5") && effortBeyond("low", "medium", "high"):
		return "This model does not take that reasoning_effort."
	}
	return ""
}

func (f fields) effort() string {
	return cmp.Or(f["reasoning_effort"].Str, f["reasoning"].Get("effort").Str)
}

func unknownToGemini(f fields) string {
	for name := range f {
		switch name {
		case "model", "messages", "input", "stream", "temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort", "response_format",
			"tools", "tool_choice", "parallel_tool_calls", "stop", "extra_body", "service_tier":
		default:
			return name
		}
	}
	return ""
}
