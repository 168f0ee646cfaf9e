package podcast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A script is a list of segments. It is one segment if the text marks none.
type script [][]turn

func (s script) turns() []turn { return slices.Concat(s...) }

func (s script) String() string {
	var b strings.Builder
	for _, segment := range s {
		for _, t := range segment {
			b.WriteString(t.speaker + ": " + t.text + "\n")
		}
		b.WriteString("\n")
	}
	return strings.TrimSpace(b.String())
}

// parseScript reads "Name: text" lines, <Person1> tags, JSON turns, or a JSON list of segments in any of these.
func parseScript(text string) script {
	return where(segmentsIn(text, 0), func(segment []turn) bool { return len(segment) > 0 })
}

func segmentsIn(text string, depth int) script {
	text = unwrap(text)
	if v, ok := asJSON(text); ok && depth < maxDepth {
		return jsonSegments(v, depth)
	}
	if strings.Contains(text, "<") && speakerTag().MatchString(text) {
		return script{taggedTurns(text)}
	}
	return labelledSegments(text)
}

func jsonSegments(v gjson.Result, depth int) script {
	var s script
	var loose []turn
	parts := []string{"segments", "turns", "dialogue", "script", "lines"}
	for _, item := range listIn(v, parts...).Array() {
		speaker, text := member(item, "speaker", "host", "role", "name"), member(item, "text", "line", "content")
		if speaker.Exists() && text.Exists() && !member(item, parts...).Exists() {
			loose = append(loose, newTurn(speaker.String(), text.String()))
			continue
		}
		if inner := member(item, append(parts, "text", "content")...); inner.Exists() {
			item = inner
		}
		s = append(s, segmentsIn(item.String(), depth+1).turns())
	}
	if len(s) > 1 && !slices.ContainsFunc(s, func(segment []turn) bool { return len(segment) > 1 }) {
		return script{s.turns()} // a list of turns, not of segments
	}
	return append(s, loose)
}

var speakerTag = pattern(`(?i)<(/?)((?:person|speaker|host|guest)[ _]?\w?)>`)

// taggedTurns takes any speaker tag as the start of a turn, because models
// often leave tags unclosed, or write a closing tag for an opening one.
func taggedTurns(text string) []turn {
	var turns []turn
	tags := speakerTag().FindAllStringSubmatch(text, -1)
	for i, said := range speakerTag().Split(text, -1)[1:] {
		speaker, closing := tags[i][2], tags[i][1] != ""
		if closing && len(turns) > 0 && turns[len(turns)-1].speaker == speaker {
			if i+1 == len(tags) || tags[i+1][1] == "" {
				continue // between two turns
			}
			speaker = tags[i+1][2]
		}
		if hasWords(said) {
			turns = append(turns, newTurn(speaker, strings.Join(strings.Fields(said), " ")))
		}
	}
	return turns
}

var (
	label = pattern(`^\s*(?:[-*>]\s+)?[*_\[]*(\pL[\pL\pM\pN.'’・-]{0,19}(?: [\pL\pM\pN.'’-]{1,20}){0,2})[*_\]]*` +
		`\s*([(\[（][^:：]{1,30}[)\]）])?[*_]*[\s\pZ]*[:：](?:\*\*|__)?`)
	divider = pattern(`^\s*(?:#|[-*_=]{3,}\s*$)`)
)

// labelledSegments splits at headings and rules or, if there are none between
// turns, at blank lines, unless those only set one turn off from the next.
func labelledSegments(text string) script {
	lines := strings.Split(text, "\n")
	labels := speakerLabels(lines)
	var turns []turn
	var said [][]string
	var dividers, blanks []int // the turns that come after one
	open := false
	for i, line := range lines {
		switch m := labels[i]; {
		case m != nil:
			turns, said, open = append(turns, turn{speaker: m[1]}), append(said, []string{m[2], line[len(m[0]):]}), true
		case divider().MatchString(line):
			dividers, open = append(dividers, len(turns)), false
		case strings.TrimSpace(line) == "":
			blanks = append(blanks, len(turns))
		case open:
			said[len(said)-1] = append(said[len(said)-1], line)
		}
	}
	for i := range turns {
		turns[i] = newTurn(turns[i].speaker, strings.Join(strings.Fields(strings.Join(said[i], " ")), " "))
	}
	if s := cut(turns, dividers); len(s) > 1 {
		return s
	}
	if s := cut(turns, blanks); share(len(s), len(turns)) <= 0.75 {
		return s
	}
	return script{turns}
}

// speakerLabels matches each line that starts a turn. Beside two regular speakers, a label
// that is used once, such as "Title:", is not a speaker.
func speakerLabels(lines []string) [][]string {
	labels, uses := make([][]string, len(lines)), map[string]int{}
	for i, line := range lines {
		if m := label().FindStringSubmatch(line); m != nil && !strings.HasPrefix(line[len(m[0]):], "//") {
			labels[i] = m
			uses[fold(m[1])]++
		}
	}
	recurring := 0
	for _, n := range uses {
		recurring += count(n > 1)
	}
	for i, m := range labels {
		if m != nil && uses[fold(m[1])] == 1 && recurring >= 2 {
			labels[i] = nil
		}
	}
	return labels
}

func cut(turns []turn, at []int) script {
	var s script
	start := 0
	for _, end := range append(at, len(turns)) {
		if end > start {
			s, start = append(s, turns[start:end]), end
		}
	}
	return s
}

// speakers lists the words that each speaker says, most first.
func (s script) speakers() []float64 {
	words := map[string]float64{}
	for _, t := range s.turns() {
		words[fold(t.speaker)] += t.length()
	}
	return slices.SortedFunc(maps.Values(words), func(a, b float64) int { return cmp.Compare(b, a) })
}

// opener is about the first three words of a segment.
func opener(segment []turn) string {
	var words []string
	var size float64
	for _, token := range segment[0].words {
		words = append(words, token)
		if size += max(weight(token), 0.5); size >= 3 {
			break
		}
	}
	return strings.Join(words, " ")
}

// sameOpeners returns the index of each segment that opens as an earlier one does.
func (s script) sameOpeners() []int {
	var found []int
	seen := map[string]bool{}
	for i, segment := range s {
		words := opener(segment)
		if seen[words] && words != "" {
			found = append(found, i)
		}
		seen[words] = true
	}
	return found
}

var english = pattern(`^(?:en|eng|english)(?:$|[-_ ])`)

// defaultHosts reports whether both English default hosts speak. It applies
// only where the language is known and is not English. Either name alone is
// common in other languages.
func (s script) defaultHosts(language string) (found, applies bool) {
	language = fold(strings.TrimSpace(language))
	speaks := func(name string) bool {
		return slices.ContainsFunc(s.turns(), func(t turn) bool { return slices.Contains(tokens(t.speaker), name) })
	}
	applies = len(s) > 0 && language != "" && !english().MatchString(language)
	return applies && speaks("alex") && speaks("maya"), applies
}
