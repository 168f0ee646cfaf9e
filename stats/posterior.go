package stats

import "math"

// An atom is a value and how many observations, real or pseudo, stand on it.
type atom struct{ value, weight float64 }

// A posterior is the Bayesian bootstrap of a mean: the atoms'
// values averaged under Dirichlet weights.
type posterior struct {
	atoms    []atom // values are relative to mean
	mean     float64
	weight   float64
	variance float64 // of the atoms, not of their mean
}

// newPosterior takes over atoms, which must hold two different values.
func newPosterior(atoms []atom) posterior {
	p := posterior{atoms: atoms}
	for _, a := range atoms {
		p.weight += a.weight
		p.mean += a.weight * a.value
	}
	p.mean /= p.weight
	for i := range atoms {
		atoms[i].value -= p.mean
		p.variance += atoms[i].weight * atoms[i].value * atoms[i].value / p.weight
	}
	return p
}

// reach is how far above its mean the posterior has the tail that a standard
// normal has above z.
func (p posterior) reach(z float64) float64 {
	top := 0.0
	for _, a := range p.atoms {
		top = max(top, a.value)
	}
	// Secant steps from the normal approximation, kept inside a bracket.
	low, high := 0.0, (1-1e-12)/top
	tilt := min(z/math.Sqrt(p.weight*p.variance), high/2)
	var lastTilt, lastZ, q float64
	for range 50 {
		var got float64
		q, got = p.saddlepoint(tilt)
		if math.Abs(got-z) < 1e-7 {
			break
		}
		if got < z {
			low = tilt
		} else {
			high = tilt
		}
		next := tilt + (z-got)*(tilt-lastTilt)/(got-lastZ)
		if !(next > low && next < high) {
			next = (low + high) / 2
		}
		lastTilt, lastZ, tilt = tilt, got, next
	}
	return q
}

// saddlepoint returns a point q and the normal score of the tail above it.
//
// Dirichlet weights are normalised gamma variables G, so the mean exceeds q
// when Σ G(x-q) > 0. That sum has the cumulant function -Σ w·log(1-t(x-q)), and
// Barndorff-Nielsen's r* gives its tail. Indexing q by tilt = t/(1+tq) solves
// the saddlepoint equation in closed form.
func (p posterior) saddlepoint(tilt float64) (q, z float64) {
	var total, logs, curvature float64
	for _, a := range p.atoms {
		w := a.weight / (1 - tilt*a.value)
		total += w
		q += w * a.value
		logs += a.weight * math.Log1p(-tilt*a.value)
	}
	q /= total
	for _, a := range p.atoms {
		d := (a.value - q) / (1 - tilt*a.value)
		curvature += a.weight * d * d
	}
	r := math.Sqrt(2 * (logs - p.weight*math.Log1p(-tilt*q)))
	u := tilt * math.Sqrt(curvature)
	return q, r + math.Log(u/r)/r
}
