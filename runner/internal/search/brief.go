package search

import (
	"cmp"
	_ "embed" // for the instructions
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/judge"
)

// Instructions are the improver's system prompt.
//
//go:embed instructions.md
var Instructions string

// Schema is that of the improver's reply.
const Schema = `{"type":"object","properties":{"why":{"type":"string"},"prompt":{"type":"string"}},"required":["why","prompt"],"additionalProperties":false}`

const (
	// examples is how many outputs a brief shows.
	examples = 3
	// longestText is the most characters that it shows of a field or an output.
	longestText = 6000
)

// brief is the question for one of a round's proposals. Each has another fault to look at, so that they differ.
func (s *Search) brief(parent *candidate, nth int) (text string, episode int) {
	focus := []string{results.Overall}
	for _, f := range s.faults(parent.outputs) {
		focus = append(focus, f.Dimension)
	}
	dimension := focus[nth%len(focus)]
	poor := s.poorest(parent, dimension)
	// When the faults run out, later proposals see other outputs.
	skip := nth / len(focus) % len(poor)
	poor = slices.Concat(poor[skip:], poor[:skip])

	blocks := []judge.Block{{Name: "template", Text: parent.text}, {Name: "rubric", Text: s.Rubric}}
	for i, out := range poor[:min(examples, len(poor))] {
		blocks = append(blocks, s.example(fmt.Sprintf("example %d", i+1), out)...)
	}
	if tried := s.triedOn(parent); tried != "" {
		blocks = append(blocks, judge.Block{Name: "changes that were tried and did not help", Text: tried})
	}
	text = judge.Fence(blocks...) + "\nThe template is " + s.Original.Syntax() + "."
	if dimension != results.Overall {
		text += " Look first at " + dimension + "."
	}
	return text, poor[0].episode
}

func (s *Search) example(name string, out output) (blocks []judge.Block) {
	add := func(part, text string) {
		if text != "" {
			blocks = append(blocks, judge.Block{Name: name + ": " + part, Text: clip(text)})
		}
	}
	s.shown[out.episode] = true
	episode, _ := s.Tuning.At(out.episode) // it was read for the trial
	for _, field := range s.Fields {
		text, _ := episode.Text(field) // a missing field is left out
		add("the field "+field, text)
	}
	if first := out.stages[0]; first.Transcript != nil {
		add("the conversation", transcript.Dialogue(first.Transcript))
	} else {
		add("the output", first.Output)
	}
	if len(out.stages) > 1 {
		add("what the later stages made of it, which was judged", out.last().Output)
	}
	add("why there is no output", out.last().Failure)
	var findings strings.Builder
	for _, d := range s.Dimensions {
		if worst, ok := out.worst(d); ok && worst.Reason != "" && d.Shortfall(worst.Value) > 0 {
			fmt.Fprintf(&findings, "%s, %g of %g: %s\n", d.Name, worst.Value, d.Max, worst.Reason)
			if worst.Quote != "" && !worst.QuoteNotFound {
				fmt.Fprintf(&findings, "  Quotation: %s\n", worst.Quote)
			}
		}
	}
	add("the judge's reasons", findings.String())
	return blocks
}

func clip(text string) string {
	if runes := []rune(text[:min(len(text), 4*longestText+4)]); len(runes) > longestText {
		return string(runes[:longestText]) + "\n[The rest is left out here.]"
	}
	return text
}

// triedOn lists the latest of a parent's proposals that came to nothing.
func (s *Search) triedOn(parent *candidate) string {
	var lines []string
	for _, p := range s.record.Proposals {
		if p.Parent == parent.number() && p.Why != "" {
			lines = append(lines, "- "+words.Clip(p.Why, 200)+" ("+cmp.Or(p.Dropped, "no gain")+")")
		}
	}
	return strings.Join(lines[max(len(lines)-2*widest, 0):], "\n")
}

// poorest lists a candidate's outputs that fall short on a dimension, the worst first and one for each episode.
func (s *Search) poorest(c *candidate, dimension string) (poor []output) {
	d := s.Dimensions[slices.IndexFunc(s.Dimensions, func(d results.Dimension) bool { return d.Name == dimension })]
	for _, out := range slices.Backward(c.outputs) {
		if out.shortfall(d) > 0 && !slices.ContainsFunc(poor, func(o output) bool { return o.episode == out.episode }) {
			poor = append(poor, out)
		}
	}
	slices.SortStableFunc(poor, func(x, y output) int { return cmp.Compare(y.shortfall(d), x.shortfall(d)) })
	return poor
}

// worst is the output's lowest score on a dimension, if it has one.
func (o output) worst(d results.Dimension) (results.Score, bool) {
	scores := o.scores(d.Name)
	if len(scores) == 0 {
		return results.Score{}, false
	}
	return slices.MaxFunc(scores, func(x, y results.Score) int { return cmp.Compare(d.Shortfall(x.Value), d.Shortfall(y.Value)) }), true
}

// faults counts the outputs at or under the middle of each dimension's scale or, if there are none, under its top.
func (s *Search) faults(outputs []output) []results.Fault {
	if faults := s.faultsFrom(0.5, outputs); faults != nil {
		return faults
	}
	return s.faultsFrom(1e-9, outputs)
}

func (s *Search) faultsFrom(shortfall float64, outputs []output) (faults []results.Fault) {
	for _, d := range s.Dimensions {
		f := results.Fault{Dimension: d.Name, Level: d.Min}
		var lowest float64
		for _, out := range outputs {
			score, ok := out.worst(d)
			if !ok || score.Reason == "" { // a roll-up has none
				continue
			}
			f.Outputs++
			if short := out.shortfall(d); short >= shortfall {
				f.Count++
				f.Level = max(f.Level, score.Value)
				if short > lowest {
					lowest, f.Episode, f.Reason = short, out.last().Episode, score.Reason
				}
			}
		}
		if f.Count > 0 {
			faults = append(faults, f)
		}
	}
	slices.SortStableFunc(faults, func(x, y results.Fault) int { return cmp.Compare(y.Count, x.Count) })
	return faults
}
