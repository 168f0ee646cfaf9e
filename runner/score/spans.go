package score

import (
	"strings"

	"github.com/exp/exp/results"
)

// Occurrences finds every copy of a part in a text. An empty part has none.
func Occurrences(text, part string) []results.Span {
	var spans []results.Span
	for at := 0; ; {
		i := strings.Index(text[at:], part)
		if i < 0 || part == "" {
			return spans
		}
		at += i + len(part)
		spans = append(spans, results.Span{Start: at - len(part), End: at})
	}
}
