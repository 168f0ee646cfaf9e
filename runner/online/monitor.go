package online

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

const monitorWorkers = 8

type monitor struct {
	scope
	filter dataset.Conditions
	sample float64
	// threshold is the score under which it alerts, or 0.
	threshold float64
	waiting   *queue[*results.Trial]
	// begun holds hashes of the latest ids, since a trace may come both from its sender and from an archive.
	begun recent[uint64, bool]

	scored, unscored, skipped atomic.Int64
}

func (s *Service) newMonitor(c config.Monitor, budget *dailyBudget) (*monitor, error) {
	m := &monitor{sample: 1}
	if c.Sample != nil {
		m.sample = *c.Sample
	}
	if !(m.sample >= 0 && m.sample <= 1) {
		return nil, errors.New("sample is a share from 0 to 1, such as 0.1")
	}
	scorer, err := s.monitorScorer(c)
	if err != nil {
		return nil, err
	}
	if m.filter, err = dataset.ParseConditions(c.Filter); err != nil {
		return nil, err
	}
	m.scope, err = s.bind(c.Scope, scorer, budget, 2*time.Minute)
	return m, err
}

func (s *Service) monitorScorer(c config.Monitor) (score.Scorer, error) {
	given := []bool{c.Check.Type != "" || c.Scorer != nil, c.Rubric != "", strings.TrimSpace(c.Prompt) != ""}
	switch i := slices.Index(given, true); {
	case i < 0 || slices.Contains(given[i+1:], true):
		return score.Scorer{}, errors.New("give it one of a check, a rubric and a prompt")
	case given[0]:
		return scorerOf(c.Scope)
	case given[1]:
		return s.rubricScorer(c.Rubric)
	}
	return promptScorer(c.Name, c.Prompt)
}

func (s *Service) rubricScorer(ref string) (score.Scorer, error) {
	read := func(path string) ([]byte, error) { return os.ReadFile(s.options.Config.Path(path)) }
	r, err := judge.FindRubric(ref, ref, read)
	if err != nil {
		return score.Scorer{}, err
	}
	if r.Context == nil {
		r.Context = []string{"inputs"}
	}
	return judge.New(r), nil
}

// takes samples by id, so that every replica decides alike about a trace.
func (m *monitor) takes(t *results.Trial, sample float64) bool {
	if strings.TrimSpace(t.Output) == "" || t.Output == withheld || t.Failure != "" || t.Blocked() || !m.covers(t.Operation()) {
		return false
	}
	draw := sha256.Sum256([]byte(m.Name + "\n" + t.Episode))
	if float64(binary.BigEndian.Uint32(draw[:])) >= sample*(math.MaxUint32+1) {
		return false
	}
	return len(m.filter) == 0 || scorerInput(t, "", true).Episode.Meets(m.filter)
}

func (m *monitor) scoringOf(t *results.Trial) *results.Scoring {
	if i := slices.IndexFunc(t.Scorings, func(s results.Scoring) bool { return s.Scorer == m.Name }); i >= 0 {
		return &t.Scorings[i]
	}
	return nil
}

// setBegun notes whether the monitor has taken up a trace, and returns whether it had.
func (m *monitor) setBegun(t *results.Trial, begun bool) (was bool) {
	key := maphash.String(idSeed, t.Episode)
	m.begun.Lock()
	defer m.begun.Unlock()
	was, _ = m.begun.get(key)
	m.begun.put(key, begun, 100_000)
	return was
}

// enqueue leaves a trace that does not fit to be read again from its archive.
func (s *Service) enqueue(m *monitor, t *results.Trial) {
	if !m.waiting.offer(t, size(t)) && size(t) <= mostWaitingBytes {
		s.backlog.mark(func(c *claim) { c.unread = true })
		s.warn("the monitor "+m.Name+" is behind, and will read traces again from the archive", errQueueFull)
	}
}

