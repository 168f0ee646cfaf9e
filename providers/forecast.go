package providers

import (
	"slices"
	"sync"
)

// rememberedReplies is how many of a step's last replies its forecast goes by.
const rememberedReplies = 64

// A forecast predicts the size of calls from earlier ones.
type forecast struct {
	mu    sync.Mutex
	steps map[string]*replies
	// preambles holds, by model, the most input tokens that a service added to a request.
	preambles map[string]int
}

// replies describes the output tokens of one step's replies.
type replies struct {
	model string
	last  []int
	seen  int
	// mean is of the last replies, and nine in ten of them are no longer than usual.
	mean, usual, longest int
	// uncounted means that a reply came without token counts, so the cap took its whole reserve.
	uncounted bool
}

func newForecast(earlier map[string][]int) *forecast {
	f := &forecast{steps: map[string]*replies{}, preambles: map[string]int{}}
	for step, lengths := range earlier {
		for _, length := range lengths[:min(len(lengths), rememberedReplies)] {
			f.addReply(step, "", length)
		}
	}
	return f
}

// observe learns from a try. A reply that our limit cut tells only that it is longer.
func (f *forecast) observe(req Request, a *attempt) {
	f.mu.Lock()
	defer f.mu.Unlock()
	model, length := req.Model.String(), a.tokens.produced()
	if a.tokens.prompt() > 0 {
		f.preambles[model] = max(f.preambles[model], a.tokens.prompt()-a.sent.bytes())
	} else {
		length = EstimateTokens(a.said())
	}
	if a.cause == answered && !a.cutByBudget() && req.Step != probeStep {
		f.addReply(req.Step, model, length)
		f.steps[req.Step].uncounted = a.tokens.prompt() == 0
	}
}

func (f *forecast) addReply(step, model string, length int) {
	r := f.steps[step]
	if r == nil {
		r = &replies{}
		f.steps[step] = r
	}
	if len(r.last) < rememberedReplies {
		r.last = append(r.last, length)
	} else {
		r.last[r.seen%rememberedReplies] = length
	}
	r.model = model
	r.seen++
	var buffer [rememberedReplies]int
	sorted := buffer[:copy(buffer[:], r.last)]
	slices.Sort(sorted)
	sum := 0
	for _, n := range sorted {
		sum += n
	}
	r.mean = sum / len(sorted)
	r.usual = sorted[len(sorted)*9/10]
	r.longest = sorted[len(sorted)-1]
}

// replies returns what is known of a step's replies: nothing, if seen is 0. A new
// step is taken to be like the longest other step of its model, with twice the room.
func (f *forecast) replies(step string, m Model) (known replies) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.steps[step]; r != nil {
		return replies{seen: r.seen, mean: r.mean, usual: r.usual, longest: r.longest, uncounted: r.uncounted}
	}
	const worth = 8 // as many of its own
	for _, r := range f.steps {
		if r.model == m.String() && r.mean >= known.mean {
			known = replies{seen: min(r.seen, worth), mean: r.mean, usual: 2 * r.usual, uncounted: r.uncounted}
		}
	}
	return known
}

// likelyCost is that of a call with so many input tokens.
func (r replies) likelyCost(price tariff, input int) float64 {
	output := r.mean
	if r.seen == 0 {
		output = lowestLimit
	}
	return price.cost(Tokens{Input: input, Output: output})
}

// mostInput bounds a request's input tokens. A token is at least a byte, and a
// service adds some for its chat template.
func (f *forecast) mostInput(m Model, sent *outgoing) int {
	const unseenPreamble, slack = 1024, 64
	f.mu.Lock()
	defer f.mu.Unlock()
	preamble, seen := f.preambles[m.String()]
	if !seen || sent.tools != nil { // tools bring instructions of the service's own
		preamble += unseenPreamble
	}
	return sent.bytes() + preamble + slack
}

// bytes counts all the text that is sent.
func (o *outgoing) bytes() int {
	if o.turns != nil {
		return len(o.body())
	}
	n := len(o.schema)
	for _, m := range o.messages {
		n += len(m.Role) + len(m.Content)
	}
	for _, text := range o.embed {
		n += len(text) + 2 // a model may mark its start and end
	}
	return n
}

// MeanReply returns the output tokens to expect of a step's replies, if its model has given any.
func (p *Pool) MeanReply(step string, m Model) (tokens int, seen bool) {
	r := p.forecast.replies(step, m.tidy())
	return r.mean, r.seen > 0
}
