package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/execute"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/reuse"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
)

// A local executor carries out trials on this machine. It knows nothing of the rest of the run.
type local struct {
	job    *job
	pool   *providers.Pool
	client providers.Client
}

func newLocal(j *job, pool *providers.Pool) *local {
	if j.offline {
		return &local{j, pool, example.StandIn}
	}
	return &local{j, pool, j.rivals.Guard(pool)}
}

// Halt implements [execute.Executor].
func (l *local) Halt(why string) { l.pool.Halt(why) }

// Do implements [execute.Executor].
func (l *local) Do(ctx context.Context, w execute.Work) error {
	if len(w.Trials) == 0 || slices.ContainsFunc(w.Trials, func(t *results.Trial) bool { return l.job.arm(t.Arm) == nil }) {
		return errors.New("the work does not fit the run")
	}
	client := reuse.NewClient(l.client, w.Reuse)
	slots := make([]slot, len(w.Trials))
	for i, record := range w.Trials {
		slots[i] = slot{arm: l.job.arm(record.Arm), record: record, episode: w.Episode, asStored: true, made: make(chan struct{})}
		if slots[i].arm.link.after != "" {
			slots[i].before = &slots[i-1]
		}
	}
	errs := make([]error, len(slots))
	atOnce(len(slots), func(i int) { errs[i] = l.trial(ctx, client, w, &slots[i]) })
	if err := errors.Join(errs...); err != nil || !slots[0].arm.primary.Relative || w.Probe {
		return err
	}
	first, second := slots[:len(slots)/2], slots[len(slots)/2:]
	atOnce(len(first), func(i int) {
		errs[i] = l.scorePair(ctx, second[i].arm.scoring(client, w), second[i].episode, first[i].record, second[i].record)
	})
	return errors.Join(errs...)
}

// A slot is one trial of a piece of work.
type slot struct {
	arm    *arm
	record *results.Trial
	// before is the trial of the stage before, if there is one.
	before *slot
	// episode holds the outputs of the stages before.
	episode dataset.Episode
	// asStored means that those are the very ones that the dataset holds.
	asStored bool
	// made is closed once the treatment has ended, in the state that it left.
	made  chan struct{}
	state results.State
}

// trial makes the output if it is lacking, and scores it.
func (l *local) trial(ctx context.Context, client reuse.Client, w execute.Work, s *slot) error {
	err := l.make(ctx, client, w, s)
	s.state = s.record.State()
	close(s.made)
	if err != nil || w.Probe || s.state != results.Finished {
		return err
	}
	return l.score(ctx, s.arm.scoring(client, w), s.arm, s.episode, s.record)
}

func (l *local) make(ctx context.Context, client reuse.Client, w execute.Work, s *slot) error {
	a, record := s.arm, s.record
	var later map[string]string
	if s.before != nil {
		if !s.follow(w.Episode) {
			return nil
		}
		later = s.before.record.Later
	}
	if record.State() != results.Pending {
		return nil
	}
	output, handed := later[a.link.stage()]
	if !handed && a.link.unmade && s.asStored {
		stored, err := s.episode.Text(a.link.stages[0].Field)
		output, handed = stored, err == nil
	}
	if handed {
		l.keep(a, record, output, nil)
	} else if err := l.treat(ctx, l.job.making(client, w, a, s.episode), a, a.given(s.episode), w.Given, record); err != nil {
		return err
	}
	for stage, output := range later {
		if _, newer := record.Later[stage]; !newer && stage != a.link.stage() {
			record.HandOver(stage, output)
		}
	}
	if w.Made != nil {
		w.Made(*record)
	}
	return nil
}

// oldestReply is the time before which no cached reply may make the arm's output.
func (a *arm) oldestReply(e dataset.Episode) time.Time {
	switch {
	case len(a.Steps) == 0:
	case a.timed(e):
		return time.Now()
	case a.Today:
		return time.Now().Add(-providers.ReuseWindow)
	}
	return time.Time{}
}

// atOnce calls f for each index, the first on this goroutine.
func atOnce(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := 1; i < n; i++ {
		wg.Go(func() { f(i) })
	}
	f(0)
	wg.Wait()
}

// treat makes the trial's output. An error is an interruption; the arm's own
// faults go into the record.
func (l *local) treat(ctx context.Context, client providers.Client, a *arm, e dataset.Episode, given string, record *results.Trial) error {
	if a.slots != nil && l.job.opts.MaxCost > 0 {
		var err error
		wasFirst := false
		a.first.Do(func() {
			l.job.firsts.RLock()
			defer l.job.firsts.RUnlock()
			err, wasFirst = l.runTreatment(ctx, client, a, e, given, record), true
		})
		if wasFirst {
			if err == nil && a.dearest.Load() == nil { // it spends nothing, so its judging need not be waited for
				a.setPriced()
			}
			return err
		}
		l.job.awaitFirsts()
	}
	return l.runTreatment(ctx, client, a, e, given, record)
}

