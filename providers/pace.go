package providers

import "time"

// A pace spreads requests and tokens evenly over the minute, because services
// may enforce a minute's limit second by second.
type pace struct {
	requests, tokens meter
	// surplus is how many tokens a call lately used beyond its estimated input.
	surplus int
}

// A meter books time for each unit used. With no limit it books none.
type meter struct {
	perMinute int
	free      time.Time
}

// catchUp is how much unused time a meter keeps, so that late timers lose none.
const catchUp = 50 * time.Millisecond

func (m *meter) take(now time.Time, units int) {
	if earliest := now.Add(-catchUp); m.perMinute > 0 && m.free.Before(earliest) {
		m.free = earliest
	}
	m.book(units)
}

func (m *meter) book(units int) {
	if m.perMinute > 0 {
		m.free = m.free.Add(time.Duration(float64(units) / float64(m.perMinute) * float64(time.Minute)))
	}
}

// next returns when the next request may go.
func (p *pace) next() time.Time {
	if p.tokens.free.After(p.requests.free) {
		return p.tokens.free
	}
	return p.requests.free
}

// take books a request, and returns the tokens that it is expected to use.
func (p *pace) take(now time.Time, input int) int {
	tokens := max(input+p.surplus, 1)
	p.requests.take(now, 1)
	p.tokens.take(now, tokens)
	return tokens
}

// correct replaces a request's expected tokens with those it used.
func (p *pace) correct(s *slot, o outcome) {
	switch used := o.used.prompt() + o.used.produced(); {
	case used > 0:
		p.tokens.book(used - s.charged)
		p.surplus += (used - s.input - p.surplus) / 2
	case o.cause != answered:
		p.tokens.book(-s.charged)
	}
}
