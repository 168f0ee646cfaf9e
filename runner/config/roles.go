package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/judge"
)

// DefaultRole is the key under models that covers the roles without an entry.
const DefaultRole = "default"

// The roles of a search, which fall back on the judge's model.
const (
	Improver = "improver"
	Referee  = "referee"
)

// OnModel names a role that has another model than its own, and keeps its settings.
func OnModel(role, model string) string {
	if model == "" {
		return role
	}
	return role + "@" + model
}

// SplitRole is the reverse of [OnModel].
func SplitRole(name string) (role, model string) {
	role, model, _ = strings.Cut(name, "@")
	return role, model
}

// A Model is a role's entry. A bare "provider:model" stands for {model: ...}.
type Model struct {
	Model       string   `yaml:"model"`
	Temperature *float64 `yaml:"temperature"`
	Effort      string   `yaml:"effort"`
	MaxTokens   int      `yaml:"max_tokens"`
}

// UnmarshalYAML uses the callback form, which keeps the check for unknown keys.
func (m *Model) UnmarshalYAML(decode func(any) error) error {
	if decode(&m.Model) == nil {
		return nil
	}
	type plain Model
	return decode((*plain)(m))
}

// Roles binds roles to models. The strongest source comes first: Flags, the
// environment, Config, Defaults.
type Roles struct {
	// Flags are "ROLE=PROVIDER:MODEL", or "PROVIDER:MODEL" for all roles.
	Flags    []string
	Getenv   func(string) string
	Config   *Config
	Defaults map[string]Model
}

// Named reports whether the user chose a model for the role.
func (r Roles) Named(role string) bool {
	_, model := SplitRole(role)
	return cmp.Or(model, r.flag(role), r.env(role, "MODEL"), r.env(role, "PROVIDER"), r.entry(role).Model) != ""
}

// singledOut reports whether the user gave settings to the role itself, and not only to all.
func (r Roles) singledOut(role string) bool {
	_, hasEntry := r.Config.Models[role]
	hasFlag := slices.ContainsFunc(r.Flags, func(flag string) bool { return strings.HasPrefix(flag, role+"=") })
	return hasEntry || hasFlag || cmp.Or(r.env(role, "MODEL"), r.env(role, "PROVIDER")) != ""
}

// Bind returns the role's model. Settings in exp.yaml belong to the role, and
// stay when a flag or the environment swaps its model.
func (r Roles) Bind(role string) (providers.Model, error) {
	role, model := SplitRole(role)
	switch {
	case model != "":
		r.Flags = []string{model}
	case role == Referee && !r.singledOut(role):
		return r.Bind(judge.Role)
	case role == Improver && !r.Named(role):
		m, err := r.Bind(judge.Role)
		own := r.entry(role)
		m.Temperature, m.Effort, m.MaxTokens = own.Temperature, cmp.Or(own.Effort, m.Effort), own.MaxTokens
		return m, err
	}
	entry, fallback := r.entry(role), r.Defaults[role]
	m, err := r.choose(role, cmp.Or(entry.Model, fallback.Model))
	if err != nil {
		return m, fmt.Errorf("the role %s: %w", role, err)
	}
	if m.String() != fallback.Model {
		fallback = Model{} // its settings suit its own model only
	}
	m.Temperature = cmp.Or(entry.Temperature, fallback.Temperature)
	m.Effort = cmp.Or(entry.Effort, fallback.Effort)
	m.MaxTokens = cmp.Or(entry.MaxTokens, fallback.MaxTokens)
	if (role == judge.Role || role == Referee) && m.Temperature == nil {
		m.Temperature = new(0.0)
	}
	return m, nil
}

func (r Roles) choose(role, configured string) (providers.Model, error) {
	provider, name := r.env(role, "PROVIDER"), r.env(role, "MODEL")
	// A provider that is named stands: its own models may be called "deepseek:7b", and the data must not go elsewhere.
	named, _ := providers.ParseModel(provider)
	if provider == "" && strings.HasPrefix(configured, "ollama:") && strings.HasPrefix(name, "mistral:") && strings.Count(name, "stral") == 1 {
		name = "ollama:" + name // mistral:7b is Ollama's, and Mistral's own names all hold "stral"
	}
	if m, err := providers.ParseModel(name); err == nil && m.Name != "" && r.knows(m.Provider) && (provider == "" || named.Provider == m.Provider) {
		provider, name = m.Provider, m.Name
	}
	base, baseErr := providers.ParseModel(configured)
	switch {
	case r.flag(role) != "":
		configured = r.flag(role)
	case name != "" && cmp.Or(provider, base.Provider) != "":
		configured = cmp.Or(provider, base.Provider) + ":" + name
	case provider != "":
		if baseErr != nil || named.Provider != base.Provider {
			configured = provider
		}
	case configured == "":
		return providers.Model{}, fmt.Errorf("it has no model; pass --model %s=PROVIDER:MODEL, or set it under models in %s", role, File)
	}
	m, err := providers.ParseModel(configured)
	m.Name = cmp.Or(m.Name, providers.DefaultModel(m.Provider))
	return m, err
}

// knows tells "openai:gpt-4.1" from a model's own name with a colon, such as "llama3:8b".
func (r Roles) knows(provider string) bool {
	return providers.NewPool(r.Config.Pool(r.Getenv)).Knows(provider)
}

func (r Roles) entry(role string) Model {
	own, all := r.Config.Models[role], r.Config.Models[DefaultRole]
	if own.Model != "" {
		return own
	}
	return Model{all.Model, cmp.Or(own.Temperature, all.Temperature), cmp.Or(own.Effort, all.Effort), cmp.Or(own.MaxTokens, all.MaxTokens)}
}

func (r Roles) env(role, suffix string) string {
	return strings.TrimSpace(r.Getenv(strings.ToUpper(strings.ReplaceAll(role, "-", "_")) + "_" + suffix))
}

// flag prefers one that names the role, wherever it stands.
func (r Roles) flag(role string) string {
	var own, all string
	for _, flag := range r.Flags {
		switch target, model := SplitFlag(flag); target {
		case role:
			own = model
		case "":
			all = model
		}
	}
	return cmp.Or(own, all)
}

var roleFlag = regexp.MustCompile(`^([\w-]+)=(.*)$`)

// SplitFlag splits "ROLE=PROVIDER:MODEL". The role is empty if the flag has none.
func SplitFlag(flag string) (role, model string) {
	if m := roleFlag.FindStringSubmatch(flag); m != nil {
		return m[1], m[2]
	}
	return "", flag
}
