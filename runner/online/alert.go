package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
)

const (
	// A burst ends when no low score has come for quietTime and no trace waits, or at longestBurst.
	quietTime    = time.Second
	longestBurst = 30 * time.Second
	// The pause after a failed alert doubles, up to longestBurst.
	firstRetry = 2 * time.Second
	// lastAlertTime is what alerts get at shutdown.
	lastAlertTime = 5 * time.Second
	mostListed    = 20
)

// LowScores are the monitors' scores that fell under their thresholds in one burst.
type LowScores struct {
	Count int
	// Lowest holds up to 20 of them, the lowest on its scale first.
	Lowest []LowScore
	// Unconfirmed counts earlier ones, whose message may not have arrived.
	Unconfirmed int
}

// A LowScore is a trace's scorecard, whose Episode is the trace's id.
type LowScore struct {
	results.Scorecard
	Threshold float64
}

func (l *LowScores) add(more LowScores) {
	l.Count += more.Count
	l.Unconfirmed += more.Unconfirmed
	l.Lowest = append(l.Lowest, more.Lowest...)
	slices.SortStableFunc(l.Lowest, func(x, y LowScore) int { return cmp.Compare(y.Total().Lost(), x.Total().Lost()) })
	l.Lowest = slices.Delete(l.Lowest, min(len(l.Lowest), mostListed), len(l.Lowest))
}

// Message holds ids, names and points. Reasons and quotations stay out of the chat, since they repeat the trace.
func (l LowScores) Message() alert.Message {
	first := l.Lowest[0]
	m := alert.Message{Title: fmt.Sprintf("%s: %s scored %s, under %g", first.Scorer, words.Clip(first.Episode, 60), first.Total().Points(), first.Threshold)}
	if l.Count == 1 {
		if weakest := first.Weakest(); weakest != "" {
			m.Lines = append(m.Lines, "Weakest: "+weakest)
		}
		m.Fields = alertFields(first.Scorecard)
	} else {
		m.Title = fmt.Sprintf("%s scores are under the threshold, the lowest %s", words.Count(l.Count), first.Total().Points())
		for _, low := range l.Lowest {
			item := fmt.Sprintf("%s: %s in %s, under %g", words.Clip(low.Episode, 60), low.Total().Points(), low.Scorer, low.Threshold)
			if weakest := low.Weakest(); weakest != "" {
				item += "; weakest: " + weakest
			}
			m.Items = append(m.Items, item)
		}
		m.MoreItems = l.Count - len(l.Lowest)
	}
	if l.Unconfirmed > 0 {
		m.Lines = append(m.Lines, words.Plural(l.Unconfirmed, "earlier low score was", "earlier low scores were")+" in a message that may not have arrived.")
	}
	m.Lines = append(m.Lines, "The report: exp traces "+first.Episode)
	return m
}

func alertFields(card results.Scorecard) (fields []alert.Field) {
	for _, mark := range card.Parts() {
		fields = append(fields, alert.Field{Name: mark.Name, Value: mark.Points()})
	}
	return fields
}

// An alerter gathers low scores, and tells of them from a goroutine of its own.
type alerter struct {
	send func(context.Context, LowScores) error
	// stop asks for what is pending to be sent now.
	stop, done chan struct{}
	abandon    context.CancelFunc
	dir        string // the results folder

	mu               sync.Mutex
	pending, sending LowScores
	kept             *flock.Flock // nil while both are empty
	first, last      time.Time    // of the pending scores
}

// configureAlerts gives each monitor its threshold, and refuses one that could alert nobody.
func (s *Service) configureAlerts() error {
	settings := s.options.Config
	shared, err := settings.Slack.AlertBelow(s.options.Getenv)
	if err != nil {
		return err
	}
	var alerts, decided bool
	for i, m := range s.monitors {
		own := settings.Monitors[i].Threshold
		threshold, lead := *cmp.Or(own, shared, new(0.0)), m.Describe().Lead()
		if threshold != 0 && lead.Better == results.Higher && lead.Holds(threshold) && (own != nil || lead.Bounded()) {
			m.threshold, alerts = threshold, true
		} else if own != nil && threshold != 0 {
			return fmt.Errorf("monitor %s: a threshold of %g is no floor for %s, which runs from %g to %g with %s values better", m.Name, threshold, lead.Name, lead.Min, lead.Max, cmp.Or(lead.Better, "higher"))
		}
		decided = decided || alerts || own != nil || threshold == 0
	}
	if len(s.monitors) > 0 && !decided {
		return fmt.Errorf("the alert threshold of %g is on no monitor's scale; give a monitor a threshold of its own, or 0 for no alerts", *shared)
	}
	if !alerts {
		return nil
	}
	s.alerts = &alerter{send: s.options.Alert, dir: s.options.Results, stop: make(chan struct{}), done: make(chan struct{})}
	if s.alerts.send == nil {
		s.alerts.send, err = toSlack(settings.Slack, s.options.Getenv)
	}
	return err
}

