package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/figures"
	"github.com/exp/exp/results/internal/jsonl"
	"github.com/exp/exp/results/internal/portable"
)

// The files of an archive.
const (
	ManifestFile = "manifest.json"
	EpisodesFile = "episodes.jsonl"
	JournalFile  = "trials.jsonl"
	ScoresFile   = "scores.csv"
	SummaryFile  = "summary.json"
	MarkdownFile = "report.md"
	originFile   = "origin.json"
	// FiguresFile is the journal without its texts, and hashesFile the episodes without theirs.
	FiguresFile = "figures.jsonl"
	hashesFile  = "hashes.jsonl"
)

// SmallFiles are enough to list, show and compare a run that has ended.
var SmallFiles = []string{ManifestFile, originFile, SummaryFile, ScoresFile, FiguresFile, hashesFile}

// An Archive is the folder of one run.
type Archive struct {
	Dir      string
	Manifest Manifest
	// Origin is the manifest of the run that made the outputs, if this one only judged them again.
	Origin *Manifest

	// renamed has the manifest's names for arms that the journal calls otherwise.
	renamed map[string]string
}

// Source is the manifest of the run that chose the episodes and made the outputs.
func (a *Archive) Source() *Manifest { return cmp.Or(a.Origin, &a.Manifest) }

// Create makes a folder under root that no other run has, and gives the
// manifest its ID. It is not an archive until [Archive.SaveManifest].
func Create(root string, m Manifest) (*Archive, error) {
	m.Format, m.Version = Format, Version()
	day := m.Started.Format("2006-01-02")
	if err := os.MkdirAll(filepath.Join(root, day), 0o777); err != nil {
		return nil, err
	}
	base := day + "/" + m.Name + m.Started.Format("-150405")
	m.ID = base
	for n := 2; ; n++ {
		dir := filepath.Join(root, filepath.FromSlash(m.ID))
		err := os.Mkdir(dir, 0o777)
		if !errors.Is(err, fs.ErrExist) {
			return &Archive{Dir: dir, Manifest: m}, err
		}
		m.ID = fmt.Sprintf("%s-%d", base, n)
	}
}

// Open reads the manifest of the archive in dir.
func Open(dir string) (*Archive, error) { return open(dir) }

// OpenBrief is a quick [Open] for listings. It leaves out each scorer's dimensions, and has checksums for the inputs and kinds.
func OpenBrief(dir string) (*Archive, error) { return open(dir, brief) }

var brief = jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFunc(checksums), jsonv2.UnmarshalFromFunc(skip[[]Dimension])))

func skip[T any](d *jsontext.Decoder, _ *T) error { return d.SkipValue() }

