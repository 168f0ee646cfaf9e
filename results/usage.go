package results

import (
	"math"
	"slices"
)

// Usage adds up model calls.
type Usage struct {
	Calls int `json:"calls"`
	// Cached counts calls that an earlier run paid for. They are not in the other figures.
	Cached       int `json:"cached_calls,omitempty"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Cost is in US dollars, and nil when the cost of any call is unknown.
	Cost *float64 `json:"cost_usd"`
}

// A meter is a running [Usage].
type meter struct {
	calls, cached, unpriced, in, out int
	nanoUSD                          int64 // whole numbers add up alike in any order
}

func (m *meter) count(c *Call) {
	m.calls++
	m.in += c.Tokens.In()
	m.out += c.Tokens.Out()
	if c.Cost == nil {
		m.unpriced++
		m.nanoUSD += int64(math.Round(c.Estimate * 1e9)) // for the budget only
	} else {
		m.nanoUSD += int64(math.Round(*c.Cost * 1e9))
	}
}

// pay counts a call unless an earlier run paid for it.
func (m *meter) pay(c *Call) {
	if c.Cached {
		m.cached++
	} else {
		m.count(c)
	}
}

func (m *meter) add(o meter) {
	m.calls += o.calls
	m.cached += o.cached
	m.unpriced += o.unpriced
	m.in += o.in
	m.out += o.out
	m.nanoUSD += o.nanoUSD
}

func (m *meter) usage() Usage {
	u := Usage{Calls: m.calls, Cached: m.cached, InputTokens: m.in, OutputTokens: m.out}
	if m.unpriced == 0 {
		u.Cost = new(float64(m.nanoUSD) / 1e9)
	}
	return u
}

// UsageOf adds up calls at their full price, whoever paid for them.
func UsageOf(calls []Call) Usage {
	var m meter
	for i := range calls {
		m.count(&calls[i])
	}
	return m.usage()
}

// Charge is what a budget counts, in US dollars, for the trials' calls.
func Charge(trials []*Trial) float64 {
	var m meter
	for _, t := range trials {
		calls := t.Calls
		for _, s := range t.Scorings {
			calls = slices.Concat(calls, s.Calls)
		}
		for i := range calls {
			m.pay(&calls[i])
		}
	}
	return float64(m.nanoUSD) / 1e9
}
