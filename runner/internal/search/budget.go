package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

type amount = results.Amount

// A Budget divides a run's limits between the search and the verdict. Replies
// from the cache count in full, so that a rerun stops where the first run did.
type Budget struct {
	results.SearchBudget
	// HeldOut is how many episodes the verdict could take.
	HeldOut int

	trials, proposals meter
}

// A meter adds up what tasks of one kind have taken.
type meter struct {
	total amount
	tasks float64
}

func (m *meter) add(stages []*results.Trial) {
	m.tasks++
	for _, t := range stages {
		calls := slices.Collect(t.AllCalls())
		m.total = m.total.Plus(1, amount{Calls: float64(len(calls)), Cost: *cmp.Or(results.UsageOf(calls).Cost, new(0.0))})
	}
}

// each is what a task takes: as measured, or else as forecast.
func (m meter) each(forecast amount) amount {
	if m.tasks == 0 {
		return forecast
	}
	return amount{}.Plus(1/m.tasks, m.total)
}

// corrected scales a forecast as the search's trials have corrected theirs.
func (b *Budget) corrected(forecast amount) amount {
	trial := b.trials.each(b.Trial)
	return amount{
		Calls: forecast.Calls * max(trial.Calls/b.Trial.Calls, 1),
		Cost:  forecast.Cost * cmp.Or(trial.Cost, 1) / cmp.Or(b.Trial.Cost, trial.Cost, 1),
	}
}

// pair has a margin on its cost, since prompts grow and a cap needs room for long replies.
func (b *Budget) pair() amount {
	pair := b.corrected(b.Pair)
	pair.Cost *= 1.5
	return pair
}

// pairsIn is how many held-out episodes fit into a share of the limits, less what is spent.
func (b *Budget) pairsIn(share float64, spent amount) int {
	pairs, pair := float64(b.HeldOut), b.pair()
	// One pair's worth is kept for the judge's second tries.
	if b.Limit.Calls > 0 {
		pairs = min(pairs, (share*b.Limit.Calls-spent.Calls)/pair.Calls-1)
	}
	if b.Limit.Cost > 0 && pair.Cost > 0 {
		pairs = min(pairs, (share*b.Limit.Cost-spent.Cost)/pair.Cost-1)
	}
	return int(math.Floor(pairs + 1e-9))
}

func (b *Budget) spent() amount { return b.Used.Plus(1, b.trials.total).Plus(1, b.proposals.total) }

// Pairs is how many held-out episodes the rest of the budget takes through the verdict.
func (b *Budget) Pairs() int { return max(b.pairsIn(1, b.spent()), min(stats.MinEpisodes, b.HeldOut)) }

// width is how many proposals the next round can have and leave a quarter of the budget for the verdict, or 0.
func (b *Budget) width() int {
	reserved := max(b.pairsIn(0.25, amount{}.Plus(0.25, b.Used)), stats.MinEpisodes)
	for width := widest; width >= 2; width-- {
		after := b.spent().Plus(float64(width), b.proposals.each(b.corrected(b.Proposal))).Plus(float64(trialsOf(width)), b.trials.each(b.Trial))
		if b.pairsIn(1, after) >= reserved {
			return width
		}
	}
	return 0
}

// Forecast gives the most that a search within the budget is expected to take. No proposals mean that it is too small.
func (b Budget) Forecast() (proposals, trials, pairs int) {
	expect := func(m *meter, tasks int, each amount) {
		m.tasks, m.total = m.tasks+float64(tasks), m.total.Plus(float64(tasks), each)
	}
	expect(&b.trials, firstEpisodes, b.Trial)
	for range maxRounds {
		if width := b.width(); width > 0 {
			expect(&b.proposals, width, b.Proposal)
			expect(&b.trials, trialsOf(width), b.Trial)
		}
	}
	return int(b.proposals.tasks), int(b.trials.tasks), b.Pairs()
}

// LeastCalls is the smallest limit that has room for one round and a verdict.
func (b Budget) LeastCalls() int {
	least := b.Used.Plus(2, b.Proposal).Plus(float64(firstEpisodes+trialsOf(2)), b.Trial).Plus(stats.MinEpisodes+1, b.Pair)
	return int(math.Ceil(least.Calls))
}
