package runner

import (
	"cmp"
	"context"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/program"
)

// reserve holds, for each turn, twice the dearest so far of a program that reports its cost.
func (l *local) reserve(ctx context.Context, a *arm, turns float64) (*providers.Spending, error) {
	dearest := a.dearest.Load()
	if dearest == nil {
		return nil, nil
	}
	reserved, err := l.pool.Budget().Reserve(ctx, l.job.opts.Session.Stop, func(float64) providers.Claim {
		return providers.Claim{Want: 2 * turns * *dearest, Least: turns * *dearest, Likely: turns * *dearest}
	})
	return &reserved, err
}

// affords ends a conversation that nothing could be reserved for, if one more turn like the last would pass the cap.
func (l *local) affords(ctx context.Context, reserved *providers.Spending, used []program.Usage) error {
	calls, cost := l.programCalls(used)
	if reserved != nil || cost == 0 {
		return nil
	}
	need := cost + *cmp.Or(calls[len(calls)-1].Cost, new(0.0))
	held, err := l.pool.Budget().Reserve(ctx, l.job.opts.Session.Stop, func(float64) providers.Claim {
		return providers.Claim{Want: need, Least: need, Likely: need}
	})
	if err == nil {
		l.pool.Budget().Settle(held, providers.Spending{})
	}
	return err
}

// programCalls makes calls of what a program says that it spent, and adds up their cost.
func (l *local) programCalls(usages []program.Usage) (calls []results.Call, cost float64) {
	for _, usage := range usages {
		tokens := providers.Tokens{Input: usage.InputTokens, Output: usage.OutputTokens}
		call := results.Call{Role: results.ProgramRole, Model: usage.Model, Tokens: results.Tokens(tokens), Cost: usage.Cost}
		if listed, known := l.pool.CostByName(usage.Model, tokens); call.Cost == nil && known && usage.InputTokens > 0 {
			call.Cost = &listed
		}
		calls = append(calls, call)
		cost += *cmp.Or(call.Cost, new(0.0))
	}
	return calls, cost
}

// settle records what a program says that it spent, and counts it against the budget.
func (l *local) settle(a *arm, reserved *providers.Spending, usages []program.Usage, record *results.Trial, turns float64) {
	calls, cost := l.programCalls(usages)
	for _, call := range calls {
		call.Millis = record.Millis / float64(len(calls))
		record.Calls = append(record.Calls, call)
	}
	if dearest := a.dearest.Load(); cost > 0 && (dearest == nil || cost/turns > *dearest) {
		a.dearest.Store(new(cost / turns))
	}
	if reserved != nil {
		l.pool.Budget().Settle(*reserved, providers.Spending{Billed: cost, Bound: cost})
	} else if cost > 0 {
		l.pool.Budget().Add(cost)
	}
}

// awaitFirsts waits for the first trials that are under way. Nothing is reserved for them, so others could take their room.
func (j *job) awaitFirsts() {
	j.firsts.Lock()
	defer j.firsts.Unlock()
}

// pricing is nil once every arm that runs its own code has shown what that costs. Until then it is closed when the next one has.
func (p *phase) pricing() <-chan struct{} {
	for _, a := range p.arms {
		select {
		case <-a.priced:
		default:
			if a.slots != nil && a.link.after == "" {
				return a.priced
			}
		}
	}
	return nil
}
