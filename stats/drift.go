package stats

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
)

// The sizes of a [Watch], in values.
const (
	// MinBaseline is the fewest that a window is tested against.
	MinBaseline = 50
	// FullBaseline is how many a baseline takes even after its period is over.
	FullBaseline = 2000

	mainWindow = 200
	maxWindow  = 800
)

// month is the time over which [WatchOptions.Alpha] holds.
const month = 30 * 24 * time.Hour

// windows are how many of the latest values are tested, each with its share of
// the error rate. Short ones catch a collapse soon, and the long one a small slip.
var windows = [...]struct {
	size  int
	share float64
}{{25, 0.04}, {75, 0.08}, {mainWindow, 0.8}, {maxWindow, 0.08}}

// A Watch follows one measure of a stream, in bounded space, and tests its
// latest values against a baseline. The zero Watch is ready, and JSON keeps it.
// Unlike the rest of the package, it depends on the order of its values.
type Watch struct {
	// First and Last are the times of its values.
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Baseline []bin     `json:"baseline"`
	Recent   []reading `json:"recent"`
	Usual    swing     `json:"usual"`
	// Drift is the change that is going on, or nil.
	Drift *Shift `json:"drift,omitempty"`
}

// A bin counts one value.
type bin struct {
	Value float64 `json:"v"`
	N     int     `json:"n"`
}

// A reading is one of the latest values.
type reading struct {
	Unix       int64   `json:"t"`
	Value      float64 `json:"v"`
	InBaseline bool    `json:"b,omitempty"`
}

// A swing is the range of the baseline's means over stretches of 200 values.
type swing struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Sum  float64 `json:"sum"`
	N    int     `json:"n"`
}

// A Shift compares the latest values with the baseline.
type Shift struct {
	Baseline  float64 `json:"baseline"`
	BaselineN int     `json:"baseline_n"`
	Recent    float64 `json:"recent"`
	RecentN   int     `json:"recent_n"`
	// Reach is half the width of a plain 95% interval for the change.
	Reach float64 `json:"reach"`
	// P is the one-sided chance of such a shift in one look at a steady stream.
	P float64 `json:"p"`
}

// WatchOptions describes one check of a [Watch].
type WatchOptions struct {
	// Alpha is the chance of any false alarm in 30 days of checks.
	Alpha float64
	// Every is the time between checks.
	Every time.Duration
	// Falls and Rises say which changes count.
	Falls, Rises bool
	// Least, if above 0, is for a measure that swings with the time of day: a change
	// counts only if 200 values or more pass the baseline's own range by this much.
	Least float64
}

// Add takes the next value. It joins the baseline during the first period of the
// watch or until there are [FullBaseline], but never during a drift. Each distinct
// value takes space, so round a continuous measure first.
func (w *Watch) Add(at time.Time, value float64, period time.Duration) {
	if !isFinite(value) {
		return
	}
	if w.First.IsZero() {
		w.First = at
	}
	if at.After(w.Last) {
		w.Last = at
	}
	joins := w.Drift == nil && (at.Sub(w.First) < period || w.BaselineN() < FullBaseline)
	if joins {
		w.Baseline = binned(w.Baseline, value, 1)
	}
	place := len(w.Recent)
	for place > 0 && w.Recent[place-1].Unix > at.Unix() { // a value that came late is not the latest
		place--
	}
	w.Recent = slices.Insert(w.Recent, place, reading{at.Unix(), value, joins})
	if len(w.Recent) > maxWindow {
		if w.Recent[0].InBaseline {
			w.Usual.add(w.Recent[0].Value)
		}
		w.Recent = w.Recent[1:]
	}
}

// BaselineN is the size of the baseline.
func (w *Watch) BaselineN() (n int) {
	for _, b := range w.Baseline {
		n += b.N
	}
	return n
}

// Zeroed is the watch that a value of 0 at each of w's times would have made.
func (w *Watch) Zeroed() Watch {
	z := Watch{First: w.First, Last: w.Last, Baseline: binned(nil, 0, w.BaselineN()), Recent: slices.Clone(w.Recent), Usual: swing{N: w.Usual.N}}
	for i := range z.Recent {
		z.Recent[i].Value = 0
	}
	return z
}

func (s *swing) add(value float64) {
	s.Sum, s.N = s.Sum+value, s.N+1
	if s.N%mainWindow == 0 {
		mean := s.Sum / mainWindow
		s.Sum = 0
		if s.N == mainWindow {
			s.Low, s.High = mean, mean
		}
		s.Low, s.High = min(s.Low, mean), max(s.High, mean)
	}
}

func binned(bins []bin, value float64, n int) []bin {
	i, found := slices.BinarySearchFunc(bins, value, func(b bin, v float64) int { return cmp.Compare(b.Value, v) })
	if !found {
		bins = slices.Insert(bins, i, bin{Value: value})
	}
	bins[i].N += n
	if bins[i].N <= 0 {
		bins = slices.Delete(bins, i, i+1)
	}
	return bins
}

