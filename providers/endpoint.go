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

	"github.com/tidwall/gjson"
)

// ErrNoKey is matched by the error of [Pool.Check] when all that is missing belongs to
// an account: a key or credentials, or a cloud's project, region or endpoint.
var ErrNoKey = errors.New("no API key")

// A missing is an [ErrNoKey] in other words.
type missing string

func (m missing) Error() string        { return string(m) }
func (m missing) Is(target error) bool { return target == ErrNoKey }

const (
	remoteConcurrency = 128
	localConcurrency  = 4
	defaultTimeout    = 15 * time.Minute
)

// An endpoint is an [Endpoint] with the environment and the defaults applied.
// Its BaseURL has no password, query or trailing slash.
type endpoint struct {
	Endpoint
	name    string
	preset  preset
	getenv  func(string) string
	user    *url.Userinfo
	query   string
	key     string
	keyVar  string // the variable that holds the key, or should
	secrets []string
	// givenURL is the base URL that the user set for this provider, if any.
	givenURL string
	// foreign reports a given URL that is not the service's own.
	foreign, loopback bool
	// err says why the provider cannot be used, and keyErr what its account lacks.
	err, keyErr error

	// These are Vertex AI's.
	credentials  gjson.Result
	quotaProject string
	publisher    bool
}

// resolve applies the settings. It reads no file: [endpoint.findAccount] does the rest.
func resolve(name string, cfg Config) endpoint {
	e := endpoint{Endpoint: cfg.Endpoints[name], name: name, preset: builtin(name), getenv: cfg.Getenv}
	fromEnv := e.env(EnvName(name, "BASE_URL"))
	e.givenURL = cmp.Or(fromEnv, strings.TrimSpace(e.BaseURL))
	// A hosted service's usual key must not go to a URL that has a key of its own.
	e.findKey(e.preset.hosted() && fromEnv == "" && e.BaseURL != "" && e.KeyEnv != "")
	e.BaseURL = ""
	if raw := cmp.Or(e.givenURL, e.preset.url); raw != "" {
		e.setURL(raw)
	}
	switch {
	case e.givenURL == "" && e.preset.name == "":
		e.err = unknownProvider(name, cfg)
	case min(e.Concurrency, e.RequestsPerMinute, e.TokensPerMinute) < 0 || e.Timeout < 0:
		e.err = fmt.Errorf("provider %s: a limit or the timeout is negative", name)
	case looksLikeKey(e.KeyEnv):
		e.err = fmt.Errorf("provider %s: api_key_env takes the name of an environment variable, not the key", name)
	}
	ceiling := remoteConcurrency
	if e.preset.local || e.loopback && !e.hosted() {
		ceiling = localConcurrency
	}
	e.Concurrency = cmp.Or(max(cfg.Concurrency, 0), max(e.Concurrency, 0), ceiling)
	if cfg.Flex {
		e.Timeout = cmp.Or(e.Timeout, flexTimeout)
	}
	e.Timeout = cmp.Or(e.Timeout, defaultTimeout)
	return e
}

func (e *endpoint) hosted() bool { return e.preset.hosted() && !e.foreign || e.signsIn() }

// env returns the first of the variables that is set.
func (e *endpoint) env(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, strings.TrimSpace(e.getenv(name)))
	}
	return value
}

// findAccount completes the endpoint with what belongs to the user's account, and notes what is missing.
func (e *endpoint) findAccount() {
	var credentialsErr, urlErr, keyErr error
	if e.signsIn() {
		e.credentials, credentialsErr = e.readCredentials()
		e.secrets = append(e.secrets, credentialSecrets(e.credentials)...)
		e.quotaProject = cmp.Or(e.env("GOOGLE_CLOUD_QUOTA_PROJECT"), e.credentials.Get("quota_project_id").Str)
		e.keyVar = "the Google credentials, and their roles in the project"
	}
	if e.givenURL == "" && e.preset.locate != nil {
		if raw, err := e.preset.locate(e); err != nil {
			urlErr = missing(err.Error())
		} else {
			e.setURL(raw)
		}
	}
	switch {
	case e.signsIn():
	case e.key == "" && !e.loopback && (e.hosted() || e.KeyEnv != ""):
		keyErr = fmt.Errorf("%w for %s: set %s", ErrNoKey, e.name, e.keyVar)
	case strings.ContainsFunc(e.key, func(r rune) bool { return r <= ' ' || r > '~' }):
		keyErr = fmt.Errorf("%w for %s: %s holds a space or a character that no key has", ErrNoKey, e.name, e.keyVar)
	}
	e.keyErr = cmp.Or(credentialsErr, urlErr, keyErr)
	e.publisher = e.needsPublisher()
}

func (e *endpoint) findKey(onlyKeyEnv bool) {
	usual := EnvName(e.name, "API_KEY")
	e.keyVar = cmp.Or(e.KeyEnv, usual)
	if e.KeyEnv == "" && e.preset.keyVar != "" {
		e.keyVar += " or " + e.preset.keyVar
	}
	for _, name := range []string{usual, e.KeyEnv, e.preset.keyVar} {
		if name == "" {
			continue
		}
		key := strings.Trim(e.getenv(name), " \t\r\n\"'")
		e.secrets = append(e.secrets, key)
		if e.key == "" && key != "" && (!onlyKeyEnv || name == e.KeyEnv) {
			e.key, e.keyVar = key, name
		}
	}
}

// setURL splits raw into the base URL and its secrets.
func (e *endpoint) setURL(raw string) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL is not shown: where its password is cannot be told.
		e.err = fmt.Errorf("provider %s: the base URL (%s, the service's own variable, or base_url in exp.yaml) must look like https://host/v1",
			e.name, EnvName(e.name, "BASE_URL"))
		return
	}
	e.secrets = append(e.secrets, urlSecrets(u)...)
	e.user, e.query = u.User, u.RawQuery
	e.foreign = e.givenURL != "" && !e.preset.owns(u.Hostname())
	path := strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/chat/completions")
	if path == "" && !e.foreign {
		path = e.preset.path
	}
	e.BaseURL = u.Scheme + "://" + u.Host + path
	e.loopback = IsLoopback(raw)
}

// IsLoopback reports whether a URL is on this machine, where a server needs no key.
func IsLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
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
		name, strings.Join(known, ", "), EnvName(name, "BASE_URL"))
}

// EnvName is the variable for a provider's setting, such as API_KEY.
func EnvName(provider, suffix string) string {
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
