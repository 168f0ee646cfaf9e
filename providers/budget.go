package providers

import (
	"context"
	"fmt"
	"math"
	"sync"
)

// Spending is an amount in US dollars. Its two figures differ where a try gave
// no token counts, as when a connection drops.
type Spending struct {
	// Billed is the best estimate of the bill.
	Billed float64
	// Bound is the most that the bill can be. A cap goes by it.
	Bound float64
	// Calls counts the requests to models behind Billed.
	Calls int
}

func (s Spending) plus(t Spending) Spending {
	return Spending{s.Billed + t.Billed, s.Bound + t.Bound, s.Calls + t.Calls}
}

// A Budget keeps a bill under a cap. Work reserves the most that it can cost
// before it starts, and settles for what it did cost. It is safe for concurrent use.
type Budget struct {
	limit float64
	save  func(Spending) error

	mu       sync.Mutex
	spent    Spending
	reserved Spending
	underWay int
	settled  chan struct{} // closed, and replaced, when work settles
	refusal  error
}

// NewBudget returns a budget of which some is already spent. A limit of 0 is no cap.
// If save is not nil, it is told at each change what a crash would leave on the bill.
func NewBudget(limit float64, spent Spending, save func(Spending) error) *Budget {
	return &Budget{limit: limit, spent: spent, save: save, settled: make(chan struct{})}
}

// A Claim is what some work asks of a budget, in US dollars.
type Claim struct {
	// Want is reserved if it fits. The last work, with nothing else under way,
	// gets what is left if that is at least Least.
	Want, Least float64
	// Likely is what the work is expected to cost.
	Likely float64
	// Calls is how many requests to models a crash would lose.
	Calls int
}

// Reserve waits until a claim fits, and returns what was reserved. The claim is
// made anew from what is free at each try. Closing stop ends the wait with [context.Canceled].
func (b *Budget) Reserve(ctx context.Context, stop <-chan struct{}, claim func(free float64) Claim) (Spending, error) {
	for {
		reserved, settled, err := b.tryReserve(claim)
		if settled == nil {
			return reserved, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return Spending{}, ctx.Err()
		case <-stop:
		}
		select {
		case <-stop:
			return Spending{}, context.Canceled
		default:
		}
	}
}

// tryReserve reserves, refuses, or returns a channel to wait on before trying again.
func (b *Budget) tryReserve(claim func(free float64) Claim) (Spending, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free := max(b.left()-b.reserved.Bound, 0)
	c := claim(free)
	switch {
	case c.Want == 0:
	case b.refusal != nil:
		return Spending{}, nil, b.refusal
	case c.Want <= free:
	case b.underWay > 0:
		return Spending{}, b.settled, nil
	case c.Least <= free:
		c.Want = free
	default:
		return Spending{}, nil, b.refuse(fmt.Sprintf("the next call could cost $%.4f", c.Least))
	}
	reserved := Spending{min(c.Likely, c.Want), c.Want, c.Calls}
	// A cap must outlive a crash, so nothing starts that is not on record.
	if err := b.record(b.reserved.plus(reserved)); err != nil && b.Capped() {
		return Spending{}, nil, &Error{Halted, "spending cannot be recorded: " + err.Error()}
	}
	b.reserved = b.reserved.plus(reserved)
	b.underWay++
	return reserved, nil, nil
}

// Settle swaps what was reserved for what the work cost.
func (b *Budget) Settle(reserved, cost Spending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = b.spent.plus(cost)
	b.reserved = b.reserved.plus(Spending{-reserved.Billed, -reserved.Bound, -reserved.Calls})
	b.underWay--
	if b.underWay == 0 {
		b.reserved = Spending{} // without the rounding errors
	}
	_ = b.record(b.reserved) // the reserve on record covers this work
	close(b.settled)
	b.settled = make(chan struct{})
}

// Add counts a cost that nothing was reserved for.
func (b *Budget) Add(usd float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = b.spent.plus(Spending{Billed: usd, Bound: usd})
	_ = b.record(b.reserved) // the trial's record has it too
}

func (b *Budget) record(reserved Spending) error {
	if b.save == nil {
		return nil
	}
	return b.save(b.spent.plus(reserved))
}

// Close refuses all later work that costs anything.
func (b *Budget) Close(reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.refuse(reason) // the work that is refused reports it
}

func (b *Budget) refuse(reason string) error {
	if b.refusal != nil {
		return b.refusal
	}
	why := fmt.Sprintf("the budget of $%g cannot cover the rest: $%.4f used", b.limit, b.spent.Billed)
	if doubt := b.spent.Bound - b.spent.Billed; doubt >= 0.0001 {
		why += fmt.Sprintf(", $%.4f kept back for tries whose cost is not known", doubt)
	}
	b.refusal = &Error{OverBudget, why + ", and " + reason}
	return b.refusal
}

// Closed reports whether the budget has refused work, and so takes no more.
func (b *Budget) Closed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refusal != nil
}

// Capped reports whether there is a limit.
func (b *Budget) Capped() bool { return b.limit > 0 }

// Spent returns what settled work has cost.
func (b *Budget) Spent() Spending {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// Left returns what settled work has left of the cap. Without a cap it is infinite.
func (b *Budget) Left() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.left()
}

func (b *Budget) left() float64 {
	if !b.Capped() {
		return math.Inf(1)
	}
	return b.limit - b.spent.Bound
}

// Settled returns a channel that is closed when work next settles.
func (b *Budget) Settled() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.settled
}
