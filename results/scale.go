package results

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Overall names the dimension that a verdict is about.
const Overall = "overall"

// A Dimension is one named quantity that a scorer gives.
type Dimension struct {
	Name string `json:"name"`
	// Parent names the dimension that this one rolls up into, for a sub-item.
	Parent string `json:"parent,omitempty"`
	Scale
	Better Direction `json:"better,omitempty"`
	// NonNegative marks a measure without a scale that has no values below zero, such as a count. It is no part of a fingerprint.
	NonNegative bool `json:"non_negative,omitempty"`
}

// A Scale is the range of a dimension. The zero Scale has no bounds.
type Scale struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Step is the distance between two levels.
	Step float64 `json:"step"`
}

// PassFail is the scale of a check that gives 1 or 0. Its mean is a rate.
var PassFail = Scale{Min: 0, Max: 1, Step: 1}

// Bounded reports whether the scale has ends.
func (s Scale) Bounded() bool { return s.Max > s.Min }

// Holds reports whether v is a finite number on the scale.
func (s Scale) Holds(v float64) bool {
	if s.Bounded() {
		return v >= s.Min && v <= s.Max
	}
	return v-v == 0
}

// Direction says which way a dimension improves.
type Direction string

// A measure that has no good direction gets a delta but no verdict.
const (
	Higher  Direction = ""
	Lower   Direction = "lower"
	Neither Direction = "neither"
)

// worst is the score that stands in for an output that an arm failed to make.
func (d Dimension) worst() float64 {
	if d.Better == Lower {
		return d.Max
	}
	return d.Min
}

// Shortfall is how far v is from the best score, in a unit that orders values.
func (d Dimension) Shortfall(v float64) float64 {
	if d.Better == Lower {
		return (v - d.Min) / cmp.Or(d.Max-d.Min, 1)
	}
	return (d.Max - v) / cmp.Or(d.Max-d.Min, 1)
}

// IsPoor reports whether a score is in the worse half of the scale.
func (d Dimension) IsPoor(v float64) bool { return d.Shortfall(v) > 0.5 }

// Family is how many intervals share the dimension's error rate. The overall score has its own.
func (d Dimension) Family(others int) int {
	if d.Name == Overall {
		return 1
	}
	return others
}

// Text spells the scale as [ParseScale] reads it, in a way that no spreadsheet takes for a date.
func (s Scale) Text() string {
	if !s.Bounded() {
		return "none"
	}
	return fmt.Sprintf("from %g to %g by %g", s.Min, s.Max, s.Step)
}

// ParseScale reads "1-5", "0..100", "from 20 to 100 by 20", "10" (for 1 to 10)
// or "none". With no step given, it is 1 on scales of up to 11 whole levels, and
// otherwise a tenth of the range.
func ParseScale(text string) (Scale, error) {
	if strings.EqualFold(text, "none") {
		return Scale{}, nil
	}
	const number = `(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)`
	m := regexp.MustCompile(`(?i)^\s*(?:from)?\s*(?:` + number + `\s*(?:-|–|\.\.|:|,|to)\s*)?` + number + `(?:\s*by\s*` + number + `)?\s*$`).FindStringSubmatch(text)
	var s Scale
	if m != nil {
		s.Min = 1
		for i, v := range []*float64{&s.Min, &s.Max, &s.Step} {
			if n, err := strconv.ParseFloat(m[i+1], 64); err == nil {
				*v = n
			}
		}
	}
	span := s.Max - s.Min
	switch {
	case span <= 0 || span > 1e12 || s.Step < 0 || s.Step > span:
		return Scale{}, fmt.Errorf("%q is not a scale; write it like 1-10, \"0-100 by 5\" or none", text)
	case m[3] != "":
	case span <= 10 && span == math.Trunc(span):
		s.Step = 1
	default:
		s.Step = span / 10
	}
	return s, nil
}
