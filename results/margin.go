package results

import (
	"math"

	"github.com/exp/exp/stats"
)

// A Margin answers whether arm B is no more than Margin worse than arm A, overall.
type Margin struct {
	Margin float64       `json:"margin"`
	Answer MarginOutcome `json:"answer"`
	// Episodes is about how many would settle an open question, at the delta seen.
	Episodes int `json:"episodes,omitempty"`
}

// A MarginOutcome is the answer to a [Margin].
type MarginOutcome string

// The answers.
const (
	WithinMargin MarginOutcome = "within"
	BeyondMargin MarginOutcome = "beyond"
	MarginOpen   MarginOutcome = "inconclusive"
)

// margin asks the ordinary question of an arm B that is given the margin as a head start.
func (m measure) margin(pairs []pair, margin float64, seen *Delta, o stats.Options) *Margin {
	result := &Margin{Margin: margin, Answer: MarginOpen}
	if m.headStart = margin; m.Better == Lower {
		m.headStart = -margin
	}
	d := m.compare(pairs, o)
	// The answer must also be plain from the interval that is shown.
	switch shown := m.Better.verdict(Round(seen.Low+m.headStart), Round(seen.High+m.headStart)); {
	case d.Verdict == Better && shown == Better:
		result.Answer = WithinMargin
	case d.Verdict == Worse && shown == Worse:
		result.Answer = BeyondMargin
	case seen.N > 1:
		diffs := differences(m.changes(pairs, math.NaN(), math.NaN()))
		result.Episodes = max(stats.Needed(diffs, d.Delta, o), seen.N+1)
	}
	return result
}

// Settled reports whether more episodes are needed to answer the run's question.
func (c *Comparison) Settled() bool {
	if c.Margin != nil {
		return c.Margin.Answer != MarginOpen
	}
	return c.Overall != nil && c.Overall.Verdict != Inconclusive
}
