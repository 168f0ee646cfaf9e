package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	names "github.com/exp/exp/runner/internal/list"
)

// Syntax describes the prompt's syntax, in words that follow "it is".
func (t *Template) Syntax() string {
	isGo := goMark().MatchString(t.Text)
	syntax := "text whose fields, if it has any, are written {{name}}, with no other template logic"
	switch {
	case t.syntax == goSyntax && isGo:
		syntax = "a Go template"
	case t.syntax == jinjaSyntax:
		syntax = "a Jinja template"
	case t.syntax == formatSyntax:
		syntax = "a Python format string, in which other braces are doubled"
	case t.syntax == replaceSyntax:
		syntax = "text whose fields are written {name}, and whose other braces stay single"
	case t.syntax == unknown:
		return "a Prompty file: Jinja with a line before each role's text, after any front matter, which must stay as it is"
	}
	if (file{name: t.name}).isChat(t.Text, isGo) {
		return "a chat in JSON or YAML, in which each message is " + syntax
	}
	return syntax
}

// Rewritten parses another text for the prompt's file. It refuses one that the program which
// fills in the original could not: one in another syntax, or with other fields or included files.
func (t *Template) Rewritten(text string) (*Template, error) {
	next, err := Parse(t.name, []byte(text), func(path string) ([]byte, error) {
		if data, ok := t.included[path]; ok {
			return data, nil
		}
		return nil, &fs.PathError{Op: "include", Path: path, Err: fs.ErrNotExist}
	})
	if err != nil {
		return nil, fmt.Errorf("it breaks the template: %w", err)
	}
	lost, added := names.Without(t.paths(), next.paths()...), names.Without(next.paths(), t.paths()...)
	was, _ := frontMatter(t.Text)
	now, _ := frontMatter(next.Text)
	switch {
	case len(lost) > 0:
		return nil, fmt.Errorf("it loses the field %s", strings.Join(lost, ", "))
	case len(added) > 0:
		return nil, fmt.Errorf("it adds the field %s", strings.Join(added, ", "))
	case next.Syntax() != t.Syntax():
		return nil, errors.New("it is in another syntax")
	case t.syntax == unknown && was != now:
		return nil, errors.New("it changes the front matter")
	}
	return next, nil
}

var memberPath = pattern(`\{-?\s*\.?(([\pL_][\pL\pN_]*)(\.[\pL\pN_]+)+)`)

// paths lists the prompt's fields, and those of their members that it prints, such as user.name.
func (t *Template) paths() []string {
	paths := t.Names()
	for _, m := range memberPath().FindAllStringSubmatch(t.Text, -1) {
		if slices.Contains(paths, m[2]) && !slices.Contains(paths, m[1]) {
			paths = append(paths, m[1])
		}
	}
	return paths
}
