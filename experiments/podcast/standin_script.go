package podcast

import (
	"slices"
	"strings"
)

// Words of assent and wonder in the example's seven languages.
var (
	fillerWord = pattern(`^(?:right|yeah|yes|yep|exactly|absolutely|totally|definitely|indeed|wow|really|interesting|fascinating|amazing|true|okay|` +
		`sí|claro|exacto|exactamente|totalmente|vale|interesante|increíble|verdad|` +
		`oui|ouais|voilà|exactement|absolument|carrément|vraiment|intéressant|incroyable|d'accord|` + //nolint:misspell // French
		`vâng|dạ|ừ|đúng|thật|thú|vị|chuẩn)$`)
	fillerPart = pattern(`なるほど|そう(?:なん)?です[よね]*|そうそう|うん|はい|確かに|本当に?|面白い(?:です)?ね?|すごい(?:です)?ね?|` +
		`没错|是的|是啊|对|确实|真的|真是|有意思|有趣|嗯|` +
		`맞아요|맞습니다|그렇죠|그렇군요|그러게요|그러니까요|진짜|정말|흥미\pL*|신기\pL*|(?:^|\s)네(?:[,.!]|$)`)
	// glue is what holds filler together, and is not filler on its own.
	glue = pattern(`^(?:so|very|that's|it's|that|it|is|oh|es|muy|qué|eso|c'est|ça|très|tout|à|fait|rồi|vậy|quá|là|rất|太|了|很|啊)$`)
)

const longestFiller = 12 // words

// isFiller reports whether a short text is at least half assent and wonder.
func isFiller(text string) bool {
	whole := length(text)
	if whole == 0 || whole > longestFiller || len(figures(text)) > 0 {
		return false
	}
	var content, glued float64
	for _, token := range tokens(fillerPart().ReplaceAllString(text, " ")) {
		if glue().MatchString(token) {
			glued += weight(token)
		} else if !fillerWord().MatchString(token) {
			content += weight(token)
		}
	}
	return content+glued < whole && content <= min(2, whole/2)
}

// withoutFiller returns the script without its filler turns, and those turns.
// The answer to a question is never filler.
func (s script) withoutFiller() (kept script, filler []string) {
	for _, segment := range s {
		var turns []turn
		for i, t := range segment {
			if t.length() <= longestFiller && !t.asks() && (i == 0 || !segment[i-1].asks()) && isFiller(t.speech) {
				filler = append(filler, t.text)
			} else {
				turns = append(turns, t)
			}
		}
		if len(turns) > 0 {
			kept = append(kept, turns)
		}
	}
	return kept, filler
}

// texts lists the text of the turns that pass the test.
func (s script) texts(test func(turn) bool) []string {
	return each(where(s.turns(), test), func(t turn) string { return t.text })
}

func (s script) sentences() []string {
	return slices.Concat(each(s.turns(), func(t turn) []string { return sentences(t.speech) })...)
}

// top is the best level that a text can earn: the lowest, if it has no turns.
func (s script) top() int { return 1 + 4*count(len(s) > 0) }

const longestTurn = 50 // words

func (s script) balance() finding {
	words := append(s.speakers(), 0, 0)
	quieter := share(words[1], words[0]+words[1])
	var longest turn
	for _, t := range s.turns() {
		if len(t.words) > 0 && len(t.text) > len(longest.text) {
			longest = t
		}
	}
	return found(1+reached(quieter, 0.1, 0.2, 0.3, 0.4), sentences(longest.speech), "The quieter host has %.0f%% of the words.", 100*quieter)
}

func (b background) claims(sentence string) bool { return len(b.unsupported(sentence)) > 0 }

func (b background) grounding(s script, all []string) finding {
	if b.figures == nil {
		return found(min(3, s.top()), all, "There is no research to check the claims against.")
	}
	if claims := where(all, b.claims); len(claims) > 0 {
		n := len(b.unsupported(strings.Join(claims, "\n")))
		return found(3-n, claims, "Figures that the research does not hold: %d.", n)
	}
	used, _ := b.used(strings.Join(all, "\n"))
	return found(min(3+len(used), s.top()), append(where(all, isFact), all...), "No figure outside the research. Research facts used: %d.", len(used))
}

