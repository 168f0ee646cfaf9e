package promptfoo

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
)

// A service is what a provider's id starts with. The url is of one that exp does not have built in.
type service struct {
	url string
	// keys are the variables that hold its key, besides NAME_API_KEY.
	keys []string
}

var services = map[string]service{
	"openai": {}, "anthropic": {}, "deepseek": {}, "openrouter": {}, "groq": {}, "mistral": {}, "xai": {}, "together": {}, "ollama": {}, "vertex": {},
	"gemini":      {keys: []string{"GOOGLE_API_KEY"}},
	"azure":       {keys: []string{"AZURE_OPENAI_API_KEY"}},
	"bedrock":     {keys: []string{"AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}},
	"cerebras":    {url: "https://api.cerebras.ai/v1"},
	"fireworks":   {url: "https://api.fireworks.ai/inference/v1"},
	"perplexity":  {url: "https://api.perplexity.ai"},
	"nvidia":      {url: "https://integrate.api.nvidia.com/v1"},
	"moonshot":    {url: "https://api.moonshot.ai/v1"},
	"dashscope":   {url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"},
	"hyperbolic":  {url: "https://api.hyperbolic.xyz/v1"},
	"nscale":      {url: "https://inference.api.nscale.com/v1"},
	"huggingface": {url: "https://router.huggingface.co/v1", keys: []string{"HF_TOKEN"}},
	"aimlapi":     {url: "https://api.aimlapi.com/v1", keys: []string{"AIML_API_KEY"}},
	"cometapi":    {url: "https://api.cometapi.com/v1", keys: []string{"COMETAPI_KEY"}},
	"llamaapi":    {url: "https://api.llama.com/compat/v1", keys: []string{"LLAMA_API_KEY"}},
	litellm:       {url: "http://localhost:4000"},
}

// litellm is a gateway that each user hosts, so its key has no address of its own.
const litellm = "litellm"

var (
	aliases         = map[string]string{"azureopenai": "azure", "togetherai": "together", "alibaba": "dashscope", "alicloud": "dashscope", "aliyun": "dashscope", "hf": "huggingface"}
	addressSettings = []string{"apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "projectId", "region"}
	// placeholder matches what people write for a server that wants no key.
	placeholder = regexp.MustCompile(`^(?i:sk-)?[a-zA-Z._ -]{1,20}$`)
	azureHost   = regexp.MustCompile(`^https://[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com$`)
)

// keysOf lists the variables that the user's settings, or the service's own tools, keep a provider's key in.
func (r *reader) keysOf(name string) []string {
	return append([]string{providers.EnvName(name, "API_KEY"), r.named[name].KeyEnv}, services[name].keys...)
}

// urlOf is where the user's settings put a provider. It may be empty.
func (r *reader) urlOf(name string) string {
	own := map[string]string{"azure": "AZURE_OPENAI_ENDPOINT", litellm: "LITELLM_API_BASE"}[name]
	return strings.TrimRight(cmp.Or(r.getenv(providers.EnvName(name, "BASE_URL")), r.named[name].BaseURL, r.getenv(own), homeOf(name)), "/")
}

func homeOf(name string) string { return cmp.Or(services[name].url, providers.DefaultURL(name)) }

func (r *reader) providerNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(r.named)), slices.Sorted(maps.Keys(services)))
}

func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// isPrivate reports a host of the user's own network, which may well want no key.
func isPrivate(host string) bool {
	ip, err := netip.ParseAddr(host)
	return ip.IsPrivate() || err != nil && (!strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || host == "host.docker.internal")
}

// sends lets a variable go to an address. A service's key goes only to the service, or where the user's own
// settings send it. The run tells of any other variable.
func (r *reader) sends(at, variable, address string) {
	var owner string
	origin := originOf(address)
	for _, name := range r.providerNames() {
		if !slices.Contains(r.keysOf(name), variable) {
			continue
		}
		if origin != "" && (origin == originOf(r.urlOf(name)) || origin == originOf(homeOf(name))) {
			return
		}
		if name != litellm && (name != "azure" || !r.isNewAzure(origin)) {
			owner = name
		}
	}
	if owner != "" {
		r.Add(at, "%s is the key of %s, and would go to %s; to allow that, list the URL in exp.yaml under providers, with its base_url and api_key_env", variable, owner, cmp.Or(origin, "another address"))
		return
	}
	r.notice("The config sends %s to %s.", variable, cmp.Or(origin, "its provider"))
}

// isNewAzure reports a resource at Azure, for a user whose settings name none.
func (r *reader) isNewAzure(origin string) bool {
	return r.urlOf("azure") == "" && azureHost.MatchString(origin)
}

const keylessHost = "apiBaseUrl would send the tests to %s with no key of its own; name one with apiKeyEnvar, or list the URL in exp.yaml under providers, with its base_url and api_key_env"

// address returns the provider to call a service's model through, and adds to the settings what that takes.
func (r *reader) address(at, service string, k map[string]node) string {
	k["apiBaseUrl"] = cmp.Or(k["apiBaseUrl"], r.bases[service])
	base := strings.TrimRight(r.fixed(at, k["apiBaseUrl"].text()), "/")
	if host := r.fixed(at, k["apiHost"].text()); host != "" {
		base = "https://" + strings.Trim(strings.TrimPrefix(host, "https://"), "/") + "/v1"
	}
	key, keyless := r.keyVariable(k, base)
	if r.lacks(k["apiBaseUrl"].text() + k["apiHost"].text()) {
		return r.register(at, service, "", "") // it will not be called
	}
	u, err := url.Parse(base)
	switch {
	case base == "":
		r.locate(at, service, k)
		return r.register(at, service, r.urlOf(service), key)
	case err != nil || u.Host == "" || u.User != nil || u.RawQuery != "":
		r.Add(at, "apiBaseUrl must look like https://host/v1, with no password, query or var")
		return service
	case service == "azure" && (originOf(base) == originOf(r.urlOf(service)) || r.isNewAzure(originOf(base))):
		r.sends(at, cmp.Or(key, "AZURE_API_KEY"), base)
		return r.register(at, service, cmp.Or(r.urlOf(service), originOf(base)), key)
	case u.Path == "" && (service == "ollama" || service == "anthropic"):
		base += "/v1"
	}
	for _, name := range append([]string{service}, r.providerNames()...) {
		if base == r.urlOf(name) || base == homeOf(name) && !providers.IsLoopback(base) {
			return r.register(at, name, r.urlOf(name), key)
		}
	}
	switch {
	case key != "", service == litellm:
		key = cmp.Or(key, "LITELLM_API_KEY")
		r.sends(at, key, base)
	case providers.IsLoopback(base):
	case keyless, service == "ollama", isPrivate(u.Hostname()):
		r.notice("The config sends its tests to %s.", originOf(base))
	case r.dry: // this machine's settings could mend it
		r.unset[fmt.Sprintf(keylessHost, u.Host)] = true
	default:
		r.Add(at, keylessHost, u.Host)
	}
	name := tagged("local", []byte(base+key))
	r.settings.Providers[name] = providers.Endpoint{BaseURL: base, KeyEnv: key}
	return name
}

// keyVariable is empty unless the config names one. Keyless means that it says that none is needed.
func (r *reader) keyVariable(k map[string]node, base string) (name string, keyless bool) {
	written := k["apiKey"].text()
	switch {
	case variableIn(written) != "":
		return variableIn(written), false
	case placeholder.MatchString(written) && base != "" && (providers.IsLoopback(base) || strings.HasPrefix(base, "http://")):
		return "", true
	case blankKey.MatchString(written):
		r.notice("apiKey is a placeholder, and is not sent.")
	case written != "":
		r.Add(k["apiKey"].at(), "apiKey holds a key, which does not belong in a file; put it in an environment variable, and name that with apiKeyEnvar")
	}
	name = k["apiKeyEnvar"].text()
	if name != "" && !variableName.MatchString(name) {
		r.Add(k["apiKeyEnvar"].at(), "apiKeyEnvar takes the name of an environment variable, in capitals")
		name = ""
	}
	return name, k["apiKeyRequired"].text() == "false"
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// register makes a known provider ready, with the key that the config names for it, if any.
func (r *reader) register(at, name, address, key string) string {
	if slices.Contains(r.keysOf(name), key) {
		key = ""
	}
	account := address + " " + key
	if other, used := r.accounts[name]; used && other != account && address != "" {
		r.Add(at, "two keys or addresses for %s are not supported", name)
	}
	r.accounts[name] = account
	e := r.settings.Providers[name]
	if key != "" {
		r.sends(at, key, address)
		e.KeyEnv = key
	}
	// With a URL beside it, a named key comes before the usual one.
	if key != "" || services[name].url != "" || name == "azure" && address != r.urlOf(name) {
		e.BaseURL = cmp.Or(e.BaseURL, address, homeOf(name))
	}
	if services[name].url != "" && name != litellm {
		e.KeyEnv = cmp.Or(e.KeyEnv, cmp.Or(services[name].keys...), providers.EnvName(name, "API_KEY"))
	}
	if e != (providers.Endpoint{}) {
		r.settings.Providers[name] = e
	}
	return name
}

// locate gives a cloud the project and region of the config, where exp.yaml has none.
func (r *reader) locate(at, name string, k map[string]node) {
	e := r.settings.Providers[name]
	for key, setting := range map[string]*string{"projectId": &e.Project, "region": &e.Location} {
		value := r.fixed(at, k[key].text())
		if value == "" || r.lacks(k[key].text()) {
			continue
		}
		if *setting = cmp.Or(*setting, value); *setting != value {
			r.Add(at, "%s is %s here, and %s in exp.yaml or for another provider", key, value, *setting)
		}
		r.settings.Providers[name] = e
	}
}
