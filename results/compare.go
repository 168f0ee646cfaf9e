package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// A Verdict says how arm B stands to arm A.
type Verdict string

// A dimension with no good direction has an empty verdict.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Inconclusive Verdict = "inconclusive"
)

// A Comparison is arm B against arm A, episode by episode.
type Comparison struct {
	Contrast Contrast `json:"contrast"`
	// Pairs counts the episodes that have an overall score in both arms.
	Pairs int `json:"pairs"`
	// Overall is the primary result, and nil with no pairs.
	Overall *Delta `json:"overall"`
	// Dimensions have intervals that hold all at once, and so do Groups.
	Dimensions []Delta `json:"dimensions"`
	Groups     []Group `json:"groups,omitempty"`
	// OnlyFailures stands in for Overall where failures left no pair: the delta
	// with them at the bottom of the scale. Groups without any pair are in Unpaired.
	OnlyFailures *Delta   `json:"only_failures,omitempty"`
	Unpaired     []string `json:"unpaired_groups,omitempty"`
	// Unscored names the dimensions that scorers' errors left without any pair.
	Unscored []string `json:"unscored_dimensions,omitempty"`
	// Power is set when the overall verdict is inconclusive.
	Power  *Power      `json:"power,omitempty"`
	Margin *Margin     `json:"margin,omitempty"`
	Length *LengthBias `json:"length,omitempty"`

	Episodes    Movement `json:"episodes"`
	Gains       []Change `json:"gains,omitempty"`
	Regressions []Change `json:"regressions,omitempty"`
	// SameRequests and SameOutputs count the episodes in which the arms did not differ.
	SameRequests int `json:"same_requests,omitempty"`
	SameOutputs  int `json:"same_outputs,omitempty"`
}

