package promptfoo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/internal/jinja"
	"github.com/exp/exp/runner/score"
)

var (
	envTag     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\s*env\b.*?\}\}`) })
	jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })
	anyTag     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}`) })
)

// vars are a test's values, as JSON.
type vars map[string]score.Value

// template parses a text once. It is nil if it is refused.
func (r *reader) template(at, text string) *jinja.Template {
	if t, ok := r.templates[text]; ok {
		return t
	}
	t, err := jinja.Parse("the template", text, jinja.Options{Nunjucks: true})
	r.templates[text] = t
	if err != nil {
		r.Add(at, "%v", err)
		return nil
	}
	if t.Uses["env"].Inside {
		r.Add(at, "%s is not supported here: only the config's own file may read the environment", cmp.Or(envTag().FindString(text), "env"))
	}
	if _, ok := t.Uses["_conversation"]; ok {
		r.Add(at, "_conversation is not supported; write the turns in a suite")
	}
	return t
}

// vet is template for a text that cannot do without its vars, but for those spared.
func (r *reader) vet(at, text string, spared ...string) *jinja.Template {
	t := r.template(at, text)
	if t == nil {
		return nil
	}
	for name, use := range t.Uses {
		if !use.Optional && (name != "env" || !use.Inside) && !slices.Contains(spared, name) {
			r.placeholders[name] = at
		}
	}
	return t
}

// noteNeeds adds a template's vars to those of the prompt or provider at a place. The template may be nil.
func (r *reader) noteNeeds(at string, t *jinja.Template) {
	if r.needs[at] == nil {
		r.needs[at] = map[string]bool{}
	}
	for name, use := range cmp.Or(t, &jinja.Template{}).Uses {
		r.needs[at][name] = r.needs[at][name] || !use.Optional
	}
}

// vetNames refuses a var that no test has. Only a prompt or a request that gets something else from the tests may do without one.
func (r *reader) vetNames() {
	if r.guessed {
		return
	}
	for _, at := range slices.Sorted(maps.Keys(r.needs)) {
		given := func(name string) bool { return r.names[name] || name == "prompt" && slices.Contains(r.endpoints, at) }
		names := slices.Sorted(maps.Keys(r.needs[at]))
		for _, name := range names {
			switch {
			case given(name) || !r.needs[at][name] || name == "env":
			case slices.ContainsFunc(names, given):
				r.notice("%s: no test has the var %q, so it is empty.", at, name)
			default:
				r.placeholders[name] = at
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.placeholders)) {
		if !r.names[name] {
			r.Add(r.placeholders[name], "no test has the var %q", name)
		}
	}
	for _, member := range slices.Sorted(maps.Keys(r.found)) {
		if !r.found[member] {
			r.Add(r.path, "%s is a member that no test's var has", member)
		}
	}
}

// render fills in a template. As in Nunjucks, a var or a member that this test lacks is empty.
func (r *reader) render(at, text string, v vars) string {
	if !anyTag().MatchString(text) {
		r.total += len(text)
		return text
	}
	t := r.template(at, text)
	if t == nil || r.guessing {
		return text
	}
	text, err := t.Render(jinja.Data{Found: r.found, Field: func(name string) jinja.Field { return jinja.Field{JSON: string(v[name])} }})
	r.total += len(text)
	if err != nil {
		r.Add(at, "%v", err)
	}
	return text
}

// eachText changes a prompt or, if it is JSON, each string in it, so that a var stays inside its string.
func eachText(prompt string, change func(string) string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(strings.TrimSpace(prompt)), "", "  ") != nil {
		return change(prompt)
	}
	return jsonString().ReplaceAllStringFunc(indented.String(), func(quoted string) string {
		text, _ := jsontext.AppendQuote(nil, change(gjson.Parse(quoted).Str)) // invalid UTF-8 is replaced
		return string(text)
	})
}

// value reads a node as JSON. A number loses its spelling, as it does in JavaScript.
func (r *reader) value(n node) (v score.Value) {
	if n.Node == nil {
		return ""
	}
	if tag := n.ShortTag(); n.is(yaml.ScalarNode) && (tag == "!!int" || tag == "!!float") {
		if number := scalar[float64](r, n, "a finite number"); number != nil {
			return score.Value(strconv.FormatFloat(*number, 'f', -1, 64))
		}
	}
	if err := n.Decode(&v); err != nil {
		r.Add(n.at(), "%v", err)
	}
	r.total += len(v)
	return v
}

// resolve lets vars use other vars. Braces that name none are data, and stay.
func (r *reader) resolve(at string, v vars, names []string) {
	const mostRounds = 5
	for round, changed := 0, true; changed && round < mostRounds; round++ {
		changed = false
		for _, name := range names {
			text := gjson.Parse(string(v[name])).Str
			if v.usedBy(text, name) {
				r.vet(at, text)
				v[name], changed = score.Text(r.render(at, text, v)), true
			}
		}
	}
}

var firstName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{[{%]-?\s*([\pL_][\pL\pN_]*)`) })

// usedBy reports whether promptfoo would take a var's text for a template. It does not if the first tag prints what is no var.
func (v vars) usedBy(text, own string) bool {
	for i, tag := range anyTag().FindAllString(text, -1) {
		switch m := firstName().FindStringSubmatch(tag); {
		case m == nil:
		case tag[1] == '%' || m[1] == "env" || m[1] != own && v[m[1]] != "":
			return true
		case i == 0 && m[1] != own && plainTag.MatchString(tag):
			return false
		}
	}
	return false
}

var plainTag = regexp.MustCompile(`^\{\{\s*\w+\s*\}\}$`)
