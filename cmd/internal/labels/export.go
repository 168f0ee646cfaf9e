package labels

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/calibration"
	"github.com/exp/exp/results/sheet"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/judge"
)

// DefaultRows is the size of a sheet unless told otherwise: outputs or, in an A/B run, episodes.
const DefaultRows = 30

// subject is the heading of an output.
const subject = "text to rate"

// Options say what goes into a sheet, and how it is read.
type Options struct {
	// Rubric chooses among a run's judges.
	Rubric string
	// Settings are needed for traces.
	Settings *config.Config
	Seed     uint64

	// Context replaces the fields that the judge was shown.
	Context []string
	Rows    int

	// Rival is a second run, whose judge is compared with the first's.
	Rival     *results.Archive
	Threshold *float64
}

// Export writes a new label sheet. It never replaces a file.
func Export(a *results.Archive, path string, o Options) (calibration.Export, error) {
	ext := strings.ToLower(filepath.Ext(path))
	done := calibration.Export{Run: a.Ref(), Sheet: path, Page: ext == ".html" || ext == ".htm"}
	if !done.Page && ext != ".csv" {
		return done, fmt.Errorf("--export %s: end its name in .html for a page, or in .csv for a spreadsheet", path)
	}
	j, err := choose(a, o)
	if err != nil {
		return done, err
	}
	run, err := gather(a, j, nil)
	if err != nil {
		return done, err
	}
	var chosen []*output
	if len(j.contrasts) > 0 {
		chosen, done.Episodes = run.draw(run.mainContrast(), cmp.Or(o.Rows, DefaultRows), o.Seed)
	} else {
		chosen = run.sample(cmp.Or(o.Rows, DefaultRows), o.Seed)
	}
	if len(chosen) == 0 {
		return done, fmt.Errorf("the run %s has no scored output", done.Run)
	}
	done.Rows, done.Outputs = len(chosen), len(run.outputs.list())
	s, err := run.layOut(chosen, o.Context)
	if err != nil {
		return done, err
	}
	var file bytes.Buffer
	if done.Page {
		err = s.WritePage(&file, filepath.Base(path[:len(path)-len(ext)]))
	} else {
		err = s.WriteCSV(&file)
	}
	if err != nil {
		return done, err
	}
	return done, create(path, &file)
}

// named lists the run's graders, or the one that the options name.
func named(a *results.Archive, o Options) ([]*grader, error) {
	all, err := graders(a, o.Settings)
	if err != nil || o.Rubric == "" {
		return all, err
	}
	if i := slices.IndexFunc(all, func(j *grader) bool { return strings.EqualFold(j.Name, o.Rubric) }); i >= 0 {
		return all[i : i+1], nil
	}
	return nil, whichOf(all)
}

// choose needs no name for a run's only grader, or its only rubric.
func choose(a *results.Archive, o Options) (*grader, error) {
	all, err := named(a, o)
	switch {
	case err != nil:
		return nil, err
	case len(all) == 1, all[0].rubric != nil && !slices.ContainsFunc(all[1:], func(j *grader) bool { return j.rubric != nil }):
		return all[0], nil
	}
	return nil, whichOf(all)
}

func whichOf(all []*grader) error {
	var names []string
	for _, j := range all {
		names = append(names, j.Name)
	}
	return fmt.Errorf("a sheet is for one of the run's judges; choose with --rubric: %s", strings.Join(names, ", "))
}

// mainContrast is the one that the run's report leads with, if that is the grader's.
func (run *judged) mainContrast() results.Contrast {
	if len(run.contrasts) > 1 && !run.Relative {
		r, err := run.Report()
		if err == nil && r.Comparison != nil && slices.Contains(run.contrasts, r.Contrast) {
			return r.Contrast
		}
	}
	return run.contrasts[0]
}

func (run *judged) layOut(chosen []*output, context []string) (sheet.Sheet, error) {
	s := sheet.Sheet{Rows: make([]sheet.Row, len(chosen))}
	if run.rubric != nil {
		s.Description = strings.TrimSpace(run.rubric.Description)
	}
	place, episodes := map[*output]int{}, map[string]bool{}
	for i, o := range chosen {
		place[o], episodes[o.Episode] = i, true
	}
	absent := slices.Clone(context)
	err := run.walk(run.Archive, func(id string) bool { return episodes[id] }, func(v view) {
		texts, _ := v.texts()
		o := run.outputs.of(digest(textDigits, texts...), v.trial.Episode)
		if i, ok := place[o]; ok && v.trial.Key == o.uses[0].Key {
			s.Rows[i] = run.row(v, o.asks, run.context(v, context))
			absent = slices.DeleteFunc(absent, v.in.Episode.Has)
		}
	})
	if err == nil && len(absent) > 0 {
		err = fmt.Errorf("--context: no episode in the sheet has the field %q", absent[0])
	}
	for _, q := range run.questions {
		if slices.ContainsFunc(chosen, func(o *output) bool { return slices.Contains(o.asks, q.Name) }) {
			s.Questions = append(s.Questions, q)
		}
	}
	return s, err
}

func (j *grader) row(v view, asks, context []string) sheet.Row {
	k := j.keyOf(v, context)
	k.random = len(j.contrasts) > 0
	row := sheet.Row{Key: k.String(), Asks: asks}
	background, _, _ := judge.Shown(v.in, context)
	for _, b := range background {
		row.Background = append(row.Background, sheet.Block(b))
	}
	row.Background = append(row.Background, j.demands(v)...)
	texts, _ := v.texts()
	names := []string{subject}
	if j.Relative {
		names = []string{"first text", "second text"}
	}
	for i, text := range texts {
		row.Texts = append(row.Texts, sheet.Block{Name: names[i], Text: text})
	}
	return row
}

func create(path string, content *bytes.Buffer) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and may hold someone's ratings; choose another name", path)
	} else if err != nil {
		return err
	}
	_, err = content.WriteTo(f)
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = os.Remove(path) // half a sheet would block the next try
	}
	return err
}
