package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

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
// Equal times do not show that, as a file's clock is coarse.
func (a *Archive) journalIsOlder() bool {
	journal, errJournal := os.Stat(a.Path(JournalFile))
	summary, errSummary := os.Stat(a.Path(SummaryFile))
	return errJournal == nil && errSummary == nil && journal.ModTime().Before(summary.ModTime())
}

// locate adds to a report what a summary leaves to its folder and its manifest.
func (a *Archive) locate(r *Report) *Report {
	r.Archive, r.Questions, r.Names = a.Dir, a.Manifest.Questions, namesIn(a)
	for i := range r.Arms {
		if arm := a.Manifest.Arm(r.Arms[i].Name); arm != nil {
			r.Arms[i].Phase, r.Arms[i].After = arm.Phase, arm.After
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
