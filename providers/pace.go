package providers

import "time"

// rateWindow is a minute, and a little for requests that reach the service late.
const rateWindow = time.Minute + 500*time.Millisecond

// A pace keeps any minute within the configured limits. A run that fits in one
// minute's allowance does not wait at all; a service that enforces its limit
// second by second says 429, and the limiter follows that.
type pace struct {
	requests, tokens meter
	// surplus is how many tokens a call lately used beyond its estimated input.
	surplus int
}

// A meter holds what was used in the last minute. With no limit it holds nothing.
type meter struct {
	limit, used int
	bookings    []*booking // oldest first
}

type booking struct {
	expires time.Time
	units   int
}

// A ticket is what the pace has booked for one request.
type ticket struct{ request, tokens *booking }

// next returns when more units fit. More than the limit fit an empty minute.
func (m *meter) next(now time.Time, units int) (at time.Time) {
	for len(m.bookings) > 0 && !m.bookings[0].expires.After(now) {
		m.change(m.bookings[0], 0)
		m.bookings = m.bookings[1:]
	}
	for i, over := 0, min(m.used, m.used+units-m.limit); over > 0; i++ {
		over, at = over-m.bookings[i].units, m.bookings[i].expires
	}
	return at
}

func (m *meter) book(now time.Time, units int) *booking {
	if m.limit == 0 {
		return nil
	}
	b := &booking{now.Add(rateWindow), units}
	m.used, m.bookings = m.used+units, append(m.bookings, b)
	return b
}

// change corrects a booking, unless it has expired or was refunded.
func (m *meter) change(b *booking, units int) {
	if b != nil && b.units > 0 {
		m.used, b.units = m.used+units-b.units, units
	}
}

// next returns when a request with so many input tokens may go.
func (p *pace) next(now time.Time, input int) time.Time {
	return later(p.requests.next(now, 1), p.tokens.next(now, p.expect(input)))
}

func (p *pace) expect(input int) int { return max(input+p.surplus, 1) }

func (p *pace) take(now time.Time, input int) ticket {
	return ticket{p.requests.book(now, 1), p.tokens.book(now, p.expect(input))}
}

// correct replaces what a request was expected to use with what it used.
func (p *pace) correct(now time.Time, s *slot, o outcome) {
	switch {
	case o.used.prompt() > 0:
		p.tokens.change(s.ticket.tokens, o.used.prompt())
		p.tokens.book(now, o.used.produced())
		p.surplus += (o.used.prompt() + o.used.produced() - s.input - p.surplus) / 2
	case o.cause == throttled || o.cause == unsent:
		p.requests.change(s.ticket.request, 0)
		fallthrough
	case o.cause != answered:
		p.tokens.change(s.ticket.tokens, 0)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
