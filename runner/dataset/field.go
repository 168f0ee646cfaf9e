package dataset

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/match"
)

// fold gives all spellings of a field or column name one form.
func fold(name string) string { return match.Name(name) }

// find returns the key and raw value of an object's member, preferring the
// exact name, or an array's element by index. The value is empty if there is none.
func find(parent, name string) (key, raw string) {
	all, folded := members, fold(name)
	if strings.HasPrefix(parent, "[") {
		all = elements
	} else if !strings.HasPrefix(parent, "{") {
		return "", ""
	}
	for k, v := range all(parent) {
		if k == name {
			return k, v
		}
		if raw == "" && fold(k) == folded {
			key, raw = k, v
		}
	}
	return key, raw
}

func member(parent, name string) string {
	_, raw := find(parent, name)
	return raw
}

// lookup returns the raw value at a name or dotted path, or "".
func lookup(parent, path string) string {
	if raw := member(parent, path); raw != "" {
		return raw
	}
	// Any dot may be the step: keys can hold dots of their own.
	for i, r := range path {
		if r != '.' {
			continue
		}
		child := member(parent, path[:i])
		if strings.HasPrefix(child, `"`) {
			// A CSV cell holds nested values as text. Other text has no members.
			child, _ = normalise([]byte(textOf(child)))
		}
		if child == "" {
			continue
		}
		if raw := lookup(child, path[i+1:]); raw != "" {
			return raw
		}
	}
	return ""
}

func present(raw string) bool { return raw != "" && raw != "null" }

// textOf unquotes a string and leaves other JSON as it is.
func textOf(raw string) string {
	if strings.HasPrefix(raw, `"`) {
		return gjson.Parse(raw).Str
	}
	return raw
}

// lack says why a raw value is of no use, or is empty if it is usable.
func lack(raw string) string {
	switch {
	case raw == "":
		return "missing"
	case raw == "null":
		return "null"
	case len(raw) > 2 && raw[1] > '"' && raw[1] < utf8.RuneSelf && raw[1] != '\\': // plainly not blank, without unquoting it all
		return ""
	case blank(textOf(raw)):
		return "blank"
	default:
		return ""
	}
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
