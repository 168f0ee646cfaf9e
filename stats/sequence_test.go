package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSequenceCoversAtEveryLook(t *testing.T) {
	coin := func(r *rand.Rand, p float64) float64 { return math.Floor(r.Float64() + p) }
	for name, c := range map[string]struct {
		share, delta, step float64
		draw               func(r *rand.Rand, b float64) float64
	}{
		"levels":              {0.5, 1, 1, func(r *rand.Rand, b float64) float64 { return float64(1+r.IntN(4)) + b }},
		"skewed, small arm":   {0.1, 0, 0, func(r *rand.Rand, _ float64) float64 { return math.Exp(2 * r.NormFloat64()) }},
		"skewed, doubled":     {0.5, math.Exp(0.5), 0, func(r *rand.Rand, b float64) float64 { return (1 + b) * math.Exp(r.NormFloat64()) }},
		"rare, small arm":     {0.1, 0, 1, func(r *rand.Rand, _ float64) float64 { return coin(r, 0.02) }},
		"rare, then commoner": {0.2, 0.08, 1, func(r *rand.Rand, b float64) float64 { return coin(r, 0.02+0.08*b) }},
	} {
		const runs = 300
		r, missed := rand.New(rand.NewPCG(1, 2)), 0
		for range runs {
			arrivals := make([]Arrival, 1000)
			for i := range arrivals {
				b := coin(r, c.share)
				arrivals[i] = Arrival{c.draw(r, b), b == 1}
			}
			for n := 2; n <= len(arrivals); n += 1 + n/8 {
				if s := Sequence(arrivals[:n], Options{Step: c.step}); !s.Open && (s.Low > c.delta || s.High < c.delta) {
					missed++
					break
				}
			}
			if s := Sequence(arrivals, Options{Step: c.step}); s.Open || s.Turns {
				t.Fatalf("%s: %+v", name, s)
			}
		}
		if t.Log(name, missed); missed > runs/20 {
			t.Errorf("%s: some look missed the truth in %d of %d runs", name, missed, runs)
		}
	}
}

func TestSequenceSeesArmsThatTakeTurns(t *testing.T) {
	arrivals := make([]Arrival, 3000)
	for i := range arrivals {
		arrivals[i].B = i/50%2 == 1
	}
	if s := Sequence(arrivals, Options{}); !s.Turns {
		t.Errorf("%+v", s)
	}
}
