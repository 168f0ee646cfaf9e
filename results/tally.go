package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/exp/exp/results/internal/figures"
)

// A Tally keeps the numbers of a run's trials and none of their text, so that
// a large run fits in memory. It is not safe for concurrent use.
type Tally struct {
	Manifest *Manifest
	arms     map[string]*armTally
	groups   map[string]map[string]string // by episode, then field
	served   []servedModel
}

// A servedModel is the name under which a role's model answered.
type servedModel struct{ role, name string }

// maxServed is how many of them a row's bits can tell apart.
const maxServed = 64

// servedBy lists the names that answered a role in the trials that stand.
func (t *Tally) servedBy(role string) (names []string) {
	var bits uint64
	for _, arm := range t.arms {
		for _, r := range arm.rows {
			bits |= r.served
		}
	}
	for i, s := range t.served {
		if s.role == role && bits&(1<<i) != 0 {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	return names
}

// An armTally is a table with a row for each trial and a column for each dimension.
type armTally struct {
	*Arm
	columns       []column
	rows          map[Key]*row
	keepsEvidence bool
	// untested holds finished trials apart from the rows, so that no figure but the cost sees them.
	untested map[Key]untestedRow
	// episodes is the rows by episode, in the order of their ids; nil after a change.
	episodes []episode
}

type column struct {
	Dimension
	scorer   *Scorer
	evidence Evidence
}

// NewTally returns an empty tally for the manifest's arms.
func NewTally(m *Manifest) *Tally {
	t := &Tally{
		Manifest: m, arms: map[string]*armTally{},
		groups: map[string]map[string]string{},
	}
	for i := range m.Arms {
		arm := &armTally{Arm: &m.Arms[i], rows: map[Key]*row{}, untested: map[Key]untestedRow{}, keepsEvidence: m.Questions.aboutEachArm()}
		for j := range arm.Scorers {
			for _, d := range arm.Scorers[j].Dimensions {
				arm.columns = append(arm.columns, column{Dimension: d, scorer: &arm.Scorers[j]})
			}
		}
		t.arms[arm.Name] = arm
	}
	return t
}

// Add counts a trial, in place of any earlier one with its key.
func (t *Tally) Add(trial *Trial) error {
	arm := t.arms[trial.Arm]
	if arm == nil {
		return fmt.Errorf("a trial of the unknown arm %q", trial.Arm)
	}
	r := &row{
		Key: trial.Key, remarks: &remarks{failure: trial.Failure, unfinished: trial.Unfinished, outage: trial.Outage, redrawn: trial.Redrawn},
		values: slices.Repeat([]float64{math.NaN()}, len(arm.columns)),
		effort: &effort{millis: trial.Millis, length: utf8.RuneCountInString(trial.Output)},
	}
	if len(trial.Exempt) > 0 {
		for _, c := range arm.columns {
			r.exempt = append(r.exempt, slices.Contains(trial.Exempt, c.Name))
		}
	}
	if r.length > 0 { // outputs without text are not the same text
		r.output = figures.Hash(trial.Output)
	}
	for _, m := range trial.Transcript { // nor are the last words of different conversations
		if !m.Given && trial.Failure == "" && (m.Content != trial.Output || len(m.ToolCalls) > 0) {
			r.output = figures.Hash(fmt.Sprint(r.output), m.Content, string(m.ToolCalls))
		}
	}
	for i := range trial.Calls {
		c := &trial.Calls[i]
		t.call(r, c)
		r.redrawn = r.redrawn || c.Redrawn
		r.cutOff = r.cutOff || c.CutOff
		if !c.Lost {
			r.making.countInFull(c)
			if c.Request != "" {
				r.requests += figures.Hash(c.Request)
			}
		}
	}
	if trial.Program != nil && len(trial.Calls) == 0 {
		r.making.unpriced++
	}
	for _, s := range trial.Scorings {
		for i := range s.Calls {
			t.call(r, &s.Calls[i])
			if s.Calls[i].Rejected != "" && !s.Calls[i].Lost {
				r.rejected++
			}
		}
		if trial.Unfinished == "" {
			if err := arm.enter(r, s, missingItems(trial.Output, s)); err != nil {
				return err
			}
		}
	}
	if len(trial.Groups) > 0 {
		t.groups[trial.Episode] = trial.Groups
	}
	r.shrink()
	arm.place(r, trial.Untested)
	return nil
}

func (t *Tally) call(r *row, c *Call) {
	r.paid.pay(c)
	r.saved.add(c)
	if c.CutAt > 0 {
		r.capped++
		r.cappedCost += *cmp.Or(c.Cost, &c.Estimate)
	}
	if c.Served == "" {
		return
	}
	i := slices.Index(t.served, servedModel{c.Role, c.Served})
	if i < 0 && len(t.served) < maxServed {
		i, t.served = len(t.served), append(t.served, servedModel{c.Role, c.Served})
	}
	if i >= 0 {
		r.served |= 1 << i
	}
}

// enter puts a scoring into a row, averaging over the items of a list.
func (a *armTally) enter(r *row, s Scoring, missing float64) error {
	if s.Error != "" {
		r.unscored = append(r.unscored, s.Error)
		r.errored = append(r.errored, make([]bool, len(a.columns)-len(r.errored))...)
	}
	for i := range a.columns {
		c := &a.columns[i]
		if c.scorer.Name != s.Scorer {
			continue
		}
		if c.scorer.Fingerprint != s.Fingerprint {
			return fmt.Errorf("episode %s was scored by another judge (%s) than the run's (%s)", r.Episode, s.Fingerprint, c.scorer.Fingerprint)
		}
		var m mean
		for _, score := range s.Scores {
			if score.Dimension != c.Name {
				continue
			}
			m.add(score.Value)
			if a.keepsEvidence {
				c.keepEvidence(Evidence{r.Episode, r.Repeat, score})
			}
			if c.scorer.Relative {
				r.position = append(r.position, make([]float64, len(a.columns)-len(r.position))...)
				r.position[i] = score.Position
			}
		}
		r.values[i] = m.value()
		if s.Error != "" {
			r.errored[i] = true
		}
		if missing > 0 {
			r.markMissing(i, missing)
		}
	}
	for _, score := range s.Scores {
		if score.Quote != "" {
			r.quotes++
		}
		if score.QuoteNotFound {
			r.notFound++
		}
	}
	return nil
}

// Finished reports whether the trial needs no more work.
func (t *Tally) Finished(k Key) bool {
	r := t.arms[k.Arm].rows[k]
	return r != nil && r.unfinished == "" || t.arms[k.Arm].untested[k].row != nil
}

// Value returns an episode's mean score in one arm.
func (t *Tally) Value(arm, id, dimension string) (float64, bool) {
	col := t.arms[arm].column(dimension)
	if col < 0 {
		return math.NaN(), false
	}
	v := t.episode(arm, id).value(col, math.NaN())
	return v, !math.IsNaN(v)
}

// episode finds one episode's rows without sorting them all.
func (t *Tally) episode(arm, id string) episode {
	e := episode{id: id}
	for repeat := 1; repeat <= t.Manifest.Repeats; repeat++ {
		if r := t.arms[arm].rows[Key{id, arm, repeat}]; r != nil {
			e.rows = append(e.rows, r)
		}
	}
	return e
}

// Spent is what the run has paid, in US dollars.
func (t *Tally) Spent() float64 {
	m := meter{nanoUSD: nano(t.Manifest.Unrecorded)}
	for _, arm := range t.arms {
		for _, r := range arm.rows {
			m.nanoUSD += r.paid.nanoUSD
		}
		for _, r := range arm.untested {
			m.nanoUSD += r.paid.nanoUSD
		}
	}
	return float64(m.nanoUSD) / 1e9
}

// column returns the index of a dimension, or -1.
func (a *armTally) column(dimension string) int {
	return slices.IndexFunc(a.columns, func(c column) bool { return c.Name == dimension })
}

// byEpisode sorts, so that no figure depends on which trial finished first.
func (a *armTally) byEpisode() []episode {
	if a.episodes != nil {
		return a.episodes
	}
	rows := slices.SortedFunc(maps.Values(a.rows), func(x, y *row) int {
		return cmp.Or(cmp.Compare(x.Episode, y.Episode), cmp.Compare(x.Repeat, y.Repeat))
	})
	for start, end := 0, 1; end <= len(rows); end++ {
		if end == len(rows) || rows[end].Episode != rows[start].Episode {
			a.episodes = append(a.episodes, episode{rows[start].Episode, rows[start:end]})
			start = end
		}
	}
	return a.episodes
}

// EpisodeIDs lists, in order, the episodes that have a trial in any of the arms.
func (t *Tally) EpisodeIDs(arms []string) []string {
	var ids []string
	for _, arm := range arms {
		for _, e := range t.arms[arm].byEpisode() {
			ids = append(ids, e.id)
		}
		ids = append(ids, t.arms[arm].untestedIDs(Unchecked)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// untitled has every episode, for a run that has no records to take titles from.
func (t *Tally) untitled() map[string]string {
	titles := map[string]string{}
	for _, id := range t.EpisodeIDs(slices.Collect(maps.Keys(t.arms))) {
		titles[id] = ""
	}
	return titles
}

// GroupOf returns an episode's value of a field that the run is broken down by.
func (t *Tally) GroupOf(id, field string) string { return t.groups[id][field] }
