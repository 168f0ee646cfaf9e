package prompt

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/internal/jinja"
)

// pattern compiles on first use, to keep start-up quick.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

type syntax int

const (
	unknown syntax = iota
	goSyntax
	jinjaSyntax
	formatSyntax
	// replaceSyntax is {name} among braces that are not doubled, as programs fill in with str.replace.
	replaceSyntax
)

var (
	goMark      = pattern(`\{\{-?\s*(\.[\pL_]|\.\s*-?\}\}|\$\.|\$\w+ *:=|[\w (]+[ (]\$?\.[\pL_]|/\*|(define|template|block) "|(index|printf|print|len|slice) [.$"(])`)
	jinjaTag    = pattern(`(?s)\{%[-+]?\s*(if|for|set|include|import|from|extends|block|macro|raw|filter|with)\b.*?%\}`)
	jinjaMark   = pattern(`(?s)\{%[-+]?\s*\w.*?%\}|\{#.*?#\}`)
	jinjaValue  = pattern(`(^|[^{])\{\{-?\s*[\pL_][\pL\pN_.]*\s*(\||\[|\(|~|-\}\}| if | or )`)
	doubleTag   = pattern(`\{\{+[^{}]*\}\}+`)
	jsonObject  = pattern(`\{\s*["']`)
	formatField = pattern(`\{[\pL_][\pL\pN_]*([-.][\pL\pN_]+| [\pL\pN_]+|\[\w+\])*(![rs]|:[^\s{}"']{1,8})?\}`)
	dollarField = pattern(`\$\{[\pL_][^{}\n]*\}`)
)

// foreignFiles and foreignForms name what would be misread.
var (
	foreignFiles = []struct{ name, extensions string }{
		{"Handlebars", ".hbs .handlebars"}, {"Mustache", ".mustache"}, {"Liquid", ".liquid"}, {"Nunjucks outside a promptfoo config", ".njk"},
		{"POML", ".poml"}, {"BAML", ".baml"}, {"TOML", ".toml"}, {"ERB or EJS", ".erb .ejs"}, {"StringTemplate", ".st .stg"},
		{"Velocity or FreeMarker", ".vm .ftl"}, {"Mako", ".mako"},
		{"source code", ".py .ipynb .js .mjs .cjs .jsx .ts .tsx .go .rb .rs .java .kt .cs .php .sh"},
	}
	foreignForms = []struct {
		name string
		mark func() *regexp.Regexp
	}{
		{"a Handlebars or Mustache section, partial or comment", pattern(`\{\{~?\s*([#^>!&]\s*[\pL_-]|/\pL|(role|media) ["u])[^{}\n]*\}\}`)},
		{"Liquid", pattern(`\{%-?\s*(assign|capture|unless|elsif|case|render|comment|liquid)\b.*?%\}|\{\{[^{}"'\n]*\|\s*\w+:.*?\}\}|\{[{%][^{}\n]*\bforloop\.\w+`)},
		{"a Semantic Kernel template", pattern(`\{\{\s*\$\w+\s*\}\}|<message\s+role=[^>]*>`)},
		{"a Dify variable", pattern(`\{\{#[\w.]+#\}\}`)},
	}
	// These are ordinary text in a prompt that has fields of a form that we read.
	foreignFields = pattern(`\$\{[\pL_][^{}\n]*\}|%\(\w+\)[sd]|<%=.*?%>|\{\$\w+\}`)
)

// A file is a prompt that is being parsed.
type file struct {
	name string
	read Reader
	// syntax is where that of its messages is noted.
	syntax *syntax
}

func (f file) extension() string { return strings.ToLower(path.Ext(f.name)) }

func (f file) refuse(what string) error {
	return fmt.Errorf("%s: %s is not supported; a prompt is Jinja, a Python format string, a Go template, a .prompty file or a chat in JSON or YAML", f.name, what)
}

