// Package calibration measures how closely a judge follows a reference. How well
// it agrees with itself is part of a run's report: see [results.Consistency].
package calibration

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// An Agreement is how closely a judge's scores follow a reference, as a rule people's.
type Agreement struct {
	// Source is the score table, or the id of the run.
	Source     string               `json:"source"`
	Rater      string               `json:"rater"`
	Reference  string               `json:"reference"`
	Dimensions []dimensionAgreement `json:"dimensions"`
	// Rival is a second judge, which Contest sets against the Rater.
	Rival   string   `json:"rival,omitempty"`
	Contest *contest `json:"comparison,omitempty"`
	// Verdicts is set where people rated a random draw of an A/B run.
	Verdicts *Verdicts `json:"verdicts,omitempty"`
	// Disagreements are the largest, as a share of the scale.
	Disagreements []disagreement `json:"disagreements"`
	Warnings      []string       `json:"warnings"`
	// Names are as in a [results.Report]. Without any, Measure names the episodes that were rated.
	Names *names.Book `json:"-"`
}

// A dimensionAgreement holds the figures of one dimension. A nil figure is undefined.
type dimensionAgreement struct {
	results.Dimension
	// N counts the outputs that both scored.
	N        int `json:"n"`
	Episodes int `json:"episodes"`
	// Bias is the judge's mean less the reference's.
	Bias             *float64        `json:"bias"`
	BiasInterval     *results.Bounds `json:"bias_interval"`
	MAE              *float64        `json:"mae"`
	MAEInterval      *results.Bounds `json:"mae_interval"`
	Spearman         *float64        `json:"spearman"`
	SpearmanInterval *results.Bounds `json:"spearman_interval"`
	Kendall          *float64        `json:"kendall"`
	KendallInterval  *results.Bounds `json:"kendall_interval"`
	Kappa            *float64        `json:"kappa"`
	KappaInterval    *results.Bounds `json:"kappa_interval"`
	// MoreEpisodes is about how many would put Spearman's interval on one side of SettlesAt.
	MoreEpisodes int     `json:"more_episodes,omitempty"`
	SettlesAt    float64 `json:"settles_at,omitempty"`
	Sides        *sides  `json:"threshold,omitempty"`
	// The reference's agreement with itself takes in outputs that the judge did not score.
	ReferenceICC         *float64        `json:"reference_icc"`
	ReferenceICCInterval *results.Bounds `json:"reference_icc_interval"`
	ReferenceICCK        *float64        `json:"reference_icc_k"`
	ReferenceN           int             `json:"reference_n"`
}

// A disagreement is an output on which the judge is far from the reference.
type disagreement struct {
	Output
	Dimension string  `json:"dimension"`
	Judge     float64 `json:"judge"`
	Reference float64 `json:"reference"`
	// Reason is the judge's, where it is known.
	Reason   string    `json:"reason,omitempty"`
	Comments []Comment `json:"comments,omitempty"`

	size float64
}

// A Comment is what a person wrote about an output.
type Comment struct {
	By   string `json:"by"`
	Text string `json:"text"`
}

// An Output names something that was rated.
type Output struct {
	Episode string `json:"episode"`
	Arm     string `json:"arm"`
	// Row is its key in a label sheet.
	Row string `json:"row,omitempty"`
}

// Ratings are all the scores given on one dimension.
type Ratings struct {
	results.Dimension
	// Relative marks shares of a win.
	Relative bool
	// RivalScale is that of the second judge's scores.
	RivalScale results.Scale
	Outputs    []Rated
}

// Rated holds an output's scores. Either side may have none.
type Rated struct {
	Output
	Judge, Rival, Reference []float64
	Reason                  string
	Comments                []Comment
}

