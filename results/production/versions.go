package production

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Versions is a live A/B test. All its intervals hold at once, and at every look.
type Versions struct {
	By          string        `json:"by"`
	Comparisons []*comparison `json:"comparisons"`
	Warnings    []string      `json:"warnings"`
}

// A comparison is version B of an operation against its control, A.
type comparison struct {
	Operation string `json:"operation"`
	A         side   `json:"a"`
	B         side   `json:"b"`
	// SideBySide is false if time may explain any difference. There is then no verdict.
	SideBySide bool `json:"side_by_side"`
	// From and To bound the starts of the conversations that ran side by side.
	From     time.Time    `json:"from,omitzero"`
	To       time.Time    `json:"to,omitzero"`
	Measures []*liveDelta `json:"measures"`
	// Waiting names the measures that have too few conversations for an interval.
	Waiting []string `json:"waiting,omitempty"`

	op *operation
	// conversations are those that are compared, in order. The control's have the version control.
	conversations []*conversation
	control       int
}

// A side is one version in a comparison.
type side struct {
	Version string `json:"version"`
	// First and Last are when its first and last conversations began.
	First         time.Time `json:"first"`
	Last          time.Time `json:"last"`
	Conversations int       `json:"conversations"`
	// Outside counts those that began while the other version was not running.
	Outside int `json:"outside,omitempty"`
}

// A liveDelta counts conversations in its N.
type liveDelta struct {
	results.Delta
	Fingerprint string         `json:"fingerprint,omitempty"`
	Judge       string         `json:"judge,omitempty"`
	Power       *results.Power `json:"power,omitempty"`
}

// isScore reports that a monitor or a guardrail gives the measure.
func (m liveMeasure) isScore() bool { return m.scorer != "" && m.scorer != results.Feedback }

// compare is nil if the traces were not split.
func (s *split) compare() *Versions {
	if s.by == "" {
		return nil
	}
	v := &Versions{By: s.by, Comparisons: []*comparison{}, Warnings: []string{}}
	s.rank()
	var mixed int
	for _, name := range slices.Sorted(maps.Keys(s.operations)) {
		op, lists := s.operations[name], make([][]*conversation, len(s.versions))
		for _, c := range op.conversations {
			lists[c.version] = append(lists[c.version], c)
			if c.mixed {
				mixed++
			}
		}
		lists = slices.DeleteFunc(lists, func(list []*conversation) bool { return len(list) == 0 })
		for _, list := range lists {
			slices.SortFunc(list, func(x, y *conversation) int { return cmp.Compare(x.start, y.start) })
		}
		slices.SortFunc(lists, func(x, y []*conversation) int { return s.order(x[0].version, y[0].version) })
		if len(lists) == 1 {
			v.warn("Every %s of %s began with %s, so there is nothing to compare it with.", op.unit(), name, s.label(lists[0][0].version))
		}
		for i := 1; i < len(lists); i++ {
			v.Comparisons = append(v.Comparisons, s.newComparison(name, controlOf(lists[i], lists[:i]), lists[i]))
		}
	}
	v.measure()
	if mixed > 0 {
		v.warn("%s saw more than one version. Each counts whole for the version that it began with, which understates a difference.", words.Plural(mixed, "conversation", "conversations"))
	}
	if s.loose > 0 && len(v.Comparisons) > 0 {
		v.warn("Without a conversation's id, and so counted as independent: %s. If some belong to one chat or user, send its id, or the intervals are too narrow.", words.Plural(s.loose, "trace", "traces"))
	}
	if s.untagged > 0 {
		v.warn("Left out for want of a %s: %s.", s.by, words.Plural(s.untagged, "trace", "traces"))
	}
	return v
}

func (v *Versions) warn(format string, args ...any) {
	v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
}

// during returns the conversations that began between the first and the last of some others.
func during(list, others []*conversation) []*conversation {
	place := func(at int64) int {
		i, _ := slices.BinarySearchFunc(list, at, func(c *conversation, at int64) int { return cmp.Compare(c.start, at) })
		return i
	}
	return list[place(others[0].start):place(others[len(others)-1].start+1)]
}

// controlOf is the oldest version, unless that ran beside this one far less than a later one did.
func controlOf(own []*conversation, older [][]*conversation) []*conversation {
	const farLess = 10
	shared := make([]int, len(older))
	for i, list := range older {
		shared[i] = min(len(during(own, list)), len(during(list, own)))
	}
	most := slices.Max(shared)
	return older[slices.IndexFunc(shared, func(n int) bool { return n*farLess >= most })]
}