func (l *local) runTreatment(ctx context.Context, client providers.Client, a *arm, e dataset.Episode, given string, record *results.Trial) error {
	if a.slots != nil {
		a.slots <- struct{}{}
		defer func() { <-a.slots }()
		if err := l.job.halted(ctx); err != nil {
			return err
		}
	}
	if a.paused.Load() {
		return errPaused
	}
	turns := float64(chat.CountTurns(e))
	reserved, err := l.reserve(ctx, a, turns)
	if err != nil {
		return err
	}
	t := &Trial{Episode: e, arm: a, given: given, flags: l.job.plan.Flags, models: l.caller(client, e, record.Key, "")}
	t.affords = func(used []program.Usage) error { return l.affords(ctx, reserved, used) }
	record.Turn = int(a.begun.Add(1))
	start := time.Now()
	output, err := recovering(ctx, a.Treat, t)
	t.mu.Lock() // a treatment that ignores its context may still be running
	defer t.mu.Unlock()
	record.Millis, record.Calls = score.Millis(time.Since(start)), t.models.Calls()
	record.Program = t.program
	l.settle(a, reserved, t.usage, record, turns)
	if len(record.Calls) > 0 {
		record.Millis = 0 // the clock also counted the queue
	}
	for i, call := range record.Calls {
		if !call.Lost {
			record.Millis += call.Millis
		}
		if call.Reply == output {
			record.Calls[i].Reply = ""
		}
	}
	failure, _ := errors.AsType[*providers.Error](err)
	switch {
	case t.models.Interrupted() != nil:
		return t.models.Interrupted()
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failure != nil && failure.Kind.Interrupts():
		return &providers.Error{Kind: failure.Kind, Message: l.scrub(failure.Message)}
	case err != nil:
		record.Failure = l.scrub(err.Error())
		if n := len(t.held); n > 0 && errors.Is(err, chat.ErrTurn) {
			l.keepTranscript(record, t.held[n-1])
		}
	default:
		l.keep(a, record, output, t.transcriptOf(output))
		for _, stage := range a.link.stages {
			if text, ok := t.later[stage.Name]; ok {
				record.HandOver(stage.Name, l.clean(text))
			}
		}
	}
	return nil
}

// halted keeps treatments that make no model call from starting after a stop.
func (j *job) halted(ctx context.Context) error {
	select {
	case <-j.opts.Session.Stop:
		return &providers.Error{Kind: providers.Halted, Message: interrupted}
	default:
	}
	if why := j.stopped.Load(); why != nil && ctx.Err() == nil {
		return &providers.Error{Kind: providers.Halted, Message: *why}
	}
	return context.Cause(ctx)
}

// recovering turns a panic into an error, and does not wait for ever on a
// treatment that ignores its context.
func recovering(ctx context.Context, treat Treatment, t *Trial) (string, error) {
	var output string
	ended := make(chan error, 1)
	go func() {
		err := errors.New("the treatment's goroutine exited")
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v", p)
			}
			ended <- err
		}()
		output, err = treat(ctx, t)
	}()
	select {
	case err := <-ended:
		return output, err
	case <-ctx.Done():
	}
	select { // time to kill a child process, say
	case <-ended:
	case <-time.After(time.Second):
	}
	return "", context.Cause(ctx)
}

// caller draws afresh for each kind of run, episode, arm and repeat. That is
// what keeps the cache from handing a selecting score back as a baseline.
func (l *local) caller(client providers.Client, e dataset.Episode, k results.Key, scorer string) *score.Caller {
	kind, episode := cmp.Or(l.job.plan.Kind, l.job.opts.Kind), cmp.Or(e.Key, k.Episode)
	return &score.Caller{Client: client, Models: l.job.models, Draw: fmt.Sprintf("%s/%q/%q/%d/%q", kind, episode, cmp.Or(l.job.arm(k.Arm).link.draws, k.Arm), k.Repeat, scorer)}
}

// scrub makes an error's message fit for the archive and the screen.
func (l *local) scrub(message string) string {
	if message == "" {
		return ""
	}
	return mask.Environment(l.pool.Redact(message))
}

// clean makes a treatment's text fit for the archive.
func (l *local) clean(text string) string {
	return l.pool.RedactText(strings.ToValidUTF8(text, "\uFFFD"))
}

// keep puts what a treatment made into its record, or else why the arm has failed. Nothing is left
// out: a model's reply has lost its reasoning already, and any other text is what its user sees.
func (l *local) keep(a *arm, record *results.Trial, output string, transcript []results.Message) {
	switch {
	case strings.TrimSpace(output) == "" && len(transcript) == 0:
		record.Failure = "the output is empty"
	case a.primary.PerItem && strings.Trim(output, "[] \t\r\n") == "":
		record.Failure = "the output is an empty list"
	default:
		record.Output = textfile.Unescape(l.clean(output))
		l.keepTranscript(record, transcript)
	}
}

func (l *local) keepTranscript(record *results.Trial, transcript []results.Message) {
	for _, m := range transcript {
		m.Content, m.ToolCalls = textfile.Unescape(l.clean(m.Content)), json.RawMessage(l.clean(string(m.ToolCalls)))
		record.Transcript = append(record.Transcript, m)
	}
}
