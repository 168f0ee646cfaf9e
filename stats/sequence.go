package stats

import "math"

// An Arrival is the value of one unit, such as a conversation, in arm A or arm B.
type Arrival struct {
	Value float64
	B     bool
}

// A Sequential is B minus A, with an interval that holds however often it is looked at.
type Sequential struct {
	// Interval counts the units of both arms that had one of the other arm near them.
	Interval
	// A and B are the arms' means, weighted alike over time.
	A, B float64
	// Open reports that there are too few units to bound the difference. Low and High are then Mean.
	Open bool
	// Turns reports that the arms came in long runs, so that time may explain the difference.
	Turns bool
}

// Sequence compares two arms whose units arrive over time, and unlike the rest of the
// package it takes them in order. Neighbours form blocks, and only differences within a block count, so
// drift cancels even while the arms' shares of the traffic change.
//
// If B is A shifted by delta, any dealing of a block's labels is as likely as another. That gives
// each block's difference a known mean and variance, whatever the values' distribution, and
// Delyon's inequality makes their sum sub-Gaussian. Robbins' normal mixture then bounds it at all times.
func Sequence(arrivals []Arrival, o Options) Sequential {
	const fewest, most, growth = 4, 32, 12
	var s blockSums
	for done := 0; done < len(arrivals); {
		// Small blocks answer early, and large ones waste less.
		end := min(done+min(max(done/growth, fewest), most), len(arrivals))
		s.add(arrivals[done:end])
		done = end
	}
	if s.weight == 0 {
		return Sequential{Open: true}
	}
	delta := (s.b - s.a) / s.weight
	r := Sequential{
		Interval: Interval{delta, delta, delta, s.n}, A: s.a / s.weight, B: s.b / s.weight,
		Turns: s.changes < 0.6*s.changesDue && s.changes < s.changesDue-3*math.Sqrt(s.changesDue),
	}
	prior := priorVariance(arrivals, o.Step)
	// The spread that the blocks show is a floor, for arms that differ in more than their means.
	floor := s.seen.at(delta)
	rejects := func(d float64) bool {
		v := max((s.seen.at(d)+2*s.due.at(d))/3, floor) + prior
		return math.Abs(delta-d)*s.weight > math.Sqrt(v*(math.Log(v/prior)-2*math.Log(2*o.tail())))
	}
	start := math.Sqrt(prior) / s.weight
	below, hasLow := reachUntil(start, func(x float64) bool { return rejects(delta - x) })
	above, hasHigh := reachUntil(start, func(x float64) bool { return rejects(delta + x) })
	if r.Open = !hasLow || !hasHigh; r.Open {
		return r
	}
	r.Low, r.High = delta-below, delta+above
	if !rejects(0) {
		r.Low, r.High = min(r.Low, 0), max(r.High, 0)
	}
	return r
}

// blockSums adds up the blocks that hold both arms.
type blockSums struct {
	n            int
	weight, a, b float64
	// seen is the sum of the blocks' squared differences, and due what dealing the labels at random would give.
	seen, due parabola
	// changes counts the neighbours of unlike arms.
	changes, changesDue float64
}

func (s *blockSums) add(block []Arrival) {
	var n, sum [2]float64
	arm := func(x Arrival) int {
		if x.B {
			return 1
		}
		return 0
	}
	for _, x := range block {
		n[arm(x)]++
		sum[arm(x)] += x.Value
	}
	if n[0] == 0 || n[1] == 0 {
		return
	}
	size := float64(len(block))
	w, mean := n[0]*n[1]/size, [2]float64{sum[0] / n[0], sum[1] / n[1]}
	for i, x := range block {
		off := x.Value - mean[arm(x)]
		s.due.constant += w / (size - 1) * off * off
		if i > 0 && x.B != block[i-1].B {
			s.changes++
		}
	}
	s.seen.add(w*w, mean[1]-mean[0])
	s.due.add(w*w/(size-1), mean[1]-mean[0])
	s.n += len(block)
	s.weight += w
	s.a += w * mean[0]
	s.b += w * mean[1]
	s.changesDue += 2 * w
}

// A parabola is a sum of weighted squared distances, as a function of where they are measured from.
type parabola struct{ square, linear, constant float64 }

func (p *parabola) add(weight, point float64) {
	p.square += weight
	p.linear -= 2 * weight * point
	p.constant += weight * point * point
}

func (p parabola) at(x float64) float64 { return (p.square*x+p.linear)*x + p.constant }

// priorVariance tunes the bound to be tightest at some hundreds of units. It reads
// only the first values, and no label, so that later looks share one bound.
func priorVariance(arrivals []Arrival, step float64) float64 {
	const first, worth = 32, 8
	values := make([]float64, min(len(arrivals), first))
	for i := range values {
		values[i] = arrivals[i].Value
	}
	s := newSample(values, 0)
	// Values that all tie do not show that the next will.
	least := max(step/2, math.Abs(s.mean*s.unit)/100, 1e-9)
	return worth * max(s.variance()*s.unit*s.unit, least*least)
}

// reachUntil finds the first distance at which done holds, looking outwards from a small one.
func reachUntil(start float64, done func(float64) bool) (float64, bool) {
	const steps, halvings = 100, 40
	near, far := 0.0, start
	for i := 0; !done(far); i++ {
		if i == steps {
			return 0, false
		}
		near, far = far, far*1.5
	}
	for range halvings {
		if middle := (near + far) / 2; done(middle) {
			far = middle
		} else {
			near = middle
		}
	}
	return far, true
}
