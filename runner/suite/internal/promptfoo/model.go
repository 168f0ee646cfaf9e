package promptfoo

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

// A model is one with all that its requests hold besides the messages.
type model struct {
	providers.Model
	// service is the provider that its id names, whose ways promptfoo follows wherever it is hosted.
	service string
	embeds  bool
	// completes means that no prompt is read as a chat.
	completes bool
	system    string

	tools json.RawMessage
	// functions marks tools that were given in the older form.
	functions bool
	body      map[string]json.RawMessage
	responses bool
	// parsesOutput means that assertions get an object, as they do after a schema in OpenAI's form.
	parsesOutput bool
}

// rewrites reports whether its messages differ from those that other models get.
func (m *model) rewrites() bool { return m.completes || m.system != "" }

// sentAs has the name in OpenAI's API of each setting that is only passed on.
var sentAs = map[string]string{
	"top_p": "top_p", "topP": "top_p", "top_k": "top_k", "topK": "top_k", "seed": "seed", "random_seed": "random_seed",
	"stop": "stop", "stop_sequences": "stop", "stopSequences": "stop",
	"presence_penalty": "presence_penalty", "presencePenalty": "presence_penalty",
	"frequency_penalty": "frequency_penalty", "frequencyPenalty": "frequency_penalty",
	"parallel_tool_calls": "parallel_tool_calls", "verbosity": "verbosity", "thinking": "thinking", "instructions": "instructions",
	"user": "user", "metadata": "metadata", "store": "store", "service_tier": "service_tier", "prompt_cache_key": "prompt_cache_key",
	"safe_prompt": "safe_prompt", "reasoning_format": "reasoning_format", "include_reasoning": "include_reasoning",
	"provider": "provider", "transforms": "transforms",
}

var (
	limitSettings = []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens", "num_predict"}
	ownSettings   = []string{
		"temperature", "reasoning_effort", "effort", "reasoning", "think", "thinkingConfig", "showThinking", "systemInstruction", "headers",
		"response_format", "responseMimeType", "response_mime_type", "responseSchema", "response_schema", "format",
		"tools", "functions", "tool_choice", "function_call", "passthrough", "extra_body", "generationConfig",
	}
	// unsupportedSettings change what some provider of promptfoo's sends, or makes of a reply.
	unsupportedSettings = []string{
		"mcp", "functionToolCallbacks", "modalities", "audio", "safetySettings", "toolConfig", "output_format", "beta", "cache_control", "dataSources", "data_sources",
		"cost", "inputCost", "outputCost", "search_parameters", "search_domain_filter", "search_recency_filter", "web_search_options", "previous_response_id",
		"truncation", "max_tool_calls", "models", "route", "raw", "template", "vertexai", "context", "examples",
	}
	// ollamaOptions have no place in OpenAI's API.
	ollamaOptions = []string{"num_ctx", "num_keep", "min_p", "typical_p", "repeat_last_n", "repeat_penalty"}
	// googleSettings are read by promptfoo for Google's models alone.
	googleSettings = []string{"thinkingConfig", "systemInstruction", "responseMimeType", "response_mime_type", "responseSchema", "response_schema"}
)

var modelSettings = sync.OnceValue(func() []string {
	return slices.Concat(slices.Collect(maps.Keys(sentAs)), limitSettings, ownSettings)
})

// addressLike matches a setting that promptfoo ignores, and that was meant to keep calls from the service's own address.
var addressLike = regexp.MustCompile(`(?i)url|endpoint|host|base`)

// modelKeys lets pass what promptfoo ignores. It reads too much for the clouds to tell that.
func (r *reader) modelKeys(config node, service string) map[string]node {
	known := slices.Concat(modelSettings(), addressSettings, harmlessSettings, []string{"model"})
	if service == "ollama" {
		known = append(append(known, "system"), ollamaOptions...)
	}
	unsupported := slices.Clone(unsupportedSettings)
	for name, n := range r.keys(config.ifMapping(), "") {
		astray := addressLike.MatchString(name) && (service != "ollama" || !providers.IsLoopback(n.text()))
		if astray || secretSetting.MatchString(name) && variableIn(n.text()) == "" || service == "bedrock" || service == "vertex" || strings.HasPrefix(name, "azure") {
			unsupported = append(unsupported, name)
		}
	}
	return r.lenient(config, "provider setting", unsupported, known...)
}

