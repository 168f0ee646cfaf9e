package results

import (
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
	// Dimensions have intervals that hold all at once, and so do the Groups of each field.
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

	// needsUnscored means that the answer is lost if any excess of unscored outputs counts
	// against its arm. An early look is too small to tell such an excess from chance.
	needsUnscored bool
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
	// WithFailures is the delta with failed outputs at the bottom of the scale. If
	// Uneven is set, so are the unscored ones of the arm that has too many.
	WithFailures *Delta  `json:"with_failures,omitempty"`
	Uneven       *Uneven `json:"uneven_unscored,omitempty"`
	// WinRate is set where a pairwise judge gave the scores.
	WinRate *WinRate `json:"win_rate,omitempty"`

	harm *harm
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

func (t *Tally) compare(contrast Contrast) *Comparison {
	a, b := t.arms[contrast.A], t.arms[contrast.B]
	return t.asOfDrop(a.Name, b.Name).comparePairs(contrast, pairUp(a.byEpisode(), b.byEpisode()), shared(a, b), t.Manifest.family(contrast))
}

// comparePairs makes one of several comparisons that share an error rate.
func (t *Tally) comparePairs(contrast Contrast, pairs []pair, measures []measure, several int) *Comparison {
	c := &Comparison{Contrast: contrast}
	measures = withGaps(measures, pairs)
	c.Overall, c.Dimensions = t.deltas(pairs, measures, several)
	c.Groups, c.Unpaired = t.compareGroups(pairs, measures, several)
	c.countSame(pairs)
	for _, m := range measures {
		if m.unscored(pairs) > 0 && m.estimate(pairs, asSeen, stats.Options{}) == nil {
			c.Unscored = append(c.Unscored, m.Name)
		}
	}
	m, ok := overall(measures)
	o := t.Manifest.options(m.Dimension, 1)
	o.Family = several
	if ok && c.Overall == nil && m.Bounded() {
		c.OnlyFailures = m.estimate(pairs, m.failures(), o)
	}
	if c.Overall != nil {
		changes := m.changes(pairs, asSeen)
		c.Pairs, c.Length = len(changes), m.lengthBias(pairs, c.Overall.Verdict)
		if c.Overall.Verdict == Inconclusive && c.Pairs > 1 {
			c.Power = power(differences(changes), c.Overall.Delta, o)
		}
		if t.Manifest.Margin > 0 && !t.Manifest.OnTheWay(contrast.B) {
			c.Margin = m.margin(pairs, t.Manifest.Margin, c.Overall, o)
		}
		if t.Manifest.Alpha > 0 {
			c.needsUnscored = !m.withGaps(pairs, 0).confirms(c, pairs, o)
		}
		c.rank(changes, m.Better)
	}
	return c
}

func withGaps(measures []measure, pairs []pair) []measure {
	measures = slices.Clone(measures)
	for i, m := range measures {
		measures[i] = m.withGaps(pairs, byChance)
	}
	return measures
}

// deltas compares the pairs on each measure, as one of several such groups of pairs.
func (t *Tally) deltas(pairs []pair, measures []measure, groups int) (overall *Delta, dimensions []Delta) {
	others := len(slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return m.Name == Overall || !m.scored(pairs) }))
	dimensions = []Delta{}
	for _, m := range measures {
		o := t.Manifest.options(m.Dimension, others)
		o.Family, o.Pool = o.Family*groups, m.pool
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

// oftenUnscored reports that over a fifth of the episodes are unscored, so that the rest may not speak for them.
func (d *Delta) oftenUnscored() bool { return 5*d.Unscored > d.N+d.Unscored }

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

// A Margin answers whether arm B is no more than Margin worse than arm A, overall.
type Margin struct {
	Margin float64       `json:"margin"`
	Answer MarginOutcome `json:"answer"`
	// Failures reports that it is missing scores that leave the question open.
	// Uneven is set if unscored outputs are among them.
	Failures bool    `json:"open_for_failures,omitempty"`
	Uneven   *Uneven `json:"uneven_unscored,omitempty"`
	// Episodes is about how many would settle it otherwise, at the delta seen.
	Episodes int `json:"episodes,omitempty"`
}

// A MarginOutcome is the answer to a [Margin].
type MarginOutcome string

// The answers.
const (
	WithinMargin MarginOutcome = "within"
	BeyondMargin MarginOutcome = "beyond"
	MarginOpen   MarginOutcome = "inconclusive"
)

// margin holds the interval against the margin. As with any verdict, the side
// that it favours must still win with its missing scores counted against it.
func (m measure) margin(pairs []pair, margin float64, seen *Delta, o stats.Options) *Margin {
	result, headStart := &Margin{Margin: margin, Answer: MarginOpen}, margin
	if m.Better == Lower {
		headStart = -margin
	}
	side := func(low, high float64) Verdict { return m.Better.verdict(Round(low+headStart), Round(high+headStart)) }
	leans := side(seen.Delta, seen.Delta)
	c, _ := m.against(leans)
	floored := m.estimate(pairs, c, o)
	answered := seen.N >= stats.MinEpisodes && leans != Inconclusive && side(seen.Low, seen.High) == leans
	if answered && side(floored.Low, floored.High) == leans {
		result.Answer = map[Verdict]MarginOutcome{Better: WithinMargin, Worse: BeyondMargin}[leans]
		return result
	}
	turned := side(floored.Delta, floored.Delta) != leans
	if answered || turned {
		result.Failures, result.Uneven = true, m.uneven(leans)
	}
	if !turned && seen.N > 1 && !m.apart {
		diffs := differences(m.changes(pairs, c))
		result.Episodes = max(stats.Needed(diffs, floored.Delta+headStart, o), floored.N+1)
	}
	return result
}

// confirms reports whether the measure gives the comparison's answer.
func (m measure) confirms(c *Comparison, pairs []pair, o stats.Options) bool {
	if c.Margin != nil {
		return m.margin(pairs, c.Margin.Margin, c.Overall, o).Answer == c.Margin.Answer
	}
	return m.compare(pairs, o).Verdict == c.Overall.Verdict
}

// Settled reports whether the run's question is answered well enough to stop paying.
func (c *Comparison) Settled() bool {
	if c.Margin != nil {
		return c.reliable() && c.Margin.Answer != MarginOpen
	}
	return c.hasVerdict()
}

func (c *Comparison) hasVerdict() bool { return c.reliable() && c.Overall.Verdict != Inconclusive }

// reliable reports that there are scores, and that those which are missing could not turn the answer.
func (c *Comparison) reliable() bool {
	return c.Overall != nil && !c.Overall.oftenUnscored() && !c.needsUnscored
}

// A WinRate is a pairwise delta seen as arm B's share of wins, with a tie as half.
type WinRate struct {
	Rate float64 `json:"rate"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Position is the share of choices that changed when the outputs were swapped.
	Position float64 `json:"position_decided"`
}

// Mirror returns the rival's side of a pairwise scoring: a win is a loss. The
// calls and the evidence stay with the original.
func (s Scoring) Mirror() Scoring {
	s.Calls, s.Scores = nil, slices.Clone(s.Scores)
	for i, score := range s.Scores {
		s.Scores[i] = Score{Dimension: score.Dimension, Value: Round(1 - score.Value), Reason: score.Reason}
	}
	return s
}

// winRate follows from the delta, since the two arms' shares add up to 1.
func (m measure) winRate(d *Delta, pairs []pair) *WinRate {
	var position mean
	for _, p := range pairs {
		for _, r := range p.b.rows {
			if r.position != nil {
				position.add(r.position[m.b])
			}
		}
	}
	share := func(delta float64) float64 { return Round((1 + delta) / 2) }
	return &WinRate{share(d.Delta), share(d.Low), share(d.High), Round(position.sum / float64(max(position.n, 1)))}
}
