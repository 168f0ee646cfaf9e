package calibration

import (
	"fmt"
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// A contest says which of two judges follows the reference better.
type contest struct {
	Dimensions []dimensionContest `json:"dimensions"`
}

// A dimensionContest rests on the outputs that both judges and the reference scored. A difference is the rival's less the rater's.
type dimensionContest struct {
	results.Dimension
	N                  int             `json:"n"`
	Episodes           int             `json:"episodes"`
	Rater              *float64        `json:"rater_spearman"`
	Rival              *float64        `json:"rival_spearman"`
	Difference         *float64        `json:"difference"`
	DifferenceInterval *results.Bounds `json:"difference_interval"`
	// MAE is undefined for judges with different scales.
	MAE         *float64        `json:"mae_difference"`
	MAEInterval *results.Bounds `json:"mae_difference_interval"`
	// Verdict is the rival's, by Spearman's correlation.
	Verdict      results.Verdict `json:"verdict"`
	MoreEpisodes int             `json:"more_episodes,omitempty"`
}

func (a *Agreement) addContest(ratings Ratings, o stats.Options) {
	var outputs []stats.Contested
	for _, r := range ratings.Outputs {
		if len(r.Judge) > 0 && len(r.Rival) > 0 && len(r.Reference) > 0 {
			rating := stats.Rating{Episode: r.Episode, Judge: mean(r.Judge), Reference: mean(r.Reference)}
			outputs = append(outputs, stats.Contested{Rating: rating, Rival: mean(r.Rival)})
		}
	}
	c := stats.Contend(outputs, o)
	if c.Episodes < 2 {
		return
	}
	d := dimensionContest{Dimension: ratings.Dimension, N: c.Outputs, Episodes: c.Episodes, Verdict: results.Inconclusive}
	d.Difference, d.DifferenceInterval = results.RoundEstimate(c.Spearman)
	if c.Spearman.OK {
		d.Rater, d.Rival = new(results.Round(c.Judge)), new(results.Round(c.Rival))
	}
	if ratings.RivalScale == ratings.Scale {
		d.MAE, d.MAEInterval = results.RoundEstimate(c.MAE)
	}
	switch {
	case c.Spearman.Low > 0:
		d.Verdict = results.Better
	case c.Spearman.High < 0:
		d.Verdict = results.Worse
	case c.Spearman.OK && c.Episodes >= stats.MinEpisodes:
		d.MoreEpisodes = stats.NeededToClear(c.Spearman, 0, c.Episodes, o) - c.Episodes
	}
	if a.Contest == nil {
		a.Contest = &contest{}
	}
	a.Contest.Dimensions = append(a.Contest.Dimensions, d)
}

func addContest(d *doc.Document, a *Agreement) {
	if a.Contest == nil {
		return
	}
	t := doc.Table{Align: "lrrrlrlrl", Header: []string{"Spearman", "first", "second", "difference", "95% interval", "change in error", "95% interval", "outputs", "second is"}}
	for _, x := range a.Contest.Dimensions {
		row := doc.Cells(spell.RowLabel(x.Dimension), spell.Optional(x.Rater), spell.Optional(x.Rival), signed(x.Difference),
			spell.Bounds(x.DifferenceInterval), signed(x.MAE), spell.Bounds(x.MAEInterval), words.Count(x.N))
		t.Rows = append(t.Rows, append(row, doc.Cell{Value: string(x.Verdict), Tone: spell.ToneOf(x.Verdict)}))
	}
	d.Add(doc.Heading("Which judge agrees better"), doc.Lines{"First: " + a.Rater, "Second: " + a.Rival}, winner(a), t, doc.Heading("The first judge alone"))
}

// winner goes by the overall score, or else by the clearest dimension: those share one error rate.
func winner(a *Agreement) doc.Lead {
	all := slices.DeleteFunc(slices.Clone(a.Contest.Dimensions), func(x dimensionContest) bool { return x.Difference == nil })
	if len(all) == 0 {
		return doc.Lead{Value: "The reference gave every output the same score, so there is no ranking for either judge to follow." + closer(a.Contest.Dimensions[0])}
	}
	x := all[0]
	for _, y := range all {
		if y.Name == results.Overall || x.Name != results.Overall && y.clearance() > x.clearance() {
			x = y
		}
	}
	text := map[results.Verdict]string{
		results.Better:       "The second judge agrees better in ranking outputs",
		results.Worse:        "The first judge agrees better in ranking outputs",
		results.Inconclusive: "These ratings do not show which judge agrees better in ranking outputs",
	}[x.Verdict]
	text += fmt.Sprintf(" on %s: Spearman %s against %s, a difference of %s (95%% interval %s, %s).", x.Name,
		spell.Number(*x.Rater), spell.Number(*x.Rival), signed(x.Difference), spell.Bounds(x.DifferenceInterval), words.Plural(x.Episodes, "episode", "episodes"))
	if x.MoreEpisodes > 0 {
		text += fmt.Sprintf(" %s would settle a difference of %s.", moreLabels(x.MoreEpisodes), spell.Number(max(math.Abs(*x.Difference), stats.LeastGap)))
	}
	return doc.Lead{Value: text + closer(x)}
}

// closer tells of the error, which a judge that ranks as well can have by being too strict or too kind.
func closer(x dimensionContest) string {
	in := x.MAEInterval
	if in == nil || x.Episodes < stats.MinEpisodes || in.Low <= 0 && in.High >= 0 {
		return ""
	}
	which := "first"
	if in.High < 0 {
		which = "second"
	}
	return fmt.Sprintf(" The %s judge's scores on %s are closer to the reference's, by %s on average.", which, x.Name, spell.Number(math.Abs(*x.MAE)))
}

// clearance is how far the interval stays from 0, and negative if it holds 0.
func (d dimensionContest) clearance() float64 {
	return max(d.DifferenceInterval.Low, -d.DifferenceInterval.High)
}

func signed(v *float64) string {
	if v == nil {
		return spell.Undefined
	}
	return spell.Signed(*v)
}
