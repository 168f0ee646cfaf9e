package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// Message summarises a run for chat. It is urgent if an episode is under the
// threshold, a gate failed, or the complete run's verdict is worse.
func Message(r *results.Report, low []results.LowScores) (m alert.Message, urgent bool) {
	m = alert.Message{Title: subject(r), Link: r.Archive}
	if r.Status != results.Complete {
		// The title is all that a notification shows.
		m.Title = "[" + string(r.Status) + "] " + m.Title
	}
	for _, b := range doc.Of(r, addRun) {
		if l, ok := b.(doc.Lead); ok {
			m.Lines = append(m.Lines, l.Value)
		}
	}
	if r.Status == results.Incomplete {
		m.Lines = append(m.Lines, "To finish: exp resume "+r.Ref())
	}
	if r.Questions.Consistency {
		return m, false // its scores are about the judge
	}
	switch {
	case r.Scorecards != nil:
		m.Fields = markFields(r.Scorecards)
	case r.Questions.Control && r.Ranking != nil:
		m.Fields = rankingFields(r.Ranking)
	case r.Questions.Control && r.Comparison != nil:
		m.Fields = deltaFields(r.Comparison)
	default:
		m.Lines = append(scoreLines(r), m.Lines...)
		m.Fields = levelFields(r.Arms)
	}
	m.Items = lowEpisodes(low)
	isLow := len(m.Items) > 0
	if r.Cases != nil {
		for _, list := range caseLists(r) {
			for _, c := range list.cases {
				m.Items = append(m.Items, caseLine(list, c))
			}
		}
	}
	if outcome := r.GateOutcome(); outcome != results.GatePassed && r.Status == results.Complete {
		m.Title = "[gate " + string(outcome) + "] " + m.Title
	}
	m.Lines = slices.Concat(m.Lines, gateLines(r), lowScoreLines(low), OffScale(low), withoutCauses(r))
	worse := slices.ContainsFunc(r.Comparisons(), func(c *results.Comparison) bool {
		return c.Overall != nil && c.Overall.Verdict == results.Worse
	})
	return m, isLow || r.GateOutcome() == results.GateFailed || worse && r.Status == results.Complete
}

// caseLine names a case and what it failed. Its input stays out of the chat, and so do the reasons, which may quote the output.
func caseLine(list caseList, c results.CaseResult) string {
	var faults []string
	for _, reason := range c.Reasons {
		if name, _, found := strings.Cut(reason, ": "); found && !slices.Contains(faults, name) {
			faults = append(faults, name)
		}
	}
	c.About = words.Clip(strings.Join(faults, ", "), 200)
	return words.Clip(list.names.Of(c.Episode).ID, 80) + " " + list.name(c)
}

// withoutCauses cuts each warning before the errors that it lists, which may quote an input or an output.
func withoutCauses(r *results.Report) []string {
	warnings := slices.Clone(r.Warnings)
	for _, a := range r.Arms {
		for _, c := range slices.Concat(a.Failures, a.ScoringErrors) {
			line, _, _ := strings.Cut(c.Cause, "\n")
			for i, w := range warnings {
				if count, _, found := strings.Cut(w, fmt.Sprintf(": %.40s", line)); found && line != "" {
					warnings[i] = count + "."
				}
			}
		}
	}
	return warnings
}

func scoreLines(r *results.Report) []string {
	var lines []string
	for _, a := range r.Arms {
		if l, ok := overallOf(a); ok {
			lines = append(lines, fmt.Sprintf("%s: overall %s out of %s (95%% interval %s, %s).", a.Name, spell.Value(l.Scale, l.Mean),
				spell.Value(l.Scale, l.Max), spell.LevelInterval(l), words.Plural(l.N, "episode", "episodes")))
		} else if a.Planned > 0 && a.Scored == 0 {
			lines = append(lines, a.Name+": no score.")
		}
	}
	return lines
}

