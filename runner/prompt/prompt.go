// Package prompt renders prompt files: Go templates over an episode's fields.
// Data is rendered once, so braces in it stay text.
package prompt

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/exp/exp/runner/dataset"
)

// A Template is a parsed prompt. It is safe for concurrent use.
type Template struct {
	// Text is the file's content, with any byte-order mark and CRLF undone.
	Text string
	tmpl *template.Template
	uses uses
}

// bare matches {{name}}, the placeholder of Jinja, Mustache and Nunjucks.
var bare = regexp.MustCompile(`\{\{\s*([\pL_][\pL\pN_.]*)\s*\}\}`)

// Parse reads a prompt file. The name is used in errors.
func Parse(name string, data []byte) (*Template, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return nil, fmt.Errorf("%s: not UTF-8 text; save it as UTF-8", name)
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	source := bare.ReplaceAllStringFunc(text, func(action string) string {
		word := bare.FindStringSubmatch(action)[1]
		if slices.Contains([]string{"end", "else", "break", "continue"}, word) {
			return action
		}
		return "{{." + word + "}}"
	})
	tmpl, err := template.New(name).Option("missingkey=error").Parse(source)
	if err != nil {
		return nil, err
	}
	return &Template{Text: text, tmpl: tmpl, uses: findUses(tmpl)}, nil
}

// Fields lists the names that the prompt cannot do without. A name that it
// tests with "if" or "with" may be missing.
func (t *Template) Fields() []string {
	return slices.DeleteFunc(t.Names(), func(name string) bool { return t.uses[name].optional })
}

// Names lists every name that the prompt reads.
func (t *Template) Names() []string { return slices.Sorted(maps.Keys(t.uses)) }

// Render fills in the prompt. Vars come before the episode's fields. The system
// prompt is what the file puts in {{define "system"}}, if anything.
func (t *Template) Render(e dataset.Episode, vars map[string]string) (system, prompt string, err error) {
	data := make(map[string]any, len(t.uses))
	for name, use := range t.uses {
		text, ok := vars[name]
		if !ok {
			if text, err = e.Text(name); err != nil && !use.optional {
				return "", "", err
			}
		}
		data[name] = text
		if use.inside {
			data[name] = structured(text)
		}
	}
	if system, err = execute(t.tmpl.Lookup("system"), data); err != nil {
		return "", "", err
	}
	prompt, err = execute(t.tmpl, data)
	return system, prompt, err
}

func execute(tmpl *template.Template, data map[string]any) (string, error) {
	if tmpl == nil {
		return "", nil
	}
	var b strings.Builder
	err := tmpl.Execute(&b, data)
	return strings.TrimSpace(b.String()), err
}

// Check finds what [Template.Fields] cannot: a missing key inside one of the
// episode's JSON fields. Vars names the values that are not known yet.
func (t *Template) Check(e dataset.Episode, vars []string) error {
	standIns, looksInside := map[string]string{}, false
	for name, use := range t.uses {
		if !slices.Contains(vars, name) {
			looksInside = looksInside || use.inside
		} else if standIns[name] = name; use.inside && !use.optional {
			return nil // its shape is known only at run time
		}
	}
	if !looksInside {
		return nil
	}
	if _, _, err := t.Render(e, standIns); err != nil {
		return fmt.Errorf("%s: %w", e.Source, err)
	}
	return nil
}
