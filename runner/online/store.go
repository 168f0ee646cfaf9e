package online

import (
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/exp/exp/results"
)

// finish hands a record over without waiting.
func (s *Service) finish(r *record) {
	if !s.unwritten.offer(r, size(&r.Trial)) {
		s.complain("a trace was dropped", errQueueFull)
	}
}

func (s *Service) write(r *record) {
	if t := r.seal(); s.append(t) == nil {
		s.stored(t, r.answered)
	}
}

func (s *Service) append(t *results.Trial) error {
	err := s.writer.Append(t)
	if err == nil {
		s.counts.failedAt.Store(0)
		return nil
	}
	s.counts.failedAt.Store(s.options.Now().Unix())
	s.counts.lost.Add(1)
	s.complain("a trace could not be stored", err)
	return err
}

// stored passes a trace on to the observer and the monitors.
func (s *Service) stored(t *results.Trial, answered bool) {
	s.counts.stored.Add(1)
	s.tell(t, nil)
	for _, m := range s.monitors {
		if answered && m.takes(t) && !m.waiting.offer(t, size(t)) {
			s.complain("the monitor "+m.Name+" dropped a trace", errQueueFull)
		}
	}
}

func (s *Service) amend(t *results.Trial, scoring results.Scoring) error {
	amendment := results.Amendment(t.Episode, s.options.Now(), scoring)
	amendment.Groups = t.Groups // so that a check for drift need not find the trace
	if err := s.writer.Amend(amendment); err != nil {
		s.complain("a score could not be stored", err)
		return err
	}
	s.tell(t, &scoring)
	return nil
}

type observation struct {
	trace *results.Trial
	later *results.Scoring
}

func (s *Service) tell(t *results.Trial, later *results.Scoring) {
	if s.options.Observe != nil && !s.unobserved.offer(observation{t, later}, size(t)) {
		s.complain("the observer missed a record", errQueueFull)
	}
}

func (s *Service) observe(o observation) {
	defer func() {
		if p := recover(); p != nil {
			s.complain("the observer panicked", fmt.Errorf("%v", p))
		}
	}()
	if s.background.Err() == nil {
		s.options.Observe(o.trace, o.later)
	}
}

// recent remembers the ids of the last 100,000 submitted traces at least, so that a retry is not stored again.
type recent struct {
	sync.Mutex
	seed       maphash.Seed
	now, older map[uint64]bool
}

// once calls store unless it has succeeded for the id. A nil store only asks.
func (r *recent) once(id string, store func() error) (known bool, err error) {
	const generation = 100_000
	r.Lock()
	defer r.Unlock()
	if r.now == nil {
		r.seed, r.now = maphash.MakeSeed(), map[uint64]bool{}
	}
	key := maphash.String(r.seed, id)
	if known = r.now[key] || r.older[key]; known || store == nil {
		return known, nil
	}
	if err := store(); err != nil {
		return false, err
	}
	if r.now[key] = true; len(r.now) == generation {
		r.now, r.older = map[uint64]bool{}, r.now
	}
	return false, nil
}
