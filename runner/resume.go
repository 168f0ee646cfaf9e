package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/filehash"
)

// Resume finishes a run with the options that it began with. Of o, only the
// Session and GiveUp count, and MaxCost, Concurrency and Temporal where they are
// set. It returns as [Run] does; a run that is complete just gives its report.
func Resume(ctx context.Context, archive *results.Archive, o Options) (*results.Report, error) {
	if err := archive.NeedTexts(); err != nil { // to go on would pay for its trials again
		return nil, err
	}
	if r, err := restore(archive); r != nil {
		return r, err
	}
	if archive.Manifest.Kind == results.Traces {
		return nil, fmt.Errorf("%s holds production traces, and is no run to resume", archive.Manifest.ID)
	}
	began, err := OptionsOf(&archive.Manifest)
	if err != nil {
		return nil, err
	}
	began.Session = o.Session
	began.Session.Stdin = nil
	began.MaxCost, began.Concurrency = cmp.Or(o.MaxCost, began.MaxCost), cmp.Or(o.Concurrency, began.Concurrency)
	began.Temporal, began.GiveUp = cmp.Or(o.Temporal, began.Temporal), o.GiveUp
	firstDir := began.Dir
	if _, err := os.Stat(began.Dir); err != nil {
		began.Dir = o.Dir // the project has moved
	}
	return withJob(began, archive, func(j *job) (*results.Report, error) {
		changed := j.changes(&archive.Manifest)
		if j.opts.Temporal == "" { // or else the files are the workers'
			changed = append(changed, changedPrograms(archive, firstDir, j.opts.Dir)...)
		}
		if len(changed) > 0 {
			return nil, fmt.Errorf("%s cannot be resumed, because this changed since it began: %s. Restore it, or start a new run: calls that are the same come from the cache",
				archive.Manifest.ID, strings.Join(changed, ", "))
		}
		archive.Manifest.Options, err = j.archivedOptions() // a new cap holds for later resumes too
		if err != nil {
			return nil, err
		}
		return j.execute(ctx, archive.Manifest, func() (*results.Archive, error) { return archive, j.saveEpisodes(archive) })
	})
}

// changes names the inputs that differ from those that the run began with.
func (j *job) changes(m *results.Manifest) []string {
	var changed []string
	if j.inputs.Identity.Hash != m.Dataset.Hash {
		changed = append(changed, "the dataset "+m.Dataset.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Inputs)) {
		if text, ok := j.inputs.Texts[name]; ok && text != m.Inputs[name] {
			changed = append(changed, name)
		}
	}
	sameScorer := func(x, y results.Scorer) bool { return x.Name == y.Name && x.Fingerprint == y.Fingerprint }
	sameArm := func(x, y results.Arm) bool {
		return x.Name == y.Name && x.Label == y.Label && slices.Equal(x.Roles, y.Roles) && slices.EqualFunc(x.Scorers, y.Scorers, sameScorer)
	}
	if len(changed) == 0 && !slices.EqualFunc(j.describeArms(), m.Arms, sameArm) {
		changed = append(changed, "its stages, arms or scorers")
	}
	return changed
}

// changedPrograms names the files of a run's commands that differ from those that its trials used.
// The run began in the folder from, which may have moved.
func changedPrograms(archive *results.Archive, from, to string) (changed []string) {
	programs := map[string]*results.Program{}
	for t, err := range archive.Trials() {
		if err == nil && t.Program != nil && t.State() != results.Pending {
			programs[t.Arm] = t.Program
		}
	}
	for _, p := range programs {
		dir := p.Dir
		if rel, err := filepath.Rel(from, dir); err == nil {
			dir = filepath.Join(to, rel)
		}
		for name, hash := range p.Files {
			if filehash.Of(config.Join(dir, name)) != hash {
				changed = append(changed, name)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// restore gives the report of a finished run, and writes the files that its archive
// lacks, with no need of a dataset, prompt or key. The report is nil if there is more to do.
func restore(a *results.Archive) (*results.Report, error) {
	if !a.Has(results.SummaryFile) && !a.Has(results.MarkdownFile) {
		return nil, nil
	}
	r, err := a.Report()
	switch {
	case err != nil:
		return nil, nil
	case r.Status == results.Damaged: // to go on would pay for its trials again, and replace its results
		return r, r.Damage()
	case r.Status != results.Complete || !a.Has(results.EpisodesFile) || !a.Has(results.SummaryFile) && !standsForSummary(a, r):
		return nil, nil
	}
	if err := writeMissing(a, *r); err != nil {
		return r, fmt.Errorf("the archive's missing files cannot be written: %w; once they can, run: exp resume %s", err, r.Ref())
	}
	return r, nil
}

// standsForSummary completes a report that was made from the journal, unless that takes a baseline.
func standsForSummary(a *results.Archive, r *results.Report) bool {
	return a.Manifest.Baseline == "" && (r.Cases == nil || a.Explain(r.Cases.Failures) == nil)
}

func writeMissing(a *results.Archive, r results.Report) error {
	if !slices.ContainsFunc([]string{results.ScoresFile, results.FiguresFile, results.MarkdownFile, page.File}, a.Lacks) {
		return nil
	}
	t, err := a.Tally()
	if err != nil {
		return err
	}
	r.Archive = "" // the files do not name their folder, which may move
	err = page.Save(a, t, &r)
	switch {
	case err != nil || !a.Lacks(results.ScoresFile) && !a.Lacks(results.FiguresFile):
		return err
	case a.Has(results.SummaryFile):
		return a.SaveFigures(t)
	}
	return a.SaveResults(t, &r)
}
