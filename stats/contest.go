package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
)

// A Contested output has a score from a rival judge too.
type Contested struct {
	Rating
	Rival float64
}

// A Contest is how much more closely a rival follows the reference than the judge does.
type Contest struct {
	// Judge and Rival are Spearman's correlations. That of a judge who never varies counts as 0.
	Judge, Rival float64
	Spearman     Estimate // the rival's less the judge's; undefined if the reference never varies
	MAE          Estimate // the rival's less the judge's, which takes both to be on the reference's scale

	Outputs, Episodes int
}

// Contend compares two judges on the same outputs, paired and clustered by episode.
func Contend(outputs []Contested, o Options) Contest {
	var judged, rivalled, errors []Rating
	for _, c := range outputs {
		gap := math.Abs(c.Rival-c.Reference) - math.Abs(c.Judge-c.Reference)
		if isFinite(gap) {
			judged = append(judged, c.Rating)
			rivalled = append(rivalled, Rating{c.Episode, c.Rival, c.Reference})
			errors = append(errors, Rating{Episode: c.Episode, Judge: gap})
		}
	}
	judge, rival := newGrid(judged), newGrid(rivalled)
	c := Contest{Outputs: len(judged), Episodes: judge.episodes}
	if c.Episodes < 2 {
		return c
	}
	c.MAE = newGrid(errors).clusteredMean(func(gap float64) float64 { return gap }, o)
	if len(judge.references) < 2 {
		return c
	}
	counts := slices.Repeat([]float64{1}, c.Episodes)
	c.Judge, c.Rival = judge.follows(counts), rival.follows(counts)
	draws, rng := make([]float64, resamples), rand.New(rand.NewPCG(o.Seed, 0))
	for i := range draws {
		resample(counts, rng)
		draws[i] = rival.follows(counts) - judge.follows(counts)
	}
	n, gap := float64(c.Episodes), c.Rival-c.Judge
	reach := max(tAbove(o.tail(), n-1)*stat.StdDev(draws, nil)*math.Sqrt(n/(n-1)), missed(n, o))
	c.Spearman = Estimate{Value: finite(gap), Low: max(gap-reach, -2), High: min(gap+reach, 2), OK: true}
	if c.Episodes < MinEpisodes {
		c.Spearman.Low, c.Spearman.High = min(c.Spearman.Low, 0), max(c.Spearman.High, 0)
	}
	return c
}

// follows is Spearman's correlation, or 0 where that is undefined.
func (g *grid) follows(counts []float64) float64 {
	if r := g.spearman(g.weigh(counts)); isFinite(r) {
		return clamp(r, -1, 1)
	}
	return 0
}

// LeastGap is the smallest difference in a correlation that is worth labelling for.
const LeastGap = 0.1

// NeededToClear is about how many episodes take a correlation's interval, or that of a
// difference of two, clear of a bound with 80% power. The estimate rests on n episodes.
// The truth is taken to be the estimate, but at least [LeastGap] from the bound.
func NeededToClear(e Estimate, bound float64, n int, o Options) int {
	gap, reach := max(math.Abs(e.Value-bound), LeastGap), e.Value-e.Low
	if e.Value < bound {
		reach = e.High - e.Value
	}
	spread := reach / tAbove(o.tail(), float64(n-1)) * math.Sqrt(float64(n))
	return n + 1 + sort.Search(MaxNeeded, func(i int) bool {
		m := float64(n + 1 + i)
		se := spread / math.Sqrt(m)
		return max(tAbove(o.tail(), m-1)*se, missed(m, o))+zAbove(0.2)*se <= gap
	})
}

// Apart is the share of outputs on which judge and reference differ, by the caller's test.
func Apart(ratings []Rating, differ func(Rating) bool, o Options) Estimate {
	var marks []Rating
	count := 0
	for _, r := range ratings {
		mark := Rating{Episode: r.Episode}
		if differ(r) {
			mark.Judge = 1
			count++
		}
		marks = append(marks, mark)
	}
	if len(marks) == 0 {
		return Estimate{}
	}
	g, in := newGrid(marks), Wilson(count, len(marks), o)
	share := Estimate{Value: in.Mean, Low: in.Low, High: in.High, OK: true}
	if g.episodes > 1 && g.episodes < len(marks) { // outputs of one episode may go wrong together
		o.Step = 1
		wide := g.clusteredMean(math.Abs, o)
		share.Low, share.High = max(min(share.Low, wide.Low), 0), min(max(share.High, wide.High), 1)
	}
	return share
}
