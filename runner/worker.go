package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/execute"
	"github.com/exp/exp/runner/score"
)

// A Worker carries out the trials of runs that are coordinated elsewhere, with
// its own keys, providers and cache.
type Worker struct {
	// Dir is where its exp.yaml is looked for.
	Dir string
	// Concurrency is how many tasks it takes at once.
	Concurrency int
	// Experiments, if any are listed, are the only ones that it takes.
	Experiments []string
}

// Prepare makes the offered run's plan as a resume would, and refuses it if it comes out
// otherwise. What it returns carries out requests with the same code as a local run.
func (w Worker) Prepare(offered execute.Offer) (execute.Handler, error) {
	o, err := OptionsOf(&offered.Manifest)
	if err != nil {
		return nil, err
	}
	// The stages come from the coordinator, so a command among them is as good as one in a flag.
	runsStages := o.Through != "" && slices.ContainsFunc(offered.Stages, func(s config.Stage) bool { return s.Make != nil && s.Make.Prompt == "" })
	takesAny := len(w.Experiments) == 0 && !experiments[o.Name].spec.RunsFlags && !runsStages
	unnamed := fmt.Errorf("it does not take %s; start it as: exp worker %[1]s", o.Name)
	if o.Kind != results.Experiment || !takesAny && !slices.Contains(w.Experiments, o.Name) {
		return nil, unnamed
	}
	dir, err := os.MkdirTemp("", "exp-job-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	stub := &results.Archive{Dir: dir, Manifest: offered.Manifest}
	if err := os.WriteFile(stub.Path(results.EpisodesFile), offered.Samples, 0o600); err != nil {
		return nil, err
	}
	// What concerns the whole run is the coordinator's.
	o.Dir, o.Data, o.By, o.Gates, o.Baseline, o.Concurrency = w.Dir, "-", nil, nil, "", 0
	s, err := NewSetup(o, stub)
	if err != nil {
		return nil, err
	}
	defer s.Inputs.Close()
	s.Inputs.Config.Stages, s.Inputs.Config.Prices, s.Inputs.Config.Language = offered.Stages, offered.Prices, offered.Language
	s.Inputs.Files, s.Inputs.Remote = offered.Files, true
	j, err := newJob(s)
	if err != nil {
		return nil, err
	}
	runsCode := func(a *arm) bool {
		return slices.ContainsFunc(a.allScorers(), func(s score.Scorer) bool { return s.RunsCode })
	}
	if takesAny && slices.ContainsFunc(j.arms, runsCode) {
		return nil, unnamed
	}
	if changed := j.changes(&offered.Manifest); len(changed) > 0 {
		return nil, errors.New("this differs from the coordinator's: " + strings.Join(changed, ", "))
	}
	c := j.poolConfig()
	if err := j.checkModels(providers.NewPool(c), true); err != nil {
		return nil, err
	}
	c.Payer = offered.Manifest.Token
	if o.NoCache {
		c.CacheDir = ""
	}
	for _, a := range j.arms {
		a.slots = nil // the worker takes no more tasks than it has slots
	}
	pool := providers.NewPool(c)
	return execute.NewHandler(func(b *providers.Budget) execute.Executor { return newLocal(j, pool.Under(b)) }), nil
}
