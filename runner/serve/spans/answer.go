package spans

import (
	"slices"
	"strings"

	"github.com/exp/exp/results/transcript"
)

// answerTag is how an app says that a call, or those under a span, gave the answer or did not.
const answerTag = "exp.answer"

// findLast takes the call that gave the answer, or else the agent's span that stands for one.
func (r *request) findLast() *part {
	continued := map[*part]bool{}
	for _, c := range r.calls {
		continued[r.before(c)] = true
	}
	calls := best(r.calls, func(c *part) int {
		switch {
		case c.Kind == embedding:
			return -3
		case continued[c]:
			return -2
		case r.mark(c) == 0 && slices.ContainsFunc(r.lineage(c), func(p *part) bool { return p.Kind == toolCall }):
			return -1
		}
		return 2 * r.mark(c)
	})
	if len(calls) == 0 || calls[0].Kind == embedding {
		agents := slices.DeleteFunc(slices.Clone(r.spans), func(p *part) bool { return p.Kind != wrapper || p.Operation == "" })
		if calls = append(calls, agents...); len(calls) == 0 {
			return nil
		}
		return calls[len(calls)-1]
	}
	calls = r.returned(calls)
	last := calls[0]
	for _, c := range calls[1:] {
		r.guessed = r.guessed || last.answer() != "" && !c.continues(last)
		if r.replaces(c, last) {
			last = c
		}
	}
	return last
}

// best keeps the calls with the highest rank.
func best(calls []*part, rank func(*part) int) (top []*part) {
	var highest int
	for _, c := range calls {
		if n := rank(c); top == nil || n > highest {
			top, highest = []*part{c}, n
		} else if n == highest {
			top = append(top, c)
		}
	}
	return top
}

// lineage lists a span and those around it, from the inside out.
func (r *request) lineage(p *part) (spans []*part) {
	const deepest = 32 // parents may form a ring
	for ; p != nil && len(spans) < deepest; p = r.byID[p.parent()] {
		spans = append(spans, p)
	}
	return spans
}

// mark is 1 for a call that the app calls the answer, -1 for one that it rules out, and else 0.
func (r *request) mark(c *part) int {
	for _, p := range r.lineage(c) {
		if mark := map[string]int{"true": 1, "false": -1}[strings.ToLower(p.Tags[answerTag])]; mark != 0 {
			return mark
		}
	}
	return 0
}

// returned keeps the calls whose text is in the output of a span around them all. A span around
// only one, as the AI SDK makes for each call, says nothing of the request.
func (r *request) returned(calls []*part) []*part {
	if len(calls) == 1 {
		return calls
	}
	for _, p := range slices.Backward(r.spans) {
		outside := func(c *part) bool {
			around := r.lineage(c)
			return !slices.Contains(around, p) && (around[len(around)-1].Parent == "" || slices.ContainsFunc(around, func(q *part) bool { return q.Parent == p.Parent }))
		}
		if p.Kind != wrapper && p.Kind != other || p.answer() == "" || slices.ContainsFunc(calls, outside) {
			continue
		}
		calls = best(calls, func(c *part) int {
			text := strings.TrimSpace(c.answer())
			quoted := string(encode(text))
			switch {
			case text == strings.TrimSpace(p.answer()):
				return 2
			case text != "" && strings.Contains(p.answer(), quoted):
				return 1
			}
			return 0
		})
	}
	return calls
}

// continues reports a call that has an earlier one's system prompt and question: a further turn, or a second try.
func (p *part) continues(earlier *part) bool {
	asked := lastAsked(earlier.Input)
	return p.system() == earlier.system() && asked >= 0 &&
		slices.ContainsFunc(p.Input, func(m message) bool { return m.Role == transcript.User && m.Content == earlier.Input[asked].Content })
}

func (p *part) system() string {
	if len(p.Input) == 0 || p.Input[0].Role != transcript.System {
		return ""
	}
	return p.Input[0].Content
}

// replaces guesses whether a later call is the answer rather than an earlier one. The
// side calls of an app, such as a route, a search query or a title, use no tools and say little.
func (r *request) replaces(later, earlier *part) bool {
	const longestLabel = 40 // bytes
	was, is := len(earlier.answer()), len(later.answer())
	usedTools := func(c *part) bool { return r.before(c) != nil }
	reworks := slices.ContainsFunc(later.Input, func(m message) bool {
		return m.Role != transcript.Assistant && strings.Contains(m.Content, earlier.answer())
	})
	switch {
	case was == 0, later.continues(earlier):
		return true
	case reworks && 2*is > was:
		return true
	case usedTools(later) != usedTools(earlier):
		return usedTools(later)
	case is == 0:
		return was <= longestLabel
	}
	return is > 2*was
}
