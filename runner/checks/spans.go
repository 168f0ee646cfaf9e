package checks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// merged sorts spans, joins those that touch, and drops empty ones.
func merged(spans []results.Span) []results.Span {
	slices.SortFunc(spans, func(a, b results.Span) int { return cmp.Compare(a.Start, b.Start) })
	var out []results.Span
	for _, s := range spans {
		if n := len(out); n > 0 && s.Start <= out[n-1].End {
			out[n-1].End = max(out[n-1].End, s.End)
		} else if s.End > s.Start {
			out = append(out, s)
		}
	}
	return out
}

// traceBack turns spans of a text that was made from source into spans of
// source. step gives the size of the first unit of source, before and after.
func traceBack(spans []results.Span, source string, step func(rest string) (before, after int)) []results.Span {
	spans = merged(spans)
	at, made := 0, 0
	back := func(offset int) int {
		for made < offset && at < len(source) {
			before, after := step(source[at:])
			at, made = at+before, made+after
		}
		return at
	}
	for i, s := range spans {
		spans[i] = results.Span{Start: back(s.Start), End: back(s.End)}
	}
	return spans
}

func lowerStep(rest string) (before, after int) {
	r, size := utf8.DecodeRuneInString(rest)
	return size, utf8.RuneLen(unicode.ToLower(r))
}

// unescapeStep steps through the inside of a valid JSON string.
func unescapeStep(rest string) (before, after int) {
	if rest[0] != '\\' {
		return 1, 1
	}
	if rest[1] != 'u' {
		return 2, 1
	}
	before = len(`\u0000`)
	if r, _ := strconv.ParseUint(rest[2:before], 16, 16); utf16.IsSurrogate(rune(r)) && strings.HasPrefix(rest[before:], `\u`) {
		before *= 2
	}
	return before, len(gjson.Parse(`"` + rest[:before] + `"`).Str)
}

// inOutput turns spans of the subject's text into spans of its output.
func (s subject) inOutput(spans []results.Span) []results.Span {
	if !s.response.Exists() {
		return merged(spans)
	}
	raw, start := s.response.Raw, s.response.Index+len(`"`)
	spans = traceBack(spans, raw[1:len(raw)-1], unescapeStep)
	for i := range spans {
		spans[i].Start += start
		spans[i].End += start
	}
	return spans
}