// model is nil if the id is refused.
func (r *reader) model(at, id string, config node, further []map[string]node) *model {
	m := cmp.Or(parseID(id), parseID(id+":"+r.fixed(at, r.keys(config, "")["model"].text())))
	if m == nil {
		shown, _, _ := strings.Cut(id, "//") // a URL may hold a secret
		r.Add(at, "the provider %.60q is not supported; these are: echo, http, exec:, a Python or JavaScript file, and a chat model of %s",
			shown, strings.Join(slices.Sorted(maps.Keys(services)), ", "))
		return nil
	}
	k := r.modelKeys(config, m.service)
	for _, settings := range further {
		maps.Copy(k, settings)
	}
	maps.Copy(k, r.keys(k["generationConfig"], "provider setting", modelSettings()...))
	maps.DeleteFunc(k, func(_ string, n node) bool { return n.Node == nil })
	options := members{}
	for name, n := range k {
		switch topK := sentAs[name] == "top_k"; {
		case m.service == "ollama" && (topK || slices.Contains(ollamaOptions, name)):
			options[name] = r.setting(n)
			r.notice("%s is sent under options, which Ollama's OpenAI API may ignore; a Modelfile sets it for sure.", name)
		case topK && m.isGoogle():
			r.Add(n.at(), "the provider setting %q is not supported for %s", name, m.service)
		case topK && m.service == "openai", !m.isGoogle() && slices.Contains(googleSettings, name),
			m.service != "ollama" && (name == "format" || name == "think"), name == "instructions" && !m.responses:
			r.notice("promptfoo ignores the provider setting %q for %s, and so does exp.", name, m.service)
			delete(k, name)
		case sentAs[name] != "":
			m.set(sentAs[name], r.setting(n))
		}
	}
	if len(options) > 0 {
		m.set("options", options.json())
	}
	if k["showThinking"].text() == "true" {
		r.notice("showThinking has no effect: a model's reasoning is never part of its output.")
	}
	r.keys(k["headers"], "header", "HTTP-Referer", "X-Title", "Content-Type") // which change no reply
	m.Temperature = scalar[float64](r, k["temperature"], "a number")
	for _, name := range limitSettings {
		m.MaxTokens = cmp.Or(m.MaxTokens, max(*cmp.Or(scalar[int](r, k[name], "a whole number"), new(0)), 0))
	}
	system := gjson.Parse(string(r.setting(k["systemInstruction"])))
	m.system = cmp.Or(system.Str, system.Get("parts.0.text").Str)
	if m.completes {
		m.system = textOf(r.setting(k["system"]))
	}
	r.readReasoning(m, k)
	r.readFormat(m, k)
	r.readTools(m, k)
	for name, value := range r.keys(cmp.Or(k["passthrough"], k["extra_body"]), "") {
		m.set(name, r.setting(value))
	}
	m.Provider = r.address(at, m.service, k)
	return m
}

func (m *model) isGoogle() bool { return m.service == "gemini" || m.service == "vertex" }

func (m *model) set(name string, value score.Value) {
	if value == "" {
		return
	}
	if m.body == nil {
		m.body = map[string]json.RawMessage{}
	}
	m.body[name] = json.RawMessage(value)
}

// notChat matches what follows a service's name in the id of an agent, or of a model that holds no chat.
var notChat = regexp.MustCompile(`^(claude-agent-sdk|claude-code|codex(-sdk|-app-server|-desktop)?|agents?|foundry-agent|assistant|chatkit|completion|image|video|realtime|live|moderation|transcription|tts|voice|kb|knowledge-base)(:|$)`)

// parseID reads SERVICE[:API]:MODEL. It is nil for any other id.
func parseID(id string) *model {
	parsed, err := providers.ParseModel(id)
	m := &model{Model: parsed, service: cmp.Or(aliases[parsed.Provider], parsed.Provider)}
	api, rest, _ := strings.Cut(m.Name, ":")
	switch api {
	case "chat", "messages", "converse":
		m.Name = rest
	case "responses":
		m.Name, m.responses = rest, true
	case "embedding", "embeddings":
		m.Name, m.embeds = rest, true
	default:
		if m.completes = m.service == "ollama"; m.completes {
			m.Name = strings.TrimPrefix(m.Name, "completion:")
		}
	}
	_, known := services[m.service]
	known = known && (m.service != "huggingface" || api == "chat")
	if err != nil || !known || m.Name == "" || notChat.MatchString(m.Name) || strings.Contains(m.Name, "{{") || m.service == "vertex" && strings.HasPrefix(m.Name, "claude") {
		return nil
	}
	return m
}

// setting reads a value that is the same for every test. A text in it may name a file.
func (r *reader) setting(n node) score.Value {
	return r.withFiles(n, func(text string) score.Value {
		if text = r.fixed(n.at(), text); anyTag().MatchString(text) {
			r.Add(n.at(), "a var in a provider's setting is not supported")
		}
		return score.Text(text)
	})
}

// withFiles puts in the files that a value names, and changes its texts.
func (r *reader) withFiles(n node, change func(string) score.Value) score.Value {
	load := func(text string) score.Value {
		if !strings.HasPrefix(text, filePrefix) {
			return score.Text(text)
		}
		var items []string
		for _, path := range r.paths(n.at(), text) {
			if slices.Contains(dataFiles, extension(path)) {
				items = append(items, string(cmp.Or(r.typed(r.parse(n.at(), path, r.read(n.at(), path))), "null")))
			} else {
				items = append(items, string(score.Text(r.read(n.at(), path))))
			}
		}
		if len(items) == 1 {
			return score.Value(items[0])
		}
		return score.Value("[" + strings.Join(items, ",") + "]")
	}
	// A response format may name a file of its schema.
	return withTexts(withTexts(withTexts(r.typed(n), load), load), change)
}

