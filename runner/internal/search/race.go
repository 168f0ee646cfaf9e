package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
)

// widest is how many proposals a round has, where the budget allows.
const widest = 6

// heats are the parts of a race: so many episodes, for one in so many of the proposals.
// Wide rounds and short heats gained most in simulation, under three kinds of noise and odds.
var heats = []struct{ episodes, oneIn int }{{1, 1}, {2, 2}, {2, 3}}

// trialsOf is the most that a race of some proposals takes, their parent's included.
func trialsOf(width int) (trials int) {
	for _, h := range heats {
		trials += h.episodes * (1 + share(width, h.oneIn))
	}
	return trials
}

func share(n, oneIn int) int { return (n + oneIn - 1) / oneIn }

const (
	// toll is the gain, in levels of the rubric, that a doubling of the tokens must bring.
	toll = 0.15
	// hopeless is how far behind its parent, in levels, a proposal is given up at once.
	hopeless = 0.15
)

// race returns the proposal that beat its parent, or else the parent.
func (s *Search) race(parent *candidate, proposals []*candidate) (*candidate, bool) {
	parent.race = nil
	left := slices.Clone(proposals)
	for _, h := range heats {
		left = left[:min(len(left), share(len(proposals), h.oneIn))]
		if len(left) == 0 {
			break
		}
		if !s.try(append([]*candidate{parent}, left...), h.episodes) {
			return nil, false
		}
		for _, c := range left {
			c.proposal.Episodes, c.proposal.Gain = len(c.race), results.Round(gain(parent, c)*s.overall().Step)
		}
		slices.SortStableFunc(left, func(x, y *candidate) int {
			return cmp.Or(cmp.Compare(worth(parent, y), worth(parent, x)), cmp.Compare(len(x.text), len(y.text)))
		})
		left = slices.DeleteFunc(left, func(c *candidate) bool { return worth(parent, c) < -hopeless })
	}
	if len(left) == 0 || worth(parent, left[0]) <= 0 {
		return parent, true
	}
	left[0].proposal.Won = true
	return left[0], true
}

// gain is a proposal's mean lead over its parent in this round, in levels. An unscored
// output of its own counts as the parent's score less one level, so it is no way to win.
func gain(parent, c *candidate) float64 {
	var sum, n float64
	for i, out := range c.race {
		switch was := parent.race[i]; {
		case !was.counts():
			continue
		case out.counts():
			sum += out.level - was.level
		default:
			sum--
		}
		n++
	}
	return results.Round(sum / max(n, 1))
}

// worth is the gain, less the toll for a longer prompt or longer outputs.
func worth(parent, c *candidate) float64 {
	const slight = 100 // tokens a call, beside which a few more are nothing
	var before, after float64
	for i, out := range c.race {
		before += float64(slight + parent.race[i].tokens)
		after += float64(slight + out.tokens)
	}
	return gain(parent, c) - toll*max(math.Log2(after/before), 0)
}

// An output is what a candidate made of one episode.
type output struct {
	episode int
	// stages are its trials, the last of which is judged.
	stages []*results.Trial
	// level is the overall score, in levels above the lowest. A failure is 0, and NaN is unscored.
	level float64
	// tokens estimates all that was sent and written to make it.
	tokens int
}

func (o output) counts() bool { return !math.IsNaN(o.level) }

func (o output) last() *results.Trial { return o.stages[len(o.stages)-1] }

func (s *Search) overall() results.Dimension {
	return results.Scorer{Dimensions: s.Dimensions}.Lead()
}

func (s *Search) output(episode int, stages []*results.Trial) output {
	o := output{episode: episode, stages: stages}
	d := s.overall()
	o.level = (1 - o.shortfall(d)) * (d.Max - d.Min) / d.Step
	for _, t := range stages {
		o.tokens += providers.EstimateTokens(t.Output)
		for _, c := range t.Calls {
			o.tokens += providers.EstimateTokens(c.System) + providers.EstimateTokens(c.Prompt)
			for _, m := range c.History {
				o.tokens += providers.EstimateTokens(m.Content)
			}
		}
	}
	return o
}

// shortfall is the distance from a dimension's best score, as a share of its scale. It is NaN without a score.
func (o output) shortfall(d results.Dimension) float64 {
	if o.last().Failure != "" {
		return 1
	}
	var sum, n float64
	for _, score := range o.scores(d.Name) {
		sum += d.Shortfall(score.Value)
		n++
	}
	return sum / n
}

// scores lists those of a dimension: one, or one for each item of a list.
func (o output) scores(dimension string) (scores []results.Score) {
	for _, scoring := range o.last().Scorings {
		for _, score := range scoring.Scores {
			if score.Dimension == dimension && scoring.Error == "" {
				scores = append(scores, score)
			}
		}
	}
	return scores
}
