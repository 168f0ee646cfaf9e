package calibration

import (
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// sides counts the outputs that only one side puts below a threshold.
type sides struct {
	At             float64         `json:"at"`
	JudgeBelow     int             `json:"only_judge_below"`
	ReferenceBelow int             `json:"only_reference_below"`
	Share          *float64        `json:"share"`
	ShareInterval  *results.Bounds `json:"share_interval"`
}

// thresholdOf puts the leading dimension's threshold at the same share of another scale.
func thresholdOf(s, lead results.Scale, given *float64) (float64, bool) {
	switch {
	case given != nil && s == lead:
		return *given, true
	case given == nil || s == results.PassFail || !lead.Bounded():
		return (s.Min + s.Max) / 2, s.Bounded()
	}
	return results.Round(s.Min + (*given-lead.Min)/(lead.Max-lead.Min)*(s.Max-s.Min)), s.Bounded()
}

// countSides takes a pairwise tie to be on neither side.
func countSides(pairs []stats.Rating, at float64, relative bool, o stats.Options) *sides {
	if len(pairs) == 0 {
		return nil
	}
	differ := func(r stats.Rating) bool {
		tied := relative && (r.Judge == at || r.Reference == at)
		return !tied && (r.Judge < at) != (r.Reference < at)
	}
	s := &sides{At: at}
	for _, p := range pairs {
		switch {
		case !differ(p):
		case p.Judge < at:
			s.JudgeBelow++
		default:
			s.ReferenceBelow++
		}
	}
	s.Share, s.ShareInterval = results.RoundEstimate(stats.Apart(pairs, differ, o))
	return s
}

func addSides(d *doc.Document, a *Agreement) {
	t := doc.Table{Align: "lrrlrrr", Header: []string{"", "threshold", "differ", "95% interval", "only judge below", "only reference below", "outputs"}}
	for _, x := range a.Dimensions {
		if s := x.Sides; s != nil {
			t.Rows = append(t.Rows, doc.Cells(spell.RowLabel(x.Dimension), spell.Number(s.At), spell.Rate(*s.Share),
				rates(s.ShareInterval.Low, s.ShareInterval.High), words.Count(s.JudgeBelow), words.Count(s.ReferenceBelow), words.Count(x.N)))
		}
	}
	if len(t.Rows) > 0 {
		d.Add(doc.Heading("On different sides of a threshold"), t)
	}
}

func rates(low, high float64) string {
	return spell.WinInterval(&results.WinRate{Low: low, High: high})
}