// typed is value, but a boolean stays one.
func (r *reader) typed(n node) score.Value {
	if n.is(yaml.ScalarNode) && n.ShortTag() == "!!bool" {
		return score.Value(strings.ToLower(n.Value))
	}
	return r.value(n)
}

func (r *reader) readReasoning(m *model, k map[string]node) {
	reasoning := membersOf(r.setting(k["reasoning"]))
	m.Effort = textOf(cmp.Or(r.setting(cmp.Or(k["reasoning_effort"], k["effort"])), reasoning["effort"]))
	if delete(reasoning, "effort"); len(reasoning) > 0 {
		m.set("reasoning", reasoning.json())
	}
	if think := textOf(r.setting(k["think"])); think != "true" { // as Ollama's models do unless told
		m.Effort = cmp.Or(m.Effort, strings.Replace(think, "false", "none", 1))
	}
	thinking := r.keys(k["thinkingConfig"], "provider setting", "thinkingBudget", "thinkingLevel", "includeThoughts")
	r.onlyOff(thinking, "includeThoughts")
	m.Effort = cmp.Or(m.Effort, strings.ToLower(thinking["thinkingLevel"].text()))
	if budget := r.setting(thinking["thinkingBudget"]); budget != "" {
		m.set("extra_body", `{"google":{"thinking_config":{"thinking_budget":`+budget+`}}}`)
	}
}

var googleType = regexp.MustCompile(`"type":\s*"[A-Z]+"`)

// readFormat writes each service's way to ask for JSON as OpenAI's.
func (r *reader) readFormat(m *model, k map[string]node) {
	format := r.setting(k["response_format"])
	if !slices.Contains([]string{"gemini", "vertex", "anthropic", "bedrock", "ollama", "mistral"}, m.service) {
		kind := gjson.Get(string(format), "type").Str
		m.parsesOutput = kind == "json_schema" || kind == "json_object" && m.service == "azure" && !m.responses
	}
	schema := score.Value(textOf(r.setting(cmp.Or(k["responseSchema"], k["response_schema"], k["format"]))))
	switch mime := cmp.Or(k["responseMimeType"], k["response_mime_type"]); {
	case schema == "json", schema == "" && mime.text() == "application/json":
		format = `{"type":"json_object"}`
	case schema != "":
		schema = score.Value(googleType.ReplaceAllStringFunc(string(schema), strings.ToLower))
		format = `{"type":"json_schema","json_schema":{"name":"response","schema":` + schema + `}}`
	case mime.Node != nil && mime.text() != "text/plain":
		r.Add(mime.at(), "the responseMimeType %q is not supported", mime.text())
	}
	if f := gjson.Parse(string(format)); m.responses && f.Get("type").Str == "json_schema" {
		name := cmp.Or(chat.First(f, "json_schema.name", "name").Str, "response_schema")
		inner := members{"name": score.Text(name), "schema": score.Value(chat.First(f, "schema", "json_schema.schema").Raw), "strict": "true"}
		format = members{"type": `"json_schema"`, "json_schema": inner.json()}.json()
	}
	m.set("response_format", format)
}

func (r *reader) readTools(m *model, k map[string]node) {
	listed := cmp.Or(k["tools"], k["functions"])
	if m.functions = k["functions"].Node != nil; m.functions && k["tools"].Node != nil {
		r.Add(listed.at(), "give tools or functions, not both")
	}
	var items []string
	for _, tool := range gjson.Get("["+string(r.setting(listed))+"]", `@flatten:{"deep":true}`).Array() {
		if declared := tool.Get("functionDeclarations"); declared.IsArray() {
			for _, function := range declared.Array() {
				items = append(items, googleType.ReplaceAllStringFunc(function.Raw, strings.ToLower))
			}
		} else {
			items = append(items, tool.Raw)
		}
	}
	var err error
	if m.tools, err = chat.Tools("[" + strings.Join(items, ",") + "]"); err != nil {
		r.Add(listed.at(), "%v; a service's own tools are not supported", err)
	}
	r.tools = r.tools || m.tools != nil
	// Anthropic's choices, and the older form's, become OpenAI's.
	choice := r.setting(cmp.Or(k["tool_choice"], k["function_call"]))
	switch c := gjson.Parse(string(choice)); {
	case c.Get("name").Exists():
		choice = score.Value(`{"type":"function","function":{"name":` + c.Get("name").Raw + `}}`)
	case c.IsObject() && len(c.Map()) == 1 && c.Get("type").Exists():
		choice = score.Text(strings.Replace(c.Get("type").Str, "any", "required", 1))
	}
	m.set("tool_choice", choice)
}
