package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/combin"
)

// exactAbove counts the draws from a pool of the values 0, 1 and 2.
func exactAbove(counts [3]int, n, sum int) (p float64) {
	ways := func(of, k int) float64 { return combin.LogGeneralizedBinomial(float64(of), float64(k)) }
	for twos := range min(counts[2], n) + 1 {
		for ones := range min(counts[1], n-twos) + 1 {
			if zeros := n - twos - ones; zeros <= counts[0] && ones+2*twos >= sum {
				p += math.Exp(ways(counts[0], zeros) + ways(counts[1], ones) + ways(counts[2], twos) - ways(counts[0]+counts[1]+counts[2], n))
			}
		}
	}
	return p
}

func TestFarTailsMatchTheExactPermutationTest(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var compared int
	for range 1500 {
		counts, n := [3]int{300 + rng.IntN(2000), 5 + rng.IntN(60), rng.IntN(2) * rng.IntN(20)}, 25+rng.IntN(176)
		var pool []atom
		for v, count := range counts {
			if count > 0 {
				pool = append(pool, atom{value: float64(v), weight: float64(count)})
			}
		}
		sum := rng.IntN(40)
		if want := exactAbove(counts, n, sum); want > 1e-9 && want < 0.01 {
			compared++
			if got := chanceAbove(pool, float64(n), float64(sum)); got < want/1.5 || got > want*1.5 {
				t.Errorf("%d of %v adding up to %d: got %.3g, want %.3g", n, counts, sum, got, want)
			}
		}
	}
	if compared < 200 {
		t.Errorf("only %d cases were in the tail", compared)
	}
}
