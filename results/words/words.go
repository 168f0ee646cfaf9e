// Package words spells counts, money and untrusted text for messages.
package words

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Plural puts a count before the right form of its noun.
func Plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

// Count spells a count with commas.
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Clip cuts a text to its first characters, and marks the cut.
func Clip(text string, most int) string {
	for i := range text {
		most--
		if most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

var plainWord = regexp.MustCompile(`^[\pL\pM\pN_@%+=:,./-]+$`)

// Command spells arguments so that a POSIX shell reads them back as they are.
func Command(args []string) string {
	typed := slices.Clone(args)
	for i, arg := range args {
		if !plainWord.MatchString(arg) {
			typed[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(typed, " ")
}

// USD spells an amount with enough digits that a small one is not zero.
func USD(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return "$" + strconv.FormatFloat(amount, 'f', min(1-int(math.Floor(math.Log10(amount))), 9), 64)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Printable keeps users' and models' text from steering a terminal or faking a line.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
