package spans

import (
	"cmp"
	"maps"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
)

// A request is what some parts add up to. It holds copies of them.
type request struct {
	// spans have their events, and are in the order in which they ended.
	spans []*part
	byID  map[spanID]*part
	// calls are those that were paid for, each once.
	calls []*part
	// last is the call, or else the wrapper, that the request ended on. It is nil if there is neither.
	last *part
	// guessed reports that nothing but their texts tells last from another call.
	guessed bool
	// askers are the calls that asked for tools, by the id of the tool call.
	askers map[string]*part
	// needs is the id of a tool call that came before last, from a model call that is not here.
	needs string
	// ended reports that the root is here, and left that the request has at least left a service.
	ended, left bool
	// lacking reports that spans or log records are known to be missing.
	lacking bool
}

type spanID struct{ trace, id string }

func (p *part) parent() spanID { return spanID{p.Trace, p.Parent} }

func assemble(parts []*part) *request {
	r := &request{askers: map[string]*part{}}
	r.byID = r.join(parts)
	r.calls = withoutRepeats(r.spans, r.byID)
	r.findAskers()
	for _, c := range r.calls {
		r.lacking = r.lacking || c.Kind == modelCall && c.Logged && c.Failure == "" && (c.Output == nil || c.Input == nil && c.heard)
	}
	if r.last = r.findLast(); r.last == nil {
		return r
	}
	for _, p := range r.spans {
		if p.Trace == r.last.Trace {
			r.ended, r.left = r.ended || p.Parent == "", r.left || p.Remote
		}
	}
	first := r.thread()[0]
	for _, m := range first.Input[lastAsked(first.Input)+1:] {
		if m.Answers != "" && r.askers[m.Answers] == nil {
			r.needs = m.Answers
		}
	}
	r.lacking = r.lacking || r.last.Kind == wrapper || r.last.isMute()
	return r
}

func (r *request) findAskers() {
	mute := map[string]*part{} // by the question
	for _, c := range r.calls {
		asked := lastAsked(c.Input)
		for _, m := range slices.Backward(c.Input) {
			if asked < 0 || m.Role != transcript.Tool {
				break
			}
			r.askers[m.Answers] = cmp.Or(r.askers[m.Answers], mute[c.Input[asked].Content])
		}
		if c.isMute() {
			mute[c.Input[asked].Content] = c
		}
		for _, m := range c.Output {
			for _, call := range m.Calls {
				r.askers[call.ID] = c
			}
		}
	}
	delete(r.askers, "")
}

// isMute reports a call that was asked something and shows no output. It may have called
// a tool: OpenLLMetry does not record that of the Responses API.
func (p *part) isMute() bool {
	asked := lastAsked(p.Input)
	return asked >= 0 && p.Input[asked].hasText() && p.Failure == "" && p.answer() == "" && p.openCalls() == nil && (p.Output != nil || !p.Logged)
}

// join gives each span its log records. Those without a span stand for a model call.
func (r *request) join(parts []*part) map[spanID]*part {
	byID, events := map[spanID]*part{}, map[spanID][]*part{}
	for _, p := range parts {
		if id := (spanID{p.Trace, p.ID}); p.Kind == event {
			events[id] = append(events[id], p)
		} else {
			byID[id] = new(*p)
		}
	}
	for id, list := range events {
		slices.SortStableFunc(list, func(x, y *part) int { return cmp.Compare(x.Start, y.Start) })
		p := byID[id]
		if p == nil {
			p, r.lacking = new(*list[0]), true
			p.Kind, p.Parent, p.End, p.Input, p.Output = other, p.ID, list[len(list)-1].End, nil, nil
			byID[id] = p
		}
		p.heard = true
		if p.addEvents(list); p.Kind == other {
			p.Kind, p.Operation = modelCall, "chat"
		}
	}
	r.spans = slices.SortedFunc(maps.Values(byID), func(x, y *part) int {
		return cmp.Or(cmp.Compare(x.End, y.End), cmp.Compare(len(x.Input), len(y.Input)), cmp.Compare(x.ID, y.ID))
	})
	for _, p := range r.spans {
		p.Input, p.Output = withAnswers(p.Input), reply(p.Output)
	}
	return byID
}

