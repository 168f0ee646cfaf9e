package online

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/exp/exp/results"
)

const (
	// claimFile marks an archive whose traces may not all be scored, and holds each monitor's
	// sample. The process that is to score them locks it, and the lock ends with that process.
	claimFile = ".unscored"
	// lookEvery is how often a service looks for what a full queue or another replica has left.
	lookEvery = 2 * time.Second
	// mostAhead bounds the old traces in a monitor's queue, which new ones wait behind.
	mostAhead = 4 * monitorWorkers
)

// A backlog is the archives that this process has to see scored.
type backlog struct {
	sync.Mutex
	claims []*claim
	// writing is the claim on the archive that new traces go to.
	writing *claim
	// foreign holds the archives that none of our monitors has a part in.
	foreign map[string]bool
	done    chan struct{}
}

type claim struct {
	dir     string
	lock    *flock.Flock
	samples map[string]float64
	// unread marks traces that are in no queue, and skipped those that are left to a later start.
	unread, skipped bool
}

func (c *claim) take() bool {
	c.lock = flock.New(filepath.Join(c.dir, claimFile), flock.SetFlag(os.O_RDWR))
	taken, _ := c.lock.TryLock() // the file is gone if another replica has just finished
	return taken
}

// release gives up the claim, and leaves it to another process unless it is settled.
func (c *claim) release(settled bool) {
	_ = c.lock.Close() // nothing was written through it
	if settled {
		_ = os.Remove(c.lock.Path()) // if it stays, the archive is read once more
	}
}

// claimNew claims an archive that this process begins.
func (s *Service) claimNew(dir string) {
	c := &claim{dir: dir, samples: map[string]float64{}}
	for _, m := range s.monitors {
		c.samples[m.Name] = m.sample
	}
	samples, _ := json.Marshal(c.samples) // they are finite
	if err := os.WriteFile(filepath.Join(dir, claimFile), samples, 0o600); err != nil || !c.take() {
		s.warn("a restart will not score what is left of "+dir, err)
		return
	}
	s.backlog.Lock()
	defer s.backlog.Unlock()
	s.backlog.claims, s.backlog.writing = append(s.backlog.claims, c), c
}

// mark changes each claim. A trace does not know its archive, and there are few.
func (b *backlog) mark(change func(*claim)) {
	b.Lock()
	defer b.Unlock()
	for _, c := range b.claims {
		change(c)
	}
}

// await reports whether [Service.catchUp] has ended before the context.
func (b *backlog) await(ctx context.Context) bool {
	if b.done == nil {
		return true
	}
	select {
	case <-b.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// catchUp scores what was stored and never scored, until the service closes.
func (s *Service) catchUp() {
	defer close(s.backlog.done)
	for {
		idle := s.idle()
		if idle {
			s.releaseSettled()
		}
		if s.alerts != nil {
			s.adoptUntold()
		}
		unread := s.adopt()
		s.backlog.mark(func(c *claim) {
			if c.unread && idle {
				c.unread, unread = false, append(unread, c)
			}
		})
		for _, c := range unread {
			if err := s.reread(c); err != nil {
				s.warn("some stored traces are left unscored", err)
				s.backlog.mark(func(each *claim) { each.skipped = each.skipped || each == c })
			}
		}
		select {
		case <-time.After(lookEvery):
		case <-s.closing.Done():
			return
		}
	}
}

// idle reports that no trace waits for a score.
func (s *Service) idle() bool {
	return s.unwritten.pending.Load() == 0 && !slices.ContainsFunc(s.monitors, func(m *monitor) bool { return m.waiting.pending.Load() > 0 })
}

func (s *Service) releaseSettled() {
	b := &s.backlog
	b.Lock()
	defer b.Unlock()
	b.claims = slices.DeleteFunc(b.claims, func(c *claim) bool {
		settled := c != b.writing && (!c.unread && !c.skipped || s.lapsed(c))
		if settled {
			c.release(true)
		}
		return settled
	})
}

// lapsed reports that an archive's day ended at the cap. What it skipped would take the next day's cap from that day's traces.
func (s *Service) lapsed(c *claim) bool {
	day := filepath.Base(filepath.Dir(c.dir))
	return day < s.options.Now().Format(time.DateOnly) && s.monitors[0].budget.ranOut(day)
}

// adopt claims the archives that other processes have left.
func (s *Service) adopt() (adopted []*claim) {
	files, _ := fs.Glob(os.DirFS(s.options.Results), "*/"+string(results.Traces)+"-*/"+claimFile) // the pattern is valid
	for _, file := range files {
		c := &claim{dir: filepath.Join(s.options.Results, filepath.Dir(file))}
		if s.backlog.foreign[c.dir] {
			continue
		}
		// An archive opens only once its writer holds the claim.
		archive, err := results.Open(c.dir)
		samples, _ := os.ReadFile(filepath.Join(c.dir, claimFile)) // without them it is not taken
		switch {
		case err != nil || json.Unmarshal(samples, &c.samples) != nil:
		case len(s.monitorsOf(archive)) == 0:
			s.backlog.foreign[c.dir] = true
		case !c.take():
		case s.lapsed(c):
			c.release(true)
		default:
			adopted = append(adopted, c)
		}
	}
	s.backlog.Lock()
	defer s.backlog.Unlock()
	s.backlog.claims = append(s.backlog.claims, adopted...)
	return adopted
}

// monitorsOf lists the monitors that are as they were when an archive was written. It takes no scores of others.
func (s *Service) monitorsOf(a *results.Archive) []*monitor {
	arm := a.Manifest.Arm(results.TraceArm)
	return slices.DeleteFunc(slices.Clone(s.monitors), func(m *monitor) bool {
		return arm == nil || !slices.ContainsFunc(arm.Scorers, func(was results.Scorer) bool { return was.Name == m.Name && was.Fingerprint == m.Fingerprint })
	})
}

// reread hands an archive's traces to the monitors that still owe them a score.
func (s *Service) reread(c *claim) error {
	archive, err := results.Open(c.dir)
	if err != nil {
		return err
	}
	monitors := s.monitorsOf(archive)
	var damage error
	for trace, err := range archive.Traces() {
		if err != nil {
			damage = err
			continue
		}
		for _, m := range monitors {
			earlier := m.scoringOf(trace.Trial)
			if earlier != nil && earlier.Error != cutOff && earlier.Error != results.AtCap || !m.takes(trace.Trial, min(m.sample, c.samples[m.Name])) {
				continue
			}
			for m.waiting.pending.Load() >= mostAhead && s.background.Err() == nil {
				time.Sleep(2 * time.Millisecond)
			}
			if s.background.Err() != nil {
				return errors.New("the service closed; the next start goes on with them")
			}
			if s.lapsed(c) {
				return nil
			}
			s.enqueue(m, trace.Trial)
		}
	}
	return damage
}
