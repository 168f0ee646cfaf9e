package judge

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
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

func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(s))
}
