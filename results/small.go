package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/exp/exp/results/internal/figures"
	"github.com/exp/exp/results/internal/jsonl"
	"github.com/exp/exp/results/internal/portable"
)

// SmallFiles are enough to list, show and compare a run that has ended.
var SmallFiles = []string{ManifestFile, originFile, SummaryFile, ScoresFile, FiguresFile, hashesFile}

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