// Measure fills in the figures. Each side's scores of an output are averaged first.
// The threshold is on the scale of the leading dimension; nil is its middle.
func (a *Agreement) Measure(all []Ratings, threshold *float64, seed uint64) error {
	lead := all[max(slices.IndexFunc(all, func(r Ratings) bool { return r.Name == results.Overall }), 0)]
	if threshold != nil && !lead.Holds(*threshold) {
		return fmt.Errorf("--threshold %g is off the scale of %s, which runs from %g to %g", *threshold, lead.Name, lead.Min, lead.Max)
	}
	others := len(slices.DeleteFunc(slices.Clone(all), func(r Ratings) bool { return r.Name == results.Overall }))
	a.Dimensions, a.Disagreements = []dimensionAgreement{}, []disagreement{}
	a.Warnings = append([]string{}, a.Warnings...)
	a.Names = cmp.Or(a.Names, namesIn(all))
	var judgeOnly, referenceOnly int
	for _, ratings := range all {
		var pairs []stats.Rating
		var reference []stats.Repeats
		for _, r := range ratings.Outputs {
			if len(r.Reference) == 0 {
				judgeOnly++
				continue
			}
			reference = append(reference, stats.Repeats{Episode: r.Episode, Scores: r.Reference})
			if len(r.Judge) == 0 {
				referenceOnly++
				continue
			}
			p := stats.Rating{Episode: r.Episode, Judge: mean(r.Judge), Reference: mean(r.Reference)}
			pairs = append(pairs, p)
			size := results.Round(math.Abs(p.Judge-p.Reference) / cmp.Or(ratings.Max-ratings.Min, 1))
			a.note(disagreement{r.Output, ratings.Name, p.Judge, p.Reference, r.Reason, r.Comments, size})
		}
		o := stats.Options{Step: ratings.Step, Seed: seed, Family: ratings.Family(others)}
		d := agree(ratings.Dimension, pairs, reference, o)
		if at, ok := thresholdOf(ratings.Scale, lead.Scale, threshold); ok {
			d.Sides = countSides(pairs, at, ratings.Relative, o)
		}
		a.Dimensions = append(a.Dimensions, d)
		if a.Rival != "" {
			a.addContest(ratings, o)
		}
	}
	if referenceOnly > 0 {
		a.Warnings = append(a.Warnings, fmt.Sprintf("%s gave no score in %s that %s rated. These are left out, which flatters the judge if they are the hard ones.",
			a.Rater, words.Plural(referenceOnly, "case (an output on one dimension)", "cases (an output on one dimension)"), a.Reference))
	}
	if judgeOnly > 0 {
		a.Warnings = append(a.Warnings, fmt.Sprintf("Left out for having no rating by %s: %s.", a.Reference, words.Plural(judgeOnly, "score", "scores")))
	}
	if a.Rival != "" && a.Contest == nil {
		return fmt.Errorf("%s and %s have no criterion that both scored on two of the rated episodes", a.Rater, a.Rival)
	}
	return nil
}

func mean(scores []float64) float64 { return results.Round(stat.Mean(scores, nil)) }

// The bounds on Spearman's correlation from which a judge is trusted for single outputs, and for averages.
const closely, loosely = 0.7, 0.4

// settle finds the nearest bound that the interval straddles.
func (d *dimensionAgreement) settle(r stats.Estimate, o stats.Options) {
	bounds := slices.DeleteFunc([]float64{closely, loosely}, func(b float64) bool { return b <= r.Low || b >= r.High })
	if !r.OK || len(bounds) == 0 || d.Episodes < stats.MinEpisodes {
		return
	}
	d.SettlesAt = slices.MinFunc(bounds, func(x, y float64) int { return cmp.Compare(math.Abs(x-r.Value), math.Abs(y-r.Value)) })
	d.MoreEpisodes = stats.NeededToClear(r, d.SettlesAt, d.Episodes, o) - d.Episodes
}

func agree(dimension results.Dimension, pairs []stats.Rating, reference []stats.Repeats, o stats.Options) dimensionAgreement {
	s := stats.Agree(pairs, o)
	d := dimensionAgreement{Dimension: dimension, N: s.Outputs, Episodes: s.Episodes}
	span := d.Max - d.Min
	if d.Bounded() {
		s.Bias.Low, s.Bias.High, s.MAE.High = max(s.Bias.Low, -span), min(s.Bias.High, span), min(s.MAE.High, span)
	}
	d.Bias, d.BiasInterval = results.RoundEstimate(s.Bias)
	d.MAE, d.MAEInterval = results.RoundEstimate(s.MAE)
	d.Spearman, d.SpearmanInterval = results.RoundEstimate(s.Spearman)
	d.Kendall, d.KendallInterval = results.RoundEstimate(s.Kendall)
	d.Kappa, d.KappaInterval = results.RoundEstimate(s.Kappa)
	d.settle(s.Spearman, o)
	own := results.Series{Dimension: dimension, Outputs: reference}.Spread(o)
	d.ReferenceICC, d.ReferenceICCInterval, d.ReferenceICCK, d.ReferenceN = own.ICC, own.ICCInterval, own.ICCK, own.N
	return d
}

func namesIn(all []Ratings) *names.Book {
	return names.New(func() map[string]string {
		untitled := map[string]string{}
		for _, ratings := range all {
			for _, r := range ratings.Outputs {
				untitled[r.Episode] = ""
			}
		}
		return untitled
	})
}

// note keeps the few largest disagreements, one for each output.
func (a *Agreement) note(d disagreement) {
	const most = 10
	if d.size == 0 || len(a.Disagreements) == most && d.size < a.Disagreements[most-1].size {
		return
	}
	list := append(slices.Clone(a.Disagreements), d)
	slices.SortFunc(list, func(x, y disagreement) int {
		return cmp.Or(cmp.Compare(y.size, x.size), cmp.Compare(x.Episode, y.Episode), cmp.Compare(x.Arm, y.Arm),
			cmp.Compare(x.Row, y.Row), cmp.Compare(x.Dimension, y.Dimension))
	})
	a.Disagreements = list[:0]
	for _, x := range list {
		if len(a.Disagreements) < most && !slices.ContainsFunc(a.Disagreements, func(y disagreement) bool { return x.Output == y.Output }) {
			a.Disagreements = append(a.Disagreements, x)
		}
	}
}