// A Delta is B minus A on one dimension, with its 95% interval.
type Delta struct {
	Dimension
	Scorer  string  `json:"scorer,omitempty"`
	A       float64 `json:"a"`
	B       float64 `json:"b"`
	Delta   float64 `json:"delta"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	N       int     `json:"n"`
	Verdict Verdict `json:"verdict,omitempty"`
	// Unscored counts the episodes left out because a scorer gave one arm no score.
	Unscored int `json:"unscored,omitempty"`
	// WithFailures is the delta with failed outputs at the bottom of the scale.
	WithFailures *Delta `json:"with_failures,omitempty"`
	// WinRate is set where a pairwise judge gave the scores.
	WinRate *WinRate `json:"win_rate,omitempty"`
}

// A Group is the comparison within the episodes that share a field's value.
type Group struct {
	Field      string  `json:"field"`
	Value      string  `json:"value"`
	Overall    Delta   `json:"overall"`
	Dimensions []Delta `json:"dimensions,omitempty"`
}

// Power says what an inconclusive run could have seen, with 80% power.
type Power struct {
	Detectable float64 `json:"detectable"`
	// Episodes is about how many it would take to settle a difference of Effect.
	Effect   float64 `json:"effect"`
	Episodes int     `json:"episodes"`
}

// Movement counts episodes by how their overall score went from A to B.
type Movement struct {
	Better int `json:"better"`
	Tied   int `json:"tied"`
	Worse  int `json:"worse"`
}

// A Change is one episode's overall score in each arm.
type Change struct {
	Episode string  `json:"episode"`
	A       float64 `json:"a"`
	B       float64 `json:"b"`
}

// A pair is one episode in both arms.
type pair struct{ a, b episode }

// A measure is a dimension that both arms have from the very same scorer.
type measure struct {
	column
	a, b int // its column in each arm
	// apart means that the arms have different episodes: one side of each pair is empty.
	apart bool
}

func (t *Tally) compare(contrast Contrast) *Comparison {
	a, b := t.arms[contrast.A], t.arms[contrast.B]
	return t.comparePairs(contrast, pairUp(a.byEpisode(), b.byEpisode()), shared(a, b), len(t.Manifest.Contrasts))
}

// comparePairs makes one of several comparisons that share an error rate.
func (t *Tally) comparePairs(contrast Contrast, pairs []pair, measures []measure, several int) *Comparison {
	c := &Comparison{Contrast: contrast}
	c.Overall, c.Dimensions = t.deltas(pairs, measures, several)
	c.Groups, c.Unpaired = t.compareGroups(pairs, measures)
	c.countSame(pairs)
	for _, m := range measures {
		if m.unscored(pairs) > 0 && m.estimate(pairs, math.NaN(), math.NaN(), stats.Options{}) == nil {
			c.Unscored = append(c.Unscored, m.Name)
		}
	}
	m, ok := overall(measures)
	o := t.Manifest.options(m.Dimension, 1)
	if o.Family = several; ok && c.Overall == nil && m.Bounded() {
		c.OnlyFailures = m.estimate(pairs, m.worst(), m.worst(), o)
	}
	if c.Overall != nil {
		changes := m.changes(pairs, math.NaN(), math.NaN())
		c.Pairs, c.Length = len(changes), m.lengthBias(pairs)
		if c.Overall.Verdict == Inconclusive && c.Pairs > 1 {
			c.Power = power(differences(changes), c.Overall.Delta, o)
		}
		if t.Manifest.Margin > 0 {
			c.Margin = m.margin(pairs, t.Manifest.Margin, c.Overall, o)
		}
		c.rank(changes, m.Better)
	}
	return c
}

func overall(measures []measure) (measure, bool) {
	if i := slices.IndexFunc(measures, func(m measure) bool { return m.Name == Overall }); i >= 0 {
		return measures[i], true
	}
	return measure{}, false
}

// pairUp merges two lists that are sorted by id.
func pairUp(a, b []episode) []pair {
	var pairs []pair
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0].id, b[0].id) {
		case -1:
			a = a[1:]
		case 1:
			b = b[1:]
		default:
			pairs = append(pairs, pair{a[0], b[0]})
			a, b = a[1:], b[1:]
		}
	}
	return pairs
}

func shared(a, b *armTally) []measure {
	var measures []measure
	for i, c := range a.columns {
		if j := b.column(c.Name); j >= 0 && b.columns[j].scorer.Fingerprint == c.scorer.Fingerprint {
			measures = append(measures, measure{column: c, a: i, b: j})
		}
	}
	return measures
}

// deltas compares the pairs on each measure, as one of several such groups of pairs.
func (t *Tally) deltas(pairs []pair, measures []measure, groups int) (overall *Delta, dimensions []Delta) {
	others := len(slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return m.Name == Overall || !m.scored(pairs) }))
	dimensions = []Delta{}
	for _, m := range measures {
		o := t.Manifest.options(m.Dimension, others)
		o.Family *= groups
		d := m.compare(pairs, o)
		if d != nil && m.scorer.Relative {
			d.WinRate = m.winRate(d, pairs)
		}
		switch {
		case d == nil:
		case m.Name == Overall:
			overall = d
		default:
			dimensions = append(dimensions, *d)
		}
	}
	return overall, dimensions
}

func (t *Tally) compareGroups(pairs []pair, measures []measure) (groups []Group, unpaired []string) {
	members := groupBy(t, pairs, func(p pair) string { return p.a.id })
	for _, m := range members {
		if overall, dimensions := t.deltas(m.members, measures, len(members)*len(t.Manifest.Contrasts)); overall != nil {
			groups = append(groups, Group{m.field, m.value, *overall, dimensions})
		} else {
			unpaired = append(unpaired, m.field+" "+m.value)
		}
	}
	return groups, unpaired
}

// compare lets an arm win only if it still wins with its own failures at the
// bottom of the scale. Otherwise failing on the hard episodes would be a way to win.
func (m measure) compare(pairs []pair, o stats.Options) *Delta {
	d := m.estimate(pairs, math.NaN(), math.NaN(), o)
	if d == nil {
		return nil
	}
	d.Unscored = m.unscored(pairs)
	if !m.Bounded() || m.Better == Neither {
		return d
	}
	aFailed := d.Verdict != Better && slices.ContainsFunc(pairs, func(p pair) bool { return p.a.failed() })
	bFailed := d.Verdict != Worse && slices.ContainsFunc(pairs, func(p pair) bool { return p.b.failed() })
	if !aFailed && !bFailed {
		return d
	}
	floor := map[bool]float64{true: m.worst(), false: math.NaN()}
	d.WithFailures = m.estimate(pairs, floor[aFailed], floor[bFailed], o)
	if d.WithFailures.Verdict != d.Verdict {
		d.Verdict = Inconclusive
	}
	return d
}

func (m measure) unscored(pairs []pair) (n int) {
	for _, p := range pairs {
		if p.a.lacks(m.a) || p.b.lacks(m.b) {
			n++
		}
	}
	return n
}

// thin reports that over a fifth of the episodes are unscored, so that the rest may not speak for them.
func (d *Delta) thin() bool { return 5*d.Unscored > d.N+d.Unscored }

// lacks reports whether the episode is without a score that it should have.
func (e episode) lacks(col int) bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.lacks(col) }) && math.IsNaN(e.value(col, math.NaN()))
}

func (e episode) failed() bool {
	return slices.ContainsFunc(e.rows, func(r *row) bool { return r.failure != "" })
}

// changes lists the pairs that have a score on both sides.
func (m measure) changes(pairs []pair, ifAFailed, ifBFailed float64) []Change {
	changes := make([]Change, 0, len(pairs))
	for _, p := range pairs {
		if a, b := p.a.value(m.a, ifAFailed), p.b.value(m.b, ifBFailed); !math.IsNaN(a + b) {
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
	in := clip(stats.Paired(differences(changes), o), m.Min-m.Max, m.Max-m.Min)
	return &Delta{
		Dimension: m.Dimension, Scorer: m.scorer.Name, A: Round(a.value()), B: Round(b.value()),
		Delta: Round(in.Mean), Low: Round(in.Low), High: Round(in.High), N: in.N, Verdict: m.Better.verdict(Round(in.Low), Round(in.High)),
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

// rank counts which way the episodes moved, and keeps those that moved most.
func (c *Comparison) rank(changes []Change, better Direction) {
	const most = 3
	gain := func(x Change) float64 {
		if better == Lower {
			return Round(x.A - x.B)
		}
		return Round(x.B - x.A)
	}
	for _, x := range changes {
		switch g, x := gain(x), (Change{x.Episode, Round(x.A), Round(x.B)}); {
		case g > 0:
			c.Episodes.Better++
			c.Gains = keepTop(c.Gains, x, most, gain)
		case g < 0:
			c.Episodes.Worse++
			c.Regressions = keepTop(c.Regressions, x, most, func(x Change) float64 { return -gain(x) })
		default:
			c.Episodes.Tied++
		}
	}
}

func (c *Comparison) countSame(pairs []pair) {
	for _, p := range pairs {
		if p.a.rows == nil || p.b.rows == nil {
			continue
		}
		a, b := p.a.rows[0], p.b.rows[0]
		if a.requests != 0 && a.requests == b.requests {
			c.SameRequests++
		}
		if a.output != 0 && a.output == b.output {
			c.SameOutputs++
		}
	}
}
