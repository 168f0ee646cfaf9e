package results

import (
	"math"
)

// LowScores are the episodes of one arm whose overall score is under a threshold.
type LowScores struct {
	Arm       string
	Threshold float64
	// Applies is false if the threshold cannot be meant for this arm's score: it
	// is off the Scale, or higher is not better. No episode is then listed.
	Applies  bool
	Scale    Scale
	Episodes []LowEpisode
}

// A LowEpisode is an episode's overall score, averaged over its repeats.
type LowEpisode struct {
	Episode string
	Score   float64
	// Weakest names the dimension that is lowest on its own scale, if there is one.
	Weakest string
}

// Under holds each arm that has an overall score against a threshold. It
// leaves out an experiment's control.
func (t *Tally) Under(threshold float64) []LowScores {
	var lists []LowScores
	for _, a := range t.Manifest.Arms {
		arm := t.arms[a.Name]

		col := arm.column(Overall)
		if col < 0 || !t.Manifest.isCandidate(arm.Arm) {
			continue
		}
		d := arm.columns[col]
		list := LowScores{Arm: a.Name, Threshold: threshold, Applies: d.Better == Higher && d.Holds(threshold), Scale: d.Scale}
		for _, e := range arm.byEpisode() {
			if score := Round(e.value(col, math.NaN())); list.Applies && score < threshold {
				list.Episodes = append(list.Episodes, LowEpisode{e.id, score, arm.weakest(e, d.scorer)})
			}
		}
		lists = append(lists, list)
	}
	return lists
}

func (a *armTally) weakest(e episode, by *Scorer) string {
	name, lowest := "", 1.0
	for i, c := range a.columns {
		if c.scorer != by || c.Name == Overall || c.Parent != "" || c.Better != Higher || !c.Bounded() {
			continue
		}
		if share := (e.value(i, math.NaN()) - c.Min) / (c.Max - c.Min); share < lowest {
			name, lowest = c.Name, share
		}
	}
	return name
}
