// Package pyliteral reads lists and dicts as Python and numpy print them, which
// is how pandas saves them in a table's cell.
package pyliteral

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// The tokens, by group: a string, a number, what numpy wraps a value in, and any other.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\s\p{Zs}]*(?:('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(-?\d+\.?\d*(?:e[+-]?\d+)?)|` +
		`((?:array|np\.\w+)\(|(?:,\s*dtype=[^)]*)?\))|(\w+|\S))`)
})

var words = map[string]string{"None": "null", "nan": "null", "True": "true", "False": "false"}

// Parse reads a JSON value, and looks inside a text that holds a list or an object, as a table's cell does.
func Parse[T ~string](raw T) gjson.Result {
	parsed := gjson.Parse(string(raw))
	if text, ok := JSON(parsed.Str); ok {
		return gjson.Parse(text)
	}
	return parsed
}

// JSON returns a list or dict as JSON. Text that is JSON already stays as it is.
func JSON(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return "", false
	}
	if json.Valid([]byte(text)) {
		return text, true
	}
	var out []byte
	afterValue := false
	for text != "" {
		m := nextToken(text)
		quoted, number, wrapper, other := m[1], m[2], m[3], m[4]
		isValue := quoted != "" || number != "" || words[other] != ""
		// numpy puts only space between items.
		if afterValue && (isValue || other == "[" || other == "{" || strings.HasSuffix(wrapper, "(")) {
			if !strings.ContainsAny(text[:1], " \t\n") {
				return "", false
			}
			out, afterValue = append(out, ','), false
		}
		text = text[len(m[0]):]
		switch {
		case wrapper != "":
			continue
		case quoted != "":
			out, _ = jsontext.AppendQuote(out, unquote(quoted)) // invalid UTF-8 is replaced all the same
		case isValue:
			out = append(out, words[other]+strings.TrimSuffix(number, ".")...)
		case strings.ContainsAny(other, "[]{}:,"):
			out = append(out, other...)
		default:
			return "", false
		}
		afterValue = isValue || other == "]" || other == "}"
	}
	return string(out), json.Valid(out)
}

// unquote leaves an escape that it does not know as it is, as Python does.
func unquote(quoted string) string {
	var b strings.Builder
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, quoted[0])
		if err != nil {
			r, tail = rune(rest[0]), rest[1:]
		}
		b.WriteRune(r)
		rest = tail
	}
	return b.String()
}