func (s *split) newComparison(operation string, a, b []*conversation) *comparison {
	describe := func(list []*conversation) side {
		return side{Version: s.versions[list[0].version].name, First: time.Unix(0, list[0].start), Last: time.Unix(0, list[len(list)-1].start), Conversations: len(list)}
	}
	c := &comparison{Operation: operation, A: describe(a), B: describe(b), Measures: []*liveDelta{}, op: s.operations[operation], control: a[0].version}
	from, to := max(a[0].start, b[0].start), min(a[len(a)-1].start, b[len(b)-1].start)
	if c.SideBySide = from <= to; c.SideBySide {
		c.From, c.To = time.Unix(0, from), time.Unix(0, to)
		a, b = during(a, b), during(b, a)
		c.A.Outside, c.B.Outside = c.A.Conversations-len(a), c.B.Conversations-len(b)
	}
	// Within a few minutes the order says more about batches than about drift.
	const moment = int64(10 * time.Minute)
	c.conversations = slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(x, y *conversation) int {
		return cmp.Or(cmp.Compare(x.start/moment, y.start/moment), cmp.Compare(x.draw, y.draw))
	})
	if c.SideBySide {
		c.SideBySide = !stats.Sequence(c.arrivals(func(*conversation) float64 { return 0 }), stats.Options{}).Turns
	}
	return c
}

// arrivals lists the conversations that have a value.
func (c *comparison) arrivals(value func(*conversation) float64) []stats.Arrival {
	var list []stats.Arrival
	for _, x := range c.conversations {
		if v := value(x); !math.IsNaN(v) {
			list = append(list, stats.Arrival{Value: v, B: x.version != c.control})
		}
	}
	return list
}

// measure shares the error rate of 5%: three parts among the scores, and two among all else.
func (v *Versions) measure() {
	shared, family := make([][]int, len(v.Comparisons)), map[bool]int{}
	for i, c := range v.Comparisons {
		var unmatched []string
		shared[i], unmatched = c.shared()
		for _, m := range shared[i] {
			family[c.op.measures[m].isScore()]++
		}
		if c.A.Outside == c.A.Conversations || c.B.Outside == c.B.Conversations { // the verdict says that too few overlap
			continue
		}
		for _, label := range unmatched {
			v.warn("Not compared between %s and %s of %s, since %s: %s.", c.A.Version, c.B.Version, c.Operation, c.whyUnmatched(label), label)
		}
	}
	alpha := map[bool]float64{true: 0.03, false: 0.02}
	if family[true] == 0 {
		alpha[false] += alpha[true]
	}
	for i, c := range v.Comparisons {
		for _, m := range shared[i] {
			measure := c.op.measures[m]
			c.add(m, stats.Options{Step: measure.Step, Alpha: alpha[measure.isScore()], Family: family[measure.isScore()]})
		}
	}
}

// shared lists the measures that both versions have, the scores first, and names those that one or both lack.
func (c *comparison) shared() (measures []int, unmatched []string) {
	var matched []string
	failures := slices.ContainsFunc(c.conversations, func(x *conversation) bool { return x.unanswered > 0 })
	for i, m := range c.op.measures {
		has := func(control bool) bool {
			return slices.ContainsFunc(c.conversations, func(x *conversation) bool { return (x.version == c.control) == control && x.of(i).n > 0 })
		}
		switch a, b := has(true), has(false); {
		case i == liveUnanswered && !failures:
		case a && b:
			measures, matched = append(measures, i), append(matched, scoreLabel(m.scorer, m.Name))
		case a || b || m.isScore():
			unmatched = append(unmatched, scoreLabel(m.scorer, m.Name))
		}
	}
	rank := func(m liveMeasure) int {
		return slices.Index([]bool{m.isScore() && isGraded(m.Dimension), m.isScore(), m.scorer != "", true}, true)
	}
	slices.SortStableFunc(measures, func(i, j int) int {
		x, y := c.op.measures[i], c.op.measures[j]
		return cmp.Or(rank(x)-rank(y), cmp.Compare(x.scorer, y.scorer))
	})
	unmatched = slices.DeleteFunc(unmatched, func(name string) bool { return slices.Contains(matched, name) })
	return measures, slices.Compact(slices.Sorted(slices.Values(unmatched)))
}

