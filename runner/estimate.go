package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/score"
)

// Guesses, in tokens, at what cannot be known before a call.
const (
	typicalOutput = 500
	perDimension  = 70
	thinking      = 500
)

// DryRun checks all that [Run] would, but for keys, and estimates the calls and
// their cost. It makes no call and writes nothing.
func DryRun(o Options) (*results.Estimate, error) {
	return withJob(o, nil, func(j *job) (*results.Estimate, error) {
		pool := providers.NewPool(j.poolConfig())
		if err := j.checkModels(pool, false); err != nil {
			return nil, err
		}
		est, err := j.estimate(pool)
		if err != nil {
			return nil, err
		}
		if err := j.plan(pool, est); err != nil {
			return nil, err
		}
		if j.Offline {
			est.Warnings = append(est.Warnings, offlineNotice)
		}
		if err := j.checkModels(pool, true); err != nil {
			est.Warnings = append(est.Warnings, "A real run would stop: "+strings.ReplaceAll(err.Error(), "\n", ". "))
		}
		if cost := est.Usage.Cost; j.MaxCost > 0 && cost != nil && *cost > j.MaxCost {
			est.Warnings = append(est.Warnings, fmt.Sprintf("The estimate is above the budget of %s.", report.USD(j.MaxCost)))
		}
		return est, nil
	})
}

// needs adds up calls and tokens by role.
type needs map[string]results.Usage

func (n needs) add(role string, calls, in, out int) {
	u := n[role]
	u.Add(results.Usage{Calls: calls, InputTokens: calls * in, OutputTokens: calls * out})
	n[role] = u
}

func (j *job) estimate(pool *providers.Pool) (*results.Estimate, error) {
	est := &results.Estimate{
		Name: j.Name, Status: "dry-run", Dataset: j.dataset, AtMost: j.selection != nil,
		Episodes: min(j.data.Len(), cmp.Or(j.Episodes, j.data.Len())),
		Usage:    results.Usage{Cost: new(0.0)}, Warnings: []string{},
	}
	n := needs{}
	for i := range j.data.Len() {
		e, err := j.data.At(i)
		if err != nil {
			return nil, err
		}
		tokens := fieldTokens(e)
		for _, a := range j.allArms() {
			if a == j.selection {
				a.estimate(n, e, tokens, 1)
				est.Trials++
			} else if i < est.Episodes {
				a.estimate(n, e, tokens, j.Repeats)
				est.Trials += j.Repeats
			}
		}
	}
	for _, role := range slices.Sorted(maps.Keys(n)) {
		u, model := n[role], j.models[role]
		u.OutputTokens += u.Calls * thinking
		if model.MaxTokens > 0 {
			u.OutputTokens = min(u.OutputTokens, u.Calls*model.MaxTokens)
		}
		// One typical call is priced, since long prompts have rates of their own.
		cost, known := pool.Cost(model, providers.Tokens{Input: u.InputTokens / u.Calls, Output: u.OutputTokens / u.Calls})
		if known || j.Offline {
			u.Cost = new(results.Round(cost * float64(u.Calls)))
		}
		est.Roles = append(est.Roles, results.RoleEstimate{Role: role, Model: model.String(), Usage: u})
		est.Usage.Add(u)
	}
	return est, nil
}

// fieldTokens measures each field once, however many prompts use it.
func fieldTokens(e dataset.Episode) func(field string) int {
	known := map[string]int{}
	return func(field string) int {
		if _, ok := known[field]; !ok {
			text, _ := e.Text(field) // a missing field adds nothing
			known[field] = providers.EstimateTokens(text)
		}
		return known[field]
	}
}

// estimate takes each output to be as long as the stored one.
func (a *arm) estimate(n needs, e dataset.Episode, tokens func(field string) int, repeats int) {
	stored, _ := e.Text(a.Stored)
	output := cmp.Or(providers.EstimateTokens(stored), typicalOutput)
	for _, s := range a.steps {
		in := providers.EstimateTokens(s.template.Text) + output*len(s.Vars)
		for _, field := range without(s.template.Names(), s.Vars) {
			in += tokens(field)
		}
		n.add(s.Role, repeats, in, output)
	}
	var scorers []score.Scorer
	for _, s := range a.Scorers {
		if s.Parts != nil {
			scorers = append(scorers, s.Parts(e)...)
		} else {
			scorers = append(scorers, s)
		}
	}
	for _, s := range scorers {
		if len(s.Roles) == 0 {
			continue
		}
		items := 1
		if list, _ := score.Items(stored); s.PerItem {
			items = max(len(list), 1)
		}
		in := providers.EstimateTokens(s.Definition) + output/items
		for _, field := range slices.Concat(s.Fields, s.Context) {
			in += tokens(field)
		}
		roles := s.Roles
		if s.Relative { // the two arms share these calls, and each call holds both outputs
			roles, in = roles[:len(roles)/2], in+output
		}
		for _, role := range roles {
			n.add(role, repeats*items, in, perDimension*len(s.Dimensions))
		}
	}
}
