package results

import (
	"math"

	"github.com/exp/exp/stats"
)

// A Plan says what a run could detect, with 80% power, going by an earlier run's spread.
type Plan struct {
	From         string  `json:"from"`
	FromEpisodes int     `json:"from_episodes"`
	Detectable   float64 `json:"detectable"`
	// Designs are ways to detect a difference of Effect.
	Effect  float64  `json:"effect"`
	Designs []Design `json:"designs"`
}

// A Design is a size of run.
type Design struct {
	Repeats  int      `json:"repeats"`
	Episodes int      `json:"episodes"`
	Cost     *float64 `json:"cost_usd"`
}

// Plan sizes a run like this one, of the given episodes and repeats. An effect
// of 0 stands for a fifth of a step. It returns nil if this run has too few pairs.
func (t *Tally) Plan(episodes, repeats int, effect float64) *Plan {
	rows, o := t.differencesByRepeat()
	if len(rows) < 2 {
		return nil
	}
	var means []float64
	for _, row := range rows {
		var m mean
		for _, diff := range row {
			m.add(diff)
		}
		means = append(means, Round(m.value()))
	}
	p := &Plan{From: t.Manifest.ID, FromEpisodes: len(rows), Effect: effect}
	if effect == 0 {
		p.Effect = o.Step / 5
	}
	// With one try each, what repeats would remove is unknown; no gain is assumed.
	between, within, split := stats.SplitVariance(rows)
	p.Detectable = stats.Detectable(means, episodes, o)
	if was := between + within/float64(t.Manifest.Repeats); split && was > 0 {
		p.Detectable *= math.Sqrt((between + within/float64(repeats)) / was)
	}
	p.Detectable = Round(p.Detectable)
	for k := 1; k <= max(repeats, 5); k++ {
		if n, ok := stats.NeededWithRepeats(rows, k, p.Effect, o); ok && (k == repeats || k <= 3 || k == 5) {
			p.Designs = append(p.Designs, Design{Repeats: k, Episodes: n})
		} else if k == repeats {
			p.Designs = append(p.Designs, Design{Repeats: k, Episodes: stats.Needed(means, p.Effect, o)})
		}
	}
	return p
}

// differencesByRepeat gives the main contrast's overall differences, a row for each episode.
func (t *Tally) differencesByRepeat() (rows [][]float64, o stats.Options) {
	if len(t.Manifest.Contrasts) == 0 {
		return nil, o
	}
	a, b := t.arms[t.Manifest.Contrasts[0].A], t.arms[t.Manifest.Contrasts[0].B]
	m, ok := overall(shared(a, b))
	if !ok {
		return nil, o
	}
	for _, p := range pairUp(a.byEpisode(), b.byEpisode()) {
		var row []float64
		for i := range min(len(p.a.rows), len(p.b.rows)) {
			if diff := p.b.rows[i].values[m.b] - p.a.rows[i].values[m.a]; !math.IsNaN(diff) {
				row = append(row, Round(diff))
			}
		}
		if len(row) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, stats.Options{Step: m.Step}
}
