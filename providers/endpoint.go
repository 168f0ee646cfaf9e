package providers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// ErrNoKey is matched by the error of [Pool.Check] when only a key is missing.
var ErrNoKey = errors.New("no API key")

const (
	remoteConcurrency = 128
	localConcurrency  = 4
	defaultTimeout    = 15 * time.Minute
)

// A preset is what is known of a built-in provider.
type preset struct {
	name, url, model string
	local            bool
}

func (p preset) hosted() bool { return p.name != "" && !p.local }

var presets = []preset{
	{name: "openai", url: "https://api.openai.com/v1", model: "gpt-5.6-terra"},
	{name: "gemini", url: "https://generativelanguage.googleapis.com/v1beta/openai", model: "gemini-3.8-flash"},
	{name: "deepseek", url: "https://api.deepseek.com", model: "deepseek-v4-pro"},
	{name: "anthropic", url: "https://api.anthropic.com/v1", model: "claude-sonnet-5-5"},
	{name: "openrouter", url: "https://openrouter.ai/api/v1"},
	{name: "ollama", url: "http://localhost:11434/v1", local: true},
	{name: "llamacpp", url: "http://localhost:9931/v1", local: true},
}

// builtin returns the zero preset for a provider of the user's own.
func builtin(name string) preset {
	for _, p := range presets {
		if p.name == name {
			return p
		}
	}
	return preset{}
}

// An endpoint is an [Endpoint] with the environment and the defaults applied.
// Its BaseURL has no password, query or trailing slash.
type endpoint struct {
	Endpoint
	name    string
	user    *url.Userinfo
	query   string
	key     string
	keyVar  string // the variable that holds the key, or should
	secrets []string
	// err says why the provider cannot be used, and keyErr what is wrong with its key.
	err, keyErr error
}

func resolve(name string, cfg Config) endpoint {
	preset := builtin(name)
	e := endpoint{Endpoint: cfg.Endpoints[name], name: name}
	fromEnv := strings.TrimSpace(cfg.Getenv(envName(name, "BASE_URL")))
	raw := cmp.Or(fromEnv, strings.TrimSpace(e.BaseURL), preset.url)
	// A hosted service's usual key must not go to a URL that has a key of its own.
	ownKey := preset.hosted() && fromEnv == "" && e.BaseURL != "" && e.KeyEnv != ""
	e.findKey(cfg.Getenv, ownKey)

	loopback := e.setURL(raw, preset.local)
	ceiling := remoteConcurrency
	if preset.local || loopback && !preset.hosted() {
		ceiling = localConcurrency
	}
	switch {
	case raw == "":
		e.err = unknownProvider(name, cfg)
	case min(e.Concurrency, e.RequestsPerMinute, e.TokensPerMinute) < 0 || e.Timeout < 0:
		e.err = fmt.Errorf("provider %s: a limit or the timeout is negative", name)
	case looksLikeKey(e.KeyEnv):
		e.err = fmt.Errorf("provider %s: api_key_env takes the name of an environment variable, not the key", name)
	case e.key == "" && !loopback && (preset.hosted() || e.KeyEnv != ""):
		e.keyErr = fmt.Errorf("%w for %s: set %s", ErrNoKey, name, e.keyVar)
	case strings.ContainsFunc(e.key, func(r rune) bool { return r <= ' ' || r > '~' }):
		e.keyErr = fmt.Errorf("%w for %s: %s holds a space or a character that no key has", ErrNoKey, name, e.keyVar)
	}
	e.Concurrency = cmp.Or(max(cfg.Concurrency, 0), max(e.Concurrency, 0), ceiling)
	e.Timeout = cmp.Or(e.Timeout, defaultTimeout)
	return e
}

func (e *endpoint) findKey(getenv func(string) string, onlyKeyEnv bool) {
	vars := []string{envName(e.name, "API_KEY")}
	e.keyVar = cmp.Or(e.KeyEnv, vars[0])
	if e.KeyEnv != "" {
		vars = append(vars, e.KeyEnv)
	}
	if e.name == "gemini" {
		vars = append(vars, "GOOGLE_API_KEY")
	}
	for _, name := range vars {
		key := strings.Trim(getenv(name), " \t\r\n\"'")
		e.secrets = append(e.secrets, key)
		if e.key == "" && key != "" && (!onlyKeyEnv || name == e.KeyEnv) {
			e.key, e.keyVar = key, name
		}
	}
}

// setURL splits raw into the base URL and its secrets, and reports whether it is on this machine.
func (e *endpoint) setURL(raw string, local bool) (loopback bool) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL is not shown: where its password is cannot be told.
		e.err = fmt.Errorf("provider %s: the base URL (%s, or base_url in exp.yaml) must look like https://host/v1",
			e.name, envName(e.name, "BASE_URL"))
		return false
	}
	e.secrets = append(e.secrets, urlSecrets(u)...)
	e.user, e.query = u.User, u.RawQuery
	path := strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/chat/completions")
	if path == "" && local {
		path = "/v1"
	}
	e.BaseURL = u.Scheme + "://" + u.Host + path
	addr, _ := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || addr.IsLoopback() || addr.IsUnspecified()
}

func unknownProvider(name string, cfg Config) error {
	var known []string
	for _, p := range presets {
		known = append(known, p.name)
	}
	for _, own := range slices.Sorted(maps.Keys(cfg.Endpoints)) {
		if builtin(own).name == "" && own != name {
			known = append(known, own)
		}
	}
	return fmt.Errorf("unknown provider %q: write PROVIDER:MODEL with one of %s, or set %s to an OpenAI-compatible service",
		name, strings.Join(known, ", "), envName(name, "BASE_URL"))
}

func envName(provider, suffix string) string {
	return strings.Map(func(r rune) rune {
		if notInEnvName(r) {
			return '_'
		}
		return unicode.ToUpper(r)
	}, provider) + "_" + suffix
}

// looksLikeKey spots a key pasted in place of a variable's name, which messages would show.
func looksLikeKey(name string) bool {
	const long = 30
	return strings.ContainsFunc(name, notInEnvName) ||
		len(name) >= long && strings.ContainsFunc(name, unicode.IsLower) && strings.ContainsFunc(name, unicode.IsDigit)
}

func notInEnvName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
