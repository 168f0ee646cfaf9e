package checks

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mau.fi/util/confusable"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/exp/exp/results"
)

// A folding gives one form to texts that read the same. Each does what those before it do.
type folding int

const (
	// byCase folds letter case and width.
	byCase folding = iota
	// byTyping folds spaces, hyphens and quotation marks, and drops what is invisible and Markdown's emphasis.
	byTyping
	// byLook folds letters of other alphabets into the Latin ones that they look like.
	// It cannot replace byTyping: Greek Ν looks like N, but its small form like v.
	byLook
)

const emphasis = "*`"

// A folded text knows where its parts came from.
type folded struct {
	text string
	// changes lists, in order, where it does not match its source byte for byte.
	changes []change
}

type change struct{ source, text results.Span }

func (f folding) apply(source string) *folded {
	out := &folded{}
	text := make([]byte, 0, len(source))
	for at := 0; at < len(source); {
		// Most characters need no table, unless an accent follows.
		c := source[at]
		plain := c > '*' && c != '`' && c < utf8.RuneSelf || c == ' ' && len(text) > 0 && text[len(text)-1] != ' '
		if plain && at+1 < len(source) && source[at+1] < utf8.RuneSelf {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			text = append(text, c)
			at++
			continue
		}
		if r := firstRune(source[at:]); isPlainCJK(r) && isPlainCJK(firstRune(source[at+cjkSize:])) {
			text = append(text, source[at:at+cjkSize]...)
			at += cjkSize
			continue
		}
		start := len(text)
		size := 1
		if source[at] >= utf8.RuneSelf || at+1 < len(source) && source[at+1] >= utf8.RuneSelf {
			size = norm.NFKC.NextBoundaryInString(source[at:], true)
		}
		unit := source[at : at+size]
		switch {
		case f >= byTyping && isEmphasis(source, at):
		case size == 1 && unit[0] < utf8.RuneSelf:
			text = f.appendRune(text, rune(unit[0]))
		default:
			for _, r := range norm.NFKC.String(unit) {
				text = f.appendRune(text, r)
			}
		}
		if len(text)-start != size || size > 1 && string(text[start:]) != unit {
			out.changes = append(out.changes, change{results.Span{Start: at, End: at + size}, results.Span{Start: start, End: len(text)}})
		}
		at += size
	}
	out.text = string(text)
	return out
}

// isEmphasis leaves out the sign in 2*3.
func isEmphasis(text string, at int) bool {
	if text[at] != emphasis[0] && text[at] != emphasis[1] {
		return false
	}
	return !unicode.IsDigit(lastRune(text[:at])) || !unicode.IsDigit(firstRune(text[at+1:]))
}

func (f folding) appendRune(text []byte, r rune) []byte {
	switch {
	case f >= byTyping && unicode.IsSpace(r):
		if len(text) > 0 && text[len(text)-1] == ' ' {
			return text
		}
		return append(text, ' ')
	case r < utf8.RuneSelf:
		return append(text, byte(unicode.ToLower(r)))
	case isPlainCJK(r):
		return utf8.AppendRune(text, r)
	case f >= byTyping && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return text
	}
	if like := f.lookalike(r); like != "" {
		return append(text, like...)
	}
	if r >= 'Ѐ' && r <= 'џ' { // Cyrillic has no special cases
		return utf8.AppendRune(text, unicode.ToLower(r))
	}
	if unicode.Is(unicode.Greek, r) { // capitals are written without accents
		r = firstRune(norm.NFD.String(string(r)))
	}
	return append(text, caseless.String(string(unicode.ToLower(r)))...)
}

var caseless = cases.Fold()

const cjkSize = len("あ")

// isPlainCJK holds for most of a Japanese or Chinese text, which no folding changes.
func isPlainCJK(r rune) bool {
	return r >= 'ぁ' && r <= 'ゖ' || r >= 'ァ' && r <= 'ヺ' || r >= '一' && r <= '鿿'
}

// lookalike is the plain form of a character, if it has one. Unicode's table is made for
// names, and also joins what readers of a text tell apart: 0 and O, カ and 力.
func (f folding) lookalike(r rune) string {
	like := confusable.GetReplacement(r)
	switch {
	case f == byCase || like == "":
		return ""
	case r == '⻑': // common in text from a PDF; the table spells it in Hangul
		return "長"
	case unicode.Is(unicode.Radical, r):
		return like
	case like == "''":
		return `"`
	case like == "'" || like == "-" || like == "/" && !unicode.IsLetter(r):
		return like
	case f < byLook || !isASCII(like) || !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Armenian, unicode.Cherokee):
		return ""
	case like == "l" && unicode.IsUpper(r):
		return "i"
	case like == "rn":
		return "m"
	case !unicode.IsLetter(firstRune(like)): // Cyrillic З is no 3
		return ""
	}
	return strings.ToLower(like)
}

// inSource turns a span of the text into the least span of the source that holds it.
func (t *folded) inSource(s results.Span) results.Span {
	return results.Span{Start: t.origin(s.Start).Start, End: t.origin(s.End - 1).End}
}

// origin is what one byte of the text was made from.
func (t *folded) origin(at int) results.Span {
	i := sort.Search(len(t.changes), func(i int) bool { return t.changes[i].text.Start > at })
	if i > 0 {
		last := t.changes[i-1]
		if at < last.text.End {
			return last.source
		}
		at += last.source.End - last.text.End
	}
	return results.Span{Start: at, End: at + 1}
}

func isASCII(text string) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) == len(text) // both are quick on ASCII
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}
