// Package spell puts figures and names into words, the same way in every layout.
package spell

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Cost spells an amount that may be unknown.
func Cost(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return words.USD(*amount)
}

// Number is [Signed] without the plus.
func Number(v float64) string { return strings.TrimPrefix(Signed(v), "+") }

// Signed never rounds to zero what is not zero: which side of zero a bound is on is the verdict.
func Signed(v float64) string {
	digits := 2
	if v != 0 && math.Abs(v) < 0.005 {
		digits = min(1-int(math.Floor(math.Log10(math.Abs(v)))), 9)
	}
	if v == 0 {
		return "0.00"
	}
	return fmt.Sprintf("%+.*f", digits, v)
}

// Duration spells milliseconds, to a tenth of a second from a second on.
func Duration(millis float64) string {
	d := time.Duration(millis * float64(time.Millisecond))
	if d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	return d.Round(100 * time.Millisecond).String()
}

// Latency is [Duration] for a time that may not have been reported, which 0 stands for.
func Latency(millis float64) string {
	switch {
	case millis == 0:
		return "unknown"
	case millis < 1:
		return "<1ms"
	}
	return Duration(millis)
}

// Value spells a score, as a percentage on the pass/fail scale.
func Value(s results.Scale, v float64) string {
	if s == results.PassFail {
		return Rate(v)
	}
	return Number(v)
}

// Rate keeps a decimal where rounding would hide a case.
func Rate(share float64) string {
	if share > 0 && share < 0.0005 || share >= 0.9995 && share < 1 {
		return fmt.Sprintf("%.3f%%", 100*share)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// Undefined stands for a figure that the data do not give.
const Undefined = "n/a"

// Optional spells a figure that may be undefined.
func Optional(v *float64) string {
	if v == nil {
		return Undefined
	}
	return Number(*v)
}

// Bounds spells an interval, or nothing for nil.
func Bounds(b *results.Bounds) string {
	if b == nil {
		return ""
	}
	return Number(b.Low) + " to " + Number(b.High)
}

// About spells a rough number of episodes.
func About(episodes int) string {
	if episodes >= stats.MaxNeeded {
		return "over a million"
	}
	return "about " + words.Count(episodes)
}

// Interval spells a delta's bounds.
func Interval(d results.Delta) string { return Signed(d.Low) + " to " + Signed(d.High) }

// WinInterval spells a win rate's bounds.
func WinInterval(w *results.WinRate) string { return Rate(w.Low) + " to " + Rate(w.High) }

// LevelText spells a mean with its interval; a rate becomes a percentage.
func LevelText(l results.Level) string {
	return fmt.Sprintf("%s (%s)", Value(l.Scale, l.Mean), LevelInterval(l))
}

// LevelInterval spells a level's bounds.
func LevelInterval(l results.Level) string {
	return Value(l.Scale, l.Low) + " to " + Value(l.Scale, l.High)
}

// Bar draws a mean and its interval on the whole scale.
func Bar(l results.Level) string {
	const size = 16
	if !l.Bounded() {
		return ""
	}
	at := func(v float64) int { return int(math.Round(min(max((v-l.Min)/(l.Max-l.Min), 0), 1) * size)) }
	line := slices.Repeat([]rune{'·'}, size+1)
	for i := at(l.Low); i <= at(l.High); i++ {
		line[i] = '─'
	}
	line[at(l.Mean)] = '●'
	return string(line)
}

// RowLabel indents a sub-item under its parent.
func RowLabel(d results.Dimension) string {
	if d.Parent != "" {
		return "  " + d.Name
	}
	return d.Name
}

// ArmName adds the label, if there is one.
func ArmName(name, label string) string {
	if label == "" {
		return name
	}
	return name + " (" + label + ")"
}

// ScoreName adds the item, if there is one.
func ScoreName(s results.Score) string {
	if s.Item > 0 {
		return fmt.Sprintf("%s, item %d", s.Dimension, s.Item)
	}
	return s.Dimension
}

// ToneOf is plain unless the verdict is better or worse.
func ToneOf(v results.Verdict) doc.Tone {
	return map[results.Verdict]doc.Tone{results.Better: doc.Good, results.Worse: doc.Bad}[v]
}

// Way names the direction of a change, which unlike a verdict may be chance.
func Way(better results.Direction, change float64) string {
	switch {
	case change == 0:
		return "same"
	case better == results.Neither:
		return "moved"
	case (change > 0) == (better == results.Higher):
		return "up"
	}
	return "down"
}