func (f file) parse(text string) ([]part, error) {
	isGo := goMark().MatchString(text)
	for _, foreign := range foreignFiles {
		if !isGo && slices.Contains(strings.Fields(foreign.extensions), f.extension()) {
			return nil, f.refuse(foreign.name)
		}
	}
	if f.extension() == ".prompty" || !isGo && f.hasRoleLines(text) {
		return f.prompty(text)
	}
	if f.isChat(text, isGo) {
		return f.chat(text)
	}
	how, err := f.syntaxOf(text)
	if err != nil {
		return nil, err
	}
	if front, _ := frontMatter(text); !isGo && settingKey().MatchString(front) {
		return nil, f.refuse("front matter outside a .prompty file (Dotprompt and the like)")
	}
	p, err := f.message("user", text, how)
	return []part{p}, err
}

func (f file) isJinja() bool {
	return slices.Contains([]string{".j2", ".jinja", ".jinja2"}, f.extension())
}

// syntaxOf goes by the extension, and then by what only one syntax would hold.
func (f file) syntaxOf(text string) (syntax, error) {
	switch {
	case f.extension() == ".fstring":
		return formatSyntax, nil
	case goMark().MatchString(text) && (!f.isJinja() || !jinjaMark().MatchString(text)):
		return goSyntax, nil
	}
	if err := f.foreign(text); err != nil {
		return unknown, err
	}
	if f.isJinja() || jinjaMark().MatchString(text) {
		return jinjaSyntax, nil
	}
	single := strings.ReplaceAll(dollarField().ReplaceAllString(text, ""), "{{", "")
	hasFields, hasDoubles := formatField().MatchString(single), strings.Contains(text, "{{")
	_, goErr := parseGo(f.name, text)
	_, formatErr := jinja.ParseFormat(f.name, text)
	switch {
	case hasDoubles && goErr == nil:
		return goSyntax, nil
	case strings.Contains(text, "{{{") && !formatField().MatchString(doubleTag().ReplaceAllString(text, "")):
		return unknown, f.refuse("Mustache's {{{name}}}")
	case hasDoubles && (!hasFields || jinjaValue().MatchString(text)):
		return jinjaSyntax, nil
	case hasFields && (formatErr == nil || hasDoubles || !jsonObject().MatchString(text)):
		return formatSyntax, nil
	case hasFields:
		return replaceSyntax, nil
	case foreignFields().MatchString(text):
		return unknown, f.refuse(fmt.Sprintf("the placeholder %.40s", foreignFields().FindString(text)))
	}
	return goSyntax, nil
}

var rawBlock = pattern(`(?s)\{%-?\s*raw\s*-?%\}.*?endraw|\{#\s.*?#\}`)

func (f file) foreign(text string) error {
	text = rawBlock().ReplaceAllString(text, "")
	for _, form := range foreignForms {
		if found := form.mark().FindString(text); found != "" {
			return f.refuse(fmt.Sprintf("%s (%.40s)", form.name, found))
		}
	}
	return nil
}

// message parses the text of one message.
func (f file) message(role, text string, how syntax) (part, error) {
	*f.syntax = how
	if how == goSyntax {
		t, err := parseGo(f.name, text)
		if err != nil {
			return part{}, err
		}
		return part{t.uses, func(in input) ([]providers.Message, error) {
			chat, err := t.render(in)
			if err == nil {
				chat[len(chat)-1].Role = role
			}
			return chat, err
		}, t.check}, nil
	}
	t := pythonTemplate{name: f.name, messages: func(text string) ([]providers.Message, error) {
		return []providers.Message{{Role: role, Content: text}}, nil
	}}
	var err error
	switch how {
	case jinjaSyntax:
		t.tmpl, err = f.jinja(text)
	case replaceSyntax:
		t.tmpl, err = jinja.ParseFormat(f.name, doubleBraces(text))
	default:
		t.tmpl, err = jinja.ParseFormat(f.name, text)
	}
	if err != nil {
		return part{}, err
	}
	return t.part(), nil
}

var fieldOrBrace = pattern(`\{[\pL_][\pL\pN_]*\}|[{}]`)

// doubleBraces escapes those that are not a field's.
func doubleBraces(text string) string {
	return fieldOrBrace().ReplaceAllStringFunc(text, func(found string) string {
		if len(found) == 1 {
			return found + found
		}
		return found
	})
}
