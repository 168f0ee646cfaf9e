package judge

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// A finding is the model's answer on one criterion.
type finding struct {
	quote, reason string
	level         int
}

// read accepts a reply only if every criterion has its evidence and a level on the scale.
func (r *Rubric) read(reply string, judged []Criterion) (map[string]finding, error) {
	parsed := gjson.Parse(reply)
	if !parsed.IsObject() || !gjson.Valid(reply) {
		return nil, errors.New("the reply is not a JSON object")
	}
	answers := parsed.Map()
	given := make(map[string]finding, len(judged))
	for _, c := range judged {
		answer := answers[c.Name]
		quote, reason, level := answer.Get("quote"), answer.Get("reason"), answer.Get("level")
		if quote.Type != gjson.String || reason.Type != gjson.String || !level.Exists() {
			return nil, fmt.Errorf("the reply lacks a quote, reason or level for %s", c.Name)
		}
		// Without a strict schema, models also write 4.0 and "4".
		n, err := strconv.ParseFloat(level.String(), 64)
		if err != nil || n != math.Trunc(n) || n < float64(r.low) || n > float64(r.high) {
			return nil, fmt.Errorf("the level for %s is off the scale of whole numbers from %d to %d", c.Name, r.low, r.high)
		}
		given[c.Name] = finding{quote.Str, reason.Str, int(n)}
	}
	return given, nil
}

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
