// Package reuse decides which cached replies may stand beside a run's fresh ones.
package reuse

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
)

// Sources tracks where the replies that a run compares came from. A cached reply
// stands beside a fresh one only if it is recent and the same model served both.
type Sources struct {
	// Paying is false while the run is a mere replay.
	Paying bool
	// served lists the names under which each model answers now. It is replaced, never changed.
	served map[string][]string
	cached map[source]period
	// latest holds the name under which each model last answered this run.
	latest map[string]string
	// changed marks the models that split an episode, and since has the names under which each answered the trials done again.
	changed map[string]bool
	since   map[string][]string
	// kept counts, for each trial that is being done again, the first calls that it keeps.
	kept map[results.Key]int
	// batch is how many trials the last [Sources.Split] could choose.
	batch int
}

// A source is the replies that one run got from one served model.
type source struct{ payer, model, served string }

type period struct{ first, last time.Time }

// NewSources returns those of a run with no trial yet.
func NewSources() *Sources {
	return &Sources{
		served: map[string][]string{}, cached: map[source]period{}, latest: map[string]string{},
		changed: map[string]bool{}, since: map[string][]string{}, kept: map[results.Key]int{},
	}
}

// Note takes in a trial's calls.
func (s *Sources) Note(t *results.Trial) {
	s.noteRedone(t)
	for c := range t.AllCalls() {
		switch {
		case c.Lost || c.Role == results.ProgramRole:
		case !c.Cached:
			s.Paying = true
			if c.Served != "" {
				s.addServed(c.Model, c.Served)
				s.latest[c.Model] = c.Served
			}
		case !c.PaidAt.IsZero():
			from := source{c.PaidBy, c.Model, c.Served}
			when, seen := s.cached[from]
			if !seen || c.PaidAt.Before(when.first) {
				when.first = c.PaidAt
			}
			if c.PaidAt.After(when.last) {
				when.last = c.PaidAt
			}
			s.cached[from] = when
		}
	}
}

func (s *Sources) addServed(model, served string) {
	if !slices.Contains(s.served[model], served) {
		s.served = maps.Clone(s.served)
		s.served[model] = append(slices.Clone(s.served[model]), served)
	}
}

// Rules says which cached replies may stand in a run at some time.
func (s *Sources) Rules(at time.Time) providers.Reuse {
	if !s.Paying {
		return providers.Reuse{}
	}
	return providers.Reuse{Since: at.Add(-providers.ReuseWindow), Served: s.served}
}

// checkReplay ends a replay that would set one run's replies against another's from another day or served model.
func (s *Sources) checkReplay() {
	for older, then := range s.cached {
		for newer, now := range s.cached {
			if older.payer == newer.payer || now.last.Before(then.last) {
				continue
			}
			if now.last.Sub(then.first) > providers.ReuseWindow {
				s.Paying = true
			}
			if older.model == newer.model && older.served != newer.served && older.served != "" && newer.served != "" {
				s.Paying = true
				s.addServed(newer.model, newer.served)
			}
		}
	}
}

// Stale returns what tells the cached calls that cannot stand in a run that began at some time, or nil if all can.
func (s *Sources) Stale(began time.Time) func(results.Call) bool {
	if !s.Paying {
		s.checkReplay()
	}
	rules := s.Rules(began)
	for from, when := range s.cached {
		if !rules.Allows(from.model, from.served, when.first) {
			return func(c results.Call) bool { return !c.PaidAt.IsZero() && !rules.Allows(c.Model, c.Served, c.PaidAt) }
		}
	}
	return nil
}

// A Client holds the calls of one piece of work to its rules of reuse.
type Client struct {
	client providers.Client
	rules  providers.Reuse
	// replaying is set once an old reply was used. Nothing is then paid for, since it would be done again.
	replaying *atomic.Bool
}

// NewClient returns the client for one piece of work.
func NewClient(client providers.Client, rules providers.Reuse) Client {
	return Client{client, rules, new(atomic.Bool)}
}

// Call implements [providers.Client].
func (c Client) Call(ctx context.Context, req providers.Request) (providers.Reply, error) {
	req.Reuse = c.rules
	req.Reuse.Only = c.replaying.Load()
	reply, err := c.client.Call(ctx, req)
	if slices.ContainsFunc(reply.Calls, func(c providers.Call) bool { return c.Cached && time.Since(c.Time) > providers.ReuseWindow }) {
		c.replaying.Store(true)
	}
	return reply, err
}

// NoOlder returns a client that also leaves out the replies from before a time.
func (c Client) NoOlder(than time.Time) Client {
	if c.rules.Since.Before(than) {
		c.rules.Since = than
	}
	return c
}
