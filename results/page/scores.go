package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/spell"
)

// A scoreColumn spells one arm's scores on one dimension.
type scoreColumn struct {
	*column
	// pass is the score that passes, for a check.
	pass float64
}

func (s *episodeTable) scoreColumn(arm string, scorer results.Scorer, d results.Dimension, repeats int) scoreColumn {
	pass, isCheck := scorer.Passing(d)
	c := scoreColumn{s.column("score", arm, d), pass}
	if isCheck {
		c.Words = []figure{c.outcome(results.GatePassed, pass), c.outcome(results.GateFailed, 1-pass)}
	} else if scorer.Relative {
		c.Words = []figure{{Value: 0, Text: "loss"}, {Value: 0.5, Text: "tie"}, {Value: 1, Text: "win"}}
	}
	for repeats > 1 && len(c.Repeats) < repeats {
		c.Repeats = append(c.Repeats, s.emptyCells())
	}
	return c
}

var outcomeWords = map[results.Outcome]string{results.GatePassed: "pass", results.GateFailed: "fail", results.GateUndecided: "undecided"}

// outcome is a score with its outcome, if it has one.
func (c scoreColumn) outcome(o results.Outcome, score float64) figure {
	if o == results.GateUndecided {
		score = math.Abs(c.pass - 1e-6) // which sorts between every failure and a pass
	}
	return figure{Value: score, Text: outcomeWords[o], Outcome: o}
}

func (c scoreColumn) text(score float64) string {
	if i := slices.IndexFunc(c.Words, func(f figure) bool { return f.Value == score }); i >= 0 {
		return c.Words[i].Text
	}
	return spell.Number(score)
}

// fill enters the score at place i of an episode's summaries.
func (c scoreColumn) fill(row, i int, whole results.EpisodeSummary, repeats []results.EpisodeSummary) {
	var fails int
	for n, o := range repeats {
		f := c.outcome(o.Outcomes[i], o.Scores[i])
		if f.Outcome == results.GateFailed {
			fails++
		}
		if why := problem(o); why.Text != "" && (math.IsNaN(o.Scores[i]) || o.Failed > 0) {
			f = figure{Text: why.Text, Outcome: why.Outcome}
		}
		c.Repeats[n][row] = c.place(f, c.text)
	}
	f := c.outcome(whole.Outcomes[i], whole.Scores[i])
	if fails > 0 && fails < whole.Trials {
		f.Note = fmt.Sprintf("in %d of %d", fails, whole.Trials)
	}
	c.Cells[row] = c.place(f, c.text)
}

// problem names all that went wrong, and sorts by the gravest. It has no text if nothing did.
func problem(o results.EpisodeSummary) (f figure) {
	var parts []string
	for gravity, n := range [...]int{o.Failed, o.Unscored, o.Unfinished, o.PartlyScored} {
		if n == 0 {
			continue
		}
		text := [...]string{"failed", "unscored", "unfinished", "partly scored"}[gravity]
		if o.Trials > 1 {
			text += fmt.Sprintf(" in %d of %d", n, o.Trials)
		}
		parts, f.Value = append(parts, text), cmp.Or(f.Value, float64(4-gravity))
	}
	f.Text, f.Outcome = strings.Join(parts, ", "), results.GateUndecided
	if o.Failed > 0 {
		f.Outcome = results.GateFailed
	}
	return f
}
