package forecast

import (
	"maps"
	"math"
	"slices"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
)

// Needs is all the calls of one trial. Its costs are in US dollars, and leave out models without a price.
type Needs []need

// Likely is the cost that a dry run expects.
func (needs Needs) Likely(pool *providers.Pool) (usd float64) {
	for _, n := range needs {
		usd += n.cost(pool, n.input.likely, n.output.likely)
	}
	return usd
}

// Measured reports whether any of the calls go by a like run.
func (needs Needs) Measured() bool {
	return slices.ContainsFunc(needs, func(n need) bool { return n.measured })
}

// Calls is how many there are.
func (needs Needs) Calls() (calls float64) {
	for _, n := range needs {
		calls += n.calls
	}
	return calls
}

// Live is the cost at the length of the replies that the pool has had so far.
func (needs Needs) Live(pool *providers.Pool) (usd float64) {
	for _, n := range needs {
		output, seen := pool.MeanReply(n.step, n.model)
		if !seen {
			output = unseenReply
		}
		usd += n.cost(pool, n.input.likely, float64(output))
	}
	return usd
}

// Total fills in an estimate's usage by role, and its range, for so many trials of each arm.
// With free, a model without a price costs nothing.
func Total(est *results.Estimate, pool *providers.Pool, needs map[string]Needs, trials map[string]int, free bool) {
	roles := map[string]results.RoleEstimate{}
	var costs results.Bounds
	for _, arm := range slices.Sorted(maps.Keys(trials)) {
		est.Trials += trials[arm]
		times := float64(trials[arm])
		for _, n := range needs[arm] {
			calls := times * n.calls
			u := results.Usage{Calls: int(math.Round(calls)), InputTokens: int(calls * n.input.likely), OutputTokens: int(calls * n.output.likely)}
			if _, priced := pool.Cost(n.model, providers.Tokens{}); priced || free {
				u.Cost = new(results.Round(times * n.cost(pool, n.input.likely, n.output.likely)))
			}
			if sum, ok := roles[n.role]; ok {
				u.Add(sum.Usage)
			}
			roles[n.role] = results.RoleEstimate{Role: n.role, Model: n.model.String(), Usage: u}
			costs.Low += times * n.cost(pool, n.input.low, n.output.low)
			costs.High += times * n.cost(pool, n.input.high, n.output.high)
		}
	}
	est.Usage.Cost = new(0.0)
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		est.Roles = append(est.Roles, roles[role])
		est.Usage.Add(roles[role].Usage)
	}
	if est.Usage.Cost != nil {
		est.CostRange = &results.Bounds{Low: results.Round(costs.Low), High: results.Round(costs.High)}
	}
}
