package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// A pair is one episode in both arms. A side that lacks it has no rows.
type pair struct{ a, b *episode }

// pairUp merges two lists that are sorted by id.
func pairUp(a, b []episode) []pair {
	pairs := make([]pair, 0, min(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0].id, b[0].id) {
		case -1:
			a = a[1:]
		case 1:
			b = b[1:]
		default:
			pairs = append(pairs, pair{&a[0], &b[0]})
			a, b = a[1:], b[1:]
		}
	}
	return pairs
}

// A measure is a dimension that both arms have from the very same scorer.
type measure struct {
	column
	a, b int // its column in each arm
	// apart means that the arms have different episodes: one side of each pair is empty.
	apart bool
	// pool is set where the pairs are one group of a field.
	pool stats.Pool
	gaps
}

func shared(a, b *armTally) []measure {
	var measures []measure
	for i, c := range a.columns {
		if j := b.column(c.Name); j >= 0 && b.columns[j].scorer.like(c.scorer) {
			measures = append(measures, measure{column: c, a: i, b: j})
		}
	}
	return measures
}

func overall(measures []measure) (measure, bool) {
	if i := slices.IndexFunc(measures, func(m measure) bool { return m.Name == Overall }); i >= 0 {
		return measures[i], true
	}
	return measure{}, false
}

func (m measure) unscored(pairs []pair) (n int) {
	for _, p := range pairs {
		if p.a.lacks(m.a) || p.b.lacks(m.b) {
			n++
		}
	}
	return n
}

// changes lists the pairs that have a score on both sides.
func (m measure) changes(pairs []pair, c counting) []Change {
	changes := make([]Change, 0, len(pairs))
	for _, p := range pairs {
		if a, b := p.a.filled(m.a, c.a), p.b.filled(m.b, c.b); !math.IsNaN(a + b) {
			changes = append(changes, Change{p.a.id, a, b})
		}
	}
	return changes
}

func differences(changes []Change) []float64 {
	diffs := make([]float64, len(changes))
	for i, c := range changes {
		diffs[i] = Round(c.B - c.A)
	}
	return diffs
}

func (m measure) delta(changes []Change, o stats.Options) *Delta {
	if len(changes) == 0 || len(changes) == 1 && !m.Bounded() {
		return nil
	}
	var a, b mean
	for _, c := range changes {
		a.add(c.A)
		b.add(c.B)
	}
	in := withinScale(stats.Paired(differences(changes), o), m.Min-m.Max, m.Max-m.Min)
	return newDelta(m.Dimension, m.scorer.Name, a.value(), b.value(), in)
}

func newDelta(d Dimension, scorer string, a, b float64, in stats.Interval) *Delta {
	low, high := Round(in.Low), Round(in.High)
	return &Delta{
		Dimension: d, Scorer: scorer, A: Round(a), B: Round(b),
		Delta: Round(in.Mean), Low: low, High: high, N: in.N, Verdict: d.Better.verdict(low, high),
	}
}

func (d Direction) verdict(low, high float64) Verdict {
	switch {
	case d == Neither:
		return ""
	case low <= 0 && high >= 0:
		return Inconclusive
	case (low > 0) == (d == Higher):
		return Better
	}
	return Worse
}

// power plans for the difference seen, but not for one too small to matter.
func power(diffs []float64, seen float64, o stats.Options) *Power {
	p := &Power{Detectable: Round(stats.Detectable(diffs, len(diffs), o))}
	p.Effect = Round(max(math.Abs(seen), min(cmp.Or(o.Step/10, p.Detectable), p.Detectable/2)))
	p.Episodes = max(stats.Needed(diffs, p.Effect, o), len(diffs)+1)
	return p
}

// estimate is the delta with the missing scores counted as c says.
func (m measure) estimate(pairs []pair, c counting, o stats.Options) *Delta {
	if !m.apart {
		return m.delta(m.changes(pairs, c), o)
	}
	a, b := m.samples(pairs, c)
	fewer := min(len(a), len(b))
	if fewer == 0 || fewer == 1 && !m.Bounded() {
		return nil
	}
	in := m.difference(a, b)(a, b, o)
	in.N = fewer // one value on either side rules nothing out
	in = withinScale(in, m.Min-m.Max, m.Max-m.Min)
	in.N = len(a) + len(b)
	return newDelta(m.Dimension, m.scorer.Name, average(a), average(b), in)
}

