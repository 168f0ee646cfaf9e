package results

import (
	"math"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"
)

// A row is one trial's numbers.
type row struct {
	Key
	*remarks
	*effort
	values []float64 // by column; NaN where there is no score
}

// An effort is what a trial made and took. The rows of a score table have none, and share [noEffort].
type effort struct {
	quotes, notFound int
	making           meter
	paid             meter
	saved            Saved
	served           uint64 // a bit for each of the tally's served models
	millis           float64
	length           int
	output, requests uint64 // hashes; 0 for none
}

// remarks are what few trials have. The others share [noRemarks], which saves
// over a third of a row.
type remarks struct {
	failure, unfinished string
	outage              bool
	redrawn             bool // an earlier draw of its output may have been a failure
	cutOff              bool
	rejected            int // replies of judges
	capped              int // replies that the budget's limit cut
	cappedCost          float64
	unscored            []string  // causes
	errored             []bool    // by column; nil if no scorer failed
	partial             []float64 // by column, the share of the items or ratings that have no score; nil for none
	exempt              []bool    // by column; nil if all apply
	position            []float64 // by column; nil without a pairwise judge
}

var (
	noRemarks remarks
	noEffort  effort
)

// shrink comes after the last change to a row.
func (r *row) shrink() {
	if reflect.ValueOf(r.remarks).Elem().IsZero() {
		r.remarks = &noRemarks
	}
	if reflect.ValueOf(r.effort).Elem().IsZero() {
		r.effort = &noEffort
	}
}

// lacks reports whether the row is without a score that it should have.
func (r *row) lacks(col int) bool {
	return r.applies(col) && (r.unfinished != "" || r.errored != nil && r.errored[col] || r.partial != nil && r.partial[col] > 0)
}

// gap is the share of the row's output that has no score. An unfinished trial
// counts, since an outage or a cap may strike just the texts of one arm.
func (r *row) gap(col int) float64 {
	switch {
	case r.failure != "" || !r.lacks(col):
		return 0
	case math.IsNaN(r.values[col]):
		return 1
	case r.partial != nil:
		return r.partial[col]
	}
	return 0
}

// MarkMissing says that a share of the ratings behind a trial's score is missing,
// or all of them if it has no score. It follows the trial's [Tally.Add].
func (t *Tally) MarkMissing(k Key, dimension string, share float64) {
	arm := t.arms[k.Arm]
	r := arm.rows[k]
	r.remarks = new(*r.remarks) // which may be shared
	r.markMissing(arm.column(dimension), share)
}

func (r *row) markMissing(col int, share float64) {
	if r.partial == nil {
		r.partial = make([]float64, len(r.values))
	}
	r.partial[col] = share
}

// missingItems is the share of a list's items that a scorer failed on.
func missingItems(output string, s Scoring) float64 {
	if s.Error == "" {
		return 0
	}
	scored := map[int]bool{}
	for _, score := range s.Scores {
		scored[score.Item] = true
	}
	items := int(gjson.Get(output, "#").Int())
	if scored[0] || items <= len(scored) {
		return 0
	}
	return 1 - float64(len(scored))/float64(items)
}

func (r *row) applies(col int) bool { return r.exempt == nil || !r.exempt[col] }

// An episode is its repeats in one arm.
type episode struct {
	id   string
	rows []*row
}

// value averages the repeats. A failed trial counts as ifFailed, and NaN leaves it out.
func (e episode) value(col int, ifFailed float64) float64 {
	return e.filled(col, fill{ifFailed, math.NaN()})
}

// filled averages the repeats, with f in place of the scores that are missing.
func (e episode) filled(col int, f fill) float64 {
	var m mean
	for _, r := range e.rows {
		switch gap := r.gap(col); {
		case r.failure != "" && r.applies(col):
			m.add(f.failed)
		case r.redrawn && r.applies(col) && !math.IsNaN(f.unscored):
			m.add(f.unscored)
		case gap == 0 || math.IsNaN(f.unscored):
			m.add(r.values[col])
		case gap == 1:
			m.add(f.unscored)
		default:
			m.add((1-gap)*r.values[col] + gap*f.unscored)
		}
	}
	return m.value()
}

// unscored is the share of the episode's outputs that the scorer failed on.
func (e episode) unscored(col int) float64 {
	var sum float64
	for _, r := range e.rows {
		sum += r.gap(col)
	}
	return Round(sum / float64(max(len(e.rows), 1)))
}

// doubtful is the share of the episode's outputs that are unscored or were drawn again.
func (e episode) doubtful(col int) float64 {
	var sum float64
	for _, r := range e.rows {
		if r.redrawn && r.failure == "" && r.applies(col) {
			sum++
		} else {
			sum += r.gap(col)
		}
	}
	return Round(sum / float64(max(len(e.rows), 1)))
}

