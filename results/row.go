package results

import (
	"math"
	"reflect"
	"slices"
)

// A row is one trial's numbers. It does not change once it is in a tally.
type row struct {
	Key
	*remarks
	values           []float64 // by column; NaN where there is no score
	quotes, notFound int
	making           meter
	paid             meter
	settled          int64 // the part of paid's cost that is final
	millis           float64
	length           int
	output, requests uint64 // hashes; 0 for none
}

// remarks are what few trials have. The others share [noRemarks], which saves
// over a third of a row.
type remarks struct {
	failure, unfinished string
	outage              bool
	rejected            int       // replies of judges
	unscored            []string  // causes
	errored             []bool    // by column; nil if no scorer failed
	exempt              []bool    // by column; nil if all apply
	position            []float64 // by column; nil without a pairwise judge
}

var noRemarks remarks

// shrink comes after the last change to a row.
func (r *row) shrink() {
	if reflect.ValueOf(r.remarks).Elem().IsZero() {
		r.remarks = &noRemarks
	}
}

// lacks reports whether the row is without a score that it should have.
func (r *row) lacks(col int) bool {
	return r.applies(col) && (r.unfinished != "" || r.errored != nil && r.errored[col])
}

func (r *row) applies(col int) bool { return r.exempt == nil || !r.exempt[col] }

// An episode is its repeats in one arm.
type episode struct {
	id   string
	rows []*row
}

// value averages the repeats. A failed trial counts as ifFailed, and NaN leaves it out.
func (e episode) value(col int, ifFailed float64) float64 {
	var m mean
	for _, r := range e.rows {
		if r.failure != "" && r.applies(col) {
			m.add(ifFailed)
		} else {
			m.add(r.values[col])
		}
	}
	return m.value()
}

// lacks reports whether the episode is without a score that it should have.
func (e episode) lacks(col int) bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.lacks(col) }) && math.IsNaN(e.value(col, math.NaN()))
}

func (e episode) failed() bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.failure != "" })
}

// values lists the score of each episode that has one.
func values(episodes []episode, col int) []float64 {
	var values []float64
	for _, e := range episodes {
		if v := e.value(col, math.NaN()); !math.IsNaN(v) {
			values = append(values, Round(v))
		}
	}
	return values
}
