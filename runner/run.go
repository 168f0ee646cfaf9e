package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/execute"
)

// Run carries out a run and archives it.
//
// With no report, nothing was spent and the error says what to mend. A run that
// an outage, the budget or the context cut short returns an incomplete report
// and no error. Both are returned if the archive could not be finished.
func Run(ctx context.Context, o Options) (*results.Report, error) {
	return withJob(o, nil, func(j *job) (*results.Report, error) {
		m, err := j.manifest(ctx)
		if err != nil {
			return nil, err
		}
		return j.execute(ctx, m, func() (*results.Archive, error) { return j.createArchive(m) })
	})
}

// execute checks that the calls can be made, with the keys here or by a worker with
// its own. Only then does it open the archive, and do what its journal lacks.
func (j *job) execute(ctx context.Context, m results.Manifest, open func() (*results.Archive, error)) (*results.Report, error) {
	var remote *execute.Remote
	if j.opts.Temporal != "" {
		cluster, err := j.dial(ctx)
		if err != nil {
			return nil, err
		}
		defer cluster.Close()
		offer := execute.Offer{Manifest: m, Stages: j.inputs.Config.Stages, Prices: j.inputs.Config.Prices, Language: j.inputs.Config.Language, Files: j.inputs.Files}
		if remote, err = execute.Connect(ctx, cluster, offer, j.plan.Data); err != nil {
			return nil, err
		}
	} else if err := j.checkKeys(ctx); err != nil {
		return nil, err
	}
	archive, err := open()
	if err != nil {
		return nil, err
	}
	e, err := newEngine(j, archive, remote)
	if err != nil {
		return nil, err
	}
	defer e.close()
	j.announce(archive)
	e.runPhases(ctx)
	report, err := e.finish()
	if err == nil && j.plan.Finish != nil {
		err = j.plan.Finish(context.WithoutCancel(ctx), archive)
	}
	return report, err
}

// checkKeys checks that each model has its key, and signs in where a service wants that.
func (j *job) checkKeys(ctx context.Context) error {
	pool := providers.NewPool(j.poolConfig())
	if err := j.checkModels(pool, true); err != nil || j.offline {
		return err
	}
	return pool.SignIn(ctx, slices.Collect(maps.Values(j.models))...)
}

func (j *job) dial(ctx context.Context) (execute.Cluster, error) {
	if j.opts.Session.Dial == nil {
		return nil, errors.New("a run on Temporal needs Session.Dial")
	}
	return j.opts.Session.Dial(ctx, j.opts.Temporal)
}

// announce says what is about to be paid for.
func (j *job) announce(a *results.Archive) {
	if j.offline {
		return
	}
	var roles []string
	for _, role := range slices.Sorted(maps.Keys(j.models)) {
		name, _ := config.SplitRole(role)
		roles = append(roles, fmt.Sprintf("%s=%s", name, j.models[role]))
	}
	j.opts.Session.Notice(strings.TrimSpace(fmt.Sprintf("Run %s  %s", a.Manifest.ID, strings.Join(roles, " "))))
	pool := providers.NewPool(j.poolConfig())
	for _, notice := range slices.Concat(j.flexWarnings(pool), j.costNotices(pool)) {
		j.opts.Session.Notice(notice)
	}
}

// costNotices say what a new run of many arms, or a search, is likely to take.
func (j *job) costNotices(pool *providers.Pool) []string {
	search := j.plan.search
	switch {
	case j.resumed != nil || search == nil && j.plan.compares() <= 2:
		return nil
	case search != nil && j.opts.MaxCost > 0: // how far a cap goes shows only once calls are made
		return []string{fmt.Sprintf("A search on %d tuning episodes, and a verdict on up to %d held-out ones, for at most %s.", search.Tuning, search.HeldOut, words.USD(j.opts.MaxCost))}
	}
	est, _, err := j.estimate(pool, forecastSample)
	if err != nil {
		return nil // the run will meet the same fault
	}
	cost := fmt.Sprintf("about %s, %s", words.Plural(est.Usage.Calls, "call", "calls"), est.Price())
	if search == nil {
		return []string{fmt.Sprintf("%d arms on up to %s: %s.", j.plan.compares(), words.Plural(est.Episodes, "episode", "episodes"), cost)}
	}
	notices := []string{fmt.Sprintf("About %d proposals on %d tuning episodes, and a verdict on %d or more held-out ones: %s.", est.Search.Proposals, search.Tuning, est.Episodes, cost)}
	if j.opts.MaxCalls == 0 {
		notices = append(notices, fmt.Sprintf("It stops at %d calls; --max-calls or --max-cost sets another limit.", est.Search.MaxCalls))
	}
	return notices
}

// Rehearse checks and plans a run as [Run] does offline, takes each episode
// through the arms once, and returns the trials. It selects nothing and writes
// nothing. The script makes the client that answers, given the stand-ins.
//
// Package runnertest is the convenient way to call it.
func Rehearse(ctx context.Context, o Options, script func(standIn providers.Client) providers.Client) ([]*results.Trial, error) {
	o.Offline = true
	return withJob(o, nil, func(j *job) (trials []*results.Trial, err error) {
		l := newLocal(j, providers.NewPool(j.poolConfig()))
		l.client = script(l.client)
		for episode, err := range j.plan.Data.All() {
			if err != nil {
				return nil, err
			}
			w := execute.Work{Episode: episode}
			for _, a := range j.verdict().arms {
				w.Trials = append(w.Trials, &results.Trial{Key: results.Key{Episode: episode.ID, Arm: a.Name, Repeat: 1}})
			}
			if err := l.Do(ctx, w); err != nil {
				return nil, err
			}
			trials = append(trials, w.Trials...)
		}
		return trials, nil
	})
}
