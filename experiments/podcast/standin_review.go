package podcast

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// editScript applies a policy, and keeps the text's own markup if that changes nothing.
func editScript(text string, policy func(script) script) string {
	s := parseScript(text)
	before := s.String()
	if after := policy(s).String(); after != before && after != "" {
		return after
	}
	return tidy(text)
}

// cutRepetition is the reviewer's policy: no filler turns, no sentence twice,
// and no stock phrase at the start of one segment after another.
func cutRepetition(s script) script {
	s, _ = s.withoutFiller()
	for _, i := range s.sameOpeners() {
		s[i][0] = newTurn(s[i][0].speaker, withoutFirstClause(s[i][0].text))
	}
	isRepeat := repeatTest()
	return s.edit(func(said []string) []string { return slices.DeleteFunc(slices.Clone(said), isRepeat) })
}

// cutClaimsAndSpeeches is the challenger's policy: no figure that the research
// lacks, and a long turn ends with the sentence that passes 30 words.
func (b background) cutClaimsAndSpeeches(s script) script {
	return s.edit(func(said []string) []string {
		var words float64
		return where(said, func(sentence string) bool {
			if words > 30 || b.claims(sentence) {
				return false
			}
			words += length(sentence)
			return true
		})
	})
}

// edit passes the sentences of each turn through keep, and drops the turns that end up empty.
func (s script) edit(keep func(sentences []string) []string) script {
	var edited script
	for _, segment := range s {
		var turns []turn
		for _, t := range segment {
			said := sentences(t.text)
			if kept := keep(said); len(kept) < len(said) {
				t = newTurn(t.speaker, strings.ReplaceAll(strings.Join(kept, " "), "。 ", "。"))
			}
			if t.text != "" {
				turns = append(turns, t)
			}
		}
		if len(turns) > 0 {
			edited = append(edited, turns)
		}
	}
	return edited
}

var firstClause = pattern(`^[^\d\[]{4,40}?(?:[,:.!]\s|[，、：。！])\s*`)

func withoutFirstClause(text string) string {
	rest := firstClause().ReplaceAllString(text, "")
	if !hasWords(rest) {
		return text
	}
	first, size := utf8.DecodeRuneInString(rest)
	return string(unicode.ToUpper(first)) + rest[size:]
}
