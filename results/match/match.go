// Package match compares names, values and texts as people mean them, for datasets and traces alike.
package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Name gives one form to a field's name, whatever its letter case and the marks between its words.
func Name(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsSpace(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, strings.TrimSpace(name))
}

// Value gives one form to what looks the same: composed and full-width letters, kinds
// of space, and a whole number as pandas writes it.
func Value(value string) string {
	value = strings.Join(strings.Fields(norm.NFKC.String(value)), " ")
	if whole, ok := strings.CutSuffix(value, ".0"); ok && strings.Trim(whole, "-0123456789") == "" {
		return cmp.Or(whole, value)
	}
	return value
}

// Text gives one form to a text, whatever its letter case, Unicode form and spacing.
func Text(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = norm.NFKC.String(cases.Fold().String(norm.NFKC.String(text)))
	}
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}

// A Condition is the values wanted and barred of one field.
type Condition struct {
	Field          string
	wanted, barred []string
}

// Parse reads conditions of the form FIELD=VALUE or FIELD!=VALUE, and joins those of one field.
func Parse(conditions []string) ([]Condition, error) {
	var parsed []Condition
	for _, condition := range conditions {
		field, value, ok := strings.Cut(condition, "=")
		field, negated := strings.CutSuffix(field, "!")
		if !ok || Name(field) == "" {
			return nil, fmt.Errorf("the condition %q must have the form FIELD=VALUE or FIELD!=VALUE", condition)
		}
		i := slices.IndexFunc(parsed, func(c Condition) bool { return Name(c.Field) == Name(field) })
		if i < 0 {
			i, parsed = len(parsed), append(parsed, Condition{Field: strings.TrimSpace(field)})
		}
		if c := &parsed[i]; negated {
			c.barred = append(c.barred, Value(value))
		} else {
			c.wanted = append(c.wanted, Value(value))
		}
	}
	return parsed, nil
}

// Wants reports whether a value is one of those wanted, if any are, and none of those barred.
func (c Condition) Wants(value string) bool {
	value = Value(value)
	same := func(other string) bool { return strings.EqualFold(other, value) }
	return (c.wanted == nil || slices.ContainsFunc(c.wanted, same)) && !slices.ContainsFunc(c.barred, same)
}