func judgeDialogue(text string, about background) map[string]finding {
	s := parseScript(text)
	_, filler := s.withoutFiller()
	speeches := s.texts(func(t turn) bool { return t.length() > longestTurn })
	all := s.sentences()
	hard := where(all, func(s string) bool { return length(s) > 25 || len(figures(s)) > 2 || hasLink(s) })
	return map[string]finding{
		"factual_grounding": about.grounding(s, all),
		"naturalness": found(s.top()-len(filler)-len(speeches), slices.Concat(filler, speeches),
			"Of %d turns, filler: %d; over %d words: %d. Rules cannot spot a translated idiom.", len(s.turns()), len(filler), longestTurn, len(speeches)),
		"host_balance": s.balance(),
		"interplay":    s.interplay(),
		"speakability": found(s.top()-len(hard), hard, "Sentences with over 25 words, over two figures or a link: %d.", len(hard)),
	}
}

func (s script) interplay() finding {
	var answers, echoes []string
	turns, changes := s.turns(), 0
	for i := 1; i < len(turns); i++ {
		before, t := turns[i-1], turns[i]
		if fold(t.speaker) == fold(before.speaker) {
			continue
		}
		changes++
		if before.asks() {
			answers = append(answers, t.text)
		}
		if termsAmong(t.words).shared(termsAmong(before.words)) > 0 {
			echoes = append(echoes, t.text)
		}
	}
	reactions := s.texts(func(t turn) bool { return t.audioTags > 0 || strings.ContainsAny(t.text, "!！") })
	return found(1+count(len(answers) > 0, len(echoes) > 0, changes >= 3, len(reactions) > 0), slices.Concat(answers, echoes, reactions),
		"Answered questions: %d. Turns that take up a word: %d. Changes of speaker: %d. Audible reactions: %d.",
		len(answers), len(echoes), changes, len(reactions))
}

func judgeScript(text string, about background) map[string]finding {
	s := parseScript(text)
	lean, filler := s.withoutFiller()
	again, n := repeated(lean.sentences()), len(s.turns())
	openers := each(lean.sameOpeners(), func(i int) string { return lean[i][0].text })
	tagged := s.texts(func(t turn) bool { return t.audioTags > 0 })
	tags := share(len(tagged), n)
	return map[string]finding{
		"publishability": s.publishability(about, filler, openers, again),
		"segment_variety": found(s.top()-len(openers)-len(again), slices.Concat(openers, again),
			"Segments that open like an earlier one: %d. Repeated sentences: %d.", len(openers), len(again)),
		"economy":      found(s.top()-reached(share(len(filler), n), some, 0.1, 0.2, 0.3), filler, "Filler turns: %d of %d.", len(filler), n),
		"host_balance": s.balance(),
		"delivery": found(1+reached(tags, some, 0.05, 0.1, 0.15)-count(tags > 0.35, tags > 0.5, tags > 0.75), tagged,
			"Turns with an audio tag: %d of %d.", len(tagged), n),
	}
}

func (s script) publishability(about background, filler, openers, again []string) finding {
	if len(s) == 0 {
		return found(1, nil, "No speaker turns were found.")
	}
	var kinds, passages []string
	fault := func(kind string, least int, seen []string) {
		if len(seen) >= least {
			kinds, passages = append(kinds, kind), append(passages, seen[0])
		}
	}
	all := s.sentences()
	fault("figures that the research does not hold", 1, where(all, about.claims))
	fault("three or more filler turns", 3, filler)
	fault("segments that open alike", 1, openers)
	fault("links", 1, where(all, hasLink))
	if defaults, _ := s.defaultHosts(about.language); defaults {
		fault("the English default hosts", 1, []string{s[0][0].speaker})
	}
	if len(kinds) > 0 {
		return found(4-len(kinds), passages, "Held back by: %s.", strings.Join(kinds, "; "))
	}
	cuts := slices.Concat(filler, again)
	return found(5-count(len(cuts) > 0), cuts, "No blocking fault. Filler turns and repeated sentences: %d.", len(cuts))
}
