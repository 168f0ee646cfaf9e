package providers

import (
	"context"
	"fmt"
	"sync"
)

// A budget keeps spending under a cap. Each call in flight holds far more than
// it is likely to cost, so near the cap calls go fewer at a time, and at last
// one by one for as long as the dearest reply seen would still fit.
type budget struct {
	limit float64

	mu       sync.Mutex
	spent    float64
	held     float64
	inFlight int
	settled  chan struct{} // closed, and replaced, when a call settles
	refusal  error
	seen     map[string]*forecast // by model
}

func newBudget(limit, spent float64) *budget {
	return &budget{limit: limit, spent: spent, settled: make(chan struct{}), seen: map[string]*forecast{}}
}

// reserve waits until j fits, and returns the amount held for it. It also
// gives up if j's provider halts.
func (b *budget) reserve(ctx context.Context, j job, provider *limiter) (float64, error) {
	if b.limit <= 0 || j.price == (tariff{}) {
		return 0, nil
	}
	for {
		held, settled, err := b.hold(j)
		if settled == nil {
			return held, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-provider.halted:
		}
		select {
		case <-provider.halted:
			return 0, provider.reason
		default:
		}
	}
}

// hold reserves for j, refuses it, or returns a channel to wait on before asking again.
func (b *budget) hold(j job) (float64, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.forecast(j)
	worst, likely, left := f.worst(j), f.likely(j, 0), b.limit-b.spent
	switch {
	case b.refusal != nil:
	case b.held+worst <= left, b.inFlight == 0 && likely <= left:
		if worst > 0 {
			b.held += worst
			b.inFlight++
		}
		return worst, nil, nil
	case b.inFlight > 0:
		return 0, b.settled, nil
	default:
		b.refusal = &Error{Halted, fmt.Sprintf("the budget of $%g is spent: $%.4f used, and the next call could cost $%.4f", b.limit, b.spent, likely)}
	}
	return 0, nil, b.refusal
}

// settle swaps what was held for what the call cost.
func (b *budget) settle(j job, held float64, call Call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += call.Charge()
	if call.Tokens.prompt() > 0 {
		b.forecast(j).observe(j, call.Tokens)
	}
	if held > 0 {
		b.held -= held
		b.inFlight--
		close(b.settled)
		b.settled = make(chan struct{})
	}
}

// guess prices a call that gave no usage, from the output tokens that showed.
func (b *budget) guess(j job, output int) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.forecast(j).likely(j, output)
}

func (b *budget) forecast(j job) *forecast {
	name := j.model.String()
	if b.seen[name] == nil {
		b.seen[name] = &forecast{kinds: map[string]int{}}
	}
	return b.seen[name]
}

func (b *budget) add(usd float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += usd
}

func (b *budget) total() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
