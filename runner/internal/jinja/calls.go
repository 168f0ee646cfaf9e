package jinja

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

type arguments struct {
	list  []value
	named *dict
}

// absent stands for an argument that was not given.
type absent struct{}

// bind orders the arguments as the parameters are, and refuses any other.
func (a arguments) bind(names ...string) []value {
	if len(a.list) > len(names) {
		fail("at most %d arguments are supported here", len(names))
	}
	values := slices.Concat(a.list, slices.Repeat([]value{absent{}}, len(names)-len(a.list)))
	for _, key := range a.named.keys {
		i := slices.Index(names, as[string](key))
		if i < len(a.list) {
			fail("the argument %s is not supported here", key)
		}
		values[i] = a.named.values[key]
	}
	return values
}

func or(v, otherwise value) value {
	if v == (absent{}) {
		return otherwise
	}
	return v
}

func (s *scope) call(callee value, a arguments) value {
	f, ok := callee.(function)
	if !ok {
		fail("calling %s is not supported", kind(callee))
	}
	s.spend(1)
	return f(s, a)
}

func global(name string) function {
	switch name {
	case "range":
		return func(s *scope, a arguments) value {
			v := a.bind("start", "stop", "step")
			if len(a.list) == 1 {
				v[0], v[1] = 0, v[0]
			}
			l := &list{kind: "range"}
			for i, end, step := as[int](v[0]), as[int](v[1]), as[int](or(v[2], 1)); step >= 0 && i < end || step <= 0 && i > end; i += step {
				s.spend(1)
				l.items = append(l.items, i)
			}
			return l
		}
	case "dict":
		return func(_ *scope, a arguments) value {
			arguments{a.list, &dict{}}.bind()
			return a.named
		}
	case "namespace":
		return func(s *scope, a arguments) value {
			space := namespace{}
			for key, v := range asDict(global("dict")(s, a)).values {
				space[as[string](key)] = v
			}
			return space
		}
	}
	return nil
}

// method is nil if Python has none of the name for the value.
func method(v value, name string) function {
	if text, ok := asText(v).(string); ok && isTextMethod(name) {
		if _, marked := v.(markup); marked {
			fail("%s() after safe, escape or tojson is not supported", name)
		}
		if d, ok := open(v).(*dict); ok && d.values[name] != nil {
			return nil // the key of a document, such as its title
		}
		return func(s *scope, a arguments) value { return s.textMethod(text, name, a) }
	}
	switch v := open(v).(type) {
	case *dict:
		if slices.Contains(strings.Fields("items keys values get update pop copy clear setdefault popitem fromkeys"), name) {
			return func(_ *scope, a arguments) value { return dictMethod(v, name, a) }
		}
	case *list:
		if slices.Contains(strings.Fields("append extend index count pop insert remove sort reverse copy clear"), name) {
			return func(s *scope, a arguments) value { return s.listMethod(v, name, a) }
		}
	}
	if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") {
		fail("%s is not supported", name)
	}
	return nil
}

func dictMethod(d *dict, name string, a arguments) value {
	switch name {
	case "items":
		return d.pairs("dict_items")
	case "keys":
		return &list{"dict_keys", d.keys}
	case "values":
		values := &list{kind: "dict_values"}
		for _, key := range d.keys {
			values.items = append(values.items, d.values[key])
		}
		return values
	case "get":
		v := a.bind("key", "default")
		if found, ok := d.get(v[0]); ok {
			return found
		}
		return or(v[1], nil)
	case "update":
		other := asDict(a.bind("other")[0])
		for _, key := range other.keys {
			d.set(key, other.values[key])
		}
		return nil
	}
	fail("the method %s() is not supported", name)
	return nil
}

func (s *scope) listMethod(l *list, name string, a arguments) value {
	switch v := or(a.bind("value")[0], nil); {
	case name == "append" && l.kind == "list":
		l.items = append(l.items, v)
	case name == "extend" && l.kind == "list":
		l.items = append(l.items, s.items(v)...)
	default:
		fail("the method %s() is not supported", name)
	}
	return nil
}

func isTextMethod(name string) bool {
	return slices.Contains([]string{
		"upper", "lower", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "splitlines", "join", "replace",
		"startswith", "endswith", "format", "count", "find", "removeprefix", "removesuffix", "zfill", "ljust", "rjust",
	}, name)
}

