package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/tokens"
)

const maxFiles = 1000 // inclusions, counted each time

type statement func(*scope)

// A unit is a template with all that it includes.
type unit struct {
	Options
	at   string
	uses map[string]Use
	// late holds what macros and blocks read, and top what a file may set before they run.
	late         map[string]Use
	top          map[string]bool
	open         []string // the files that are being parsed
	files, depth int
	deferred     int // how many macros and blocks are open
}

// A parser compiles one file.
type parser struct {
	*unit
	name, path, source string
	tokens             []token
	i                  int
	locals             map[string]bool
	nesting            int
	blocks             map[string]statement
	extends            string
}

func note(uses map[string]Use, name string, how Use) {
	was := uses[name]
	uses[name] = Use{was.Optional || how.Optional, was.Inside || how.Inside}
}

// use notes how an expression's fields are read.
func (p *parser) use(e expression, how Use) expression {
	for _, name := range e.fields {
		if p.deferred > 0 {
			note(p.late, name, how)
		} else {
			note(p.uses, name, how)
		}
	}
	return e
}

func (p *parser) declare(names ...string) {
	for _, name := range names {
		p.locals[name] = true
	}
}

func (p *parser) descend() (ascend func()) {
	if p.depth++; p.depth > maxDepth {
		fail("the template is nested more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (u *unit) parse(name, path, source string, locals map[string]bool) statement {
	if !u.Nunjucks {
		source = strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	}
	p := &parser{unit: u, name: name, path: path, source: source, locals: map[string]bool{}, blocks: map[string]statement{}}
	maps.Copy(p.locals, locals)
	p.lex()
	body, _ := p.body()
	maps.Copy(u.top, p.locals)
	var parent statement
	if p.extends != "" {
		parent = p.file([]string{p.extends}, false, p.locals)
	}
	return func(s *scope) {
		s.root = s
		for name, block := range p.blocks {
			s.blocks[name] = append(s.blocks[name], block)
		}
		body(s)
		if parent != nil {
			parent(s)
		}
	}
}

// file parses the first of the named files that there is. As with a loader on the
// prompt's folder, names start from there; failing that, from the including file.
func (p *parser) file(names []string, mayLack bool, locals map[string]bool) statement {
	if p.Read == nil {
		fail("this template cannot include %q: it is not a file of its own", names[0])
	}
	for _, name := range names {
		if slices.Contains(strings.Split(name, "/"), "..") || strings.ContainsAny(name, `\:`) {
			fail("%q is outside the prompt's folder", name)
		}
		for _, file := range []string{path.Join("./", name), path.Join(path.Dir(p.path), name)} {
			source, err := p.Read(file)
			switch p.files++; {
			case errors.Is(err, fs.ErrNotExist):
				continue
			case err != nil:
				fail("%w", err)
			case slices.Contains(p.open, file):
				fail("%s includes itself", file)
			case p.files > maxFiles:
				fail("there are more than %d includes", maxFiles)
			}
			p.open = append(p.open, file)
			body := p.parse(file, file, source, locals)
			p.open = p.open[:len(p.open)-1]
			return body
		}
	}
	if !mayLack {
		fail("there is no file %q beside the prompt", names[0])
	}
	return func(*scope) {}
}

// body compiles up to one of the end tags, and leaves the rest of that tag.
func (p *parser) body(ends ...string) (body statement, end string) {
	defer p.descend()()
	p.nesting++
	var steps []statement
	for end == "" {
		t := p.next()
		at := fmt.Sprintf("%s:%d", p.name, t.line)
		p.at = at
		var step statement
		silent := p.extends != "" && p.deferred == 0 // only a child's blocks print
		switch {
		case t.kind == tokens.EOF && ends != nil:
			fail("{%% %s %%} is missing", ends[len(ends)-1])
		case t.kind == tokens.EOF:
			end = t.text
			continue
		case t.kind == tokens.Data:
			step = func(s *scope) { s.write(t.text) }
		case t.text == "{{":
			step = p.print()
		case t.text != "{%":
			fail("%.40q is out of place", t.text)
		case slices.ContainsFunc(ends, func(end string) bool { return p.sees(end) }):
			end = p.word()
			continue
		default:
			step = p.tag(p.word())
		}
		silent = silent && p.nesting == 1
		steps = append(steps, func(s *scope) {
			s.at = at
			if silent {
				s.capture(step)
			} else {
				step(s)
			}
		})
	}
	p.nesting--
	return func(s *scope) {
		for _, step := range steps {
			step(s)
		}
	}, end
}

// inner compiles the rest of a tag and a body with a scope of its own.
func (p *parser) inner(names []string, ends ...string) (statement, string) {
	outer := p.locals
	p.locals = maps.Clone(outer)
	p.declare(names...)
	p.expect("%}")
	body, end := p.body(ends...)
	p.locals = outer
	return body, end
}

func (p *parser) print() statement {
	if p.sees("+") && p.peek().pos-p.tokens[p.i-1].pos <= 2 && p.source[p.tokens[p.i-1].pos-1] == '{' {
		p.i++ // {{+ is whitespace control
	}
	e := p.fieldName()
	if e.eval == nil {
		e = p.watched(p.tuple(p.conditional))
	}
	p.expect("}}")
	return func(s *scope) { s.write(s.str(e.eval(s))) }
}

// fieldName reads {{user-name}} and {{Customer Question}}, as datasets name their fields.
func (p *parser) fieldName() (e expression) {
	start, i := p.tokens[p.i-1].pos, p.i
	for ; p.tokens[i].kind == tokens.Name || p.tokens[i].kind == tokens.Subtraction; i++ {
		if p.locals[p.tokens[i].text] {
			return e
		}
	}
	if p.Nunjucks || i < p.i+2 || p.tokens[i].text != "}}" {
		return e
	}
	name := strings.TrimSpace(p.source[start:p.tokens[i-1].pos])
	if !IsFieldName(name) {
		return e
	}
	p.i = i
	return p.variable(name)
}

// IsFieldName reports whether a tag's content is words joined by spaces, hyphens or dots, and no Jinja.
func IsFieldName(text string) bool {
	for i, word := range strings.Split(strings.NewReplacer("-", " ", ".", " ").Replace(text), " ") {
		if word == "" || !isName("_"+word) || i == 0 && !isName(word) {
			return false
		}
	}
	return !slices.ContainsFunc(strings.Fields(text), isKeyword)
}

func isKeyword(word string) bool {
	return slices.Contains([]string{"if", "else", "and", "or", "not", "in", "is"}, word)
}

// watched notes whether the member that an expression gives is ever there.
func (p *parser) watched(e expression) expression {
	at := p.at
	return expression{fields: e.fields, eval: func(s *scope) value {
		v := s.wanted(e.eval(s))
		u, missing := v.(undefined)
		if s.Found != nil && e.member != "" && (!s.nunjucks || !missing || u.member) {
			key := fmt.Sprintf("%s: %q", at, e.member)
			s.Found[key] = s.Found[key] || !missing || !u.member
		}
		return v
	}}
}

func (p *parser) tag(name string) (step statement) {
	if p.Nunjucks && !slices.Contains([]string{"if", "for", "set", "macro", "raw", "filter"}, name) {
		fail("the tag {%% %s %%} is not supported", name)
	}
	switch name {
	case "if":
		step = p.ifTag()
	case "for":
		step = p.forTag()
	case "set":
		step = p.setTag()
	case "with":
		step = p.withTag()
	case "macro":
		step = p.macroTag()
	case "call":
		step = p.callTag()
	case "block":
		step = p.blockTag()
	case "include":
		step = p.includeTag()
	case "import", "from":
		step = p.importTag(name == "from")
	case "filter":
		filtered := p.filtered(p.filter, "endfilter")
		step = func(s *scope) { s.write(s.str(filtered(s))) }
	case "raw":
		step, _ = p.inner(nil, "endraw")
	case "extends":
		if p.nesting > 1 || p.extends != "" {
			fail("{%% extends %%} is supported once, and outside other tags")
		}
		p.extends, step = cmp.Or(p.fileName(), "."), func(*scope) {}
	default:
		fail("the tag {%% %s %%} is out of place, or not one of Jinja's own", name)
	}
	p.expect("%}")
	return step
}
