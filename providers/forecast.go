package providers

import (
	"cmp"
	"math"
	"strings"
)

const (
	// unseenOutput is held for a kind of request before any reply to it is
	// seen, and halves with each. firstOutput must fit for a model's first call to go at all.
	unseenOutput = 32768
	firstOutput  = 512
	// Past manyKinds, prompts evidently start with their data, and a new start is no news.
	manyKinds = 32
	// At a token a byte, text has about four times the tokens estimated.
	highestRatio = 5
)

// A job is what the budget knows of a call before it is made.
type job struct {
	model Model
	price tariff
	kind  string
	input int // estimated tokens
}

// kindOf groups requests whose replies should be of like size: those with one
// schema, or whose prompts start alike. A short critique says nothing about
// the length of a rewrite.
func kindOf(req Request) string {
	if len(req.Schema) > 0 {
		return string(req.Schema)
	}
	const start = 32
	return req.System[:min(len(req.System), start)] + req.Prompt[:min(len(req.Prompt), start)]
}

// A forecast predicts the cost of a model's calls from its earlier ones.
type forecast struct {
	kinds   map[string]int // replies seen of each kind
	longest int            // output tokens
	ratio   float64        // highest of real input tokens to estimated
	extra   int            // most input tokens beyond that, such as a service's own preamble
}

func (f *forecast) observe(j job, used Tokens) {
	f.longest = max(f.longest, used.produced())
	f.ratio = max(f.ratio, 1, min(float64(used.prompt())/float64(max(j.input, 1)), highestRatio))
	f.extra = max(f.extra, used.prompt()-int(f.ratio*float64(j.input)))
	if f.kinds[j.kind] > 0 || len(f.kinds) < manyKinds {
		f.kinds[strings.Clone(j.kind)]++
	}
}

// worst is a cost that j is most unlikely to pass.
func (f *forecast) worst(j job) float64 {
	replies := f.kinds[j.kind]
	if len(f.kinds) == manyKinds {
		replies = max(replies, manyKinds)
	}
	return j.cost(1.5*cmp.Or(f.ratio, 2), f.extra, max(3*f.longest, unseenOutput>>min(replies, 16), firstOutput))
}

// likely is j's cost with the longest reply seen, or one of the given length if that is longer.
func (f *forecast) likely(j job, output int) float64 {
	if f.ratio == 0 {
		return j.cost(1, 0, max(output, firstOutput))
	}
	return j.cost(f.ratio, f.extra, max(output, f.longest))
}

func (j job) cost(ratio float64, extra, output int) float64 {
	if j.model.MaxTokens > 0 {
		output = min(output, j.model.MaxTokens)
	}
	input := extra + int(math.Ceil(ratio*float64(j.input)))
	return max(j.price.cost(Tokens{Input: input, Output: output}), j.price.cost(Tokens{CacheWrite: input, Output: output}))
}
