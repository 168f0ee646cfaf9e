package spans

import (
	"cmp"
	"strings"

	"github.com/exp/exp/results/transcript"
)

// readEvent reads content that came as a log record or a span's event, and reports whether it is any.
func (p *part) readEvent(name, body string, a attributes) bool {
	name, ok := strings.CutPrefix(name, "gen_ai.")
	if !ok {
		return false
	}
	role, isMessage := strings.CutSuffix(name, ".message")
	if !isMessage && name != "choice" {
		p.readUsage(a)
		p.readText(a)
		return p.Input != nil || p.Output != nil
	}
	m := parse(cmp.Or(body, a.text("gen_ai.event.content")))
	if !m.IsObject() { // a span's event has no body, and so has its members as attributes
		members := map[string]any{"content": m.String()}
		for key, value := range a {
			members[key] = plain(value)
		}
		m = parse(string(encode(members)))
	}
	switch inner := parse(m.Get("message").String()); {
	case isMessage:
		p.Input = readMessage(m, role)
	case m.Get("index").Int() > 0:
	case inner.IsObject():
		p.Output = readMessage(inner, transcript.Assistant)
	case inner.Exists():
		p.Output = readContent(message{Role: transcript.Assistant}, inner)
	default:
		p.Output = readMessage(m, transcript.Assistant)
	}
	p.WantsTools = wantsTools(m.Get("finish_reason").Str)
	return true
}

// addEvents gives a span what it lacks from its events, which are in order.
func (p *part) addEvents(events []*part) {
	var input, output []message
	for _, e := range events {
		input, output = append(input, e.Input...), append(output, e.Output...)
		p.Provider, p.Model, p.Served = cmp.Or(p.Provider, e.Provider), cmp.Or(p.Model, e.Model), cmp.Or(p.Served, e.Served)
		p.Tokens, p.WantsTools = cmp.Or(p.Tokens, e.Tokens), p.WantsTools || e.WantsTools
	}
	if p.Input == nil {
		p.Input = input
	}
	if p.Output == nil {
		p.Output = output
	}
}
