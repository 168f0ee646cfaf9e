package stats

import (
	"math"
	"slices"
)

// Paired is the interval for the mean of per-episode differences.
func Paired(diffs []float64, o Options) Interval {
	s := newSample(diffs, o.Step)
	return s.around(0, o)
}

// Mean is the interval for the mean of a level, such as one arm's scores.
func Mean(x []float64, o Options) Interval {
	s := newSample(x, o.Step)
	return s.around(s.mean, o)
}

func (s sample) around(centre float64, o Options) Interval {
	if s.n < 2 {
		return s.interval(s.mean, s.mean)
	}
	return s.interval(-s.negated().upper(-centre, o.tail()), s.upper(centre, o.tail()))
}

func (s sample) pseudo(centre float64) float64 {
	if s.step > 1e-9 {
		return s.step
	}
	if rms := math.Sqrt(s.squares(centre) / float64(s.n)); rms > 1e-9 {
		return rms
	}
	return 1
}

func (s sample) upper(centre, tail float64) float64 {
	d := s.pseudo(centre)
	p := newPosterior(slices.Concat(s.atoms, []atom{{centre - d, 0.5}, {centre + d, 0.5}}))
	n, z := float64(s.n), zAbove(tail)
	return max(s.mean, p.mean+p.reach(z)*tAbove(tail, n-1)/z*math.Sqrt((n+2)/n))
}

// Wilson is the score interval for a rate (Wilson 1927). With no cases it is
// 0 to 1.
func Wilson(successes, n int, o Options) Interval {
	if n < 1 {
		return Interval{High: 1}
	}
	rate := clamp(float64(successes)/float64(n), 0, 1)
	low, high := wilson(rate, float64(n), zAbove(o.tail()))
	return Interval{Mean: rate, Low: low, High: high, N: n}
}

func wilson(rate, n, z float64) (low, high float64) {
	k := z * z / n
	centre := (rate + k/2) / (1 + k)
	half := math.Sqrt(k*rate*(1-rate)+k*k/4) / (1 + k)
	return clamp(centre-half, 0, rate), clamp(centre+half, rate, 1)
}