func deltaFields(c *results.Comparison) []alert.Field {
	var fields []alert.Field
	for _, d := range c.Dimensions {
		if d.Parent == "" {
			fields = append(fields, alert.Field{Name: d.Name, Value: fmt.Sprintf("%s (%s), n = %d %s", spell.Signed(d.Delta), spell.Interval(d), d.N, d.Verdict)})
		}
	}
	return fields
}

func rankingFields(ranking []results.Standing) []alert.Field {
	var fields []alert.Field
	for _, s := range ranking {
		if s.N > 0 {
			interval := spell.Interval(results.Delta{Low: s.Low, High: s.High})
			fields = append(fields, alert.Field{Name: s.Arm, Value: fmt.Sprintf("%s (%s), n = %d %s", spell.Signed(s.Delta), interval, s.N, s.Verdict)})
		}
	}
	return fields
}

func markFields(cards []results.Scorecard) []alert.Field {
	var fields []alert.Field
	for _, card := range cards {
		marks := card.Parts()
		if card.Total().Name != results.Overall { // which has a line of its own
			marks = card.Marks
		}
		for _, mark := range marks {
			field := alert.Field{Name: mark.Name, Value: mark.Points()}
			if cards[0].Stage != cards[len(cards)-1].Stage {
				field.Name = card.Stage + ": " + mark.Name
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// levelFields puts the dimensions behind the overall scores first, since a long list is cut.
func levelFields(arms []results.ArmSummary) []alert.Field {
	var judged, checked []alert.Field
	for _, a := range arms {
		overall, _ := overallOf(a)
		for _, l := range a.Levels {
			field := alert.Field{Name: l.Name, Value: spell.LevelText(l)}
			if len(arms) > 1 {
				field.Name = a.Name + ": " + l.Name
			}
			switch {
			case l.Name == results.Overall || l.Parent != "":
			case l.Scorer == overall.Scorer:
				judged = append(judged, field)
			default:
				checked = append(checked, field)
			}
		}
	}
	return append(judged, checked...)
}

func gateLines(r *results.Report) []string {
	var lines []string
	for _, outcome := range []results.Outcome{results.GateFailed, results.GateUndecided} {
		for _, g := range r.Gates {
			if g.Outcome == outcome {
				lines = append(lines, fmt.Sprintf("Gate %s: %s. Seen: %s.", outcome, gateName(g), gateEvidence(g)))
			}
		}
	}
	if len(lines) == 0 && len(r.Gates) > 0 {
		return []string{words.Plural(len(r.Gates), "gate", "gates") + " passed."}
	}
	return lines
}

func lowScoreLines(low []results.LowScores) []string {
	var lines []string
	for _, l := range low {
		if len(l.Episodes) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s under the threshold of %g.", l.Arm, words.Plural(len(l.Episodes), "episode is", "episodes are"), l.Threshold))
		}
	}
	return lines
}

// OffScale says if the threshold fits none of a run's scores, and so alerts nobody.
func OffScale(low []results.LowScores) []string {
	if len(low) == 0 || slices.ContainsFunc(low, func(l results.LowScores) bool { return l.Applies }) {
		return nil
	}
	return []string{fmt.Sprintf("The threshold of %g was not applied: it is no floor for a score of %g to %g.", low[0].Threshold, low[0].Scale.Min, low[0].Scale.Max)}
}

// lowEpisodes merges the lists, the lowest first.
func lowEpisodes(low []results.LowScores) []string {
	type entry struct {
		score float64
		text  string
	}
	var entries []entry
	for _, l := range low {
		for _, e := range l.Episodes {
			text := fmt.Sprintf("%s: %s in %s", words.Clip(e.Episode, 80), spell.Number(e.Score), l.Arm)
			if e.Weakest != "" {
				text += ", weakest on " + e.Weakest
			}
			entries = append(entries, entry{e.Score, text})
		}
	}
	slices.SortStableFunc(entries, func(x, y entry) int { return cmp.Compare(x.score, y.score) })
	items := make([]string, len(entries))
	for i, e := range entries {
		items[i] = e.text
	}
	return items
}
