package stats

import (
	"math"
	"sort"
)

// MaxNeeded caps every count of episodes or cases: it means "this many or more".
const MaxNeeded = 1_000_000

const power = 0.8

// Detectable is the effect that [Paired] detects with 80% power in n episodes
// that spread like diffs. Fewer than [MinEpisodes] detect nothing, so a smaller
// n is answered for that many.
func Detectable(diffs []float64, n int, o Options) float64 {
	return newPilot(diffs, o).detectable(n)
}

// Needed is how many episodes that spread like diffs let [Paired] detect an
// effect of either sign with 80% power: from [MinEpisodes] to [MaxNeeded].
func Needed(diffs []float64, effect float64, o Options) int {
	return newPilot(diffs, o).needed(effect)
}

// NeededWithRepeats is [Needed] for a run that averages the given number of
// repeats in each episode. Each row of diffs holds one episode's differences,
// one for each repeat. ok is false unless there are two rows and one has repeats.
func NeededWithRepeats(diffs [][]float64, repeats int, effect float64, o Options) (n int, ok bool) {
	a := newAnova(diffs)
	if !a.ok {
		return 0, false
	}
	p := newPilot(a.means, o)
	p.sd = math.Sqrt(a.between()+a.within/float64(max(repeats, 1))) * a.unit / p.unit
	return p.needed(effect), true
}

// A pilot is what earlier differences tell about later ones, in multiples of unit.
type pilot struct{ sd, step, tied, unit, tail float64 }

func newPilot(diffs []float64, o Options) pilot {
	s := newSample(diffs, o.Step)
	p := pilot{sd: math.Sqrt(s.variance()), step: s.step, tied: s.tied(), unit: s.unit, tail: o.tail()}
	if s.n < 2 {
		p.sd = s.step
	}
	return p
}

func (p pilot) needed(effect float64) int {
	return MinEpisodes + sort.Search(MaxNeeded-MinEpisodes, func(i int) bool {
		return p.detectable(MinEpisodes+i) <= math.Abs(effect)
	})
}

// detectable finds the effect at which the lower bound of [Paired] is above
// zero in 80% of runs. The width depends on the effect, hence the iteration.
func (p pilot) detectable(episodes int) float64 {
	n := float64(max(episodes, MinEpisodes))
	tAlpha, tPower := roughT(p.tail, n-1), roughT(1-power, n-1)
	effect := p.step
	for range 40 {
		// Scores that tie can only gain by whole steps, which adds spread.
		moved := min(effect, p.step/2)
		variance := max(p.sd*p.sd, p.tied*moved*(p.step-moved))
		d := pseudoDistance(variance, p.step, p.tied)
		lean := min(effect, d)
		effect = lean/(n+1) + tAlpha*standardError(variance, math.Hypot(d, lean), n) + tPower*math.Sqrt(variance/n)
	}
	// The interval is skewed on very few episodes; this allowance is from simulation.
	return finite(effect * (1 + 4/(n*n)) * p.unit)
}

// roughT is [tAbove], by Fisher's expansion where that is close and the exact quantile is slow.
func roughT(tail, df float64) float64 {
	if df < 60 {
		return tAbove(tail, df)
	}
	z := zAbove(tail)
	z2 := z * z
	return z * (1 + (z2+1)/(4*df) + (5*z2*z2+16*z2+3)/(96*df*df))
}

// A Look is a point at which a run may stop.
type Look struct {
	N     int     // episodes so far, in an order fixed before the run
	Alpha float64 // for Options.Alpha at this look
}

// Looks plans early stopping for a run of n episodes: looks at 10, 15, 22, ...
// episodes, up to two thirds of n, share half of the error rate, and the last
// look, at n, has the rest. A run of under 15 gets one look with all of it.
func Looks(n int, o Options) []Look {
	var looks []Look
	for at := 10; at <= n/3*2; at += at / 2 {
		looks = append(looks, Look{N: at})
	}
	if len(looks) == 0 {
		return []Look{{N: n, Alpha: o.alpha()}}
	}
	for i := range looks {
		looks[i].Alpha = o.alpha() / 2 / float64(len(looks))
	}
	return append(looks, Look{N: n, Alpha: o.alpha() / 2})
}

// RaceLooks is [Looks] for many arms, where each look may drop some: they come at 8, 10,
// 12, 15, ... episodes. Looks so close together err alike, so they keep the rates of [Looks].
func RaceLooks(n int, o Options) []Look {
	wide := Looks(n, o)
	var looks []Look
	for at := 8; len(wide) > 1 && at <= n/5*4; at += at / 4 {
		looks = append(looks, Look{N: at, Alpha: wide[0].Alpha})
	}
	return append(looks, wide[len(wide)-1])
}

// DropAlpha is the error rate, shared by an arm's rivals, at which it is dropped after n episodes.
// It is spent early, where a drop saves most, and its sum over any number of looks is bounded.
// The factor is from simulation.
func DropAlpha(n int) float64 { return 0.36 / math.Sqrt(float64(n)) }
