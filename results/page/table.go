package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// An episodeTable is a run's episode table, by column, with every figure already
// spelled. A page only sorts, filters and shows it.
type episodeTable struct {
	Episodes []string  `json:"episodes"`
	Columns  []*column `json:"columns"`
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

	index map[figure]int32
}

// A figure is a value to sort by and its text.
type figure struct {
	Value float64 `json:"value"`
	Text  string  `json:"text"`
	// Way says how a change went: up is for the better, down for the worse, or same or moved.
	Way string `json:"way,omitempty"`
}

// newEpisodeTable lays out the episodes of a tally.
func newEpisodeTable(t *results.Tally, r *results.Report) *episodeTable {
	var arms []string
	for _, arm := range t.Manifest.VerdictArms() {
		arms = append(arms, arm.Name)
	}
	s := &episodeTable{Episodes: t.EpisodeIDs(arms)}
	if len(s.Episodes) == 0 && t.Manifest.Below != nil {
		arms = []string{t.Manifest.Selector().Name}
		s.Episodes = t.EpisodeIDs(arms)
	}
	for _, field := range t.Manifest.By {
		c := s.column("group", field, results.Dimension{})
		for row, id := range s.Episodes {
			c.set(row, figure{Text: t.GroupOf(id, field)})
		}
	}
	for _, arm := range arms {
		s.addArm(t, arm)
	}
	for _, contrast := range shownContrasts(t.Manifest, r) {
		for d, changes := range t.Changes(contrast) {
			s.addChanges(contrast, d, changes)
		}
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
	c := &column{Kind: kind, Name: name, Dimension: d, Cells: slices.Repeat([]int32{-1}, len(s.Episodes)), index: map[figure]int32{}}
	s.Columns = append(s.Columns, c)
	return c
}

func (c *column) set(row int, f figure) { c.spell(row, f, func(float64) string { return f.Text }) }

// spell puts a figure into a row, and words it only if it is new.
func (c *column) spell(row int, f figure, text func(float64) string) {
	if math.IsNaN(f.Value) {
		return
	}
	f.Value = results.Round(f.Value)
	i, ok := c.index[f]
	if !ok {
		i = int32(len(c.Figures))
		c.index[f] = i
		c.Figures = append(c.Figures, figure{f.Value, text(f.Value), f.Way})
	}
	c.Cells[row] = i
}

func (s *episodeTable) addArm(t *results.Tally, arm string) {
	var scores []*column
	var spellings []func(float64) string
	for _, scorer := range t.Manifest.Arm(arm).Scorers {
		for _, d := range scorer.Dimensions {
			scores, spellings = append(scores, s.column("score", arm, d)), append(spellings, scoreWords(d, scorer.Relative))
		}
	}
	var none results.Dimension
	costs, times, problems := s.column("cost", arm, none), s.column("latency", arm, none), s.column("problem", arm, none)
	for row, id := range s.Episodes {
		o := t.EpisodeSummary(arm, id)
		for i, c := range scores {
			c.spell(row, figure{Value: o.Scores[i]}, spellings[i])
		}
		if o.Usage.Calls > 0 && o.Usage.Cost != nil {
			costs.spell(row, figure{Value: *o.Usage.Cost}, words.USD)
		}
		if o.Millis >= 1 {
			times.spell(row, figure{Value: math.Floor(o.Millis)}, spell.Duration)
		}
		if o.Failed+o.Unscored+o.Unfinished > 0 {
			problems.set(row, problem(o))
		}
	}
}

// scoreWords spells a score as a word where its scale has one.
func scoreWords(d results.Dimension, relative bool) func(float64) string {
	var words map[float64]string
	if relative {
		words = map[float64]string{0: "loss", 0.5: "tie", 1: "win"}
	} else if d.Scale == results.PassFail && d.Better == results.Higher {
		words = map[float64]string{0: "fail", 1: "pass"}
	}
	return func(v float64) string { return cmp.Or(words[v], spell.Number(v)) }
}

// problem names the gravest thing that went wrong.
func problem(o results.EpisodeSummary) figure {
	n, f := o.Unfinished, figure{Value: 1, Text: "unfinished"}
	if o.Failed > 0 {
		n, f = o.Failed, figure{Value: 3, Text: "failed"}
	} else if o.Unscored > 0 {
		n, f = o.Unscored, figure{Value: 2, Text: "unscored"}
	}
	if o.Trials > 1 {
		f.Text += fmt.Sprintf(" in %d of %d", n, o.Trials)
	}
	return f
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
		c.spell(row, figure{Value: change, Way: spell.Way(d.Better, change)}, spell.Signed)
	}
}

// byInterest lists the episodes that a reader is likeliest to open first: in
// turn, one that went wrong, one that fell, one that rose and one that scored low.
func (s *episodeTable) byInterest() []string {
	var rankings [][]int
	for _, c := range s.Columns {
		switch overall := c.Dimension.Name == results.Overall; {
		case c.Kind == "problem", c.Kind == "score" && overall && c.Dimension.Better == results.Lower:
			rankings = append(rankings, c.rank(-1))
		case c.Kind == "score" && overall:
			rankings = append(rankings, c.rank(1))
		case c.Kind == "change" && overall:
			rankings = append(rankings, c.rank(1), c.rank(-1))
		}
	}
	ids, taken := make([]string, 0, len(s.Episodes)), make([]bool, len(s.Episodes))
	take := func(row int) {
		if !taken[row] {
			ids, taken[row] = append(ids, s.Episodes[row]), true
		}
	}
	for i := range s.Episodes {
		for _, rows := range rankings {
			if i < len(rows) {
				take(rows[i])
			}
		}
	}
	for row := range s.Episodes {
		take(row)
	}
	return ids
}

// rank lists the rows that have a figure, by sign times its value.
func (c *column) rank(sign float64) []int {
	var rows []int
	for row, i := range c.Cells {
		if i >= 0 {
			rows = append(rows, row)
		}
	}
	value := func(row int) float64 { return sign * c.Figures[c.Cells[row]].Value }
	slices.SortFunc(rows, func(x, y int) int { return cmp.Or(cmp.Compare(value(x), value(y)), x-y) })
	return rows
}
