package table

import "github.com/exp/exp/results"

// sums holds a total and a count for each arm.
type sums []struct{ total, n float64 }

func (s sums) add(arm int, v float64) { s[arm].total += v; s[arm].n++ }
func (s sums) mean(arm int) float64   { return s[arm].total / s[arm].n }

// addMeans adds each arm's mean in o, if o has all the arms that some other sums have.
func (s sums) addMeans(o, all sums) {
	for arm := range all {
		if all[arm].n > 0 && o[arm].n == 0 {
			return
		}
	}
	for arm := range o {
		if o[arm].n > 0 {
			s.add(arm, o.mean(arm))
		}
	}
}

// arms counts those that have anything.
func (s sums) arms() (n int) {
	for _, sum := range s {
		if sum.n > 0 {
			n++
		}
	}
	return n
}

// sum adds up the cells that have a score.
func (s *sheet) sum(cells []cell) sums {
	all := make(sums, len(s.arms))
	for _, c := range cells {
		if !c.failed() {
			all.add(int(c.arm), c.score)
		}
	}
	return all
}

// average takes one episode's cells over repeats, then over the raters who saw all its
// arms. It reports false if the overall score had to do without a dimension.
func (s *sheet) average(cells []cell) (scores [][]results.Score, whole bool) {
	scores = make([][]results.Score, len(s.arms))
	present, overall := s.sum(cells), make(sums, len(s.arms))
	for dimension := range runs(cells, func(c cell) int32 { return c.dimension }) {
		rated, raters := s.sum(dimension), make(sums, len(s.arms))
		for rater := range runs(dimension, func(c cell) int32 { return c.rater }) {
			raters.addMeans(s.sum(rater), rated)
		}
		overall.addMeans(raters, present)
		for arm := range raters {
			if raters[arm].n > 0 {
				scores[arm] = append(scores[arm], results.Score{Dimension: s.dimensions[dimension[0].dimension].Name, Value: raters.mean(arm)})
			}
		}
	}
	whole = true
	for arm := range overall {
		if overall[arm].n > 0 && s.derivesOverall() {
			scores[arm] = append(scores[arm], results.Score{Dimension: results.Overall, Value: overall.mean(arm)})
			whole = present.arms() < 2 || int(overall[arm].n) == len(s.dimensions)
		}
	}
	return scores, whole
}

// enter puts one episode into the tally, and reports whether its overall score is whole.
func (s *sheet) enter(t *results.Tally, cells []cell, gaps []map[string]float64) (whole bool, err error) {
	scored, failed := s.countTries(cells)
	scores, whole := s.average(cells)
	for arm, name := range s.arms {
		if !s.saw(int32(arm), cells) {
			continue
		}
		for repeat := 1; repeat <= max(scored[arm]+failed[arm], 1); repeat++ {
			trial := results.Trial{Key: results.Key{Episode: s.episodes.list[cells[0].episode], Arm: name, Repeat: repeat}}
			if repeat <= failed[arm] {
				trial.Failure = "marked as failed in the table"
			} else {
				trial.Scorings = []results.Scoring{{Scores: scores[arm]}}
			}
			if len(s.By) > 0 {
				trial.Groups = s.groups[cells[0].episode]
			}
			if err := t.Add(&trial); err != nil {
				return false, err
			}
			for dimension, share := range gaps[arm] {
				t.MarkMissing(trial.Key, dimension, share)
			}
		}
	}
	return whole, nil
}

// countTries counts each arm's repeats with and without an output: the most that a rater has on any dimension.
func (s *sheet) countTries(cells []cell) (scored, failed []int) {
	scored, failed = make([]int, len(s.arms)), make([]int, len(s.arms))
	for dimension := range runs(cells, func(c cell) int32 { return c.dimension }) {
		for rater := range runs(dimension, func(c cell) int32 { return c.rater }) {
			for tries := range runs(rater, func(c cell) int32 { return c.arm }) {
				var failures int
				for _, c := range tries {
					if c.failed() {
						failures++
					}
				}
				arm := tries[0].arm
				scored[arm], failed[arm] = max(scored[arm], len(tries)-failures), max(failed[arm], failures)
			}
		}
	}
	return scored, failed
}
