package production

import (
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

// against gives each conversation's value with the leading version's missing values as the worst, and
// reports whether any is. A verdict must hold that way too. Failures always count against a
// score or a rating. Other gaps count if the leader has more of them than chance explains.
func (c *comparison) against(measure int, d *results.Delta, seen []stats.Arrival) (value func(*conversation) float64, differs bool) {
	m := c.op.measures[measure]
	leads := func(x *conversation) bool { return (x.version == c.control) == (d.Verdict == results.Worse) }
	failed := func(x *conversation) int32 { return x.unanswered - x.of(measure).unanswered }
	if m.scorer == "" { // a failure is often quick and cheap
		failed = none
		if unanswered := func(x *conversation) int32 { return x.unanswered }; measure != liveUnanswered && c.exceeds(leads, unanswered) {
			failed = unanswered
		}
	}
	unscored := c.unscored(measure, leads)
	worst, taken := worstOf(m.Dimension, seen), c.shareTaken(measure)
	value = func(x *conversation) float64 {
		own := x.of(measure)
		if !leads(x) {
			return own.sum / float64(own.n)
		}
		gaps, failures := float64(unscored(x)), float64(failed(x))/float64(max(x.traces, 1))
		// A monitor takes a sample and few people rate, so as small a share of the failures may count.
		if own.n == 0 && gaps == 0 && failures == 1 && float64(uint32(x.draw)) < taken*(1<<32) {
			return worst
		}
		return failures*worst + (1-failures)*(own.sum+gaps*worst)/(float64(own.n)+gaps)
	}
	return value, slices.ContainsFunc(c.conversations, func(x *conversation) bool { return leads(x) && failed(x)+unscored(x) > 0 })
}

func none(*conversation) int32 { return 0 }

// unscored counts a conversation's answers that lack a value and count against the leader.
func (c *comparison) unscored(measure int, leads func(*conversation) bool) func(*conversation) int32 {
	m := c.op.measures[measure]
	if m.scorer == results.Feedback { // nobody has to rate
		return none
	}
	// An answer that another judge of this scorer took is no gap.
	var judges []int
	for i, other := range c.op.measures {
		if other.scorer == m.scorer && other.Name == m.Name {
			judges = append(judges, i)
		}
	}
	lacking := func(x *conversation) int32 {
		n := x.traces - x.unanswered
		for _, i := range judges {
			n -= x.of(i).n - x.of(i).unanswered
		}
		return n
	}
	m.served = ""
	errorsAt := slices.Index(c.op.measures, m)
	errors := func(x *conversation) int32 { return x.of(errorsAt).errors }
	switch {
	case c.exceeds(leads, lacking):
		return lacking
	case c.exceeds(leads, errors): // which a small sample of the traces would hide among those not taken
		return errors
	}
	return none
}

// exceeds reports whether a larger share of the leader's traces is counted than luck gives in one test of 100.
func (c *comparison) exceeds(leads func(*conversation) bool, count func(*conversation) int32) bool {
	const byChance = 2.33
	shares := map[bool][]float64{}
	for _, x := range c.conversations {
		shares[leads(x)] = append(shares[leads(x)], float64(count(x))/float64(x.traces))
	}
	return stats.Excess(shares[false], shares[true]) > byChance
}

// shareTaken is the share of the answered conversations that have a value.
func (c *comparison) shareTaken(measure int) float64 {
	var taken, answered float64
	for _, x := range c.conversations {
		if x.unanswered < x.traces {
			answered++
			taken += float64(min(x.of(measure).n, 1))
		}
	}
	return taken / answered
}

// worstOf is the bad end of the scale or, where it has no ends, the worst value seen.
func worstOf(d results.Dimension, seen []stats.Arrival) float64 {
	if !d.Bounded() {
		d.Min, d.Max = math.Inf(1), math.Inf(-1)
		for _, a := range seen {
			d.Min, d.Max = min(d.Min, a.Value), max(d.Max, a.Value)
		}
	}
	if d.Better == results.Lower {
		return d.Max
	}
	return d.Min
}
