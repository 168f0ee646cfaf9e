package judge

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// quotable is a text that quotations are looked up in.
type quotable struct {
	text    string
	letters string // made on the first quotation that is not an exact copy
}

// has forgives what models change when they copy: spacing, case, punctuation,
// and an ellipsis for what they leave out.
func (q *quotable) has(quote string) bool {
	if strings.Contains(q.text, quote) {
		return true
	}
	if q.letters == "" {
		q.letters = letters(q.text)
	}
	rest := q.letters
	for part := range strings.SplitSeq(norm.NFKC.String(quote), "...") {
		var found bool
		if _, rest, found = strings.Cut(rest, letters(part)); !found {
			return false
		}
	}
	return letters(quote) != ""
}

// Locate returns each place where a quotation stands in a text, or nil. It
// forgives what the rubric judge forgives, but prefers exact copies.
func Locate(text, quote string) []results.Span {
	spans := score.Occurrences(text, quote)
	if spans != nil || !(&quotable{text: text}).has(quote) {
		return spans
	}
	var kept strings.Builder
	var origins []results.Span // for each byte of kept
	for at := 0; at < len(text); {
		end := at + norm.NFKC.NextBoundaryInString(text[at:], true)
		kept.WriteString(letters(text[at:end]))
		for len(origins) < kept.Len() {
			origins = append(origins, results.Span{Start: at, End: end})
		}
		at = end
	}
	for part := range strings.SplitSeq(norm.NFKC.String(quote), "...") {
		for _, s := range score.Occurrences(kept.String(), letters(part)) {
			spans = append(spans, results.Span{Start: origins[s.Start].Start, End: origins[s.End-1].End})
		}
	}
	return spans
}

func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(s))
}