// withAnswers gives each tool's result that names no call the earliest call that is still open.
func withAnswers(messages []message) []message {
	messages = slices.Clone(messages)
	var open []transcript.Call
	for i, m := range messages {
		if m.Calls != nil {
			open = m.Calls
		} else if m.Role == transcript.Tool && len(open) > 0 {
			messages[i].Answers, open = cmp.Or(m.Answers, open[0].ID), open[1:]
		}
	}
	return messages
}

// withoutRepeats lists the calls. Where two libraries have traced one call, the one span takes what it lacks from the other.
func withoutRepeats(spans []*part, byID map[spanID]*part) (calls []*part) {
	isCall := func(p *part) bool { return p != nil && (p.Kind == modelCall || p.Kind == embedding) }
	type size struct{ in, out int }
	sizeOf := func(p *part) size { return size{p.Tokens.In(), p.Tokens.Out()} }
	below := map[*part][]*part{}
	for _, p := range spans {
		if parent := byID[p.parent()]; isCall(p) && isCall(parent) && parent != p && parent.Kind == p.Kind {
			below[parent] = append(below[parent], p)
		}
	}
	bySize := map[size]*part{}
	for _, p := range spans {
		if !isCall(p) {
			continue
		}
		var sum size
		for _, child := range below[p] {
			sum = size{sum.in + child.Tokens.In(), sum.out + child.Tokens.Out()}
		}
		own, twin := sizeOf(p), bySize[sizeOf(p)]
		switch children := below[p]; {
		case children != nil && (own == sum || own == size{} || sum == size{}):
			children[len(children)-1].takeFrom(p)
		case own != size{} && twin != nil && twin.Library != p.Library && (twin.Start+twin.End)/2 > p.Start:
			twin.takeFrom(p)
		default:
			calls, bySize[own] = append(calls, p), p
		}
	}
	return calls
}

// takeFrom fills what a call lacks from another span of the same call.
func (p *part) takeFrom(twin *part) {
	if !slices.ContainsFunc(p.Input, message.hasText) && twin.Input != nil {
		p.Input = twin.Input
	}
	if p.answer() == "" && twin.Output != nil {
		p.Output = twin.Output
	}
	if p.Tokens == (results.Tokens{}) || twin.Tokens.CachedInput > p.Tokens.CachedInput && twin.Tokens.In() == p.Tokens.In() {
		p.Tokens = twin.Tokens
	}
}

// before is the call that asked for the tool whose result a call's prompt ends with.
func (r *request) before(c *part) *part {
	for _, m := range slices.Backward(c.Input[lastAsked(c.Input)+1:]) {
		if asker := r.askers[m.Answers]; asker != nil && asker != c {
			return asker
		}
	}
	return nil
}

// thread lists the calls of the tool loop that ends with the last one.
func (r *request) thread() (calls []*part) {
	for c := r.last; c != nil && len(calls) <= len(r.calls); c = r.before(c) {
		calls = append(calls, c)
	}
	slices.Reverse(calls)
	return calls
}

// question is the user's last message, if any prompt of the thread has it.
func (r *request) question() string {
	for _, c := range r.thread() {
		if i := lastAsked(c.Input); i >= 0 {
			return c.Input[i].Content
		}
	}
	return ""
}

// lastAsked is the index of the user's last message, or -1.
func lastAsked(messages []message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == transcript.User {
			return i
		}
	}
	return -1
}

// openCalls are the tools that the output ends on.
func (p *part) openCalls() []transcript.Call {
	if len(p.Output) == 0 {
		return nil
	}
	return p.Output[len(p.Output)-1].Calls
}

func (p *part) awaitsTools() bool { return p.WantsTools || p.openCalls() != nil }

// answer is the text that the output ends with, unless the model is not done.
func (p *part) answer() string {
	n := len(p.Output)
	if n == 0 || p.awaitsTools() || p.Output[n-1].Role != transcript.Assistant || !p.Output[n-1].hasText() {
		return ""
	}
	return p.Output[n-1].Content
}