func upper(text string) string { return cases.Upper(language.Und).String(text) }

// lower runs twice for each comparison of a sort, so ASCII skips Unicode's slow rules.
func lower(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func capitalize(text string) string {
	for _, first := range text {
		return cases.Title(language.Und).String(string(first)) + strings.TrimPrefix(lower(text), lower(string(first)))
	}
	return ""
}

// eachWord changes each run of the characters that belong to words.
func eachWord(text string, inWord func(rune) bool, change func(string) string) string {
	var b strings.Builder
	for text != "" {
		word := strings.TrimLeftFunc(text, func(r rune) bool { return !inWord(r) })
		rest := strings.TrimLeftFunc(word, inWord)
		b.WriteString(text[:len(text)-len(word)] + change(word[:len(word)-len(rest)]))
		text = rest
	}
	return b.String()
}

func lines(text string) []string {
	var all []string
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(all, text)
		}
		all, text = append(all, text[:end]), text[end+1:]
		for text != "" && text[0]&0xc0 == 0x80 { // the rest of a wide line break
			text = text[1:]
		}
	}
	return all
}

func zeroFill(text string, width int) string {
	zeros := repeat("0", width-len([]rune(text)))
	if strings.IndexAny(text, "+-") == 0 {
		return text[:1] + zeros + text[1:]
	}
	return zeros + text
}

func texts(all []string) *list {
	l := &list{kind: "list"}
	for _, text := range all {
		l.items = append(l.items, text)
	}
	return l
}

func (s *scope) textMethod(text, name string, a arguments) value {
	s.spend(len(text) >> 12)
	one := func() value { return a.bind("value")[0] }
	switch name {
	case "upper":
		return upper(text)
	case "lower":
		return lower(text)
	case "capitalize":
		return capitalize(text)
	case "title":
		return eachWord(text, func(r rune) bool { return unicode.In(r, unicode.Upper, unicode.Lower, unicode.Title) }, capitalize)
	case "strip", "lstrip", "rstrip":
		drop := isSpace
		if chars := or(a.bind("chars")[0], nil); chars != nil {
			drop = func(r rune) bool { return strings.ContainsRune(as[string](chars), r) }
		}
		return map[string]func(string, func(rune) bool) string{"strip": strings.TrimFunc, "lstrip": strings.TrimLeftFunc, "rstrip": strings.TrimRightFunc}[name](text, drop)
	case "split":
		v := a.bind("sep", "maxsplit")
		most := as[int](or(v[1], -1))
		if or(v[0], nil) == nil && most < 0 {
			return texts(strings.FieldsFunc(text, isSpace))
		}
		if as[string](v[0]) == "" {
			fail("the separator is empty")
		}
		if most >= 0 {
			most++
		}
		return texts(strings.SplitN(text, as[string](v[0]), most))
	case "splitlines":
		a.bind()
		return texts(lines(text))
	case "join":
		return join(s.items(one()), text, as[string])
	case "replace":
		v := a.bind("old", "new", "count")
		old, fresh := as[string](v[0]), as[string](v[1])
		fit(len(text) + strings.Count(text, old)*(len(fresh)-len(old)))
		return strings.Replace(text, old, fresh, as[int](or(v[2], -1)))
	case "startswith", "endswith":
		choices := []value{one()}
		if l, ok := one().(*list); ok {
			choices = l.items
		}
		has := map[string]func(string, string) bool{"startswith": strings.HasPrefix, "endswith": strings.HasSuffix}[name]
		return slices.ContainsFunc(choices, func(v value) bool { return has(text, as[string](v)) })
	case "format":
		return s.format(text, a)
	case "count":
		return strings.Count(text, as[string](one()))
	case "find":
		if before, _, found := strings.Cut(text, as[string](one())); found {
			return len([]rune(before))
		}
		return -1
	case "removeprefix":
		return strings.TrimPrefix(text, as[string](one()))
	case "removesuffix":
		return strings.TrimSuffix(text, as[string](one()))
	case "zfill":
		return zeroFill(text, as[int](one()))
	}
	v := a.bind("width", "fillchar")
	space := repeat(as[string](or(v[1], " ")), as[int](v[0])-len([]rune(text)))
	if name == "ljust" {
		return text + space
	}
	return space + text
}