// Check starts or ends a drift. It returns the shift that best tells how the
// measure stands, or nil if there are too few values to test.
func (w *Watch) Check(o WatchOptions) *Shift {
	var usual, alarm *Shift
	calm := true
	for _, window := range windows {
		if window.size > len(w.Recent) || o.Least > 0 && window.size < mainWindow {
			continue
		}
		latest := w.Recent[len(w.Recent)-window.size:]
		s := w.shift(latest, o)
		if s == nil {
			break
		}
		span := time.Duration(max(latest[len(latest)-1].Unix-latest[0].Unix, 0)) * time.Second
		// A long window remembers a drift that is over, so it has a say in the
		// ending only if it found the drift, or it fills between two checks.
		heard := window.size <= mainWindow || w.Drift == nil || w.Drift.RecentN == window.size || span < o.Every
		if !heard {
			continue
		}
		if window.size <= mainWindow {
			usual = s
		}
		if w.beyond(s, o.Least) && s.P*o.looks(span) < o.Alpha*window.share {
			if w.Drift == nil || s.RecentN < w.Drift.RecentN {
				w.Drift = s
			}
			if alarm == nil || s.P < alarm.P {
				alarm = s
			}
		}
		calm = calm && (s.P > 0.2 || window.size < mainWindow && s.P > 0.01 || !w.beyond(s, o.Least/2))
	}
	switch {
	case alarm != nil:
		w.exclude(alarm.RecentN)
		return alarm
	case w.Drift != nil && usual != nil && calm:
		w.Drift, w.Recent = nil, w.Recent[len(w.Recent)-usual.RecentN:]
	}
	return usual
}

// exclude keeps the latest values out of the baseline, which may still be growing.
func (w *Watch) exclude(n int) {
	for i := len(w.Recent) - n; i < len(w.Recent); i++ {
		if r := &w.Recent[i]; r.InBaseline {
			w.Baseline, r.InBaseline = binned(w.Baseline, r.Value, -1), false
		}
	}
}

// looks is how many chances a month gives a window of this span to raise a false
// alarm: one at each check or, where checks share most of their values, about z²
// for each span, the rate at which a moving mean crosses a level z.
func (o WatchOptions) looks(span time.Duration) float64 {
	const zSquared = 12
	looks := 1 + float64(month)/float64(max(o.Every, span/zSquared, time.Second))
	if o.Falls && o.Rises {
		return 2 * looks
	}
	return looks
}

func (w *Watch) beyond(s *Shift, least float64) bool {
	low, high := s.Baseline, s.Baseline
	if w.Usual.N >= mainWindow {
		low, high = min(low, w.Usual.Low), max(high, w.Usual.High)
	}
	return least == 0 || s.Recent <= low-least || s.Recent >= high+least
}

// shift tests the latest values against the rest of the baseline. A permutation
// test allows for the sampling error of both.
func (w *Watch) shift(latest []reading, o WatchOptions) *Shift {
	var window, pool moments
	origin := latest[0].Value // keeps the squares small
	for _, b := range w.Baseline {
		pool.add(b.Value-origin, float64(b.N))
	}
	for _, r := range latest {
		window.add(r.Value-origin, 1)
		if !r.InBaseline {
			pool.add(r.Value-origin, 1)
		}
	}
	rest := pool.n - window.n
	if rest < MinBaseline {
		return nil
	}
	s := &Shift{
		Baseline: finite(origin + (pool.sum-window.sum)/rest), BaselineN: int(rest),
		Recent: finite(origin + window.sum/window.n), RecentN: len(latest), P: 1,
	}
	variance := (pool.squares - pool.sum*pool.sum/pool.n) / pool.n
	se := math.Sqrt(variance * (1/window.n + 1/rest))
	z := (s.Recent - s.Baseline) / se
	if !isFinite(z) {
		return s
	}
	s.Reach = finite(1.96 * se)
	sign := 1.0
	if !o.Rises || o.Falls && z < 0 {
		sign = -1
	}
	s.P = distuv.UnitNormal.Survival(sign * z)
	if sign*z > nearMean {
		s.P = chanceAbove(w.pooled(latest, sign), window.n, sign*s.Recent*window.n)
	}
	return s
}

// pooled tallies the baseline and the latest values together, times sign.
func (w *Watch) pooled(latest []reading, sign float64) []atom {
	bins := slices.Clone(w.Baseline)
	for _, r := range latest {
		if !r.InBaseline {
			bins = binned(bins, r.Value, 1)
		}
	}
	pool := make([]atom, len(bins))
	for i, b := range bins {
		pool[i] = atom{value: sign * b.Value, weight: float64(b.N)}
	}
	if sign < 0 {
		slices.Reverse(pool)
	}
	return pool
}

type moments struct{ n, sum, squares float64 }

func (m *moments) add(v, weight float64) {
	m.n, m.sum, m.squares = m.n+weight, m.sum+weight*v, m.squares+weight*v*v
}