// whyUnmatched says why the versions share no measure with a label.
func (c *comparison) whyUnmatched(label string) string {
	has := map[bool]bool{} // by whether it is the control
	var unscored, atCap int
	for i, m := range c.op.measures {
		if scoreLabel(m.scorer, m.Name) != label {
			continue
		}
		for _, x := range c.conversations {
			has[x.version == c.control] = has[x.version == c.control] || x.of(i).n > 0
			unscored, atCap = unscored+int(x.of(i).errors), atCap+int(x.of(i).atCap)
		}
	}
	why := "neither has a value in the time compared"
	switch {
	case has[true] && has[false]:
		return "different judges gave them"
	case has[true]:
		why = c.B.Version + " has no value in the time compared"
	case has[false]:
		why = c.A.Version + " has no value in the time compared"
	}
	if unscored > 0 {
		why += " (" + whyUnscored(unscored, atCap) + ")"
	}
	return why
}

// add compares the versions on one measure.
func (c *comparison) add(measure int, o stats.Options) {
	m := c.op.measures[measure]
	seen := c.arrivals(func(x *conversation) float64 { return x.of(measure).sum / float64(x.of(measure).n) })
	d := c.estimate(m, seen, o)
	if d == nil {
		c.Waiting = append(c.Waiting, scoreLabel(m.scorer, m.Name))
		return
	}
	if d.Verdict == results.Better || d.Verdict == results.Worse {
		if value, differs := c.against(measure, d, seen); differs {
			d.WithFailures = c.estimate(m, c.arrivals(value), o)
			if d.WithFailures == nil || d.WithFailures.Verdict != d.Verdict {
				d.Verdict = results.Inconclusive
			}
		}
	}
	result := &liveDelta{Delta: *d, Fingerprint: m.fingerprint, Judge: m.served}
	if d.Verdict == results.Inconclusive && c.SideBySide && !d.Withheld() {
		result.Power = livePower(d)
	}
	c.Measures = append(c.Measures, result)
}

// estimate is nil if there are too few values for an interval.
func (c *comparison) estimate(m liveMeasure, values []stats.Arrival, o stats.Options) *results.Delta {
	s := stats.Sequence(values, o)
	if !c.SideBySide {
		s = beforeAndAfter(values, o)
	}
	if s.Open {
		return nil
	}
	if m.Bounded() {
		s.Low, s.High = max(s.Low, m.Min-m.Max), min(s.High, m.Max-m.Min)
	}
	d := &results.Delta{
		Dimension: m.Dimension, Scorer: m.scorer, A: results.Round(s.A), B: results.Round(s.B),
		Delta: results.Round(s.Mean), Low: results.Round(s.Low), High: results.Round(s.High), N: s.N,
	}
	switch {
	case m.Better == results.Neither:
	case !c.SideBySide || d.Low <= 0 && d.High >= 0:
		d.Verdict = results.Inconclusive
	case (d.Low > 0) == (m.Better == results.Higher):
		d.Verdict = results.Better
	default:
		d.Verdict = results.Worse
	}
	return d
}

// beforeAndAfter is the plain difference of two versions that did not run side by side.
func beforeAndAfter(values []stats.Arrival, o stats.Options) stats.Sequential {
	sides := map[bool][]float64{}
	for _, v := range values {
		sides[v.B] = append(sides[v.B], v.Value)
	}
	a, b := sides[false], sides[true]
	if min(len(a), len(b)) < 2 {
		return stats.Sequential{Open: true}
	}
	s := stats.Sequential{Interval: stats.TwoSample(a, b, o), A: stat.Mean(a, nil), B: stat.Mean(b, nil)}
	s.N = len(values)
	return s
}

// livePower scales the interval that was seen, whose width falls about with the root of the conversations.
func livePower(d *results.Delta) *results.Power {
	const reachToPower = 1.25 // the bound is some 3.4 standard errors, and 80% power takes 0.84 more
	p := &results.Power{Detectable: results.Round((d.High - d.Low) / 2 * reachToPower)}
	p.Effect = results.Round(max(math.Abs(d.Delta), min(cmp.Or(d.Step/10, p.Detectable), p.Detectable/2)))
	if p.Effect == 0 {
		return nil
	}
	ratio := p.Detectable / p.Effect
	p.Episodes = max(int(min(math.Ceil(float64(d.N)*ratio*ratio), stats.MaxNeeded)), d.N+1)
	return p
}
