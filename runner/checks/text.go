package checks

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/quote"
	"github.com/exp/exp/runner/score"
)

var equals = check[gjson.Result]{
	dimension: holds,
	parse: func(v gjson.Result) (gjson.Result, error) {
		if v.Type == gjson.JSON {
			return v, nil
		}
		_, err := parseText(v)
		return v, err
	},
	score: func(_ context.Context, s subject, want gjson.Result) ([]results.Score, error) {
		same := s.text == textOf(want)
		if want.Type == gjson.JSON {
			same = sameJSON(s.text, want.Raw) || sameJSON(s.Output, want.Raw)
		}
		return said(same, "equals ", "differs from ", textOf(want)), nil
	},
}

// sameJSON leaves the comparing to JSON Schema, which does not round large numbers.
func sameJSON(text, want string) bool {
	schema, err := constants.get(want, func(want string) (*jsonschema.Schema, error) {
		doc, err := jsonschema.UnmarshalJSON(strings.NewReader(`{"const":` + want + `}`))
		if err != nil {
			return nil, err
		}
		return compileDraft(doc, jsonschema.Draft2020)
	})
	if err != nil {
		return false
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	return err == nil && schema.Validate(doc) == nil
}

var constants memo[*jsonschema.Schema]

// said is yesNo with a reason that quotes the check's value and none of the output, which may be masked.
func said(yes bool, ifYes, ifNo, value string, spans ...results.Span) []results.Score {
	if yes {
		return yesNo(true, ifYes+quoted(value), spans...)
	}
	return yesNo(false, ifNo+quoted(value))
}

var startsWith = check[string]{
	dimension: holds, locates: score.Matches, parse: parseText,
	score: func(_ context.Context, s subject, prefix string) ([]results.Score, error) {
		return said(strings.HasPrefix(s.text, prefix), "starts with ", "does not start with ", prefix, results.Span{End: len(prefix)}), nil
	},
}

// contains is the family of checks that look for one text, or any or all of a list.
type contains struct {
	list, all bool
	// loose finds the text however it is typed, and wholeNumbers not inside a longer number.
	loose, wholeNumbers bool
	negated             bool
}

func (c contains) build(spec score.Spec) (score.Scorer, error) {
	c.negated = spec.Negated
	scorer, err := check[[]string]{dimension: holds, seeks: true, gathers: c.all, parse: c.parse, score: c.score}.build(spec)
	if c.wholeNumbers && (spec.Field != "" || strings.ContainsFunc(string(spec.Value), unicode.IsDigit)) {
		scorer.Definition += "\nsigned" // earlier scores found 7 in -7
	}
	return scorer, err
}

const otherSeparators = ";|；｜，、"

func (c contains) parse(v gjson.Result) ([]string, error) {
	if c.list {
		items, err := parseList(v)
		// A forbidden list that was not split would never be found.
		if c.negated && len(items) == 1 && items[0] == strings.TrimSpace(v.Str) && strings.ContainsAny(strings.Trim(items[0], otherSeparators), otherSeparators) {
			err = errors.New("the value may be one text or several; write it as a list")
		}
		return items, err
	}
	if v.IsArray() {
		return nil, errors.New("the value must be one text; for a list, end the type with -any or -all")
	}
	text, err := parseText(v)
	return []string{text}, err
}

func (c contains) score(_ context.Context, s subject, parts []string) ([]results.Score, error) {
	find := func(part string) []results.Span { return quote.Occurrences(s.text, part) }
	if c.loose {
		find = (&finder{text: s.text, wholeNumbers: c.wholeNumbers}).find
	}
	var found, missing []string
	var spans []results.Span
	for _, part := range parts {
		if at := find(part); at != nil {
			found, spans = append(found, part), append(spans, at...)
		} else {
			missing = append(missing, part)
		}
	}
	if found == nil || c.all && missing != nil {
		return yesNo(false, "lacks "+quoted(missing...)), nil
	}
	return yesNo(true, "contains "+quoted(found...), spans...), nil
}

var patterns memo[*regexp.Regexp]

var regex = check[*regexp.Regexp]{
	dimension: holds, seeks: true,
	parse: func(v gjson.Result) (*regexp.Regexp, error) {
		pattern, err := parseText(v)
		if err != nil {
			return nil, err
		}
		return patterns.get(pattern, compilePattern)
	},
	score: func(_ context.Context, s subject, re *regexp.Regexp) ([]results.Score, error) {
		var spans []results.Span
		for _, at := range re.FindAllStringIndex(s.text, -1) {
			spans = append(spans, results.Span{Start: at[0], End: at[1]})
		}
		return said(spans != nil, "matches ", "does not match ", re.String(), spans...), nil
	},
}

// A slip makes a valid pattern that misses what it was meant to match.
type slip struct {
	*regexp.Regexp
	advice string
}

var slips = sync.OnceValue(func() []slip {
	return []slip{
		{regexp.MustCompile(`\x08`), `in double quotes \b is a backspace; put the pattern in single quotes`},
		{regexp.MustCompile(`^/.+/(?:i|g|gi|ig|m|gm|im|gim|iu|u)$`), "write the pattern without slashes, and flags as (?i) at its start"},
		{regexp.MustCompile(`\\b\(*[^\P{L}\x00-\x7F]|[^\P{L}\x00-\x7F]\)*\\b`), `\b knows only the letters a to z; write (^|\PL) before a word and (\PL|$) after it`},
	}
})

// compilePattern names what a pattern written for JavaScript uses and Go lacks.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	for _, slip := range slips() {
		if slip.MatchString(pattern) {
			return nil, errors.New(slip.advice)
		}
	}
	re, err := regexp.Compile(pattern)
	bad, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return re, err
	}
	for _, feature := range []struct{ starts, name string }{
		{`(?= (?!`, "lookahead; use two checks, with not- for a negative one"},
		{`(?<= (?<!`, "lookbehind; match what comes before too"},
		{`\1 \2 \3 \4 \5 \6 \7 \8 \9 \k`, "backreferences"},
		{`\u`, `\u escapes; write \x{3042} for \u3042`},
		{`\c`, `\c escapes; write \x0A for \cJ`},
		{`[^]`, `[^]; write (?s:.)`},
	} {
		for start := range strings.FieldsSeq(feature.starts) {
			if strings.HasPrefix(bad.Expr, start) {
				return nil, fmt.Errorf("patterns have Go's syntax, which lacks JavaScript's %s", feature.name)
			}
		}
	}
	return nil, err
}
