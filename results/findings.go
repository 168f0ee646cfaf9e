package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// Evidence is a low score with what its scorer said.
type Evidence struct {
	Episode string `json:"episode"`
	Repeat  int    `json:"repeat,omitempty"`
	Score
}

// An EpisodeScore is one episode's mean on some dimension.
type EpisodeScore struct {
	Episode string  `json:"episode"`
	Value   float64 `json:"value"`
}

// keepEvidence keeps the score as a column's evidence if it shows a fault best: one
// that is poor and has a true quotation, then the lowest.
func (c *column) keepEvidence(e Evidence) {
	rank := func(e Evidence) float64 {
		r := c.Shortfall(e.Value)
		if r >= 0.5 && e.Quote != "" && !e.QuoteNotFound {
			r++
		}
		return r
	}
	was := c.evidence
	if was.Episode == "" || cmp.Or(cmp.Compare(rank(was), rank(e)), cmp.Compare(e.Episode, was.Episode), cmp.Compare(e.Item, was.Item), cmp.Compare(e.Reason, was.Reason), cmp.Compare(e.Repeat, was.Repeat)) < 0 {
		c.evidence = e
	}
}

// worstEpisodes lists the few that fall shortest on a column.
func (a *armTally) worstEpisodes(col int) []EpisodeScore {
	const most = 5
	d := a.columns[col].Dimension
	if d.Better == Neither {
		return nil
	}
	var worst []EpisodeScore
	for _, e := range a.byEpisode() {
		if v := Round(e.value(col, math.NaN())); !math.IsNaN(v) && (!d.Bounded() || d.Shortfall(v) > 0) {
			worst = keepTop(worst, EpisodeScore{e.id, v}, most, func(s EpisodeScore) float64 { return d.Shortfall(s.Value) })
		}
	}
	return worst
}

// A Weakness is a dimension on which an arm falls short, with evidence.
type Weakness struct {
	Arm string `json:"arm"`
	Level
	// Shortfall is the mean's distance from the best score, as a share of the scale.
	Shortfall float64 `json:"shortfall"`
	// Poor counts the episodes in the worse half of the scale.
	Poor     int      `json:"poor_episodes"`
	Evidence Evidence `json:"evidence"`
	// Later names a later stage that is scored on the same, and so tells what is left of the weakness.
	Later string `json:"scored_again_in,omitempty"`
	// Leads has at most one from each stage before the last.
	Leads []Lead `json:"leads,omitempty"`
}

// A Lead is an earlier score that is weak in the same episodes as a final one. It need not be the cause.
type Lead struct {
	Arm       string `json:"arm"`
	Dimension string `json:"dimension"`
	// Correlation is Spearman's, of the two scores' shortfalls.
	Correlation float64 `json:"correlation"`
	N           int     `json:"n"`
}

// findings ranks what to fix first: the last stage's weaknesses, the earlier ones that
// go with them, the other earlier ones, and then those that a later score has overtaken.
func (t *Tally) findings(summaries []ArmSummary) []Weakness {
	summaries = slices.DeleteFunc(slices.Clone(summaries), func(s ArmSummary) bool { return len(s.Levels) == 0 })
	var findings []Weakness
	for i, s := range summaries {
		findings = append(findings, t.arms[s.Name].weaknesses(s.Levels, summaries[i+1:])...)
	}
	if len(findings) == 0 {
		return nil
	}
	stages := each(summaries, func(s ArmSummary) *armTally { return t.arms[s.Name] })
	earlier, last := stages[:len(stages)-1], stages[len(stages)-1]
	slices.SortStableFunc(findings, func(x, y Weakness) int { return cmp.Compare(y.Shortfall, x.Shortfall) })

	const mostTraced = 3 // each one more makes every lead harder to find
	var traced []*Weakness
	for i, f := range findings {
		if f.Arm == last.Name && len(traced) < mostTraced {
			traced = append(traced, &findings[i])
		}
	}
	var leads []Lead
	for _, f := range traced {
		f.Leads = last.leads(last.column(f.Name), earlier, len(traced))
		leads = append(leads, f.Leads...)
	}
	tier := func(f Weakness) int {
		isLead := slices.ContainsFunc(leads, func(l Lead) bool { return l.Arm == f.Arm && l.Dimension == f.Name })
		return slices.Index([]bool{f.Arm == last.Name, f.Later == "" && isLead, f.Later == "", true}, true)
	}
	slices.SortStableFunc(findings, func(x, y Weakness) int { return cmp.Compare(tier(x), tier(y)) })
	return findings
}

// weaknesses leaves out measures without levels, such as a ratio of words: their best value is no target.
func (a *armTally) weaknesses(levels []Level, later []ArmSummary) (found []Weakness) {
	for _, level := range levels {
		col := a.column(level.Name)
		f := Weakness{Arm: a.Name, Level: level, Shortfall: Round(level.Shortfall(level.Mean)), Evidence: a.columns[col].evidence}
		if !a.isLeaf(level.Dimension) || level.Step == 0 || f.Shortfall <= 0 {
			continue
		}
		for _, v := range values(a.byEpisode(), col) {
			if level.IsPoor(v) {
				f.Poor++
			}
		}
		for _, s := range later {
			if slices.ContainsFunc(s.Levels, func(l Level) bool { return l.Name == level.Name && l.Scorer == level.Scorer }) {
				f.Later = s.Name
			}
		}
		found = append(found, f)
	}
	return found
}

// isLeaf reports that a dimension has a good direction, and is not made of others.
func (a *armTally) isLeaf(d Dimension) bool {
	return d.Name != Overall && d.Better != Neither && !slices.ContainsFunc(a.columns, func(c column) bool { return c.Parent == d.Name })
}

// leads finds in each earlier stage the score that goes best with a column, which is one
// of several. All the pairs that are tried share one error rate.
func (a *armTally) leads(col int, earlier []*armTally, several int) (leads []Lead) {
	type attempt struct {
		Lead
		p float64
	}
	var tried []attempt
	for _, stage := range earlier {
		pairs := pairUp(stage.byEpisode(), a.byEpisode())
		for i, c := range stage.columns {
			if !stage.isLeaf(c.Dimension) {
				continue
			}
			var x, y []float64
			for _, p := range pairs {
				if before, after := p.a.value(i, math.NaN()), p.b.value(col, math.NaN()); !math.IsNaN(before + after) {
					x, y = append(x, c.Shortfall(Round(before))), append(y, a.columns[col].Shortfall(Round(after)))
				}
			}
			r, p := stats.GoesWith(x, y)
			tried = append(tried, attempt{Lead{stage.Name, c.Name, Round(r), len(x)}, p})
		}
	}
	const alpha, weakest = 0.05, 0.3
	slices.SortStableFunc(tried, func(x, y attempt) int { return cmp.Compare(y.Correlation, x.Correlation) })
	for _, t := range tried {
		holds := t.Correlation >= weakest && t.p <= alpha/float64(len(tried)*several)
		if holds && !slices.ContainsFunc(leads, func(l Lead) bool { return l.Arm == t.Arm }) {
			leads = append(leads, t.Lead)
		}
	}
	return leads
}