// scored reports whether both sides have any score. A measure that applied to no
// output gets no interval, and so takes no share of the error rate.
func (m measure) scored(pairs []pair) bool {
	return slices.ContainsFunc(pairs, func(p pair) bool { return !math.IsNaN(p.a.value(m.a, math.NaN())) }) &&
		slices.ContainsFunc(pairs, func(p pair) bool { return !math.IsNaN(p.b.value(m.b, math.NaN())) })
}

// samples lists the scores of each side.
func (m measure) samples(pairs []pair, c counting) (a, b []float64) {
	for _, p := range pairs {
		if v := p.a.filled(m.a, c.a); !math.IsNaN(v) {
			a = append(a, Round(v))
		}
		if v := p.b.filled(m.b, c.b); !math.IsNaN(v) {
			b = append(b, Round(v))
		}
	}
	return a, b
}

// powerApart scales the interval that was seen, since its width falls with the
// root of the episodes. Episodes counts those of both runs.
func powerApart(d *Delta) *Power {
	const reachToPower = 1.43 // (1.96 + 0.84) / 1.96
	p := &Power{Detectable: Round((d.High - d.Low) / 2 * reachToPower)}
	if p.Detectable == 0 {
		return nil
	}
	if p.Effect = Round(max(math.Abs(d.Delta), d.Step/10)); p.Effect == 0 {
		p.Effect = p.Detectable / 2
	}
	ratio := p.Detectable / p.Effect
	p.Episodes = max(int(min(math.Ceil(float64(d.N)*ratio*ratio), stats.MaxNeeded)), d.N+1)
	return p
}

// What follows is the rule that a missing score is never a way to win. An arm must
// also win with its failed outputs at the bottom of the scale, and with its
// unscored ones there too if the judge failed on it more than chance explains.

// Uneven counts the episodes of each arm that are wholly or partly unscored.
type Uneven struct {
	A int `json:"a"`
	B int `json:"b"`
}

// A fill is what one arm's missing scores count as. NaN leaves them out.
type fill struct{ failed, unscored float64 }

// A counting is a fill for each arm.
type counting struct{ a, b fill }

var (
	leftOut = fill{math.NaN(), math.NaN()}
	asSeen  = counting{leftOut, leftOut}
)

// gaps is what the rule needs to know of a measure's missing scores.
type gaps struct {
	// bottom is the worst score: the scale's or, where it has no ends, the worst seen.
	bottom           float64
	aFailed, bFailed bool
	// aSuspect and bSuspect mark an arm whose unscored outputs count against it.
	aSuspect, bSuspect bool
	counts             Uneven
}

const (
	// byChance is the excess of unscored outputs, in standard errors, that luck gives
	// an arm in one run of 100. Those runs are what the rule costs in power.
	byChance = 2.33
	// byChanceAlone is for an arm that has all the excess, and is passed by four
	// episodes against none. A small run could show little more.
	byChanceAlone = 1.96
	// pairwiseFailures is the share of pairs that a pairwise judge may fail on by chance.
	pairwiseFailures = 0.1
)

// withGaps returns the measure with the gaps that it has in some pairs. An arm is suspect if it is unscored more
// often than the other by over limit standard errors. It stays so in a part of
// the pairs, such as a group, which may be too small to show it.
func (m measure) withGaps(pairs []pair, limit float64) measure {
	a, b := make([]float64, 0, len(pairs)), make([]float64, 0, len(pairs))
	var diffs []float64
	m.aFailed, m.bFailed, m.counts = false, false, Uneven{}
	for _, p := range pairs {
		m.aFailed = m.aFailed || p.a.failed()
		m.bFailed = m.bFailed || p.b.failed()
		x, y := p.a.doubtful(m.a), p.b.doubtful(m.b)
		m.counts.A += int(math.Ceil(x))
		m.counts.B += int(math.Ceil(y))
		if p.a.rows != nil {
			a = append(a, x)
		}
		if p.b.rows != nil {
			b = append(b, y)
		}
		if x != y {
			diffs = append(diffs, y-x)
		}
	}
	var onA, onB float64
	switch {
	case m.counts == Uneven{}:
	case m.scorer.Relative:
		// The judge fails on a pair, so either output may be the cause.
		onB = (average(b) - pairwiseFailures) / math.Sqrt(pairwiseFailures*(1-pairwiseFailures)/float64(len(b)))
		onA = onB
	case m.apart:
		onB = stats.Excess(a, b)
		onA = -onB
	default:
		onB = stats.PairedExcess(diffs)
		onA = -onB
	}
	if len(diffs) > 0 && slices.Min(diffs)*slices.Max(diffs) > 0 {
		limit = min(limit, byChanceAlone)
	}
	m.aSuspect = m.aSuspect || onA > limit
	m.bSuspect = m.bSuspect || onB > limit
	m.bottom = m.worstOf(pairs)
	return m
}