func toSlack(settings config.Slack, getenv func(string) string) (func(context.Context, LowScores) error, error) {
	webhook, badWebhook := settings.Webhook(getenv)
	if webhook == nil && badWebhook == nil {
		badWebhook = fmt.Errorf("low scores are to be posted to Slack, and %s is not set; a threshold of 0 turns that off", settings.Variable())
	}
	mentions, badMention := settings.Mentions()
	_, badLink := settings.LinkToTrace("id")
	return func(ctx context.Context, low LowScores) error {
		m := low.Message()
		m.Mentions = mentions
		m.Link, _ = settings.LinkToTrace(low.Lowest[0].Episode) // checked above
		return webhook.Post(ctx, m)
	}, errors.Join(badWebhook, badMention, badLink)
}

// alertIfLow never waits for the chat.
func (s *Service) alertIfLow(m *monitor, t *results.Trial, scoring results.Scoring) {
	if m.threshold == 0 {
		return
	}
	card, scored := m.Describe().Scorecard(t.Episode, scoring)
	if scored && card.Total().Value < m.threshold {
		s.alertOn(LowScores{Count: 1, Lowest: []LowScore{{card, m.threshold}}})
	}
}

func (s *Service) alertOn(low LowScores) {
	a := s.alerts
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last = time.Now()
	if a.pending.Count == 0 {
		a.first = a.last
	}
	a.pending.add(low)
	if err := a.keep(); err != nil {
		s.warn("a kill would lose an alert on low scores", err)
	}
}

// watchAlerts sends each burst as it ends, and what is pending when it is stopped.
func (s *Service) watchAlerts(ctx context.Context) {
	a := s.alerts
	defer close(a.done)
	tick := time.NewTicker(quietTime / 4)
	defer tick.Stop()
	var pause time.Duration
	for notBefore, stopped := time.Now(), false; !stopped; {
		select {
		case <-a.stop:
			stopped = true
		case <-tick.C:
		}
		a.mu.Lock()
		over := time.Since(a.last) >= quietTime && s.idle() || time.Since(a.first) >= longestBurst
		due := a.pending.Count > 0 && (stopped || over && time.Now().After(notBefore))
		a.mu.Unlock()
		if !due {
			continue
		}
		if err := a.flush(ctx); err != nil {
			s.warn("an alert on low scores failed", err)
			pause = min(max(2*pause, firstRetry), longestBurst)
		} else {
			pause = 0
		}
		notBefore = time.Now().Add(pause)
	}
}

// flush sends what is pending. After a failure it goes into the next message: only
// as a count if it may have arrived, so that nobody is pinged for it twice.
func (a *alerter) flush(ctx context.Context) (err error) {
	a.mu.Lock()
	low := a.pending
	a.pending, a.sending = LowScores{}, low
	a.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if errors.Is(err, alert.ErrUnconfirmed) {
			low = LowScores{Unconfirmed: low.Count + low.Unconfirmed}
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if err != nil {
			a.pending.add(low)
		}
		a.sending = LowScores{}
		_ = a.keep() // the older file holds these scores too
	}()
	return a.send(ctx, low)
}

// close sends what is pending, and reports what it could not.
func (a *alerter) close() error {
	defer a.abandon()
	close(a.stop)
	select {
	case <-a.done:
	case <-time.After(lastAlertTime):
		return fmt.Errorf("it was not confirmed within %v", lastAlertTime)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept != nil {
		_ = a.kept.Close() // nothing was written through it
		return fmt.Errorf("nobody was told of %s, which the next start will post", words.Plural(a.pending.Count, "low score", "low scores"))
	}
	return nil
}
