package dataset

import (
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// members yields the names and raw values of a normalised object.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(name, raw string) bool) {
		for rest := strings.TrimPrefix(object, "{"); strings.HasPrefix(rest, `"`); {
			name := firstValue(rest)
			rest = rest[len(name)+len(":"):]
			raw := firstValue(rest)
			rest = rest[len(raw)+len(","):]
			if !yield(textOf(name), raw) {
				return
			}
		}
	}
}

// elements yields the indexes and raw values of an array.
func elements(array string) iter.Seq2[string, string] {
	return func(yield func(index, raw string) bool) {
		i := 0
		for _, raw := range gjson.Parse(array).AllRaw() {
			if !yield(strconv.Itoa(i), raw) {
				return
			}
			i++
		}
	}
}

// firstValue returns the value that some normalised JSON starts with. Records are
// mostly long texts, and looking for quotes passes those many times faster than parsing.
func firstValue(json string) string {
	if json[0] != '"' {
		return gjson.Get(json, "..0").Raw
	}
	for end := 1; ; end++ {
		end += strings.IndexByte(json[end:], '"')
		backslashes := end - len(strings.TrimRight(json[:end], `\`))
		if backslashes%2 == 0 {
			return json[:end+1]
		}
	}
}
