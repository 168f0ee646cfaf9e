package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/forecast"
	"github.com/exp/exp/runner/internal/search"
)

// DryRun checks all that [Run] would, but for keys, and estimates the calls and
// their cost. It makes no call and writes nothing.
func DryRun(o Options) (*results.Estimate, error) {
	o.Session.Dry = true
	return withJob(o, nil, func(j *job) (*results.Estimate, error) {
		pool := providers.NewPool(j.poolConfig())
		if err := j.checkModels(pool, false); err != nil {
			return nil, err
		}
		est, each, err := j.estimate(pool, j.plan.Data.Len())
		if err == nil {
			err = j.size(est, each)
		}
		if err != nil {
			return nil, err
		}
		est.Warnings = append(est.Warnings, j.plan.Warnings...)
		est.Warnings = append(est.Warnings, j.flexWarnings(pool)...)
		if j.offline {
			est.Warnings = append(est.Warnings, offlineNotice)
		}
		if err := j.checkModels(pool, true); err != nil {
			est.Warnings = append(est.Warnings, "A real run would stop: "+strings.ReplaceAll(err.Error(), "\n", ". "))
		}
		if cost := est.Usage.Cost; j.opts.MaxCost > 0 && cost != nil && *cost > j.opts.MaxCost {
			est.Warnings = append(est.Warnings, fmt.Sprintf("The estimate is above the budget of %s.", words.USD(j.opts.MaxCost)))
		}
		return est, nil
	})
}

// forecastSample is how many episodes a forecast goes by, outside a dry run.
const forecastSample = 20

// estimate goes by some first episodes. It also gives the cost of taking one through the verdict's arms, once.
func (j *job) estimate(pool *providers.Pool, sample int) (est *results.Estimate, each float64, err error) {
	all := j.plan.Data.Len()
	needs, like, err := j.forecast(sample)
	if err != nil {
		return nil, 0, err
	}
	est = &results.Estimate{
		Name: j.opts.Name, Status: "dry-run", Dataset: j.inputs.Identity, Warnings: []string{},
		Episodes: min(all, cmp.Or(j.opts.Episodes, all)), AtMost: len(j.phases) > 1,
	}
	if slices.ContainsFunc(j.arms, func(a *arm) bool { return needs[a.Name].Measured() }) {
		est.Like = like.ID
	}
	var proposals, tries int
	if j.searchPhase() != nil {
		budget := search.Budget{SearchBudget: j.searchBudget(needs), HeldOut: j.verdict().spec.Data.Len()}
		proposals, tries, est.Episodes = budget.Forecast()
		est.Search = &results.SearchEstimate{Tuning: j.searchPhase().spec.Data.Len(), Proposals: proposals, MaxCalls: int(budget.Limit.Calls)}
		if proposals == 0 {
			est.Warnings = append(est.Warnings, "By this forecast the cap has no room for a round of proposals. The run goes by what its first calls cost, and stops if that is so.")
		}
	}
	trials := map[string]int{}
	for _, a := range j.arms {
		switch {
		case a.phase == j.searchPhase() && a.Name == config.Improver:
			trials[a.Name] = proposals
		case a.phase == j.searchPhase():
			trials[a.Name] = tries
		case a.phase.chooses():
			trials[a.Name] = all * a.phase.repeats
		default:
			trials[a.Name] = est.Episodes * a.phase.repeats
		}
	}
	forecast.Total(est, pool, needs, trials, j.offline)
	for _, a := range j.verdict().arms { // what choosing costs does not go with the run's size
		each += needs[a.Name].Likely(pool)
	}
	return est, each, nil
}

func (j *job) forecastRun() forecast.Run {
	run := forecast.Run{Data: j.plan.Data, Dataset: j.inputs.Identity, Inputs: j.inputs.Texts, Models: j.models}
	for _, a := range j.arms {
		arm := forecast.Arm{Name: a.Name, Stored: a.Stored, Scorers: a.scorersOf, Pairwise: a.primary.Relative, Untested: a.primary.Untested}
		if a.link.after != "" {
			arm.Stored = a.link.stages[0].Field
		}
		for _, s := range a.steps {
			arm.Steps = append(arm.Steps, forecast.Step{
				Name: s.Name, Role: s.role(), Echoes: s.echoes, Beside: s.beside(), Vars: s.Vars, Each: s.each, Template: s.template,
			})
		}
		run.Arms = append(run.Arms, arm)
	}
	return run
}

// beside estimates the tokens that a step sends beside its template.
func (s step) beside() int {
	return providers.EstimateTokens(s.Beside + s.Schema + string(s.Tools) + string(s.Body["response_format"]) + string(s.Body["instructions"]))
}

// forecast estimates a trial of each arm from some first episodes.
func (j *job) forecast(episodes int) (map[string]forecast.Needs, forecast.Like, error) {
	run := j.forecastRun()
	archives, err := j.likeArchives()
	if err != nil {
		return nil, forecast.Like{}, err
	}
	like := run.Like(archives)
	needs, err := run.Needs(episodes, like)
	return needs, like, err
}

func (j *job) likeArchives() ([]*results.Archive, error) {
	if j.opts.Like == "" {
		return j.earlier(j.opts.Name), nil
	}
	like, err := results.Find(j.resultsDir(), j.opts.Like)
	return []*results.Archive{like}, err
}

// size says what the run could detect, by the spread of the newest like run in which
// the same judge gave the overall score. One episode and repeat is expected to cost each.
func (j *job) size(est *results.Estimate, each float64) error {
	archives, err := j.likeArchives()
	if err != nil {
		return err
	}
	checkpoints := j.checkpoints(est.Episodes)
	for _, a := range archives {
		if !j.sharesJudge(&a.Manifest) {
			continue
		}
		tally, err := a.Tally()
		if err != nil {
			continue
		}
		est.Sizing = tally.Sizing(est.Episodes, j.opts.Repeats, j.opts.Effect, checkpoints[len(checkpoints)-1].Alpha)
		if est.Sizing == nil {
			continue
		}
		for i, d := range est.Sizing.Designs {
			if est.Usage.Cost != nil {
				est.Sizing.Designs[i].Cost = new(results.Round(each * float64(d.Episodes*d.Repeats)))
			}
		}
		return nil
	}
	if j.opts.Like != "" || j.opts.Effect > 0 {
		est.Warnings = append(est.Warnings, "There is no plan: it takes an earlier run with this judge and at least two pairs. Try one with --episodes 10.")
	}
	return nil
}

// sharesJudge reports whether a run compared two arms under this run's judge.
func (j *job) sharesJudge(m *results.Manifest) bool {
	return slices.ContainsFunc(j.plan.Contrasts, func(ours results.Contrast) bool {
		judge := j.arm(ours.B).primary.Fingerprint
		return slices.ContainsFunc(m.Contrasts, func(c results.Contrast) bool { return m.Arm(c.B).Primary().Fingerprint == judge })
	})
}
