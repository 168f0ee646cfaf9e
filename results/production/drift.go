package production

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

// The measures of inputs, which stand in reports as dimensions with no scorer.
const (
	// inputLength is the base-2 logarithm of the inputs' length in characters.
	inputLength  = "input length"
	scriptPrefix = "inputs in script: "
)

// idleAfter is how long a measure that gets no value is still tested. It is forgotten after three times that.
const idleAfter = 30 * 24 * time.Hour

// A driftStatus is how a watched measure stands.
type driftStatus string

// A measure is gathering until it has enough values to test, and retired once
// its judge has been replaced or its values have stopped.
const (
	steady    driftStatus = "steady"
	drifting  driftStatus = "drift"
	gathering driftStatus = "gathering"
	retired   driftStatus = "retired"
)

// A Drift is the result of one check of production against its baselines.
type Drift struct {
	Drifting bool          `json:"drift"`
	Measures []driftResult `json:"measures"`
	// Warnings name what could not be read.
	Warnings []string `json:"warnings"`
}

// A watched is what a measure is of.
type watched struct {
	// Operation is empty for ratings, which come without one.
	Operation string `json:"operation"`
	// Scorer is empty for a measure of the inputs.
	Scorer      string `json:"scorer,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Judge is the model that the service says it served.
	Judge string `json:"judge,omitempty"`
	results.Dimension
	// Primary marks a scorer's graded lead, which gets most of the error rate.
	Primary bool `json:"primary,omitempty"`
}

// A driftResult is one measure at one check.
type driftResult struct {
	watched
	Status driftStatus `json:"status"`
	// Values is how many a measure has while it is gathering. After that it has a Shift.
	Values int          `json:"values,omitempty"`
	Shift  *stats.Shift `json:"shift,omitempty"`
	// Told reports that an alert has gone out for this episode of drift.
	Told bool `json:"alerted,omitempty"`
}

// topic is what an episode of drift is about: one scorer of an operation, or its inputs.
func (w watched) topic() string { return w.Operation + "\x00" + w.Scorer }

type judgeKey struct{ topic, fingerprint, served string }

func (w watched) judge() judgeKey { return judgeKey{w.topic(), w.Fingerprint, w.Judge} }

type watch struct {
	Of    watched     `json:"of"`
	Watch stats.Watch `json:"watch"`
}

// watches follows all measures of all operations.
type watches struct {
	all map[watched]*stats.Watch
	// scripts lists the measures of script that each operation has.
	scripts map[string][]watched
	period  time.Duration
}

func newWatches(saved []watch, period time.Duration) *watches {
	ws := &watches{all: map[watched]*stats.Watch{}, scripts: map[string][]watched{}, period: period}
	for _, w := range saved {
		ws.put(w.Of, w.Watch)
	}
	return ws
}

func (ws *watches) put(of watched, w stats.Watch) {
	ws.all[of] = &w
	if of.Scorer == "" && of.Name != inputLength {
		ws.scripts[of.Operation] = append(ws.scripts[of.Operation], of)
	}
}

func (ws *watches) get(of watched) *stats.Watch {
	if ws.all[of] == nil {
		ws.put(of, stats.Watch{})
	}
	return ws.all[of]
}

func (ws *watches) sorted() []watched {
	return slices.SortedFunc(maps.Keys(ws.all), func(x, y watched) int {
		last := func(w watched) string { return cmp.Or(w.Scorer, "\U0010FFFF") }
		name := func(w watched) string { return strings.TrimPrefix(w.Name, results.Overall) }
		return cmp.Or(cmp.Compare(x.Operation, y.Operation), cmp.Compare(last(x), last(y)),
			cmp.Compare(x.Fingerprint, y.Fingerprint), cmp.Compare(x.Judge, y.Judge), cmp.Compare(name(x), name(y)))
	})
}

// add takes a trace or an amendment from an archive.
func (ws *watches) add(a *results.Archive, t *results.Trial) {
	if len(t.Inputs) > 0 {
		length, script := measureInputs(t.Inputs)
		ws.addInputs(t.Operation(), t.Time, length, script)
	}
	for i := range t.Scorings {
		s := &t.Scorings[i]
		scorer := scorerOf(a, s)
		if scorer == nil {
			continue
		}
		lead := scorer.Lead()
		for _, d := range scorer.Dimensions {
			v := meanScore(s, d.Name)
			if math.IsNaN(v) {
				continue
			}
			of := watched{t.Operation(), s.Scorer, s.Fingerprint, servedModel(s), d, d == lead && isGraded(d)}
			of.NonNegative = false // older archives lack the mark, and are of the same series
			if s.Scorer == results.Feedback {
				of.Operation = ""
			}
			if d.Bounded() {
				const levels = 240 // keeps halves, thirds and tenths of the usual scales
				v = results.Round(d.Min + math.Round((v-d.Min)/(d.Max-d.Min)*levels)/levels*(d.Max-d.Min))
			} else {
				v = coarse(v, 5)
			}
			ws.get(of).Add(t.Time, v, ws.period)
		}
	}
}

func (ws *watches) addInputs(operation string, at time.Time, length int, script string) {
	lengths := ws.get(watched{Operation: operation, Dimension: results.Dimension{Name: inputLength, Better: results.Neither}})
	own := watched{Operation: operation, Dimension: results.Dimension{Name: scriptPrefix + script, Scale: results.PassFail, Better: results.Neither}}
	if ws.all[own] == nil {
		ws.put(own, lengths.Zeroed())
	}
	lengths.Add(at, math.Round(4*math.Log2(float64(max(length, 1))))/4, ws.period)
	for _, of := range ws.scripts[operation] {
		share := 0.0
		if of == own {
			share = 1
		}
		ws.all[of].Add(at, share, ws.period)
	}
}

// The month's error rate of 5% is shared out by tier, and evenly within a tier.
const (
	primaryTier = iota
	otherTier
	inputTier
)

func (w watched) tier() int {
	switch {
	case w.Primary:
		return primaryTier
	case w.Scorer != "":
		return otherTier
	}
	return inputTier
}

// check tests every measure. The clock is the time of the newest record.
func (ws *watches) check(clock time.Time, every time.Duration) []driftResult {
	maps.DeleteFunc(ws.all, func(_ watched, w *stats.Watch) bool { return clock.Sub(w.Last) > 3*idleAfter })
	replaced := ws.replaced()
	list := []driftResult{}
	var sizes [3]float64
	for _, of := range ws.sorted() {
		r, w := driftResult{watched: of, Status: retired}, ws.all[of]
		if clock.Sub(w.Last) <= idleAfter && !replaced[of.judge()] {
			r.Status = gathering
			sizes[of.tier()]++
		}
		list = append(list, r)
	}
	alphas := [3]float64{0.036, 0.008, 0.004}
	if sizes[primaryTier] == 0 {
		alphas[otherTier] += alphas[primaryTier]
	}
	for i := range list {
		if r := &list[i]; r.Status != retired {
			r.test(ws.all[r.watched], alphas[r.tier()]/sizes[r.tier()], every)
		}
	}
	return list
}

// replaced finds the judges that fell silent while another of the same scorer
// went on to give many scores, or before it gave its first.
func (ws *watches) replaced() map[judgeKey]bool {
	last, since := map[judgeKey]time.Time{}, map[string]time.Time{}
	for of, w := range ws.all {
		if w.Last.After(last[of.judge()]) {
			last[of.judge()] = w.Last
		}
	}
	for of, w := range ws.all {
		from := w.First
		if i := len(w.Recent) - stats.MinBaseline; i > 0 {
			from = time.Unix(w.Recent[i].Unix, 0)
		}
		if of.Scorer != "" && from.After(since[of.topic()]) {
			since[of.topic()] = from
		}
	}
	gone := map[judgeKey]bool{}
	for judge, at := range last {
		gone[judge] = at.Before(since[judge.topic])
	}
	return gone
}

func (r *driftResult) test(w *stats.Watch, alpha float64, every time.Duration) {
	o := stats.WatchOptions{Alpha: alpha, Every: every, Falls: r.Better != results.Lower, Rises: r.Better != results.Higher}
	if r.tier() == inputTier {
		o.Least = 0.1
		if r.Name == inputLength {
			o.Least = math.Log2(1.25)
		}
	}
	r.Shift = w.Check(o)
	switch {
	case w.Drift != nil:
		r.Status, r.Shift = drifting, cmp.Or(r.Shift, w.Drift)
	case r.Shift != nil:
		r.Status = steady
	default:
		r.Values = len(w.Recent)
	}
}
