// Package prompt renders prompt files over an episode's fields: Jinja, Python
// format strings, Go templates, and chats made of those. Data is rendered once,
// so braces in it stay text, and it never starts a message.
package prompt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/textfile"
)

// A Template is a parsed prompt. It is safe for concurrent use.
type Template struct {
	// Text is the file's content, with any byte-order mark and CRLF undone.
	Text  string
	name  string
	parts []part
	// syntax is unknown for a Prompty file.
	syntax   syntax
	included map[string][]byte
}

// A part gives one or more of a prompt's messages.
type part struct {
	uses   uses
	render func(input) ([]providers.Message, error)
	// check looks at the data before any call.
	check func(data *dataset.Set, vars []string) error
}

type input struct {
	dataset.Episode
	vars  map[string]string
	found map[string]bool // see [jinja.Data]
}

// A Reader returns a file that a prompt includes. The path has slashes, starts at
// the prompt's folder and stays inside it. A file that is not there is [fs.ErrNotExist].
type Reader func(path string) ([]byte, error)

// Parse reads a prompt file, and through read, which may be nil, all that it
// includes. The name's extension, and then the content, decide the syntax.
func Parse(name string, data []byte, read Reader) (*Template, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return nil, err
	}
	t := &Template{Text: text, name: name, included: map[string][]byte{}}
	f := file{name: name, syntax: &t.syntax}
	if read != nil {
		f.read = func(path string) ([]byte, error) {
			data, err := read(path)
			if err == nil {
				t.included[path] = data
			}
			return data, err
		}
	}
	if t.parts, err = f.parse(text); err != nil {
		return nil, err
	}
	return t, nil
}

// WithSystem returns the prompt with a system message before its own messages.
// The system prompt is one text, without roles, and need not use a field.
func (t *Template) WithSystem(system *Template) *Template {
	first := system.parts[0]
	first.render = func(in input) ([]providers.Message, error) {
		chat, err := system.render(in)
		if err == nil && len(chat) != 1 {
			err = fmt.Errorf("%s has several messages, and a system prompt is one text", system.name)
		}
		if err != nil {
			return nil, err
		}
		return []providers.Message{{Role: "system", Content: chat[0].Content}}, nil
	}
	first.uses = system.uses()
	first.check = func(data *dataset.Set, vars []string) error {
		if strings.TrimSpace(system.Text) == "" {
			return fmt.Errorf("%s is empty", system.name)
		}
		if err := system.checkParts(data, vars); err != nil {
			return fmt.Errorf("%w\nto send its braces as they are, put them between {%% raw %%} and {%% endraw %%}", err)
		}
		if len(vars) > 0 && slices.ContainsFunc(vars, first.uses.has) {
			return nil
		}
		e, err := data.At(0)
		if err == nil {
			_, err = first.render(input{Episode: e})
		}
		return err
	}
	return &Template{Text: system.Text + "\n" + t.Text, name: t.name, parts: append([]part{first}, t.parts...)}
}

func (t *Template) uses() uses {
	all := uses{}
	for _, p := range t.parts {
		for name, how := range p.uses {
			all.note([]string{name}, how)
		}
	}
	return all
}

// Names lists every name that the prompt reads. One that it tests, or has a
// default for, may be missing from an episode.
func (t *Template) Names() []string { return slices.Sorted(maps.Keys(t.uses())) }

// Render fills in the prompt. Vars come before the episode's fields.
func (t *Template) Render(e dataset.Episode, vars map[string]string) ([]providers.Message, error) {
	return t.render(input{Episode: e, vars: vars})
}

func (t *Template) render(in input) (chat []providers.Message, err error) {
	for _, p := range t.parts {
		messages, err := p.render(in)
		if err != nil {
			return nil, err
		}
		chat = append(chat, messages...)
	}
	return chat, nil
}

// Check reports, without rendering where it need not, whether the prompt can be
// filled in from every episode. Vars names the values that come at run time.
func (t *Template) Check(data *dataset.Set, vars []string) error {
	first, err := data.At(0)
	if err == nil {
		err = t.checkParts(data, vars)
	}
	if err == nil && len(t.uses()) == 0 {
		err = fmt.Errorf("%s uses no field, so every episode would get the same prompt; give it with --system, or write a field as {{name}}, from: %s", t.name, strings.Join(first.Fields(), ", "))
	}
	return err
}

func (t *Template) checkParts(data *dataset.Set, vars []string) error {
	var errs []error
	for _, p := range t.parts {
		errs = append(errs, p.check(data, vars))
	}
	return errors.Join(errs...)
}

// Absent lists the names that no episode has and that [Template.Check] lets pass. They may be misspelt.
func (t *Template) Absent(data *dataset.Set, vars []string) []string {
	absent := slices.DeleteFunc(t.Names(), func(n string) bool { return isVar(n, vars) })
	for e := range data.All() {
		if absent = slices.DeleteFunc(absent, e.Has); len(absent) == 0 {
			break
		}
	}
	return absent
}

// isVar reports whether a name is one of the vars, or a path into one.
func isVar(name string, vars []string) bool {
	root, _, _ := strings.Cut(name, ".")
	return slices.Contains(vars, name) || slices.Contains(vars, root)
}
