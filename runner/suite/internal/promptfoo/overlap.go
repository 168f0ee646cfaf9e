package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// An overlap scores the words that an output shares with some references.
type overlap struct {
	words     func(text string) []string
	score     func(output []string, references [][]string) float64
	threshold float64
}

var overlaps = map[string]overlap{
	"bleu":    {strings.Fields, bleu, 0.5},
	"gleu":    {withoutFullStops, gleu, 0.5},
	"rouge-n": {treebankWords, rouge, 0.75},
}

const longestGram = 4

func (r *reader) overlapping(a assertion, value score.Value) (score.Scorer, grading) {
	o, given := overlaps[a.base()], gjson.Parse(string(value))
	var references [][]string
	for _, reference := range given.Array() {
		if words := o.words(strings.ToLower(reference.Str)); len(words) > 0 {
			references = append(references, words)
		}
	}
	if references == nil || given.IsArray() && a.base() == "rouge-n" {
		r.Add(a.Source, "%s needs a text as its value", a.Type)
	}
	d, threshold := decider{name: a.name()}, *cmp.Or(a.Threshold, &o.threshold)
	return d.scorer(), func(_ context.Context, v view) ([]results.Score, error) {
		var share float64
		if words := o.words(strings.ToLower(textOf(v.output))); len(words) > 0 {
			share = o.score(words, references)
		}
		reason := fmt.Sprintf("its %s score is %.4g, against a threshold of %g", a.base(), share, threshold)
		return d.scores(verdict{share >= threshold != a.negated(), math.Abs(oneIf(a.negated()) - share), reason}), nil
	}
}

// shared counts the runs of n words that both have, and those of the output.
func shared(output, reference []string, n int) (both, own float64) {
	left := map[string]int{}
	for i := 0; i+n <= len(reference); i++ {
		left[strings.Join(reference[i:i+n], " ")]++
	}
	for i := 0; i+n <= len(output); i++ {
		gram := strings.Join(output[i:i+n], " ")
		both, own = both+oneIf(left[gram] > 0), own+1
		left[gram]--
	}
	return both, own
}

// bleu is the geometric mean of the precisions, lowered for an output that is shorter than the nearest reference.
func bleu(output []string, references [][]string) float64 {
	const floor = 1e-7
	var logs float64
	orders := min(longestGram, len(output))
	for n := 1; n <= orders; n++ {
		best := floor
		for _, reference := range references {
			both, own := shared(output, reference, n)
			best = max(best, both/own)
		}
		logs += math.Log(best) / float64(orders)
	}
	gap := func(words []string) int { return max(len(words)-len(output), len(output)-len(words)) }
	nearest := slices.MinFunc(references, func(a, b []string) int { return cmp.Or(gap(a)-gap(b), len(a)-len(b)) })
	return math.Exp(min(0, 1-float64(len(nearest))/float64(len(output)))) * math.Exp(logs)
}

// gleu is the lesser of precision and recall, for the best reference.
func gleu(output []string, references [][]string) (best float64) {
	for _, reference := range references {
		var hits, all float64
		for n := 1; n <= longestGram; n++ {
			both, own := shared(output, reference, n)
			hits, all = hits+both, all+max(own, float64(len(reference)-n+1))
		}
		best = max(best, hits/all)
	}
	return best
}

// rouge is the F1 of single words.
func rouge(output []string, references [][]string) float64 {
	both, own := shared(output, references[0], 1)
	return 2 * both / (own + float64(len(references[0])))
}

func withoutFullStops(text string) []string {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = strings.TrimRight(word, ".")
	}
	return words
}

var (
	openingQuote = regexp.MustCompile(`(^|[\s(\[{<])"`)
	sign         = regexp.MustCompile(`\.\.\.|--|[;@#$%&?!()\[\]{}<>"]|[:,](?:\B|$)|\.[)\]}>'"\s]*$`)
	commaInside  = regexp.MustCompile(`([:,])([^\d\s])`)
	clitic       = regexp.MustCompile(`(n't|'(?:s|m|d|ll|re|ve)?)(\s|$)`)
)

// treebankWords splits as the Penn Treebank does: signs, the last full stop and endings such as n't are words.
func treebankWords(text string) []string {
	text = commaInside.ReplaceAllString(openingQuote.ReplaceAllString(text, "$1 “ "), "$1 $2")
	text = sign.ReplaceAllStringFunc(text, func(found string) string {
		if found == "..." || found == "--" {
			return " " + found + " "
		}
		return " " + strings.Join(strings.Split(found, ""), " ") + " "
	})
	return strings.Fields(strings.ReplaceAll(clitic.ReplaceAllString(text, " $1 "), "cannot", "can not"))
}
