package checks

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exp/exp/results"
)

// A finder looks in one text for words, however they are typed.
type finder struct {
	text string
	// wholeNumbers passes over a number that is part of a longer one.
	wholeNumbers bool
	folds        [byLook + 1]*folded
}

// find returns spans of the text as it was given, which may overlap.
func (f *finder) find(part string) []results.Span {
	typed := byTyping.apply(part).text
	isWordy := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	// Whoever looks for a dash, a line break or Markdown means just that.
	if !strings.ContainsFunc(typed, isWordy) || strings.ContainsAny(part, emphasis+"\n") {
		return f.occurrences(byCase, byCase.apply(part).text)
	}
	spans := f.occurrences(byTyping, typed)
	if !strings.ContainsFunc(part, mayPassForLatin) && (isASCII(f.text) || !strings.ContainsFunc(f.text, mayPassForLatin)) {
		return spans
	}
	isForeign := !strings.ContainsFunc(typed, func(r rune) bool { return r >= 'a' && r <= 'z' })
	for _, form := range slices.Compact([]string{strings.ToLower(part), part, strings.ToUpper(part)}) {
		// α alone would be found in every a.
		if look := byLook.apply(form).text; !isForeign || !isASCII(look) {
			spans = append(spans, f.occurrences(byLook, look)...)
		}
	}
	return spans
}

// mayPassForLatin spares plain English, Japanese and Chinese a second search.
func mayPassForLatin(r rune) bool {
	return r >= utf8.RuneSelf && (r < '⺀' || r > '鿿') && unicode.IsLetter(r)
}

func (f *finder) occurrences(by folding, part string) (spans []results.Span) {
	if f.folds[by] == nil {
		f.folds[by] = by.apply(f.text)
	}
	t := f.folds[by]
	for at := 0; part != ""; {
		i := strings.Index(t.text[at:], part)
		if i < 0 {
			break
		}
		at += i
		span := t.inSource(results.Span{Start: at, End: at + len(part)})
		if f.wholeNumbers && cutsNumber(f.text, span) {
			at++
			continue
		}
		spans = append(spans, span)
		at += len(part)
	}
	return spans
}

// cutsNumber reports whether a span starts or ends with only a part of a number.
func cutsNumber(text string, s results.Span) bool {
	before, found, after := text[:s.Start], text[s.Start:s.End], text[s.End:]
	first, last := firstRune(found), lastRune(found)
	_, markBefore := utf8.DecodeLastRuneInString(before)
	return sameNumerals(lastRune(before), first) || sameNumerals(last, firstRune(after)) ||
		unicode.IsDigit(first) && joinsDigits(text, s.Start-markBefore) ||
		unicode.IsDigit(last) && joinsDigits(text, s.End) ||
		startsWithNumber(found) && endsWithMinus(before) ||
		strings.ContainsRune(minusSigns, first) && startsWithNumber(found[utf8.RuneLen(first):]) && unicode.IsDigit(lastRune(before)) // -7 in 5-7
}

const minusSigns = "-−–－﹣‐‑"

// besideNumber holds for what may stand between a number and its sign.
func besideNumber(r rune) bool { return unicode.Is(unicode.Sc, r) || strings.ContainsRune(emphasis, r) }

func startsWithNumber(text string) bool {
	return unicode.IsDigit(firstRune(strings.TrimPrefix(strings.TrimLeftFunc(text, besideNumber), ".")))
}

// endsWithMinus tells a minus sign from the hyphen of 5-7, 5%-7% or GPT-4.
func endsWithMinus(text string) bool {
	text = strings.TrimRightFunc(text, besideNumber)
	sign, size := utf8.DecodeLastRuneInString(text)
	if !strings.ContainsRune(minusSigns, sign) {
		return false
	}
	text = strings.TrimRightFunc(text[:len(text)-size], besideNumber)
	r, size := utf8.DecodeLastRuneInString(text)
	if isPlainCJK(r) { // no space comes before a sign, but 5日-7日 is a range
		return !unicode.IsDigit(lastRune(text[:len(text)-size]))
	}
	return text == "" || unicode.In(r, unicode.White_Space, unicode.Ps, unicode.Pi, unicode.Sm) || strings.ContainsRune(`:,;"'：，、。`, r)
}

func sameNumerals(a, b rune) bool {
	const han = "〇一二三四五六七八九十百千万億亿"
	return unicode.IsDigit(a) && unicode.IsDigit(b) || strings.ContainsRune(han, a) && strings.ContainsRune(han, b)
}

// joinsDigits reports whether a decimal mark or a separator of thousands stands at an offset.
func joinsDigits(text string, at int) bool {
	mark, size := utf8.DecodeRuneInString(text[at:])
	before, after := text[:at], text[at+size:]
	if !unicode.IsDigit(firstRune(after)) {
		return false
	}
	rest := strings.TrimLeftFunc(after, unicode.IsDigit)
	isThousand := utf8.RuneCountInString(after[:len(after)-len(rest)]) == 3
	switch {
	case !unicode.IsDigit(lastRune(before)): // .5
		return mark == '.' && (before == "" || strings.ContainsRune(" \n(<>=-", lastRune(before)))
	case strings.ContainsRune(".．٫·", mark):
		return true
	case strings.ContainsRune(",，٬'’\u00a0\u2009\u202f", mark) && isThousand:
		return true
	}
	// 2,5 is a number in much of the world, but 1,2,5 and [2,5] are lists.
	lead := strings.TrimRightFunc(before, unicode.IsDigit)
	goesOn := strings.HasPrefix(rest, ",") && unicode.IsDigit(firstRune(rest[1:]))
	return mark == ',' && !goesOn && !strings.ContainsRune(",[:", lastRune(lead))
}