// cutOff is the error of a scoring that is stored only for the cost of its calls, and is still to be made.
const cutOff = "not scored yet: the monitor was stopped"

func (s *Service) monitor(m *monitor, t *results.Trial) {
	if m.setBegun(t, true) {
		return
	}
	scoring, skipped := s.scoreThroughOutages(m, t)
	paid, earlier := len(scoring.Calls) > 0, m.scoringOf(t)
	if earlier != nil {
		scoring.Calls = slices.Concat(earlier.Calls, scoring.Calls)
	}
	if skipped != nil {
		m.skipped.Add(1)
		m.setBegun(t, false)
		s.backlog.mark(func(c *claim) { c.skipped = true })
		s.warn("the monitor "+m.Name+" is skipping traces", skipped)
		why := cutOff
		if e, ok := errors.AsType[*providers.Error](skipped); ok && e.Kind == providers.OverBudget {
			why = results.AtCap
		}
		if paid || why == results.AtCap && (earlier == nil || earlier.Error != why) {
			_ = s.amend(t, results.Scoring{Scorer: m.Name, Fingerprint: m.Fingerprint, Error: why, Calls: scoring.Calls}) // it logs a failure
		}
		return
	}
	if scoring.Error = s.prices.Redact(scoring.Error); scoring.Error != "" {
		s.warn("the monitor "+m.Name+" left a trace unscored", errors.New(scoring.Error))
	}
	s.alertIfLow(m, t, scoring)
	err := s.amend(t, scoring)
	if err != nil {
		s.backlog.mark(func(c *claim) { c.skipped = true })
	}
	if err != nil || scoring.Error != "" {
		m.unscored.Add(1)
	} else {
		m.scored.Add(1)
	}
}

// scoreThroughOutages waits for as long as the judge's service is down or halted.
// Its error says why the trace is left to a later start.
func (s *Service) scoreThroughOutages(m *monitor, t *results.Trial) (scoring results.Scoring, skipped error) {
	const mostTimeouts = 2 // while the service is up; the first may have been an outage that has just ended
	for timeouts := 0; s.background.Err() == nil; {
		client := &watchedClient{dailyBudget: m.budget}
		in := scorerInput(t, t.Output, true)
		in.Transcript, in.Models = t.Transcript, &score.Caller{Client: client, Models: m.models}
		ctx, cancel := context.WithTimeout(s.background, m.timeout)
		before := scoring.Calls
		scoring = m.Apply(ctx, in)
		cancel()
		scoring.Calls = slices.Concat(before, scoring.Calls)

		failure, _ := errors.AsType[*providers.Error](in.Models.Interrupted())
		unanswered := client.unanswered.Load()
		switch {
		case scoring.Error == "":
			return scoring, nil
		case s.background.Err() != nil:
		case failure != nil && failure.Kind == providers.OverBudget:
			return scoring, failure
		case failure != nil && failure.Kind == providers.Halted:
			s.warn("the monitor "+m.Name+" is waiting for its provider", failure)
			select {
			case <-time.After(coolDown / 4):
			case <-s.closing.Done(): // someone has to act first
				return scoring, failure
			}
		case unanswered == nil:
			return scoring, nil
		default:
			s.warn("the monitor "+m.Name+" is waiting for its provider", errTimeLimit)
			if wasDown, err := m.budget.await(s.background, *unanswered); !wasDown && err == nil {
				timeouts++
			}
			if timeouts == mostTimeouts {
				return scoring, nil
			}
		}
	}
	return scoring, errors.New("the service closed")
}

// A watchedClient keeps a request that ran out of time.
type watchedClient struct {
	*dailyBudget
	unanswered atomic.Pointer[providers.Request]
}

func (c *watchedClient) Call(ctx context.Context, req providers.Request) (providers.Reply, error) {
	reply, err := c.dailyBudget.Call(ctx, req)
	if err != nil && ctx.Err() != nil {
		c.unanswered.Store(&req)
	}
	return reply, err
}
