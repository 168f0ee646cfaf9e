package dataset

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	briefLength = 40 // characters of a value that a message shows
	listLength  = 30 // names or values that a message shows
)

// brief quotes the start of s, so that a file's text stays text in a terminal.
func brief(s string) string {
	if utf8.RuneCountInString(s) > briefLength {
		return fmt.Sprintf("%.*q...", briefLength, s)
	}
	return fmt.Sprintf("%q", s)
}

// list quotes the first items.
func list(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	var shown []string
	for _, item := range items[:min(len(items), listLength)] {
		shown = append(shown, brief(item))
	}
	if len(items) > listLength {
		shown = append(shown, "and more")
	}
	return strings.Join(shown, ", ")
}

// seen collects as many distinct strings as list can use.
type seen []string

func (s *seen) add(items ...string) {
	for _, item := range items {
		if len(*s) <= listLength && !slices.Contains(*s, item) {
			*s = append(*s, strings.Clone(item))
		}
	}
}

func position(name string, line int) string { return fmt.Sprintf("%s:%d", name, line) }

func errorAt(name string, line int, format string, args ...any) error {
	return fmt.Errorf("%s: %w", position(name, line), fmt.Errorf(format, args...))
}
