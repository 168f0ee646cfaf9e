package stats

import "math"

// Wilson is the score interval for a rate. With no cases it runs from 0 to 1.
func Wilson(successes, n int, o Options) Interval {
	if n < 1 {
		return Interval{High: 1}
	}
	rate := clamp(float64(successes)/float64(n), 0, 1)
	z := zAbove(o.tail())
	k := z * z / float64(n)
	centre := (rate + k/2) / (1 + k)
	half := math.Sqrt(k*rate*(1-rate)+k*k/4) / (1 + k)
	return Interval{Mean: rate, Low: clamp(centre-half, 0, rate), High: clamp(centre+half, rate, 1), N: n}
}

// CasesNeeded is how many cases in all, passing at rate, put the [Wilson]
// interval wholly on rate's side of threshold. It is [MaxNeeded] when the two
// are equal.
func CasesNeeded(rate, threshold float64, o Options) int {
	z := zAbove(o.tail()) / (rate - threshold)
	n := math.Floor(z*z*max(threshold*(1-threshold), 0)) + 1
	if n < MaxNeeded {
		return int(n)
	}
	return MaxNeeded
}