// lacks reports whether the episode is without a score that it should have.
func (e episode) lacks(col int) bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.lacks(col) }) && math.IsNaN(e.value(col, math.NaN()))
}

func (e episode) failed() bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.failure != "" })
}

// values lists the score of each episode that has one.
func values(episodes []episode, col int) []float64 { return valuesOr(episodes, col, math.NaN()) }

// valuesOr is [values] with a score for failed trials.
func valuesOr(episodes []episode, col int, ifFailed float64) []float64 {
	var values []float64
	for _, e := range episodes {
		if v := e.value(col, ifFailed); !math.IsNaN(v) {
			values = append(values, Round(v))
		}
	}
	return values
}

// Round drops the noise of floating-point sums, so that equal scores tie and a
// mean of exactly 3 is not below 3.
func Round(v float64) float64 {
	if math.Abs(v) > 1e6 {
		return v
	}
	return math.Round(v*1e9)/1e9 + 0 // adding 0 turns -0 into 0
}

// A mean skips NaN, and is NaN when it has nothing.
type mean struct {
	sum float64
	n   int
}

func (m *mean) add(v float64) {
	if !math.IsNaN(v) {
		m.sum += v
		m.n++
	}
}

func (m *mean) value() float64 { return m.sum / float64(m.n) }

func average(values []float64) float64 {
	var m mean
	for _, v := range values {
		m.add(v)
	}
	return Round(m.value())
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// keepTop adds x to a list of the few with the largest size; ties keep their order.
func keepTop[T any](list []T, x T, most int, size func(T) float64) []T {
	i := len(list)
	for i > 0 && size(list[i-1]) < size(x) {
		i--
	}
	if i < most {
		list = slices.Insert(list, i, x)
	}
	return list[:min(len(list), most)]
}

// An EpisodeSummary is how one arm did on one episode, over its repeats or in one.
type EpisodeSummary struct {
	// Scores follow the dimensions of the arm's scorers, with NaN where there is none.
	Scores []float64
	// Outcomes follow them too, and are empty but for checks that pass or fail.
	// A case's overall outcome is the report's, and its score counts a failed trial as 0.
	Outcomes []Outcome
	// Trials counts those on record. The next three are as in an [ArmSummary].
	Trials, Failed, Unscored, Unfinished int
	// PartlyScored counts the scored trials that a scorer also failed on.
	PartlyScored int
	// Usage is what making the outputs takes at full price.
	Usage Usage
	// Millis is the mean time to make an output.
	Millis float64
}

// EpisodeSummary returns the numbers of one episode in one arm.
func (t *Tally) EpisodeSummary(arm, id string) EpisodeSummary {
	return t.sumUp(t.arms[arm], t.episode(arm, id))
}

// TrialSummary is [Tally.EpisodeSummary] for one repeat.
func (t *Tally) TrialSummary(k Key) EpisodeSummary {
	e := episode{id: k.Episode}
	if r := t.arms[k.Arm].rows[k]; r != nil {
		e.rows = []*row{r}
	}
	return t.sumUp(t.arms[k.Arm], e)
}

func (t *Tally) sumUp(a *armTally, e episode) EpisodeSummary {
	var o EpisodeSummary
	var making meter
	var millis mean
	for _, r := range e.rows {
		switch {
		case r.unfinished != "":
			o.Unfinished++
		case r.failure != "":
			o.Failed++
		case !a.scored(r):
			o.Unscored++
		case len(r.unscored) > 0:
			o.PartlyScored++
		}
		making.add(r.making)
		millis.add(r.millis)
	}
	o.Trials, o.Usage, o.Millis = len(e.rows), making.usage(), millis.value()
	o.Scores, o.Outcomes = make([]float64, len(a.columns)), make([]Outcome, len(a.columns))
	for col, c := range a.columns {
		o.Scores[col] = e.value(col, math.NaN())
		if t.Manifest.Questions.Cases && c.Name == Overall && o.Trials > 0 {
			o.Scores[col], o.Outcomes[col] = e.value(col, 0), a.caseResult(e).Outcome
		} else if pass, ok := c.scorer.Passing(c.Dimension); ok {
			o.Outcomes[col] = e.outcome(col, pass, math.NaN())
		}
	}
	return o
}

// Passing returns the score that passes on a dimension, if it is a check's that passes or fails.
func (s Scorer) Passing(d Dimension) (score float64, ok bool) {
	return 1 - d.worst(), d.Scale == PassFail && d.Better != Neither && !s.Relative
}
