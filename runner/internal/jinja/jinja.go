// Package jinja renders templates as Jinja2 does with its default settings, and
// refuses by name what it cannot render so. It builds on gonja's lexer.
// Values and expressions are its own, because gonja's are not Python's:
// there None is undefined, 2 ** 3 is 8.0, and "a" in b|lower filters the answer.
package jinja

import (
	"fmt"
	"strings"
)

// Limits on one rendering.
const (
	maxText  = 16 << 20
	maxSteps = 1_000_000 // turns of loops, calls, and items of lists
	maxDepth = 100
)

// Options say how a template is read.
type Options struct {
	// Read returns a file that the template includes, by its path from the template's folder.
	Read func(path string) (string, error)
	// Nunjucks gives values JavaScript's meaning, as promptfoo does.
	Nunjucks bool
}

// A Use says how a template reads a name from its data.
type Use struct {
	Optional bool // it is tested, or has a default
	Inside   bool // its members or items are read
}

// A Template is safe for concurrent use.
type Template struct {
	Uses     map[string]Use
	body     statement
	nunjucks bool
}

// A Field is a value of the data.
type Field struct {
	JSON string // empty if there is no such field
	// Open lets a text that holds a JSON list or object stand for that too.
	Open bool
}

// Data is what a template is filled in from.
type Data struct {
	Field func(name string) Field
	// Found, if set, notes for each tag that prints or loops over a member whether it was ever there.
	Found map[string]bool
}

// A failure unwinds the parser or the renderer.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// catch turns a failure into an error that starts with its place.
func catch(at *string, err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("%s: %w", *at, r.error)
	default:
		panic(r)
	}
}

// Parse reads a template and all that it includes. The name is used in errors.
func Parse(name, source string, o Options) (t *Template, err error) {
	u := &unit{Options: o, at: name, uses: map[string]Use{}, late: map[string]Use{}, top: map[string]bool{}}
	defer catch(&u.at, &err)
	body := u.parse(name, "", source, nil)
	for name, use := range u.late {
		if !u.top[name] {
			note(u.uses, name, use)
		}
	}
	return &Template{Uses: u.uses, body: body, nunjucks: o.Nunjucks}, nil
}

// Render fills in the template. A field that is missing is an error, unless it is optional.
func (t *Template) Render(data Data) (text string, err error) {
	r := &run{Template: t, Data: data, fields: map[string]value{}, blocks: map[string][]statement{}}
	defer catch(&r.at, &err)
	s := (&scope{run: r}).child()
	return s.capture(t.body), nil
}

// A run is the state of one rendering.
type run struct {
	*Template
	Data
	at           string
	out          *strings.Builder
	fields       map[string]value
	blocks       map[string][]statement // by name, the most derived first
	steps, depth int
}

type scope struct {
	*run
	parent *scope
	vars   map[string]value
	root   *scope // of the file, for its blocks
	blind  bool   // to the data, as an imported file is
}

func (s *scope) child() *scope {
	return &scope{run: s.run, parent: s, vars: map[string]value{}, root: s.root, blind: s.blind}
}

func (s *scope) owner(name string) *scope {
	for ; s != nil; s = s.parent {
		if _, ok := s.vars[name]; ok {
			break
		}
	}
	return s
}

func (s *scope) lookup(name string) value {
	if owner := s.owner(name); owner != nil {
		return owner.vars[name]
	}
	if s.blind {
		return undefined{name: name}
	}
	if v, ok := s.fields[name]; ok {
		return v
	}
	if f := s.Field(name); f.JSON != "" {
		s.fields[name] = f.value()
		return s.fields[name]
	}
	if use, ok := s.Uses[name]; ok && !use.Optional && !s.nunjucks {
		fail("there is no field %q", name)
	}
	return undefined{name: name}
}

func (r *run) spend(steps int) {
	if r.steps += steps; r.steps > maxSteps {
		fail("the template takes more than %d steps", maxSteps)
	}
}

func fit(size int) {
	if size > maxText {
		fail("a text is larger than %d MiB", maxText>>20)
	}
}

func (r *run) write(text string) {
	fit(r.out.Len() + len(text))
	r.out.WriteString(text)
}

func (s *scope) capture(body statement) string {
	s.spend(1)
	if s.depth++; s.depth > maxDepth {
		fail("calls are nested more than %d deep", maxDepth)
	}
	outer, inner := s.out, &strings.Builder{}
	s.out = inner
	body(s)
	s.out = outer
	s.depth--
	return inner.String()
}

// wanted is the value that a tag prints or loops over.
func (s *scope) wanted(v value) value {
	u, missing := v.(undefined)
	switch {
	case missing && u.member && s.nunjucks && s.Found == nil:
		fail("the var has no member %s", u.name)
	case missing && u.ofText:
		fail("%q is looked up in a text that is not a JSON object", u.name)
	}
	return v
}
