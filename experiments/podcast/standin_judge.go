package podcast

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/judge"
)

// A finding is the stand-in judge's answer on one dimension.
type finding struct {
	Quote  string `json:"quote"`
	Reason string `json:"reason"`
	Level  int    `json:"level"`
}

// found quotes the first of the passages, if there is one.
func found(level int, passages []string, format string, args ...any) finding {
	f := finding{Level: min(5, max(1, level)), Reason: fmt.Sprintf(format, args...)}
	if len(passages) > 0 {
		f.Quote = passages[0]
	}
	return f
}

// reached counts the thresholds that a value has reached.
func reached(value float64, thresholds ...float64) int {
	return len(where(thresholds, func(t float64) bool { return value >= t }))
}

// some is the threshold that any share above zero reaches.
const some = math.SmallestNonzeroFloat64

// judgeByRule reports false unless the request is the rubric judge's.
func judgeByRule(req providers.Request) (string, bool) {
	blocks := map[string]string{}
	for _, block := range judge.Unfence(req.Prompt) {
		blocks[block.Name] = block.Text
	}
	asked := gjson.GetBytes(req.Schema, "properties").Map()
	if _, ok := blocks[judge.First]; ok {
		return chooseByRule(blocks, asked)
	}
	if _, ok := blocks[judge.Subject]; !ok || len(asked) == 0 {
		return "", false
	}
	reply := measure(blocks, judge.Subject, asked)
	for name, f := range reply {
		levels := asked[name].Get("properties.level.enum").Array()
		if len(levels) == 0 || !asked[name].Get("properties.quote").Exists() {
			return "", false
		}
		f.Level = int(levels[int(math.Round(float64((f.Level-1)*(len(levels)-1))/4))].Int())
		reply[name] = f
	}
	encoded, err := json.Marshal(reply)
	return string(encoded), err == nil
}

// chooseByRule measures each of two texts alone, and picks the one with the higher level.
func chooseByRule(blocks map[string]string, asked map[string]gjson.Result) (string, bool) {
	type choice struct {
		Quote  string `json:"quote"`
		Reason string `json:"reason"`
		Winner string `json:"winner"`
	}
	first, second := measure(blocks, judge.First, asked), measure(blocks, judge.Second, asked)
	reply := map[string]choice{}
	for name := range asked {
		x, y := first[name], second[name]
		winner := []string{judge.Second, judge.Tie, judge.First}[cmp.Compare(x.Level, y.Level)+1]
		reply[name] = choice{x.Quote, fmt.Sprintf("First: %s Second: %s", x.Reason, y.Reason), winner}
	}
	encoded, err := json.Marshal(reply)
	return string(encoded), err == nil
}

// measure gives one block a finding from 1 to 5 on each dimension asked for.
func measure(blocks map[string]string, block string, asked map[string]gjson.Result) map[string]finding {
	text := blocks[block]
	about, task := backgroundFrom(func(name string) string { return blocks["background: "+name] }), ""
	for name, given := range blocks {
		if strings.HasPrefix(name, "background: ") && asked["fulfilment"].Exists() {
			task += given + "\n"
		}
	}
	about.task = termsOf(task)
	known := rulesFor(asked)(text, about)
	general := sync.OnceValue(func() finding { return generalFinding(text) })
	findings := map[string]finding{}
	for name := range asked {
		f, ok := known[name]
		if !ok {
			f = general()
		}
		f.Quote = excerpt(text, f.Quote)
		findings[name] = f
	}
	return findings
}

type rules func(text string, about background) map[string]finding

// rulesFor knows a rubric by most of its names. One name is not enough: another
// rubric's "clarity" means something else.
func rulesFor(asked map[string]gjson.Result) rules {
	for _, r := range []rules{judgeOutline, judgeDialogue, judgeScript, judgeAnswer} {
		matches := 0
		for name := range r("", background{}) {
			matches += count(asked[name].Exists())
		}
		if matches >= 4 {
			return r
		}
	}
	return func(string, background) map[string]finding { return nil }
}

// excerpt returns as much of the start of a passage as the text has word for word.
func excerpt(text, passage string) string {
	runes := []rune(withoutLinks(passage))
	runes = runes[:min(len(runes), 160)]
	for !strings.Contains(text, string(runes)) {
		runes = runes[:len(runes)-1]
	}
	return strings.TrimSpace(string(runes))
}

var (
	unfinished = pattern(`(?m)\bTODO\b|\bTBD\b|\[(?i:insert)[^\]]*\]|\{\{[^{}]*\}\}`)
	brokenOff  = pattern(`[,、，:：(（]\z`)
)

// isSpecific takes a figure, a quotation, a name or enough distinct terms as a sign of content.
func isSpecific(sentence string) bool {
	_, afterFirstWord, _ := strings.Cut(sentence, " ")
	return strings.ContainsAny(sentence, "0123456789\"“«「`") || strings.ContainsFunc(afterFirstWord, unicode.IsUpper) ||
		len(termsOf(sentence)) >= 8
}

func judgeAnswer(text string, about background) map[string]finding {
	text = strings.TrimSpace(plain(text))
	all := sentences(text)
	specific, again := where(all, isSpecific), repeated(all)
	long := where(all, func(s string) bool { return length(s) > 35 })
	defects := append(unfinished().FindAllString(text, -1), brokenOff().FindAllString(text, -1)...)
	if strings.Count(text, "```")%2 == 1 {
		defects = append(defects, "```")
	}
	top := 5 * count(len(all) > 0)
	rare := func(faulty []string) int { return top - reached(share(len(faulty), len(all)), some, 0.1, 0.25, 0.5) }
	taken := about.task.shared(termsOf(text))
	return map[string]finding{
		"fulfilment": found(1+reached(share(taken, len(about.task)), some, 0.2, 0.4, 0.6), all,
			"Terms of the task that the text takes up: %d of %d. Rules cannot tell right from wrong.", taken, len(about.task)),
		"substance": found(1+reached(share(len(specific), len(all)), 0.2, 0.4, 0.6, 0.8), specific,
			"Sentences with a figure, a name, a quotation or many distinct terms: %d of %d.", len(specific), len(all)),
		"clarity":   found(rare(long), long, "Sentences over 35 words: %d of %d.", len(long), len(all)),
		"concision": found(rare(again), again, "Sentences that repeat an earlier one: %d of %d.", len(again), len(all)),
		"soundness": found(top-len(defects), defects, "Placeholders and broken endings: %d. Rules cannot tell true from false.", len(defects)),
	}
}

// generalFinding serves for every dimension that has no rule.
func generalFinding(text string) finding {
	measures := judgeAnswer(text, background{})
	substance, clarity, concision := measures["substance"], measures["clarity"], measures["concision"]
	return found(int(math.Round(float64(substance.Level+clarity.Level+concision.Level)/3)), sentences(plain(text)),
		"The stand-in has no rule for this dimension and did not read its anchors; the level is a general measure. %s %s %s",
		substance.Reason, clarity.Reason, concision.Reason)
}
