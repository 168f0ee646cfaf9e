package history

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/internal/timeline"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
)

// A Trend is one dimension's scores over time.
type Trend struct {
	Dimension string          `json:"dimension"`
	Series    []timeline.Line `json:"series"`
	// Latest is the newest complete run against the last that measured the same
	// thing. Where the two cannot be compared, NoDiff says why.
	Latest *results.Difference `json:"latest,omitempty"`
	NoDiff string              `json:"no_diff,omitempty"`
}

// ReadTrend follows the runs that the filter takes. It skips archives as [List]
// does, and leaves traces to the package production.
func ReadTrend(root string, f Filter) (t *Trend, skipped []error, err error) {
	entries, skipped, err := List(root, f)
	if err != nil {
		return nil, nil, err
	}
	entries = latestJudgings(slices.DeleteFunc(entries, Entry.IsTraces))
	t = newTrend(entries, f.Dimension)
	if before, after := LastTwo(entries); before != nil {
		if t.Latest, err = diffFolders(before.Archive, after.Archive); err != nil {
			t.NoDiff = err.Error()
		}
	}
	return t, skipped, nil
}

// A series is the levels that measure one thing.
type series struct {
	timeline.Line
	// last is the newest of its runs, and arm that run's arm.
	last Entry
	arm  entryArm
}

func newTrend(entries []Entry, dimension string) *Trend {
	var all []*series
	index := map[string]*series{}
	dataKeys := map[string]string{} // by hash, so that a dataset outlives a new name
	for _, e := range slices.Backward(entries) {
		if hash := e.Dataset.Hash; hash != "" {
			dataKeys[hash] = cmp.Or(dataKeys[hash], e.scope.data.key)
			e.scope.data.key = dataKeys[hash]
		}
		for _, arm := range e.Arms {
			if arm.Level == nil || arm.scorer.Relative { // a share of wins is no level
				continue
			}
			key := fmt.Sprintf("%q %q %s", e.Name, arm.Name, arm.recipeKey)
			for _, t := range e.scope.traits() {
				key += strconv.Quote(t.key)
			}
			if index[key] == nil {
				index[key] = &series{}
				all = append(all, index[key])
			}
			index[key].add(e, arm)
		}
	}
	slices.SortStableFunc(all, func(x, y *series) int { return cmp.Compare(x.Name, y.Name) })
	t := &Trend{Dimension: cmp.Or(dimension, results.Overall), Series: []timeline.Line{}}
	for _, s := range all {
		s.Scope = s.apartFrom(all)
		t.Series = append(t.Series, s.Line)
	}
	return t
}

func (s *series) add(e Entry, arm entryArm) {
	p := timeline.Point{
		ID: e.ID, Label: e.Label, Date: e.Date, Level: *arm.Level, Status: e.Status, Failed: arm.Failed, Offline: e.Offline,
		Rejudged: e.Origin != "", Below: e.Below, Judge: results.ServedAs(e.Models, arm.scorer.Roles), Dataset: e.Dataset.Hash,
	}
	if e.candidate != "" {
		p.Among = e.Compared
	}
	if n := len(s.Points); n > 0 {
		before := s.Points[n-1]
		if arm.scorer.Name != "" && arm.scorer.Like(s.arm.scorer) { // a suite may gain a kind of check
			before.Fingerprint = p.Fingerprint
		}
		p.Break = p.BreakFrom(before)
		for _, name := range slices.Sorted(maps.Keys(arm.recipe.texts)) {
			if was, ok := s.arm.recipe.texts[name]; ok && was != arm.recipe.texts[name] {
				p.Edited = append(p.Edited, name)
			}
		}
		if e.scope.file != s.last.scope.file {
			p.NewData = e.scope.file
		}
	}
	s.Name, s.Arm, s.Label, s.Models = e.Name, arm.Name, join(" ", arm.recipe.label, arm.recipe.flags), arm.recipe.models
	s.Points, s.last, s.arm = append(s.Points, p), e, arm
}

// apartFrom names what narrows the series, and its dataset and stage where a namesake has others.
func (s *series) apartFrom(all []*series) string {
	own := s.last.scope
	var data, stage string
	for _, other := range all {
		if other.Name == s.Name && other.last.scope.data.key != own.data.key {
			data = own.data.text
		}
		if other.Name == s.Name && other.last.scope.stage.key != own.stage.key {
			stage = own.stage.text
		}
	}
	return join(", ", data, stage, own.where.text, own.split.text, own.through.text, own.below.text, own.offline.text)
}

// latestJudgings keeps one entry for each set of outputs: its latest judging, unless
// that is unfinished or offline and an earlier one is not.
func latestJudgings(entries []Entry) []Entry {
	sound := func(e Entry) bool { return e.Status == results.Complete && !e.Offline }
	kept := map[string]int{}
	for i, e := range entries {
		key := cmp.Or(e.Origin, e.ID)
		if j, ok := kept[key]; !ok || !sound(entries[j]) && sound(e) || entries[j].Status != results.Complete && e.Status == results.Complete {
			kept[key] = i
		}
	}
	list := make([]Entry, 0, len(kept))
	for _, i := range slices.Sorted(maps.Values(kept)) {
		list = append(list, entries[i])
	}
	return list
}

func diffFolders(before, after string) (*results.Difference, error) {
	a, errA := results.Open(before)
	b, errB := results.Open(after)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	return results.Diff(a, b)
}

// Write draws scores over time, and ends with the newest run against the one before.
func (t *Trend) Write(w io.Writer, f report.Format) error {
	return report.Print(w, f, t, addTrend)
}

// HTML prints scores over time as part of a page, with a chart for each series.
func (t *Trend) HTML() template.HTML {
	d := doc.Of(t, addTrend)
	for i, b := range d {
		if name, ok := b.(doc.Title); ok {
			d[i] = doc.Heading(name) // of the latest diff; the page has a title already
		}
	}
	return d.HTML()
}

func addTrend(d *doc.Document, t *Trend) {
	const most = timeline.MaxPoints
	var once doc.Lines
	for _, s := range t.Series {
		if p := s.Points[0]; len(s.Points) == 1 && p.Among != "" { // a chart for each of many arms would bury the rest
			once = append(once, join(", ", p.ID, p.Label, p.Among))
			continue
		}
		shown := s.Points[max(len(s.Points)-most, 0):]
		made := slices.DeleteFunc(append([]string{s.Label}, s.Models...), func(part string) bool { return strings.Contains(" "+s.Arm+" ", " "+part+" ") })
		name := join(", ", s.Name, spell.ArmName(s.Arm, join(", ", made...)), s.Scope) + ": " + t.Dimension
		if len(shown) < len(s.Points) {
			name += fmt.Sprintf(" in the last %d of %s runs (--until goes back)", most, words.Count(len(s.Points)))
		}
		d.Add(doc.Heading(name), timeline.Chart{Table: timeline.PointTable(shown), Points: shown, Unit: "run"})
	}
	if len(once) > 0 {
		d.Add(doc.Heading("Runs with arms that were measured only once (exp show RUN has them)"), slices.Compact(once))
	}
	if t.NoDiff != "" {
		d.Add(doc.Heading("The newest run cannot be compared with the one before"), doc.Lines(strings.Split(t.NoDiff, "\n")))
	} else if diff := t.Latest; diff != nil {
		layout.AddDiffHead(d, diff)
		layout.AddDiffTail(d, diff)
		d.Add(doc.Lines{fmt.Sprintf("For each dimension: exp diff %s %s", diff.Before.ID, diff.After.ID)})
	}
}
