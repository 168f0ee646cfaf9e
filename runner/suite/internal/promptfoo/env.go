package promptfoo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/internal/jinja"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/score"
)

var (
	envUse = regexp.MustCompile(`\benv(?:\.(\w+)|\[['"](\w+)['"]\])`)
	// fallback marks a tag that does without its variable.
	fallback   = regexp.MustCompile(`\|\s*(default|d)\b|\b(or|if)\b`)
	secretName = regexp.MustCompile(`(?i)(^|[_-]|api|access|auth|bearer|client)(key|token|secret|password|passwd|cookie|credentials?|authorization|pat)$`)
	// blankKey matches what people write where a key is still to be filled in, or where any will do.
	blankKey = regexp.MustCompile(`(?i)^(bearer )?(<[^<>]*>|(sk-)?(ant-|proj-|or-)?(\.{3}|x{3,}|\*{3,})|([a-z]{1,12}[ _-])*(your|replace|insert|change_?me|placeholder|dummy|fake|mock|test|example|here|todo)([ _-][a-z]{1,12})*([ _-]?\d{1,6})?)$`)
	// secretSetting is narrower, since a program may have a sort_key or a stop_token.
	secretSetting = regexp.MustCompile(`(?i)(api[_-]?key|(^|access|auth|bearer|api|x)[_-]?token|secret|password|authorization|cookie)$`)
)

// envNames lists the environment variables that a template reads.
func envNames(text string) (names []string) {
	for _, tag := range anyTag().FindAllString(text, -1) {
		for _, m := range envUse.FindAllStringSubmatch(tag, -1) {
			names = append(names, m[1]+m[2])
		}
	}
	return names
}

var onlyVariable = regexp.MustCompile(`^\s*(?:\{\{\s*(?:env\.)?|\$\{?(?:env[.:])?|env:)([A-Z_][A-Z0-9_]*)\s*(?:(?:\|\s*default\(|or )\s*['"][a-zA-Z_ -]{0,20}['"]\)?\s*)?\}*\s*$`)

