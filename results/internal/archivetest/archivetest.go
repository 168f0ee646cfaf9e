// Package archivetest makes archives for tests, without the engine.
package archivetest

import (
	"cmp"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/exp/exp/results"
)

// A Run is an archive that is being written.
type Run struct {
	*results.Archive
	Tally *results.Tally

	t        testing.TB
	journal  *results.Journal
	episodes *os.File
}

// Manifest describes an experiment on a day of January 2027, with the arms A and B.
// Its judge gives "overall" and "depth" from 1 to 5.
func Manifest(day, episodes int, fingerprint string) results.Manifest {
	scale := results.Scale{Min: 1, Max: 5, Step: 1}
	judge := []results.Scorer{{
		Name: "judge", Fingerprint: fingerprint,
		Dimensions: []results.Dimension{{Name: results.Overall, Scale: scale}, {Name: "depth", Scale: scale}},
	}}
	return results.Manifest{
		Name: "rewrite", Kind: results.Experiment, Questions: results.Questions{Control: true},
		Started: time.Date(2027, 1, day, 9, 0, 0, 0, time.UTC),
		Dataset: results.Dataset{Name: "episodes.jsonl", Episodes: episodes}, Repeats: 1, Episodes: &episodes, By: []string{"language"},
		Arms:      []results.Arm{{Name: "A", Scorers: judge}, {Name: "B", Scorers: judge}},
		Contrasts: []results.Contrast{{A: "A", B: "B"}},
	}
}

// Start begins a run under root. It counts as running until [Run.End].
func Start(t testing.TB, root string, m results.Manifest) *Run {
	r := &Run{t: t}
	var err error
	r.Archive, err = results.Create(root, m)
	r.check(err)
	r.check(r.SaveManifest())
	r.Tally = results.NewTally(&r.Manifest)
	r.journal, err = r.OpenJournal(r.Tally.Add)
	r.check(err)
	r.episodes, err = os.Create(r.Path(results.EpisodesFile))
	r.check(err)
	t.Cleanup(func() { _, _ = r.journal.Close(), r.episodes.Close() }) // End may have closed them
	return r
}

func (r *Run) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Judged returns a trial that has one score on each dimension of the arm's first scorer.
func (r *Run) Judged(arm, output string, value float64, quote, reason string) *results.Trial {
	s := r.Manifest.Arm(arm).Scorers[0]
	scoring := results.Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint}
	for _, d := range s.Dimensions {
		score := results.Score{Dimension: d.Name, Value: value}
		if d.Name != results.Overall {
			score.Quote, score.Reason = quote, reason
		}
		scoring.Scores = append(scoring.Scores, score)
	}
	return &results.Trial{Key: results.Key{Arm: arm}, Output: output, Scorings: []results.Scoring{scoring}}
}

// Add records an episode, which has an id and a language, and its trials.
func (r *Run) Add(fields map[string]string, trials ...*results.Trial) {
	r.check(json.NewEncoder(r.episodes).Encode(fields))
	for _, trial := range trials {
		trial.Episode, trial.Repeat, trial.Groups = fields["id"], cmp.Or(trial.Repeat, 1), map[string]string{"language": fields["language"]}
		r.check(r.journal.Append(trial))
		r.check(r.Tally.Add(trial))
	}
}

// Pair records an episode in English with a score in each arm.
func (r *Run) Pair(id string, a, b float64) {
	r.Add(map[string]string{"id": id, "language": "en"}, r.Judged("A", "old "+id, a, "old", "as it was"), r.Judged("B", "new "+id, b, "new", "as it is"))
}

// End writes the results and returns the report.
func (r *Run) End() *results.Report {
	report := r.Tally.Report()
	r.check(cmp.Or(r.SaveResults(r.Tally, report), r.journal.Close()))
	return report
}

// Kill frees the archive and writes no results, as the death of its process does.
func (r *Run) Kill() { r.check(r.journal.Close()) }

// Resume claims the archive again.
func (r *Run) Resume() {
	var err error
	r.journal, err = r.OpenJournal(r.Tally.Add)
	r.check(err)
}