func checksums(object []byte, sums *map[string]string) error {
	*sums = map[string]string{}
	var texts map[string]jsontext.Value
	err := jsonv2.Unmarshal(object, &texts, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for name, text := range texts {
		(*sums)[name] = fmt.Sprint(crc32.ChecksumIEEE(text))
	}
	return err
}

func open(dir string, options ...jsonv2.Options) (*Archive, error) {
	a := &Archive{Dir: dir}
	if err := ReadJSON(a.Path(ManifestFile), &a.Manifest, options...); err != nil {
		return nil, err
	}
	a.Manifest.upgrade()
	for _, c := range a.Manifest.Contrasts {
		if a.Manifest.Arm(c.A) == nil || a.Manifest.Arm(c.B) == nil {
			return nil, fmt.Errorf("%s is damaged: it compares arms that it does not list", a.Path(ManifestFile))
		}
	}
	if a.Manifest.Below != nil && a.Manifest.Selector() == nil {
		return nil, fmt.Errorf("%s is damaged: it has a threshold but no selection", a.Path(ManifestFile))
	}
	var origin Manifest
	if err := ReadJSON(a.Path(originFile), &origin, options...); err == nil {
		origin.upgrade()
		a.Origin = &origin
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return a, nil
}

// Path returns the path of one of the archive's files.
func (a *Archive) Path(file string) string { return filepath.Join(a.Dir, file) }

// Has reports whether one of the archive's files is there, and not empty.
func (a *Archive) Has(file string) bool {
	info, err := os.Stat(a.Path(file))
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// Lacks reports whether a file that follows from the journal is still to be written.
// Without a summary, one that is there may be that of an earlier attempt.
func (a *Archive) Lacks(file string) bool { return !a.Has(file) || !a.Has(SummaryFile) }

// Small reports that the run has ended and that its journal was left behind, as in a clone.
func (a *Archive) Small() bool {
	_, err := os.Stat(a.Path(JournalFile))
	return errors.Is(err, fs.ErrNotExist) && a.Has(SummaryFile)
}

// NeedTexts is an error for an archive that is [Archive.Small].
func (a *Archive) NeedTexts() error {
	if !a.Small() {
		return nil
	}
	return fmt.Errorf("only the small files of %s are here, and this needs its texts: copy %s and %s from where it ran", a.Manifest.ID, JournalFile, EpisodesFile)
}

// HidePaths keeps the project's folder and the user's home out of the small files that are yet to be written.
func (a *Archive) HidePaths(project string) error { return portable.Note(a.Dir, project) }

func saveJSON[T any](a *Archive, file string, v T) error {
	return a.WriteFile(file, func(w io.Writer) error {
		var text bytes.Buffer
		if err := WriteJSON(&text, v); err != nil {
			return err
		}
		_, err := w.Write(portable.Shorten(a.Dir, text.Bytes()))
		return err
	})
}

// SaveManifest writes the manifest as it now stands.
func (a *Archive) SaveManifest() error {
	return saveJSON(a, ManifestFile, a.Manifest)
}

// SaveOrigin records that the run judges again the outputs of the one that m describes.
func (a *Archive) SaveOrigin(m *Manifest) error {
	a.Origin = m
	return saveJSON(a, originFile, m)
}

// SaveResults writes the scores and the summary, which follow from the journal.
// The summary marks the run as ended, so it is written only after the scores.
func (a *Archive) SaveResults(t *Tally, r *Report) error {
	if err := a.SaveFigures(t); err != nil {
		return err
	}
	if err := saveJSON(a, SummaryFile, r); err != nil {
		return err
	}
	return a.saveExcerpt(r)
}

// SaveFigures writes the small files that hold each trial's numbers.
func (a *Archive) SaveFigures(t *Tally) error {
	return cmp.Or(a.WriteFile(ScoresFile, t.WriteScores), a.WriteFile(hashesFile, a.writeHashes), a.WriteFile(FiguresFile, t.writeFigures))
}

func (t *Tally) writeFigures(w io.Writer) error {
	enc := NewEncoder(w)
	for _, arm := range t.Manifest.Arms {
		var rows []untestedRow
		for _, e := range t.arms[arm.Name].byEpisode() {
			for _, r := range e.rows {
				rows = append(rows, untestedRow{row: r})
			}
		}
		rows = append(rows, slices.SortedFunc(maps.Values(t.arms[arm.Name].untested), func(x, y untestedRow) int {
			return cmp.Or(cmp.Compare(x.Episode, y.Episode), x.Repeat-y.Repeat)
		})...)
		for _, r := range rows {
			f := figures.Trial{
				Episode: r.Episode, Arm: r.Arm, Repeat: r.Repeat, Groups: t.groups[r.Episode], Untested: string(r.why),
				Failed: r.failure != "", Unfinished: r.unfinished != "", Outage: r.outage, Redrawn: r.redrawn, Rejected: r.rejected,
				Unscored: len(r.unscored), Errored: r.errored, Partial: r.partial, Exempt: r.exempt, Position: r.position,
				Quotes: r.quotes, NotFound: r.notFound, Millis: r.millis, Length: r.length, Output: r.output, Requests: r.requests,
			}
			f.SetValues(r.values)
			if err := enc.Encode(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// causeLeftOut stands for a message, which may quote an episode.
const causeLeftOut = "see " + JournalFile

// addSmall fills a tally from the small files. It has no costs or served models: the summary does.
func (a *Archive) addSmall(t *Tally) error {
	ended, err := a.summary()
	if err != nil {
		return err
	}
	file := FiguresFile
	switch {
	case a.Has(FiguresFile):
		err = a.addFigures(t)
	case a.Has(ScoresFile) && scoresTellAll(ended):
		file, err = ScoresFile, a.addScores(t)
		ended.Arms = slices.DeleteFunc(ended.Arms, func(arm ArmSummary) bool { return arm.Phase != "" }) // the table leaves them out
	default:
		return fmt.Errorf("%s has neither %s nor %s; where its archive is whole, this writes the second: exp resume %[1]s", a.Manifest.ID, JournalFile, FiguresFile)
	}
	if err == nil && t.lostSince(ended) != "" {
		return fmt.Errorf("%s is damaged: it lacks trials that the run finished", a.Path(file))
	}
	return err
}

func (a *Archive) addFigures(t *Tally) error {
	_, err := jsonl.Each(a.Path(FiguresFile), func(line []byte, _ jsonl.Span) error {
		var f figures.Trial
		if err := jsonv2.Unmarshal(line, &f); err != nil {
			return fmt.Errorf("the line is damaged: %w", err)
		}
		arm := t.arms[cmp.Or(a.renamed[f.Arm], f.Arm)]
		if arm == nil || !f.Fits(len(arm.columns)) {
			return errors.New("the line is damaged: it fits no arm of the run")
		}
		r := &row{
			Key: Key{f.Episode, arm.Name, f.Repeat}, values: f.Values(),
			effort:  &effort{quotes: f.Quotes, notFound: f.NotFound, millis: f.Millis, length: f.Length, output: f.Output, requests: f.Requests},
			remarks: &remarks{outage: f.Outage, redrawn: f.Redrawn, rejected: f.Rejected, errored: f.Errored, partial: f.Partial, exempt: f.Exempt, position: f.Position},
		}
		if f.Failed {
			r.failure = causeLeftOut
		}
		if f.Unfinished {
			r.unfinished = causeLeftOut
		}
		for range f.Unscored {
			r.unscored = append(r.unscored, causeLeftOut)
		}
		if f.Groups != nil {
			t.groups[f.Episode] = f.Groups
		}
		r.shrink()
		arm.place(r, Outcome(f.Untested))
		return nil
	})
	return err
}

// scoresTellAll reports that the score table is as good as the journal. It cannot tell
// a score that is missing from one that does not apply.
func scoresTellAll(r *Report) bool {
	return r.Status == Complete && !slices.ContainsFunc(r.Arms, func(arm ArmSummary) bool {
		return arm.Phase == "" && (arm.Unscored > 0 || len(arm.ScoringErrors) > 0 || r.Questions.Cases && arm.Failed > 0)
	})
}

func (a *Archive) addScores(t *Tally) error {
	return figures.EachScore(a.Path(ScoresFile), len(a.Manifest.By), func(s figures.Score) (err error) {
		arm := t.arms[cmp.Or(a.renamed[s.Arm], s.Arm)]
		if arm == nil || arm.column(s.Dimension) < 0 {
			return fmt.Errorf("the run has no %s in the arm %s", s.Dimension, s.Arm)
		}
		k := Key{s.Episode, arm.Name, s.Repeat}
		if arm.rows[k] == nil {
			arm.rows[k] = &row{Key: k, remarks: &noRemarks, effort: &noEffort, values: slices.Repeat([]float64{math.NaN()}, len(arm.columns))}
		}
		t.groups[s.Episode] = map[string]string{}
		for i, field := range a.Manifest.By {
			t.groups[s.Episode][field] = s.Groups[i]
		}
		if s.Value == FailedScore {
			arm.rows[k].remarks = &remarks{failure: causeLeftOut}
			return nil
		}
		arm.rows[k].values[arm.column(s.Dimension)], err = strconv.ParseFloat(s.Value, 64)
		return err
	})
}

// Report returns the report that the run ended with or, if it has not ended or
// its journal has lost trials since, one made from the journal.
func (a *Archive) Report() (*Report, error) {
	if a.Small() {
		return a.summary()
	}
	var e excerpt
	if ReadJSON(a.Path(excerptFile), &e) == nil && a.journalHasSize(e.JournalSize) && a.journalIsOlder() {
		if r, err := a.summary(); err == nil {
			return r, nil
		}
	}
	_, r, err := a.Snapshot()
	return r, err
}

func (a *Archive) summary() (*Report, error) {
	r := &Report{}
	if err := ReadJSON(a.Path(SummaryFile), r); err != nil {
		return nil, err
	}
	return a.locate(r), nil
}

// Snapshot returns the journal's numbers and the report that goes with them,
// from one reading of the journal.
func (a *Archive) Snapshot() (*Tally, *Report, error) {
	// The summary is written last, so one that is here now had its whole journal.
	ended, err := a.summary()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	live := ended == nil && a.Running()
	t, err := a.Tally()
	if err != nil {
		return nil, nil, err
	}
	lost := t.lostSince(ended)
	if ended != nil && (lost == "" || a.Small()) {
		return t, ended, nil
	}
	r := a.locate(t.Report())
	a.addScorecards(r)
	switch {
	case live:
		r.Status = Running
	case a.Manifest.Kind == Traces:
		r.Status = a.traceStatus()
	case lost != "" && ended.Status == Complete: // a resume mends any other
		r.Status, r.Stopped, r.Gates = Damaged, lost, nil
	}
	return t, r, nil
}

// lostSince says how many of a summary's trials the journal still has, and is empty if it has all.
func (t *Tally) lostSince(summary *Report) string {
	if summary == nil {
		return ""
	}
	var had, has int
	for _, arm := range summary.Arms {
		had += arm.Planned - arm.Unfinished
	}
	for _, arm := range t.arms {
		for k := range arm.rows {
			if t.Finished(k) {
				has++
			}
		}
	}
	if has >= had {
		return ""
	}
	return fmt.Sprintf("%s holds %d of the %d trials that the run finished", JournalFile, has, had)
}

// Mend is the way out of [Damaged].
const Mend = "Restore " + JournalFile + " from a copy, or run again: calls that are the same come from the cache"

// Damage is an error for a report that is [Damaged], and nil for any other.
func (r *Report) Damage() error {
	if r.Status != Damaged {
		return nil
	}
	return damage(r.ID, r.Stopped)
}

func damage(id, lost string) error {
	return fmt.Errorf("%s is damaged, and has lost trials: %s. %s", id, lost, Mend)
}

// checkWhole is [Report.Damage] for a tally that is at hand.
func (a *Archive) checkWhole(t *Tally) error {
	ended, _ := a.summary() // without one, nothing is known to be lost
	if lost := t.lostSince(ended); lost != "" && ended.Status == Complete && !a.Small() {
		return damage(a.Manifest.ID, lost)
	}
	return nil
}

func (a *Archive) journalHasSize(size int64) bool {
	journal, err := os.Stat(a.Path(JournalFile))
	return err == nil && size > 0 && journal.Size() == size
}

// journalIsOlder reports that there is a summary, and that nothing has written to the journal since.
func (a *Archive) journalIsOlder() bool {
	journal, errJournal := os.Stat(a.Path(JournalFile))
	summary, errSummary := os.Stat(a.Path(SummaryFile))
	return errJournal == nil && errSummary == nil && !journal.ModTime().After(summary.ModTime())
}

// locate adds to a report what a summary leaves to its folder and its manifest.
func (a *Archive) locate(r *Report) *Report {
	r.Archive, r.Questions, r.Names = a.Dir, a.Manifest.Questions, namesIn(a)
	for i := range r.Arms {
		if arm := a.Manifest.Arm(r.Arms[i].Name); arm != nil {
			r.Arms[i].Phase = arm.Phase
		}
	}
	return r
}

// FinalReport is the tally's report with all that takes the archives too: the gates
// against the baseline, which may be nil, and why each failed case failed.
func (a *Archive) FinalReport(t *Tally, baseline *Archive) *Report {
	r := t.Report()
	r.Names = namesIn(a)
	a.addScorecards(r)
	if baseline != nil {
		a.addBaselineGates(r, t, baseline)
	}
	if r.Cases != nil {
		if err := a.explainCases(r.Cases, baseline); err != nil {
			r.Warnings = append(r.Warnings, "The failed cases' reasons could not be read: "+err.Error())
		}
	}
	return r
}

// WriteFile replaces one of the archive's files whole, or not at all.
func (a *Archive) WriteFile(file string, write func(io.Writer) error) error {
	return WriteFile(a.Path(file), 0o666, write)
}

// WriteFile replaces a file whole, or not at all. A path takes one writer at a time.
func WriteFile(path string, perm fs.FileMode, write func(io.Writer) error) error {
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(f, 1<<16)
	if err := cmp.Or(write(buffer), buffer.Flush(), f.Close()); err != nil {
		_ = os.Remove(temp) // the first error is the one to report
		return err
	}
	return os.Rename(temp, path)
}

// NewEncoder returns a JSON encoder that leaves <, > and & as they are.
func NewEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// WriteJSON writes v as indented JSON with its text unescaped.
func WriteJSON[T any](w io.Writer, v T) error {
	enc := NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// ReadJSON reads a file that has a format version. It looks at that first, since a newer file may not decode.
func ReadJSON[T any](path string, v *T, options ...jsonv2.Options) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = portable.Restore(filepath.Dir(path), data)
	switch format := gjson.GetBytes(data, "format").Int(); {
	case format > Format:
		return fmt.Errorf("%s has format %d, and this exp reads up to %d: upgrade exp", path, format, Format)
	case format < 1:
		return fmt.Errorf("%s is damaged: it has no format version", path)
	}
	// Without these checks, which encoding/json does not make either, a long listing is quicker.
	err = jsonv2.Unmarshal(data, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv2.JoinOptions(options...))
	switch {
	case err == nil:
		return nil
	case !gjson.ValidBytes(data):
		return fmt.Errorf("%s is damaged: it is cut short or not JSON", path)
	}
	return fmt.Errorf("%s is damaged: %w", path, err)
}

// excerptFile holds the part of the summary that listings read. An audit's
// summary runs to hundreds of kilobytes, too much to read a thousand of.
const excerptFile = ".listing.json"

type excerpt struct {
	// SummarySize tells whether the summary is still the one that this came from.
	SummarySize int64 `json:"summary_size"`
	// JournalSize tells the same of the journal. Older archives lack it.
	JournalSize int64 `json:"journal_size,omitempty"`
	Report
}

func (a *Archive) saveExcerpt(r *Report) error {
	summary, err := os.Stat(a.Path(SummaryFile))
	if err != nil {
		return err
	}
	e := excerpt{SummarySize: summary.Size(), Report: Report{Format: Format, Status: r.Status, Pick: r.Pick, Models: r.Models, Usage: r.Usage}}
	if journal, err := os.Stat(a.Path(JournalFile)); err == nil {
		e.JournalSize = journal.Size()
	}
	if r.Comparison != nil {
		e.Comparison = &Comparison{Contrast: r.Contrast, Overall: r.Overall}
	}
	for _, arm := range r.Arms {
		levels := slices.Clone(arm.Levels)
		for i := range levels {
			levels[i].Worst = nil
		}
		e.Arms = append(e.Arms, ArmSummary{Name: arm.Name, Label: arm.Label, Failed: arm.Failed, Levels: levels})
	}
	return a.WriteFile(excerptFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(e) })
}

// Excerpt is a quick [Archive.Report] for listings. It has at least the status, the overall
// delta, the pick, the models, the usage, and each arm's label, failures and level on one dimension.
func (a *Archive) Excerpt(dimension string) (*Report, error) {
	only := jsonv2.WithUnmarshalers(jsonv2.UnmarshalFunc(func(list []byte, levels *[]Level) (err error) {
		gjson.ParseBytes(list).ForEach(func(_, level gjson.Result) bool {
			if strings.EqualFold(level.Get("name").Str, dimension) {
				err = jsonv2.Unmarshal([]byte("["+level.Raw+"]"), levels)
			}
			return *levels == nil && err == nil
		})
		return err
	}))
	var e excerpt
	summary, err := os.Stat(a.Path(SummaryFile))
	current := err == nil && ReadJSON(a.Path(excerptFile), &e, only) == nil && e.SummarySize == summary.Size()
	// A copy of an archive has new times, so the size decides where it is known.
	whole := err == nil && (a.journalHasSize(e.JournalSize) || e.JournalSize == 0 && a.journalIsOlder() || a.Small())
	switch {
	case whole && current:
		return a.locate(&e.Report), nil
	case whole:
		e = excerpt{}
		err = ReadJSON(a.Path(SummaryFile), &e.Report, only)
		return a.locate(&e.Report), err
	case a.Manifest.Kind == Traces: // its journal may be huge, and never gets a summary
		return &Report{Status: a.traceStatus()}, nil
	}
	full, err := Open(a.Dir) // a tally takes the dimensions
	if err != nil {
		return nil, err
	}
	return full.Report()
}

// Completed returns the report of a run that is complete, and nil for any other.
func (a *Archive) Completed() *Report {
	if !a.Has(SummaryFile) {
		return nil
	}
	r, err := a.Report()
	if err != nil || r.Status != Complete {
		return nil
	}
	return r
}
