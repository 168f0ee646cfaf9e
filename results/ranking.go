package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// A Standing is one arm's place among more than two.
type Standing struct {
	Arm     string `json:"arm"`
	Control bool   `json:"control,omitempty"`
	// Mean is the overall score of Episodes episodes, and nil if there is none. It counts
	// failed outputs as the worst score, which Floored says has made a difference.
	Mean     *float64 `json:"mean"`
	Episodes int      `json:"episodes"`
	Floored  bool     `json:"floored,omitempty"`
	// Delta, Low, High, N and Verdict are against the control. All arms' intervals hold at once.
	Delta   float64 `json:"delta"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	N       int     `json:"n"`
	Verdict Verdict `json:"verdict"`
	// CouldBeBest holds until the arm is shown to be worse than another, which is BeatenBy.
	CouldBeBest bool   `json:"could_be_best"`
	BeatenBy    string `json:"beaten_by,omitempty"`
	// WithinMargin means that no arm that could be best is more than the margin better.
	WithinMargin bool `json:"within_margin,omitempty"`
	// DroppedAfter is the number of episodes at which a run that stops early gave the arm up.
	DroppedAfter *int `json:"dropped_after"`
	// Cost is that of making 1,000 outputs, in US dollars, and nil when unknown.
	Cost *float64 `json:"cost_per_1000_usd"`
}

// Dropped tells when and why a run that stops early gave an arm up.
type Dropped struct {
	After    int    `json:"after"`
	BeatenBy string `json:"beaten_by"`
	// Alpha is the error rate of that look.
	Alpha float64 `json:"alpha"`
}

// rankedArms lists the control and its candidates, if there are more than two arms in all.
func (m *Manifest) rankedArms() []string {
	main, ok := m.MainContrast()
	if !ok || m.Questions.Findings {
		return nil
	}
	arms := []string{main.A}
	for _, c := range m.Contrasts {
		if c.A == main.A {
			arms = append(arms, c.B)
		}
	}
	if len(arms) <= 2 {
		return nil
	}
	return arms
}

// asOfDrop returns the tally with the error rate of the look at which one of some arms was dropped.
func (t *Tally) asOfDrop(arms ...string) *Tally {
	for _, name := range arms {
		if dropped := t.arms[name].Dropped; dropped != nil {
			then, m := *t, *t.Manifest
			m.Alpha, then.Manifest = dropped.Alpha, &m
			return &then
		}
	}
	return t
}

// An entrant is an arm that is being ranked.
type entrant struct {
	Standing
	arm     *armTally
	overall column
	// fill is what its missing scores count as.
	fill fill
}

// rank fills in the report's ranking and pick, from its comparisons with the control.
func (t *Tally) rank(r *Report, comparisons []*Comparison) {
	field := t.entrants(r)
	if field == nil {
		return
	}
	for i, e := range field {
		if dropped := e.arm.Dropped; dropped != nil {
			e.DroppedAfter, e.BeatenBy = &dropped.After, dropped.BeatenBy
		} else if at := slices.IndexFunc(field[:i], func(rival *entrant) bool { return t.beats(rival, e, field) }); at >= 0 {
			e.BeatenBy = field[at].Arm
		}
		e.CouldBeBest = e.BeatenBy == "" && e.DroppedAfter == nil
	}
	for _, e := range field {
		if margin := t.Manifest.Margin; margin > 0 && e.arm.Dropped == nil {
			e.WithinMargin = e.Mean != nil && !slices.ContainsFunc(field, func(rival *entrant) bool {
				return rival != e && rival.CouldBeBest && !leads(e, rival, -margin, t.amongAll(field))
			})
		}
		for _, c := range comparisons {
			if d := cmp.Or(c.Overall, c.OnlyFailures); c.Contrast.B == e.Arm && d != nil {
				e.Delta, e.Low, e.High, e.N, e.Verdict = d.Delta, d.Low, d.High, d.N, d.Verdict
			}
		}
		r.Ranking = append(r.Ranking, e.Standing)
	}
	pick := r.Ranking[0]
	for _, s := range r.Ranking {
		if s.WithinMargin && cheaper(s, pick) {
			pick = s
		}
	}
	if pick.Mean != nil {
		r.Pick = pick.Arm
	}
}

func cheaper(s, than Standing) bool { return s.Cost != nil && than.Cost != nil && *s.Cost < *than.Cost }

// entrants lists the arms, the best first. Those that were dropped saw other
// episodes, so they come last, by how long they lasted.
func (t *Tally) entrants(r *Report) (field []*entrant) {
	names := t.Manifest.rankedArms()
	for _, name := range names {
		arm := t.arms[name]
		m, ok := overall(shared(t.arms[names[0]], arm))
		if !ok || m.Better == Neither {
			return nil
		}
		field = append(field, &entrant{Standing: Standing{Arm: name, Control: name == names[0], Cost: r.CostPerThousand(name)}, arm: arm, overall: arm.columns[m.b]})
	}
	if field == nil {
		return nil
	}
	fillGaps(field)
	lasted := func(e *entrant) int { return cmp.Or(e.arm.Dropped, &Dropped{After: math.MaxInt}).After }
	shortfall := func(e *entrant) float64 {
		if e.Mean == nil {
			return math.Inf(1)
		}
		return e.overall.Shortfall(*e.Mean)
	}
	slices.SortStableFunc(field, func(x, y *entrant) int {
		return cmp.Or(cmp.Compare(lasted(y), lasted(x)), cmp.Compare(shortfall(x), shortfall(y)))
	})
	return field
}

// fillGaps gives each arm its mean, with its failed outputs as the worst score. So
// are its unscored ones, if it has more than chance explains beside the arm with the fewest.
func fillGaps(field []*entrant) {
	scale := field[0].overall.Dimension
	var seen []float64
	for _, e := range field {
		seen = append(seen, values(e.arm.byEpisode(), e.column())...)
	}
	if !scale.Bounded() && len(seen) > 0 {
		scale.Min, scale.Max = slices.Min(seen), slices.Max(seen)
	}
	bottom := scale.worst()
	fullest := slices.MinFunc(field, func(x, y *entrant) int { return cmp.Compare(x.unscored(), y.unscored()) })
	for _, e := range field {
		e.fill = fill{failed: bottom, unscored: math.NaN()}
		// What an outage or the cap left unfinished is not the arm's doing, and would count as unscored.
		if m, pairs := against(fullest, e); !e.unfinished() && m.withGaps(pairs, byChance).bSuspect {
			e.fill.unscored = bottom
		}
		var counted mean
		for _, episode := range e.arm.byEpisode() {
			counted.add(episode.filled(e.column(), e.fill))
		}
		e.Episodes = counted.n
		if counted.n > 0 {
			e.Mean = new(Round(counted.value()))
			e.Floored = *e.Mean != average(values(e.arm.byEpisode(), e.column()))
		}
	}
}

func (e *entrant) column() int { return e.arm.column(Overall) }

func (e *entrant) unfinished() bool {
	for _, r := range e.arm.rows {
		if r.unfinished != "" {
			return true
		}
	}
	return false
}

// unscored is the share of the arm's outputs that are.
func (e *entrant) unscored() float64 {
	var share float64
	for _, episode := range e.arm.byEpisode() {
		share += episode.doubtful(e.column())
	}
	return share / float64(len(e.arm.byEpisode())+1)
}

// against sets two arms side by side on the overall score.
func against(a, b *entrant) (measure, []pair) {
	return measure{column: a.overall, a: a.column(), b: b.column()}, pairUp(a.arm.byEpisode(), b.arm.byEpisode())
}

// amongAll gives the error rate of the verdicts. Only comparisons with the truly best
// arm can cost it its place, so the family is one for each other arm.
func (t *Tally) amongAll(field []*entrant) stats.Options {
	return stats.Options{Step: field[0].overall.Step, Alpha: t.Manifest.Alpha, Family: len(field) - 1}
}

// beats reports whether one arm is shown to be better than another. At an early look it takes less,
// and only the arms that are left count, but never so that it contradicts a verdict against the control.
func (t *Tally) beats(ahead, behind *entrant, field []*entrant) bool {
	o := t.amongAll(field)
	if m := t.Manifest; m.Alpha > 0 && m.Episodes != nil && *m.Episodes < m.Selected && !ahead.Control && !behind.Control {
		o.Alpha = stats.DropAlpha(*m.Episodes)
		for _, e := range field {
			if e.arm.Dropped != nil && e.arm.Dropped.After < *m.Episodes {
				o.Family--
			}
		}
	}
	return leads(ahead, behind, 0, o)
}

// leads reports whether one arm is shown to be better than another by more than some amount, which may be negative.
func leads(ahead, behind *entrant, by float64, o stats.Options) bool {
	m, pairs := against(behind, ahead)
	d := m.estimate(pairs, counting{a: behind.fill, b: ahead.fill}, o)
	if m.Better == Lower {
		by = -by
	}
	return d != nil && d.N >= stats.MinEpisodes && m.Better.verdict(Round(d.Low-by), Round(d.High-by)) == Better
}

// DropBeaten notes, in the manifest and the ranking, the arms that a run that stops early need pay
// for no longer. The report is that of a look, with all of its trials finished.
func (t *Tally) DropBeaten(r *Report) {
	field := t.entrants(r)
	find := func(name string) *entrant {
		return field[slices.IndexFunc(field, func(e *entrant) bool { return e.Arm == name })]
	}
	var control *Standing
	for _, s := range r.Ranking {
		// A gate would pass an arm on its few episodes, unless they show it to be worse.
		if s.CouldBeBest || s.DroppedAfter != nil || len(t.Manifest.Gates) > 0 && s.Verdict != Worse {
			continue
		}
		// A worse arm may yet be the cheapest within the margin.
		if winner := find(s.BeatenBy); t.Manifest.Margin > 0 && cheaper(s, winner.Standing) && !leads(winner, find(s.Arm), t.Manifest.Margin, t.amongAll(field)) {
			continue
		}
		if s.Control {
			control = &s
		} else {
			t.drop(r, s)
		}
	}
	awaitsVerdict := func(c *Comparison) bool { return t.arms[c.Contrast.B].Dropped == nil && !c.hasVerdict() }
	if control != nil && !slices.ContainsFunc(r.Comparisons(), awaitsVerdict) {
		t.drop(r, *control)
	}
}

func (t *Tally) drop(r *Report, s Standing) {
	r.Ranking[slices.IndexFunc(r.Ranking, func(other Standing) bool { return other.Arm == s.Arm })].DroppedAfter = t.Manifest.Episodes
	for arm := t.arms[s.Arm]; arm != nil; arm = t.arms[arm.After] {
		arm.Dropped = &Dropped{After: *t.Manifest.Episodes, BeatenBy: s.BeatenBy, Alpha: t.Manifest.Alpha}
	}
}

// chosen reports whether the ranking needs no more episodes: one arm is left, or
// the cheapest of those that are is shown to be within the margin. A gate needs all.
func (r *Report) chosen() bool {
	if len(r.Gates) > 0 {
		return false
	}
	left := slices.DeleteFunc(slices.Clone(r.Ranking), func(s Standing) bool { return s.DroppedAfter != nil })
	pick := r.Standing(r.Pick)
	mayCostLess := func(s Standing) bool { return s.Cost == nil || cheaper(s, pick) }
	return len(left) == 1 || pick.WithinMargin && !slices.ContainsFunc(left, mayCostLess)
}

// Standing returns the named arm's place in the ranking, or the zero one.
func (r *Report) Standing(arm string) Standing {
	if i := slices.IndexFunc(r.Ranking, func(s Standing) bool { return s.Arm == arm }); i >= 0 {
		return r.Ranking[i]
	}
	return Standing{}
}

// favourite is the candidate whose comparison with the control leads an experiment's report.
func (r *Report) favourite() string {
	if pick := r.Standing(r.Pick); r.Pick != "" && !pick.Control {
		return r.Pick
	}
	return r.Ranking[slices.IndexFunc(r.Ranking, func(s Standing) bool { return !s.Control })].Arm
}