func (m measure) worstOf(pairs []pair) float64 {
	d := m.Dimension
	if !d.Bounded() {
		a, b := m.samples(pairs, asSeen)
		if seen := slices.Concat(a, b); len(seen) > 0 {
			d.Min, d.Max = slices.Min(seen), slices.Max(seen)
		}
	}
	return d.worst()
}

// failures counts both arms' failed outputs as the worst score.
func (m measure) failures() counting {
	c := asSeen
	c.a.failed, c.b.failed = m.bottom, m.bottom
	return c
}

// penalise adds to a counting the unscored outputs of the arm that a verdict
// favours, if it is suspect. Better favours B, and Worse A.
func (m measure) penalise(c counting, v Verdict) counting {
	own, rival, suspect := &c.b, &c.a, m.bSuspect
	if v == Worse {
		own, rival, suspect = &c.a, &c.b, m.aSuspect
	}
	if suspect {
		own.unscored = m.bottom
		if m.scorer.Relative { // one arm's loss is the other's win
			rival.unscored = m.Max
		}
	}
	return c
}

// against is the counting under which a verdict must hold too, and whether it
// differs from leaving the missing scores out. With no winner, it is hard on both arms.
func (m measure) against(v Verdict) (c counting, differs bool) {
	c = m.failures()
	switch v {
	case Better:
		c.a = leftOut
		return m.penalise(c, v), m.bFailed || m.bSuspect && m.counts.B > 0
	case Worse:
		c.b = leftOut
		return m.penalise(c, v), m.aFailed || m.aSuspect && m.counts.A > 0
	}
	return m.penalise(m.penalise(c, Worse), Better), m.aFailed || m.bFailed || m.uneven(v) != nil
}

// uneven is nil unless unscored outputs count against the verdict.
func (m measure) uneven(v Verdict) *Uneven {
	if v != Better && m.aSuspect && m.counts.A > 0 || v != Worse && m.bSuspect && m.counts.B > 0 {
		return &m.counts
	}
	return nil
}

// compare gives the delta of a measure that knows its gaps, and withholds a verdict that
// rests on missing scores.
func (m measure) compare(pairs []pair, o stats.Options) *Delta {
	d := m.estimate(pairs, asSeen, o)
	if d == nil {
		return nil
	}
	d.Unscored = m.unscored(pairs)
	if m.Better == Neither {
		return d
	}
	d.harm = m.harm(pairs, *d, o)
	if c, differs := m.against(d.Verdict); differs {
		d.WithFailures, d.Uneven = m.estimate(pairs, c, o), m.uneven(d.Verdict)
		if d.WithFailures.Verdict != d.Verdict {
			d.Verdict = Inconclusive
		}
	}
	return d
}

// Withheld reports that the interval excludes zero, but missing scores may be why.
func (d *Delta) Withheld() bool { return d.Verdict == Inconclusive && (d.Low > 0 || d.High < 0) }

// A harm is what keeps a no-regression gate from passing.
type harm struct {
	Outcome
	seen Delta
	// floored means that missing scores are at the bottom of the scale in seen.
	floored bool
}

// harm is nil if B may pass. A's failures can keep A from winning, but they do not
// excuse harm. An unscored output is no evidence of harm: it leaves the gate undecided.
func (m measure) harm(pairs []pair, seen Delta, o stats.Options) *harm {
	c, floored := asSeen, seen.Verdict != Worse && (m.aFailed || m.bFailed)
	if floored {
		c = m.failures()
		seen = *m.estimate(pairs, c, o)
	}
	claim := Better
	if seen.Verdict == Worse {
		claim = Worse
	}
	if uneven := m.uneven(claim); uneven != nil {
		d := m.estimate(pairs, m.penalise(c, claim), o)
		d.Uneven = uneven
		if claim == Worse && d.Verdict != Worse || claim == Better && d.undermines(seen) {
			return &harm{GateUndecided, *d, true}
		}
	}
	if claim == Worse {
		return &harm{GateFailed, seen, floored}
	}
	return nil
}

// undermines reports that d shows harm, or leaves room for it and is worse than
// all of the interval that was seen.
func (d *Delta) undermines(seen Delta) bool {
	if d.Better == Lower {
		return d.Verdict == Worse || d.High > 0 && d.Delta > seen.High
	}
	return d.Verdict == Worse || d.Low < 0 && d.Delta < seen.Low
}
