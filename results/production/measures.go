package production

import (
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// isGraded reports whether the dimension tells quality by degrees.
func isGraded(d results.Dimension) bool {
	return d.Bounded() && d.Scale != results.PassFail && d.Better != results.Neither
}

// scorerOf returns what the archive says of the scorer behind a scoring, or nil.
func scorerOf(a *results.Archive, s *results.Scoring) *results.Scorer {
	scorers := a.Manifest.Arms[0].Scorers
	for i := range scorers {
		if scorers[i].Name == s.Scorer && scorers[i].Fingerprint == s.Fingerprint {
			return &scorers[i]
		}
	}
	return nil
}

// meanScore is the scoring's mean over items on a dimension, or NaN.
func meanScore(s *results.Scoring, dimension string) float64 {
	var sum, n float64
	for i := range s.Scores {
		if s.Scores[i].Dimension == dimension {
			sum, n = sum+s.Scores[i].Value, n+1
		}
	}
	return results.Round(sum / n)
}

// servedModel is the model that the service says gave the scores, or "".
func servedModel(s *results.Scoring) string {
	if len(s.Calls) == 0 {
		return ""
	}
	return s.Calls[0].Served
}

// coarse rounds to some significant bits, so that a tally of values stays small.
func coarse(v float64, bits int) float64 {
	fraction, exponent := math.Frexp(v)
	return math.Ldexp(math.Round(math.Ldexp(fraction, bits)), exponent-bits)
}

// eachText visits the strings of a JSON value.
func eachText(v gjson.Result, visit func(string)) {
	eachLeaf(v, 0, func(leaf gjson.Result) {
		if leaf.Type == gjson.String {
			visit(leaf.Str)
		}
	})
}

// eachLeaf visits all of a JSON value that is no object or list.
func eachLeaf(v gjson.Result, depth int, visit func(gjson.Result)) {
	const deepest = 16 // each level parses its part again
	if v.Type != gjson.JSON {
		visit(v)
	} else if depth < deepest {
		v.ForEach(func(_, inner gjson.Result) bool {
			eachLeaf(inner, depth+1, visit)
			return true
		})
	}
}

// scriptNames name the scripts of letters, and then all others.
var scriptNames = [...]string{"Latin", "Han", "Japanese", "Japanese", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Thai", "Hebrew", "Greek", "other"}

func scriptOf(letter rune) int {
	if letter < utf8.RuneSelf {
		return 0
	}
	for i, table := range [...]*unicode.RangeTable{
		unicode.Latin, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Cyrillic,
		unicode.Arabic, unicode.Devanagari, unicode.Thai, unicode.Hebrew, unicode.Greek,
	} {
		if unicode.Is(table, letter) {
			return i
		}
	}
	return len(scriptNames) - 1
}

// measureInputs counts the characters of a trace's inputs and names their script.
// Latin letters turn up in every language's text, so another script needs only a tenth.
func measureInputs(inputs []byte) (length int, script string) {
	var letters [len(scriptNames)]int
	eachText(gjson.ParseBytes(inputs), func(text string) {
		for _, r := range text {
			length++
			if unicode.IsLetter(r) {
				letters[scriptOf(r)]++
			}
		}
	})
	if kana := letters[2] + letters[3]; kana > 0 {
		letters[1], letters[2], letters[3] = 0, kana+letters[1], 0
	}
	letters[0] /= 9
	return length, scriptNames[slices.Index(letters[:], slices.Max(letters[:]))]
}