// variableIn is empty unless a text is only a variable, as people spell one in place of a key. It may fall back on a mere word.
func variableIn(text string) string {
	if m := onlyVariable.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// lacks reports whether a template needs a variable that is not set. Only a dry run goes on without it.
func (r *reader) lacks(text string) (lacks bool) {
	for _, tag := range anyTag().FindAllString(text, -1) {
		for _, name := range envNames(tag) {
			if r.getenv(name) == "" && !fallback.MatchString(tag) {
				lacks, r.unset[name+" is not set"] = true, true
			}
		}
	}
	return lacks
}

// A filler is a template of a provider. It is filled in once, so no var can bring a tag of its own.
type filler func(vars) (string, error)

// filler gives a template only the variables that it names.
func (r *reader) filler(at, text string) filler {
	t, err := jinja.Parse("the template", text, jinja.Options{Nunjucks: true})
	if err != nil {
		r.Add(at, "%v", err)
		return func(vars) (string, error) { return "", err }
	}
	r.noteNeeds(at, t)
	env, lacks := members{}, r.lacks(text)
	for _, name := range envNames(text) {
		if value := strings.TrimSpace(r.getenv(name)); value != "" {
			env[name] = score.Text(value)
		} else if lacks {
			env[name] = score.Text(name)
		}
	}
	named := env.json()
	return func(v vars) (string, error) {
		return t.Render(jinja.Data{Field: func(name string) jinja.Field {
			if name == "env" {
				return jinja.Field{JSON: string(named)}
			}
			return jinja.Field{JSON: string(v[name])}
		}})
	}
}

// withEnv fills in the tags that read the environment, and leaves the others.
func (r *reader) withEnv(at, text string) string {
	return anyTag().ReplaceAllStringFunc(text, func(tag string) string {
		if envNames(tag) == nil {
			return tag
		}
		value, err := r.filler(at, tag)(nil)
		if err != nil {
			r.Add(at, "%v", err)
		}
		return value
	})
}

// fixed is withEnv for a text that archives and messages may show.
func (r *reader) fixed(at, text string) string {
	for _, name := range envNames(text) {
		if r.isSecret(name) {
			r.Add(at, "%s looks like a secret, and would be recorded here", name)
			return text
		}
		r.notice("The config reads %s.", name)
	}
	return r.withEnv(at, text)
}

// fillEnv fills the environment into the config's own texts, but for a provider's, which has rules of its own.
func (r *reader) fillEnv(nodes ...node) {
	for _, n := range nodes {
		if n.Node == nil {
			continue
		}
		if envNames(n.text()) != nil {
			n.Value = r.fixed(n.at(), n.Value)
			if mask.Keys(n.Value, mask.Environment) != n.Value {
				r.Add(n.at(), "a variable here holds a key or a password, which would be recorded")
				n.Value = ""
			}
		}
		for i, c := range n.Content {
			if n.Kind != yaml.MappingNode || i%2 == 1 && n.Content[i-1].Value != "provider" {
				r.fillEnv(node{c, n.file})
			}
		}
	}
}

func (r *reader) isSecret(variable string) bool {
	return secretName.MatchString(variable) || slices.ContainsFunc(r.providerNames(), func(name string) bool { return slices.Contains(r.keysOf(name), variable) })
}

// vetSecrets refuses a key that is written into a program's settings, however deep. What noKey matches is none.
func (r *reader) vetSecrets(n node, noKey *regexp.Regexp) {
	if n.Node == nil {
		return
	}
	for i, c := range n.Content {
		value := n.child(c)
		named := n.Kind == yaml.MappingNode && i%2 == 1 && secretSetting.MatchString(n.Content[i-1].Value)
		named = named && (noKey == nil || !noKey.MatchString(strings.TrimPrefix(value.text(), "Bearer ")))
		if named && value.text() != "" && value.ShortTag() == "!!str" && !anyTag().MatchString(value.text()) && !blankKey.MatchString(value.text()) {
			r.refuseKey(value.at(), n.Content[i-1].Value, value.text())
		}
		r.vetSecrets(node{c, n.file}, noKey)
	}
}

var shellVariable = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)`)

// refuseShellVariable reports whether it found one. promptfoo would send it as it is written.
func (r *reader) refuseShellVariable(at, text string) bool {
	m := shellVariable.FindStringSubmatch(text)
	if m != nil {
		r.Add(at, "${%s} is not filled in, by promptfoo either; write {{env.%[1]s}}", m[1])
	}
	return m != nil
}

// refuseKey refuses a text that stands where a key goes.
func (r *reader) refuseKey(at, what, text string) {
	if !r.refuseShellVariable(at, text) {
		r.Add(at, "%s holds a key, which does not belong in a file; write {{env.NAME}} in its place", what)
	}
}

var (
	// harmlessEnv is about promptfoo's own housekeeping.
	harmlessEnv = regexp.MustCompile(`^(LOG_LEVEL|REQUEST_TIMEOUT_MS|PROMPTFOO_(CACHE_\w+|DISABLE_(TELEMETRY|UPDATE|SHARING)|(EVAL_)?TIMEOUT\w*|MAX_CONCURRENCY|DELAY_MS))$`)
	// toolEnv is read by promptfoo or a cloud's SDK.
	toolEnv = regexp.MustCompile(`^(PROMPTFOO|AWS|GOOGLE|PYTHON|NODE)_?`)
)

// readEnv takes a service's URL as its apiBaseUrl, and gives templates the config's own variables. It refuses a key.
func (r *reader) readEnv(n node) {
	own, outer := map[string]string{}, r.getenv
	for name, value := range r.keys(n, "") {
		service, setting, _ := strings.Cut(strings.ToLower(name), "_")
		_, ofService := services[service]
		switch {
		case variableIn(value.text()) == name, value.text() == "", harmlessEnv.MatchString(name):
		case r.isSecret(name) && blankKey.MatchString(value.text()):
			r.notice("%s under env is a placeholder, so the environment's is used.", name)
		case ofService && (setting == "base_url" || setting == "api_base_url"):
			r.bases[service] = value
		case ofService, toolEnv.MatchString(name), r.isSecret(name), slices.ContainsFunc(r.providerNames(), func(p string) bool { return name == providers.EnvName(p, "BASE_URL") }):
			r.Add(n.atKey(name), "setting %s under env is not supported; set it in the environment", name)
		default:
			own[name] = r.fixed(value.at(), value.text())
			r.lacks(value.text())
		}
	}
	r.getenv = func(name string) string { return cmp.Or(own[name], outer(name)) }
}

// warn is a notice that a dry run gives among its warnings.
func (r *reader) warn(text string) {
	if !r.dry {
		r.notice("%s", text)
	} else if !slices.Contains(r.suite.Warnings, text) {
		r.suite.Warnings = append(r.suite.Warnings, text)
	}
}

func (r *reader) notice(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.suite.Notices, text) {
		r.suite.Notices = append(r.suite.Notices, text)
	}
}
