package podcast

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// pattern compiles on first use, to keep start-up quick.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func fold(text string) string {
	return strings.ReplaceAll(strings.ToLower(norm.NFKC.String(text)), "’", "'")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func hasWords(text string) bool { return strings.ContainsFunc(text, isWordRune) }

// tokens splits text at Unicode word boundaries and folds case and width. Those
// boundaries make each Han character and each hiragana a token.
func tokens(text string) []string {
	all := make([]string, 0, strings.Count(text, " ")+1)
	for chunk := range strings.SplitSeq(fold(text), " ") {
		// Most words of most texts need no table.
		if word := strings.TrimRight(chunk, ".,:;?!\n"); word != "" && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
			all = append(all, word)
		} else {
			all = appendWords(all, chunk)
		}
	}
	return all
}

func appendWords(all []string, text string) []string {
	for word, state := "", -1; text != ""; {
		if word, text, state = uniseg.FirstWordInString(text, state); hasWords(word) {
			all = append(all, word)
		}
	}
	return all
}

func writtenIn(token string, script *unicode.RangeTable) bool {
	r, _ := utf8.DecodeRuneInString(token)
	return r >= utf8.RuneSelf && unicode.Is(script, r) // none that is asked about has ASCII
}

// weight is roughly how many English words a token is worth, so that one limit
// on length serves every language.
func weight(token string) float64 {
	switch {
	case writtenIn(token, unicode.Hiragana):
		return 0.25
	case writtenIn(token, unicode.Han):
		return 0.75
	case writtenIn(token, unicode.Hangul):
		return 1.5
	}
	return 1
}

// length is the size of a text in English words.
func length(text string) float64 { return lengthOf(tokens(text)) }

func lengthOf(tokens []string) (words float64) {
	for _, token := range tokens {
		words += weight(token)
	}
	return words
}

func sentences(text string) []string {
	var all []string
	for sentence, rest, state := "", text, -1; rest != ""; {
		if sentence, rest, state = uniseg.FirstSentenceInString(rest, state); hasWords(sentence) {
			all = append(all, strings.TrimSpace(sentence))
		}
	}
	return all
}

// terms is the set of crude stems that tell what a text is about.
type terms map[string]bool

func termsOf(text string) terms { return termsAmong(tokens(text)) }

func termsAmong(tokens []string) terms {
	set := terms{}
	for _, token := range tokens {
		first, _ := utf8.DecodeRuneInString(token)
		switch {
		case writtenIn(token, unicode.Hiragana): // mostly grammar
		case writtenIn(token, unicode.Hangul):
			set[start(token, 2)] = true
		case writtenIn(token, unicode.Han), unicode.IsDigit(first):
			set[token] = true
		case len(token) > 3: // in bytes, which keeps the short, accented syllables of Vietnamese
			set[start(token, 5)] = true
		}
	}
	return set
}

// start is the first few characters of a text.
func start(text string, characters int) string {
	for i := range text {
		if characters == 0 {
			return text[:i]
		}
		characters--
	}
	return text
}

func (t terms) shared(other terms) (n int) {
	for term := range t {
		if other[term] {
			n++
		}
	}
	return n
}

// repeatTest returns a test for texts in order: whether one has nearly the terms of an earlier one.
func repeatTest() func(text string) bool {
	const lookBack = 200 // keeps the time linear
	var seen []terms
	return func(text string) bool {
		own, earlier := termsOf(text), seen[max(0, len(seen)-lookBack):]
		seen = append(seen, own)
		return len(own) >= 3 && slices.ContainsFunc(earlier, func(other terms) bool {
			return share(own.shared(other), max(len(own), len(other))) >= 0.75
		})
	}
}

func repeated(texts []string) []string { return where(texts, repeatTest()) }

var numeral = pattern(`\d{1,3}(?:[,. ]\d{3})+\b|\d+(?:[.,]\d+)?`)

// figures lists the numbers written in digits, without the separators that vary by locale.
func figures(text string) []string {
	text = fold(withoutLinks(text))
	if !strings.ContainsAny(text, "0123456789") {
		return nil
	}
	found := numeral().FindAllString(text, -1)
	for i, figure := range found {
		found[i] = strings.Join(strings.FieldsFunc(figure, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	return found
}

func share[N int | float64](part, whole N) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// where returns the items that pass the test.
func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// each returns what f makes of each item.
func each[T, U any](items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = f(item)
	}
	return made
}

func count(marks ...bool) int { return len(where(marks, func(mark bool) bool { return mark })) }
