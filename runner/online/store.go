package online

import (
	"fmt"
	"slices"

	"github.com/exp/exp/results"
)

// finish hands a record over without waiting.
func (s *Service) finish(r *record) {
	if !s.unwritten.offer(r, size(&r.Trial)) {
		s.warn("a trace was dropped", errQueueFull)
	}
}

func (s *Service) write(r *record) {
	if t := s.assign(r); s.append(t) == nil {
		s.stored(t)
	}
}

// assign seals a record, and notes the monitors that take it.
func (s *Service) assign(r *record) *results.Trial {
	t := r.seal()
	for _, m := range s.monitors {
		if r.answered && m.takes(t, m.sample) {
			t.Monitors = append(t.Monitors, m.Name)
		}
	}
	return t
}

func (s *Service) append(t *results.Trial) error {
	err := s.writer.Append(t)
	if err == nil {
		s.counts.failedAt.Store(0)
		return nil
	}
	s.counts.failedAt.Store(s.options.Now().Unix())
	s.counts.lost.Add(1)
	s.warn("a trace could not be stored", err)
	return err
}

// stored passes a trace on to the observer and the monitors.
func (s *Service) stored(t *results.Trial) {
	s.counts.stored.Add(1)
	s.offerToObserver(t, nil)
	for _, m := range s.monitors {
		if slices.Contains(t.Monitors, m.Name) {
			s.enqueue(m, t)
		}
	}
}

func (s *Service) amend(t *results.Trial, scoring results.Scoring) error {
	amendment := results.Amendment(t.Episode, s.options.Now(), scoring)
	amendment.Groups, amendment.Began = t.Groups, t.Time // so that a check for drift need not find the trace
	if err := s.writer.Amend(amendment); err != nil {
		s.warn("a score could not be stored", err)
		return err
	}
	s.offerToObserver(t, &scoring)
	return nil
}

type observation struct {
	trace *results.Trial
	later *results.Scoring
}

func (s *Service) offerToObserver(t *results.Trial, later *results.Scoring) {
	if s.options.Observe != nil && !s.unobserved.offer(observation{t, later}, size(t)) {
		s.warn("the observer missed a record", errQueueFull)
	}
}

func (s *Service) observe(o observation) {
	defer func() {
		if p := recover(); p != nil {
			s.warn("the observer panicked", fmt.Errorf("%v", p))
		}
	}()
	if s.background.Err() == nil {
		s.options.Observe(o.trace, o.later)
	}
}
