package results

import "slices"

// A WinRate is a pairwise delta seen as arm B's share of wins, with a tie as half.
type WinRate struct {
	Rate float64 `json:"rate"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Position is the share of choices that changed when the outputs were swapped.
	Position float64 `json:"position_decided"`
}

// Mirror returns the rival's side of a pairwise scoring: a win is a loss. The
// calls and the evidence stay with the original.
func (s Scoring) Mirror() Scoring {
	s.Calls, s.Scores = nil, slices.Clone(s.Scores)
	for i, score := range s.Scores {
		s.Scores[i] = Score{Dimension: score.Dimension, Value: Round(1 - score.Value), Reason: score.Reason}
	}
	return s
}

// winRate follows from the delta, since the two arms' shares add up to 1.
func (m measure) winRate(d *Delta, pairs []pair) *WinRate {
	var position mean
	for _, p := range pairs {
		for _, r := range p.b.rows {
			if r.position != nil {
				position.add(r.position[m.b])
			}
		}
	}
	share := func(delta float64) float64 { return Round((1 + delta) / 2) }
	return &WinRate{share(d.Delta), share(d.Low), share(d.High), Round(position.sum / float64(max(position.n, 1)))}
}
