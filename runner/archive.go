package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
)

const offlineNotice = "Offline: rule-based stand-ins wrote and judged, so this says nothing about any model. " +
	"For real ones, set a key such as OPENAI_API_KEY and pass --model openai:MODEL, without --offline."

func (j *job) manifest(ctx context.Context) (results.Manifest, error) {
	m := j.describe()
	m.Token, m.Git = rand.Text(), gitState(ctx, j.opts.Dir)
	redact := j.redactor()
	for _, word := range j.opts.Session.Command {
		m.Command = append(m.Command, redact(word))
	}
	var err error
	m.Options, err = j.archivedOptions()
	return m, err
}

// redactor returns what takes the providers' keys out of a text.
func (j *job) redactor() func(string) string {
	pool := providers.NewPool(j.poolConfig())
	for _, model := range j.models {
		pool.Knows(model.Provider) // so that it learns the key of a provider named only in the environment
	}
	return pool.RedactText
}

// archivedOptions is the options as JSON, without keys, and with all that was left to defaults settled for a resume.
func (j *job) archivedOptions() (_ json.RawMessage, err error) {
	o := j.opts
	o.Offline, o.By, o.Flags = j.offline, j.by, j.plan.Flags
	if j.baseline != nil { // on resume, "latest" would be this run itself
		if o.Baseline, err = filepath.Abs(j.baseline.Dir); err != nil {
			return nil, err
		}
	}
	options, err := json.Marshal(o)
	return json.RawMessage(j.redactor()(string(options))), err
}

func (j *job) describe() results.Manifest {
	m := results.Manifest{
		Name: j.opts.Name, Label: j.redactor()(j.opts.Label), Kind: cmp.Or(j.plan.Kind, j.opts.Kind), Questions: j.plan.Questions, Started: time.Now(),
		Dataset: j.inputs.Identity, Seed: j.opts.Seed, Repeats: j.opts.Repeats, By: j.by, Below: j.opts.Below, Margin: j.opts.Margin, Gates: j.gates,
		Arms: j.describeArms(), Contrasts: j.plan.Contrasts, Search: j.plan.search, Models: map[string]results.Model{}, Inputs: j.inputs.Texts,
		Paths: j.inputs.Paths,
	}
	if on := j.phases[0].spec.BelowOn; on != results.Overall {
		m.BelowOn = on
	}
	if j.baseline != nil {
		m.Baseline = j.baseline.Manifest.ID
	}
	for role, model := range j.models {
		m.Models[role] = results.Model(model)
	}
	m.Notices = append(m.Notices, j.plan.Notices...)
	if j.offline {
		m.Notices = append(m.Notices, offlineNotice)
	}
	return m
}

func (j *job) describeArms() []results.Arm {
	var arms []results.Arm
	for _, a := range j.arms {
		described := results.Arm{Name: a.Name, Label: a.Label, Phase: a.phase.spec.Name, Stage: a.link.stage(), After: a.link.after, Roles: a.roles()}
		for _, s := range a.scorers {
			described.Scorers = append(described.Scorers, s.Describe())
		}
		arms = append(arms, described)
	}
	return arms
}

// gitState is nil outside a repository. Untracked files, such as archives, do not count.
func gitState(ctx context.Context, dir string) *results.Git {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "git", "-C", dir, "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no").Output()
	if err != nil {
		return nil
	}
	var g results.Git
	for line := range strings.Lines(string(out)) {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			g.Commit = strings.TrimSpace(commit)
		}
		g.Dirty = g.Dirty || !strings.HasPrefix(line, "#")
	}
	return &g
}

func (j *job) resultsDir() string {
	if dir := j.opts.Session.Results; dir != "" {
		return config.Relative(config.Join(j.opts.Dir, dir))
	}
	return config.Relative(j.inputs.Config.ResultsDir())
}

// earlier lists the project's last few runs of a name, the newest first. What
// cannot be read is passed over: earlier runs only ever save work.
func (j *job) earlier(name string) []*results.Archive { return j.archivesNamed(name, 20) }

func (j *job) archivesNamed(name string, most int) []*results.Archive {
	ids, _ := results.IDs(j.resultsDir())
	var archives []*results.Archive
	for _, id := range slices.Backward(ids) {
		if len(archives) < most && strings.HasPrefix(path.Base(id), name+"-") {
			if a, err := results.Open(filepath.Join(j.resultsDir(), id)); err == nil && a.Manifest.Name == name {
				archives = append(archives, a)
			}
		}
	}
	slices.SortStableFunc(archives, func(x, y *results.Archive) int { return y.Manifest.Started.Compare(x.Manifest.Started) })
	return archives
}

func (j *job) createArchive(m results.Manifest) (*results.Archive, error) {
	archive, err := results.Create(j.resultsDir(), m)
	if err != nil {
		return nil, fmt.Errorf("the results folder: %w", err)
	}
	err = cmp.Or(archive.HidePaths(j.inputs.Config.Root), j.saveEpisodes(archive))
	if err == nil {
		err = archive.SaveManifest()
	}
	if err == nil && j.plan.Seed != nil {
		err = j.plan.Seed(archive)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(archive.Dir))
	}
	return archive, nil
}

// saveEpisodes copies the run's episodes into an archive that lacks them.
func (j *job) saveEpisodes(a *results.Archive) error {
	if a.Has(results.EpisodesFile) {
		return nil
	}
	return a.WriteFile(results.EpisodesFile, func(w io.Writer) error {
		_, err := j.plan.Data.WriteTo(w)
		return err
	})
}

// finish makes the report, and writes the files that follow from the journal.
func (e *engine) finish() (*results.Report, error) {
	spent := e.budget.Spent().Billed
	var err error
	m := &e.archive.Manifest
	if unrecorded := max(results.Round(spent-e.tally.Spent()+m.Unrecorded), 0); unrecorded != m.Unrecorded {
		m.Unrecorded = unrecorded
		err = e.archive.SaveManifest()
	}
	r := e.archive.FinalReport(e.tally, e.job.baseline)
	r.Warnings = append(r.Warnings, slices.Concat(e.pool.Warnings(), e.job.flexWarnings(e.pool))...)
	err = cmp.Or(err, e.saveImproved(r))
	if over := spent - e.job.opts.MaxCost; e.job.opts.MaxCost > 0 && over > 1e-9 && spent > e.ledger.Billed {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The budget of %s was passed by %s: the service billed more tokens than it was sent or allowed.", words.USD(e.job.opts.MaxCost), words.USD(over)))
	}
	if r.Status == results.Complete {
		_ = os.RemoveAll(e.archive.Path(privateCache)) // only space is at stake
		e.ledger.Discard()
	} else {
		r.Stopped, r.OverBudget = e.stopped, e.overBudget
		for _, a := range r.Arms {
			if len(a.Interruptions) > 0 {
				r.Stopped = cmp.Or(r.Stopped, a.Interruptions[0].Cause)
			}
		}
	}
	// The summary goes last: an archive that has one has all the rest.
	if err == nil {
		err = page.Save(e.archive, e.tally, r)
	}
	if err == nil {
		err = e.archive.SaveResults(e.tally, r)
	}
	r.Archive = e.archive.Dir
	if err != nil {
		return r, fmt.Errorf("the archive cannot be written: %w; once it can, run: exp resume %s", err, r.Ref())
	}
	return r, nil
}
