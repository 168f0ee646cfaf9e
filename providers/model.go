package providers

import (
	"fmt"
	"slices"
	"strings"
)

// A Model names a model and the settings to call it with. Settings left at
// their zero value are not sent.
type Model struct {
	Provider    string
	Name        string
	Temperature *float64
	// Effort is none, minimal, low, medium, high, xhigh or max.
	Effort    string
	MaxTokens int
}

// String returns "provider:name".
func (m Model) String() string { return m.Provider + ":" + m.Name }

// ParseModel reads "provider:model". The model's name may hold ':' and '/',
// and is empty for a bare provider.
func ParseModel(s string) (Model, error) {
	provider, name, _ := strings.Cut(s, ":")
	m := Model{Provider: canonical(provider), Name: strings.TrimSpace(name)}
	if m.Provider == "" || strings.ContainsAny(m.Provider, "/ \t") {
		return Model{}, fmt.Errorf("model %q: write PROVIDER:MODEL, such as openai:%s", s, DefaultModel("openai"))
	}
	return m, nil
}

// DefaultModel returns the model used when only a provider is named, or "".
func DefaultModel(provider string) string { return builtin(canonical(provider)).model }

// DefaultURL returns a built-in provider's base URL, or "" if that depends on the account.
func DefaultURL(provider string) string { return builtin(canonical(provider)).url }

// canonical returns the one spelling of a provider's name.
func canonical(provider string) string {
	switch name := strings.ToLower(strings.TrimSpace(provider)); name {
	case "google":
		return "gemini"
	case "llama.cpp", "llama-cpp", "llama_cpp":
		return "llamacpp"
	default:
		return name
	}
}

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// tidy returns m in canonical spelling.
func (m Model) tidy() Model {
	m.Provider = canonical(m.Provider)
	m.Effort = strings.ToLower(strings.TrimSpace(m.Effort))
	return m
}

func (m Model) check() error {
	switch {
	case m.Name == "":
		return fmt.Errorf("provider %s needs a model: write %s:MODEL", m.Provider, m.Provider)
	case m.Effort != "" && !slices.Contains(efforts, m.Effort):
		return fmt.Errorf("%s: effort %q is not one of %s", m, m.Effort, strings.Join(efforts, ", "))
	case m.Temperature != nil && !(*m.Temperature >= 0 && *m.Temperature <= 2):
		return fmt.Errorf("%s: temperature %v is not between 0 and 2", m, *m.Temperature)
	case m.MaxTokens < 0:
		return fmt.Errorf("%s: the limit on output tokens is negative", m)
	}
	return nil
}
