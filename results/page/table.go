package page

import (
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/names"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// An episodeTable is a run's episode table, by column, with every figure spelled, every
// outcome decided and every filter applied. A page only sorts and shows it.
type episodeTable struct {
	Episodes []string `json:"episodes"`
	// Names has, by row, those that are more or less than the id.
	Names   map[int]names.Name `json:"names"`
	Columns []*column          `json:"columns"`
	Filters []filter           `json:"filters"`
}

// A column holds each of its distinct figures once.
type column struct {
	// Kind is group, score, change, cost, latency or problem.
	Kind string `json:"kind"`
	// Name is a group's field, or else the arm. A change goes to that arm From another.
	Name      string            `json:"name"`
	From      string            `json:"from,omitempty"`
	Dimension results.Dimension `json:"dimension,omitzero"`
	Figures   []figure          `json:"figures"`
	// Cells has an index into Figures for each episode, or -1.
	Cells []int32 `json:"cells"`
	// Repeats has such cells for each repeat of a score, if there are several.
	Repeats [][]int32 `json:"repeats,omitempty"`
	// Words are the figures of the recorded scores that have a word, such as "fail".
	Words []figure `json:"words,omitempty"`
	// Spared marks the score of a control whose cases decide nothing.
	Spared bool `json:"spared,omitzero"`

	index map[figure]int32
}

// A figure is a value to sort by and its text.
type figure struct {
	Value float64 `json:"value"`
	Text  string  `json:"text"`
	// Note qualifies the text, as "in 1 of 3" does "fail".
	Note string `json:"note,omitempty"`
	// Way says how a change went: up is for the better, down for the worse, or same or moved.
	Way string `json:"way,omitempty"`
	// Outcome is that of a check or a case, or of a repeat that gave no score.
	Outcome results.Outcome `json:"outcome,omitempty"`
}

// newEpisodeTable lays out the episodes of a tally.
func newEpisodeTable(t *results.Tally, r *results.Report) *episodeTable {
	var arms []string
	for _, arm := range t.Manifest.VerdictArms() {
		arms = append(arms, arm.Name)
	}
	s := &episodeTable{Episodes: t.EpisodeIDs(arms), Names: map[int]names.Name{}}
	if len(s.Episodes) == 0 && t.Manifest.Below != nil {
		arms = []string{t.Manifest.Selector().Name}
		s.Episodes = t.EpisodeIDs(arms)
	}
	for row, id := range s.Episodes {
		if name := r.Names.Of(id); name != (names.Name{ID: id}) {
			s.Names[row] = name
		}
	}
	for _, field := range t.Manifest.By {
		c := s.column("group", field, results.Dimension{})
		for row, id := range s.Episodes {
			c.Cells[row] = c.place(figure{Text: t.GroupOf(id, field)}, nil)
		}
	}
	for _, arm := range arms {
		s.addArm(t, arm, r.Cases.Spares(arm))
	}
	for _, contrast := range shownContrasts(t.Manifest, r) {
		for d, changes := range t.Changes(contrast) {
			s.addChanges(contrast, d, changes)
		}
	}
	s.addFilters(t, r)
	if r.Cases != nil {
		s.addCaseChanges(r.Cases)
	}
	for _, c := range s.Columns {
		c.index = nil
	}
	s.Columns = slices.DeleteFunc(s.Columns, func(c *column) bool { return len(c.Figures) == 0 })
	return s
}

// shownContrasts are all or, among many arms, those that lead to the report's own comparison.
func shownContrasts(m *results.Manifest, r *results.Report) []results.Contrast {
	if r.Ranking == nil || r.Cases != nil {
		return m.Contrasts
	}
	contrasts := []results.Contrast{r.Contrast}
	for _, stage := range slices.Backward(r.Stages[:max(len(r.Stages)-1, 0)]) {
		contrasts = append(contrasts, stage.Contrast)
	}
	return contrasts
}

func (s *episodeTable) column(kind, name string, d results.Dimension) *column {
	c := &column{Kind: kind, Name: name, Dimension: d, Cells: s.emptyCells(), index: map[figure]int32{}}
	s.Columns = append(s.Columns, c)
	return c
}

func (s *episodeTable) emptyCells() []int32 { return slices.Repeat([]int32{-1}, len(s.Episodes)) }

// place returns the cell for a figure. One without a text gets it from text, and only if it is new.
func (c *column) place(f figure, text func(float64) string) int32 {
	if math.IsNaN(f.Value) {
		return -1
	}
	f.Value = results.Round(f.Value)
	i, ok := c.index[f]
	if !ok {
		i = int32(len(c.Figures))
		c.index[f] = i
		if f.Text == "" && text != nil {
			f.Text = text(f.Value)
		}
		c.Figures = append(c.Figures, f)
	}
	return i
}

// at returns a row's figure, or the zero one.
func (c *column) at(row int) figure {
	if c.Cells[row] < 0 {
		return figure{}
	}
	return c.Figures[c.Cells[row]]
}

func (s *episodeTable) addArm(t *results.Tally, arm string, spared bool) {
	var scores []scoreColumn
	for _, scorer := range t.Manifest.Arm(arm).Scorers {
		for _, d := range scorer.Dimensions {
			c := s.scoreColumn(arm, scorer, d, t.Manifest.Repeats)
			c.Spared = spared
			scores = append(scores, c)
		}
	}
	var none results.Dimension
	costs, times, problems := s.column("cost", arm, none), s.column("latency", arm, none), s.column("problem", arm, none)
	for row, id := range s.Episodes {
		o := t.EpisodeSummary(arm, id)
		var repeats []results.EpisodeSummary
		for n := 1; n <= t.Manifest.Repeats && t.Manifest.Repeats > 1; n++ {
			repeats = append(repeats, t.TrialSummary(results.Key{Episode: id, Arm: arm, Repeat: n}))
		}
		for i, c := range scores {
			c.fill(row, i, o, repeats)
		}
		if o.Usage.Calls > 0 && o.Usage.Cost != nil {
			costs.Cells[row] = costs.place(figure{Value: *o.Usage.Cost}, words.USD)
		}
		if o.Millis >= 1 {
			times.Cells[row] = times.place(figure{Value: math.Floor(o.Millis)}, spell.Duration)
		}
		if f := problem(o); f.Text != "" {
			problems.Cells[row] = problems.place(f, nil)
		}
	}
}

func (s *episodeTable) addChanges(contrast results.Contrast, d results.Dimension, changes []results.Change) {
	c := s.column("change", contrast.B, d)
	c.From = contrast.A
	row := 0
	for _, x := range changes {
		for s.Episodes[row] != x.Episode { // both are in order
			row++
		}
		change := results.Round(x.B - x.A)
		c.Cells[row] = c.place(figure{Value: change, Way: spell.Way(d.Better, change)}, spell.Signed)
	}
}
