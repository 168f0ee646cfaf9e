package results

import (
	"math"

	"github.com/exp/exp/stats"
)

// A Margin answers whether arm B is no more than Margin worse than arm A, overall.
type Margin struct {
	Margin float64       `json:"margin"`
	Answer MarginOutcome `json:"answer"`
	// Failures reports that it is failed outputs that leave the question open.
	Failures bool `json:"open_for_failures,omitempty"`
	// Episodes is about how many would settle it otherwise, at the delta seen.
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

// margin holds the interval against the margin. As with any verdict, the side
// that it favours must still win with its failed outputs at the bottom of the scale.
func (m measure) margin(pairs []pair, margin float64, seen *Delta, o stats.Options) *Margin {
	result, headStart := &Margin{Margin: margin, Answer: MarginOpen}, margin
	if m.Better == Lower {
		headStart = -margin
	}
	side := func(low, high float64) Verdict { return m.Better.verdict(Round(low+headStart), Round(high+headStart)) }
	floorA, floorB := math.NaN(), math.NaN()
	leans := side(seen.Delta, seen.Delta)
	if m.Bounded() && leans == Better {
		floorB = m.worst()
	} else if m.Bounded() {
		floorA = m.worst()
	}
	floored := m.estimate(pairs, floorA, floorB, o)
	switch {
	case side(floored.Delta, floored.Delta) != leans:
		result.Failures = true
	case seen.N >= stats.MinEpisodes && leans != Inconclusive && side(seen.Low, seen.High) == leans && side(floored.Low, floored.High) == leans:
		result.Answer = map[Verdict]MarginOutcome{Better: WithinMargin, Worse: BeyondMargin}[leans]
	case seen.N > 1:
		diffs := differences(m.changes(pairs, floorA, floorB))
		result.Episodes = max(stats.Needed(diffs, floored.Delta+headStart, o), floored.N+1)
	}
	return result
}

// Settled reports whether the run's question is answered well enough to stop paying.
func (c *Comparison) Settled() bool {
	switch {
	case c.Overall == nil || c.Overall.thin():
		return false
	case c.Margin != nil:
		return c.Margin.Answer != MarginOpen
	}
	return c.Overall.Verdict != Inconclusive
}
