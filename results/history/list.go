// Package history reads many archives at once: the list of runs, and their scores over time.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
)

// A Filter says which runs to list. The zero Filter takes all.
type Filter struct {
	// Name and Label are a run's, in any letter case.
	Name, Label string
	results.Period
	// Dimension is the one whose levels are read; the default is [Overall].
	Dimension string
	// Admit, if set, is asked before anything of an archive is read, for several
	// at a time. One that it refuses is skipped.
	Admit func(id string) error
}

// An Entry is the little that a listing knows of one run.
type Entry struct {
	// ID is the archive's path in the results folder.
	ID     string         `json:"id"`
	Name   string         `json:"name"`
	Label  string         `json:"label,omitempty"`
	Kind   results.Kind   `json:"kind"`
	Status results.Status `json:"status"`
	// Date is when the outputs were made. It is Started unless the run only judged them again.
	Date    time.Time `json:"date"`
	Started time.Time `json:"started"`
	// Origin is the id of the run whose outputs this one judged again.
	Origin  string          `json:"origin,omitempty"`
	Offline bool            `json:"offline,omitempty"`
	Dataset results.Dataset `json:"dataset"`
	// Compared says what the arms were, and Scope which episodes and stage they were measured on.
	Compared string `json:"compared,omitempty"`
	Scope    string `json:"scope,omitempty"`
	// Pick is the arm that a ranking chose.
	Pick string `json:"pick,omitempty"`
	// Below is the threshold that selected the episodes.
	Below *float64 `json:"below,omitempty"`
	// Overall is the result of the run's main contrast, if it has one.
	Overall *results.Delta      `json:"overall"`
	Arms    []entryArm          `json:"arms"`
	Models  []results.RoleModel `json:"models,omitempty"`
	Usage   results.Usage       `json:"usage"`
	// Archive is the run's folder.
	Archive string `json:"archive"`

	scope scope
	// outputs is the same for all judgings of one run's outputs.
	outputs string
	// candidate names the arm that Overall is about, in a run that has several.
	candidate string
}

// IsTraces reports that the archive holds production's traces, and no run.
func (e Entry) IsTraces() bool { return e.Kind == results.Traces }

// An entryArm is an arm's level on the dimension that was asked for.
type entryArm struct {
	Name   string `json:"name"`
	Label  string `json:"label,omitempty"`
	Failed int    `json:"failed,omitempty"`
	// Level is nil where the arm has no such score.
	Level *results.Level `json:"level"`

	scorer    results.Scorer // that gave the level
	recipe    recipe
	recipeKey string
}

// List reads the runs under root, the newest first. An archive that cannot be
// read is left out, and named in skipped.
func List(root string, f Filter) (entries []Entry, skipped []error, err error) {
	ids, err := results.IDs(root)
	if err != nil {
		return nil, nil, err
	}
	read, errs := make([]*Entry, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() error {
			read[i], errs[i] = f.read(root, id)
			return nil
		})
	}
	err = group.Wait()
	entries = make([]Entry, 0, len(ids))
	for i, e := range read {
		if errs[i] != nil {
			skipped = append(skipped, fmt.Errorf("skipped %s: %w", ids[i], errs[i]))
		} else if e != nil {
			entries = append(entries, *e)
		}
	}
	slices.SortFunc(entries, func(x, y Entry) int {
		return cmp.Or(y.Date.Compare(x.Date), y.Started.Compare(x.Started), cmp.Compare(y.ID, x.ID))
	})
	return entries, skipped, err
}

