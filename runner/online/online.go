// Package online runs scorers in production. Calls of a function that [Wrap] has
// wrapped become traces. Guardrails check them before the user sees anything, and
// monitors score a share of them in the background.
package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
	_ "github.com/exp/exp/runner/checks" // registers the types that a check can have
	"github.com/exp/exp/runner/config"
)

// Options say how to open a [Service]. The zero value reads the nearest exp.yaml.
type Options struct {
	// Config replaces exp.yaml. To add to the file, get it from [config.Load].
	Config *config.Config
	// Results replaces the settings' results folder.
	Results string
	// Roles lists those that wrapped functions pass to [Ask].
	Roles []string
	// Observe is given each trace once it is masked and stored, with a nil scoring,
	// and then each scoring that comes later. For feedback, the trace has only its key and
	// the time. Calls come one at a time from a bounded queue, and must change nothing.
	Observe func(trace *results.Trial, later *results.Scoring)
	// Alert, if set, is told of scores under a monitor's threshold in place of Slack, a burst
	// at a time. Nothing waits for it. After an error they come again, with the next ones.
	Alert func(context.Context, LowScores) error
	// Log is told of drops and failures, of each kind once a minute at most. The default is [slog.Default].
	Log *slog.Logger
	// Getenv and Now default to [os.Getenv] and [time.Now].
	Getenv func(string) string
	Now    func() time.Time
}

// A Service guards, stores and monitors traces. It is safe for concurrent use.
type Service struct {
	options    Options
	writer     *results.TraceWriter
	guardrails []*guardrail
	monitors   []*monitor
	// models and client serve wrapped functions; prices makes no call.
	models map[string]providers.Model
	client *dailyBudget
	prices *providers.Pool

	unwritten  *queue[*record]
	unobserved *queue[observation]
	ids        storedIDs
	idKey      func() string
	backlog    backlog
	alerts     *alerter // nil if no monitor has a threshold
	counts     counts
	warnedAt   sync.Map // the time of the last one, by message

	// closing ends when Close begins, and background when it runs out of time.
	closing, background   context.Context
	beginClosing, abandon context.CancelFunc
	closed                sync.Once
}

// Open checks the settings and starts the background work, which [Service.Close] ends.
func Open(o Options) (_ *Service, err error) {
	if o.Config == nil {
		if o.Config, err = config.Load("."); err != nil {
			return nil, err
		}
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Results, o.Log = cmp.Or(o.Results, o.Config.ResultsDir()), cmp.Or(o.Log, slog.Default())
	s := &Service{options: o, writer: &results.TraceWriter{Root: o.Results, Now: o.Now, Models: map[string]results.Model{}}}
	s.idKey = sync.OnceValue(s.readIDKey)
	if err := s.configure(); err != nil {
		return nil, err
	}
	if err := writable(o.Results); err != nil {
		return nil, fmt.Errorf("traces cannot be stored: %w", err)
	}
	s.background, s.abandon = context.WithCancel(context.Background())
	s.closing, s.beginClosing = context.WithCancel(context.Background())
	s.unwritten = newQueue(1, mostUnwritten, mostUnwrittenBytes, s.write)
	s.unobserved = newQueue(1, mostWaiting, mostWaitingBytes, s.observe)
	for _, m := range s.monitors {
		m.waiting = newQueue(monitorWorkers, mostWaiting, mostWaitingBytes, func(t *results.Trial) { s.monitor(m, t) })
	}
	if len(s.monitors) > 0 {
		s.writer.Begun = s.claimNew
		s.backlog.foreign, s.backlog.done = map[string]bool{}, make(chan struct{})
		go s.catchUp()
		go s.watchOutages()
	}
	if s.alerts != nil {
		var alerting context.Context
		alerting, s.alerts.abandon = context.WithCancel(context.Background())
		go s.watchAlerts(alerting)
	}
	return s, nil
}

func writable(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	return cmp.Or(probe.Close(), os.Remove(probe.Name()))
}

// Scorers describes the guardrails, the monitors and feedback, as the archives do.
func (s *Service) Scorers() []results.Scorer {
	return append(slices.Clone(s.writer.Scorers), results.FeedbackScorer())
}

// Close stores the traces that wait, lets the monitors finish until the context ends, and sends the
// last alert. The next start scores what is left. Guardrails go on working after it, but traces are dropped.
func (s *Service) Close(ctx context.Context) (err error) {
	s.closed.Do(func() { err = s.close(ctx) })
	return err
}

func (s *Service) close(ctx context.Context) error {
	s.beginClosing()
	// Storing is quick, and worth a moment even when the time is up.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	left := s.unwritten.drain(storing)
	s.backlog.await(ctx)
	for _, m := range s.monitors {
		left += m.waiting.drain(ctx)
	}
	var err error
	if left += s.unobserved.drain(ctx); left > 0 {
		err = fmt.Errorf("%s left undone: %w", words.Plural(left, "piece of background work was", "pieces of background work were"), cmp.Or(ctx.Err(), storing.Err()))
	}
	s.abandon()
	// Calls that were cut off may have been billed, and get a moment to record that.
	settling, settled := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer settled()
	for _, m := range s.monitors {
		m.waiting.drain(settling)
	}
	settledAll := s.backlog.await(settling) && s.idle()
	for _, g := range s.guardrails {
		g.awaitOverdue(settling)
	}
	err = errors.Join(err, s.writer.Close())
	s.backlog.mark(func(c *claim) { c.release(settledAll && !c.unread && !c.skipped) })
	if s.alerts != nil {
		if err := s.alerts.close(); err != nil { // as after a run, Slack decides no exit status
			s.options.Log.Warn("exp: the last alert on low scores failed", "cause", err)
		}
	}
	return err
}

// warn logs a message unless it did so in the last minute.
func (s *Service) warn(message string, cause error) {
	now := time.Now()
	last, known := s.warnedAt.LoadOrStore(message, now)
	if at, _ := last.(time.Time); !known || now.Sub(at) > time.Minute && s.warnedAt.CompareAndSwap(message, last, now) {
		go s.options.Log.Warn("exp: "+message, "cause", cause) // a log can block
	}
}
