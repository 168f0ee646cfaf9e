package promptfoo

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/suite/internal/golden"
)

const echo = "echo"

type provider struct {
	id, label string
	// model is nil for echo, and for a provider that is refused.
	model  *providers.Model
	embeds bool
	// transformer is nil unless it has a transform.
	transformer *function
}

// readTargets makes a target of each provider with each prompt.
func (r *reader) readTargets(nodes []node) {
	taken := map[string]int{}
	for _, n := range nodes {
		p := r.provider(n)
		if p.embeds {
			r.Add(n.at(), "%s writes no text", p.id)
		}
		if p.transformer != nil {
			r.suite.Shared += fmt.Sprintln(p.transformer.source, p.transformer.Files)
		}
		r.echoes, r.chats = r.echoes || p.model == nil || p.transformer != nil, r.chats || p.model != nil
		for i, prompt := range r.prompts {
			var name []string
			if len(nodes) > 1 {
				name = append(name, cmp.Or(p.label, p.id))
			}
			if len(r.prompts) > 1 {
				name = append(name, cmp.Or(prompt.label, fmt.Sprintf("prompt-%d", i+1)))
			}
			t := golden.Target{Name: strings.Join(name, "/"), Label: fmt.Sprintf("%.40s", strings.Join(strings.Fields(prompt.text), " "))}
			if taken[t.Name]++; taken[t.Name] > 1 {
				t.Name += fmt.Sprintf("-%d", taken[t.Name])
			}
			t.Model, t.Template, t.Around = p.model, template(i), around(p, i)
			if p.model == nil {
				t.Output, t.Free = field(echo, i), true
			}
			r.suite.Targets = append(r.suite.Targets, t)
		}
	}
}

func (r *reader) provider(n node) provider {
	p, settings := provider{id: n.text()}, node{}
	if !n.is(yaml.ScalarNode) {
		k := r.keys(n, "provider key", "id", "label", "config", "transform", "delay")
		p.transformer = r.transformer(k["transform"])
		p.id, p.label, settings = k["id"].text(), k["label"].text(), k["config"]
	}
	k := r.keys(settings, "provider setting", "temperature", "max_tokens", "max_completion_tokens", "maxOutputTokens", "reasoning_effort", "apiBaseUrl", "apiKeyEnvar", "showThinking")
	r.onlyOff(k, "showThinking")
	if p.id == echo {
		return p
	}
	m, ok := parseID(p.id, &p.embeds)
	if !ok {
		// A URL may hold a secret.
		shown, _, _ := strings.Cut(p.id, "//")
		r.Add(n.at(), "the provider %.60q is not supported; these are: openai, google, deepseek, anthropic, openrouter, ollama, each with a chat model, and echo", shown)
		return p
	}
	m.Temperature, m.Effort = scalar[float64](r, k["temperature"], "a number"), k["reasoning_effort"].text()
	if limit := scalar[int](r, cmp.Or(k["max_tokens"], k["max_completion_tokens"], k["maxOutputTokens"]), "a whole number"); limit != nil {
		m.MaxTokens = *limit
	}
	if base := k["apiBaseUrl"]; base.Node != nil {
		m.Provider = r.endpoint(base, m.Provider)
	}
	if key := k["apiKeyEnvar"]; key.Node != nil && key.text() != cmp.Or(r.settings.Providers[m.Provider].KeyEnv, strings.ToUpper(m.Provider)+"_API_KEY") {
		r.Add(key.at(), "apiKeyEnvar is not supported unless exp.yaml says the same: list the service there under providers, with its base_url and api_key_env")
	}
	p.model = &m
	return p
}

// parseID reads PROVIDER[:API]:MODEL.
func parseID(id string, embeds *bool) (providers.Model, bool) {
	m, err := providers.ParseModel(id)
	api, rest, hasAPI := strings.Cut(m.Name, ":")
	switch {
	case err != nil || !slices.Contains([]string{"openai", "gemini", "deepseek", "anthropic", "openrouter", "ollama"}, m.Provider):
		return m, false
	case hasAPI && (api == "chat" || api == "messages"):
		m.Name = rest
	case hasAPI && (api == "embedding" || api == "embeddings"):
		m.Name, *embeds = rest, true
	case m.Provider == "ollama": // a bare model means its completion API
		return m, false
	case hasAPI && m.Provider != "openrouter" && api != "ft":
		return m, false
	}
	return m, m.Name != "" && !strings.Contains(m.Name, "{{")
}

// endpoint returns the provider that stands for a URL. A config cannot choose where
// a key or a text goes: the user has named the URL too, or it is on this machine and gets no key.
func (r *reader) endpoint(n node, usual string) string {
	address := strings.TrimRight(n.text(), "/")
	for _, name := range append([]string{usual}, slices.Sorted(maps.Keys(r.settings.Providers))...) {
		known := cmp.Or(r.getenv(strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"_BASE_URL"), r.settings.Providers[name].BaseURL)
		if name == "openai" {
			known = cmp.Or(known, "https://api.openai.com/v1")
		}
		if known != "" && strings.TrimRight(known, "/") == address {
			return name
		}
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" {
		r.Add(n.at(), "apiBaseUrl must look like https://host/v1, with no password, query or template")
		return usual
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Hostname() != "localhost" && !ip.IsLoopback() {
		r.Add(n.at(), "apiBaseUrl would send the tests to %s; to allow that, list the URL in exp.yaml under providers, with its base_url and api_key_env", u.Host)
		return usual
	}
	name := tagged("local", []byte(address))
	if r.settings.Providers == nil {
		r.settings.Providers = map[string]providers.Endpoint{}
	}
	r.settings.Providers[name] = providers.Endpoint{BaseURL: address}
	return name
}

// grader returns the role for an assertion's own provider, or else its test's. It is empty for the usual role.
func (r *reader) grader(own, tests node, embeds bool) string {
	n := cmp.Or(own, tests)
	if n.is(yaml.MappingNode) && r.keys(n, "")["id"].Node == nil {
		k := r.keys(n, "sort of grader", "text", "embedding")
		n = k["text"]
		if embeds {
			n = k["embedding"]
		}
	}
	if n.Node == nil {
		return ""
	}
	p := r.provider(n)
	if p.transformer != nil {
		r.Add(n.at(), "a grader's transform is not supported")
	}
	if p.model == nil || p.embeds != embeds {
		if p.id == echo || p.model != nil && (own.Node != nil || !embeds) {
			r.Add(n.at(), "%s cannot grade this type of assertion", p.id)
		}
		return ""
	}
	if !embeds {
		p.model.Temperature = cmp.Or(p.model.Temperature, new(0.0))
	}
	// The name outlives a change in the order of the tests.
	settings, _ := json.Marshal(p.model) // its numbers are finite
	role := tagged("grader", settings)
	r.suite.Graders[role] = *p.model
	return role
}

func tagged(name string, content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%s-%x", name, sum[:4])
}