// read returns nil for a run that the filter leaves out.
func (f Filter) read(root, id string) (*Entry, error) {
	if f.Admit != nil {
		if err := f.Admit(id); err != nil {
			return nil, err
		}
	}
	a, err := results.OpenBrief(filepath.Join(root, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no " + results.ManifestFile)
	} else if err != nil {
		return nil, err
	}
	switch {
	case f.Name != "" && !strings.EqualFold(f.Name, a.Manifest.Name),
		f.Label != "" && !strings.EqualFold(strings.TrimSpace(f.Label), labelOf(a)),
		!f.Holds(a.Source().Started.Format(time.DateOnly)):
		return nil, nil
	}
	return newEntry(a, id, cmp.Or(f.Dimension, results.Overall))
}

func labelOf(a *results.Archive) string {
	return strings.TrimSpace(cmp.Or(a.Manifest.Label, a.Source().Label))
}

func newEntry(a *results.Archive, id, dimension string) (*Entry, error) {
	m, source := &a.Manifest, a.Source()
	r, err := a.Excerpt(dimension)
	if err != nil {
		return nil, err
	}
	e := &Entry{
		ID: id, Name: m.Name, Label: labelOf(a), Kind: m.Kind, Status: r.Status, Date: source.Started, Started: m.Started,
		Offline: slices.ContainsFunc(r.Models, results.RoleModel.Offline), Dataset: m.Dataset, Below: source.Below,
		Arms: []entryArm{}, Models: r.Models, Usage: r.Usage, Archive: a.Dir, outputs: source.ID + source.Token,
	}
	e.scope, e.Compared = scopeOf(source, e.Offline), compared(source)
	if !e.IsTraces() {
		e.Scope = join(", ", e.scope.data.text, e.scope.said.text, e.scope.where.text, e.scope.split.text, e.scope.through.text, e.scope.below.text)
	}
	if a.Origin != nil {
		e.Origin = a.Origin.ID
	}
	if r.Comparison != nil {
		e.Overall = r.Overall
	}
	if main, ok := m.MainContrast(); ok && len(heads(m)) > 2 && !m.Questions.Findings {
		// Older excerpts do not say whose delta they hold, and it is then the first candidate's.
		e.candidate = cmp.Or(cmp.Or(r.Comparison, &results.Comparison{}).Contrast.B, main.B)
		e.Pick = r.Pick
	}
	for _, arm := range r.Arms {
		if arm.Phase != "" {
			continue
		}
		listed := newEntryArm(arm, m.Arm(arm.Name), dimension)
		if made := source.Arm(arm.Name); made != nil {
			listed.recipe = recipeOf(source, made)
		}
		if m.Questions.Findings { // its label names the rubric, which is the last judging's
			listed.recipe.label = arm.Label
		}
		listed.recipeKey = listed.recipe.key()
		e.Arms = append(e.Arms, listed)
	}
	return e, nil
}

func newEntryArm(summary results.ArmSummary, declared *results.Arm, dimension string) entryArm {
	arm := entryArm{Name: summary.Name, Label: summary.Label, Failed: summary.Failed}
	i := slices.IndexFunc(summary.Levels, func(l results.Level) bool { return strings.EqualFold(l.Name, dimension) })
	if i < 0 {
		return arm
	}
	arm.Level = new(summary.Levels[i])
	arm.Level.Worst = nil
	for _, s := range cmp.Or(declared, &results.Arm{}).Scorers {
		if s.Name == arm.Level.Scorer {
			arm.scorer = s
		}
	}
	return arm
}

// NoneIn says that the filter found nothing in a results folder.
func (f Filter) NoneIn(root string) string {
	s := "there are no runs in " + root
	for _, part := range [][2]string{{" named ", f.Name}, {" labelled ", f.Label}, {" since ", f.First}, {" until ", f.Last}, {" with scores for ", f.Dimension}} {
		if part[1] != "" {
			s += part[0] + part[1]
		}
	}
	return s
}

// WriteList prints a listing of archives, each with its headline result.
func WriteList(w io.Writer, f report.Format, entries []Entry) error {
	return report.Print(w, f, entries, addRuns)
}

// A runTable is a listing, whose ids a page links.
type runTable struct{ doc.Table }

func addRuns(d *doc.Document, entries []Entry) {
	if len(entries) == 0 {
		return
	}
	t := doc.Table{Align: "lllrlrlll", Header: []string{"run", "", "overall (95% interval)", "n", "verdict", "cost", "status", "label", "what"}}
	for _, e := range entries {
		rows := headline(e)
		rows[0][0].Value, rows[0][5].Value = e.ID, spell.Cost(e.Usage.Cost)
		rows[0][6].Value = strings.Join(append([]string{string(e.Status)}, entryMarks(e)...), ", ")
		if e.IsTraces() { // a listing does not read them
			rows[0][2].Value, rows[0][5].Value = "", ""
		}
		rows[0] = append(rows[0], doc.Cells(words.Clip(e.Label, 60), words.Clip(join("; ", e.Compared, e.Scope), 200))...)
		for _, row := range rows {
			t.Rows = append(t.Rows, append(row, make([]doc.Cell, len(t.Header)-len(row))...))
		}
	}
	d.Add(runTable{t})
}

// headline is the run's pick or main contrast or, without one, a row for each arm.
func headline(e Entry) [][]doc.Cell {
	for _, arm := range e.Arms {
		if arm.Name == e.Pick && arm.Level != nil {
			return [][]doc.Cell{doc.Cells("", arm.Name, spell.LevelText(*arm.Level), words.Count(arm.Level.N), "pick", "", "")}
		}
	}
	if o := e.Overall; o != nil {
		row := doc.Cells("", join(" of ", "delta", e.candidate), spell.Signed(o.Delta)+" ("+spell.Interval(*o)+")", words.Count(o.N), string(o.Verdict), "", "")
		if w := o.WinRate; w != nil {
			row[1].Value, row[2].Value = "B wins", spell.Rate(w.Rate)+" ("+spell.WinInterval(w)+")"
		}
		row[4].Tone = spell.ToneOf(o.Verdict)
		return [][]doc.Cell{row}
	}
	var rows [][]doc.Cell
	for _, arm := range e.Arms {
		if arm.Level != nil {
			rows = append(rows, doc.Cells("", arm.Name, spell.LevelText(*arm.Level), words.Count(arm.Level.N), "", "", ""))
		}
	}
	if len(rows) == 0 {
		return [][]doc.Cell{doc.Cells("", "", "no score", "", "", "", "")}
	}
	return rows
}

func entryMarks(e Entry) []string {
	var marks []string
	if e.Offline {
		marks = append(marks, "offline")
	}
	if e.Origin != "" {
		marks = append(marks, "rejudges "+e.Date.Format(time.DateOnly))
	}
	return marks
}

// ListHTML prints a listing as part of a page, with a link to each run.
func ListHTML(entries []Entry) template.HTML {
	return doc.Of(entries, addRuns).HTML()
}

func (t runTable) HTML(m *doc.Markup) {
	t.HTMLWith(m, func(row, column int) bool { return layout.LinkRun(m, t.Table, row, column) })
}
