package spans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/online"
)

// DefaultWait is the default of [Options.Wait].
const DefaultWait = time.Minute

const (
	// mostWaiting bounds the weight of what waits. From half of it on, requests are stored early.
	mostWaiting = 128 << 20
	// storesAtOnce matters when masking calls a model.
	storesAtOnce = 16
)

// ErrFull means that a batch does not fit now, and ErrTooLarge that it never will.
var (
	ErrFull     = errors.New("too many spans wait to be stored")
	ErrTooLarge = errors.New("the export holds too much; send smaller batches")
)

// Options say how to open an [Intake].
type Options struct {
	// Results is the results folder, in which what waits is kept.
	Results string
	// Secret encrypts what waits. The default is one that is kept among the user's settings.
	Secret string
	// Wait is how long a request that lacks something waits after its latest part. One that
	// looks whole waits a tenth of it, one that awaits a tool five times, and none over thirty times in all.
	Wait time.Duration
	// Submit stores a trace, as [online.Service.Submit] does.
	Submit func(context.Context, online.Trace) (string, error)
	// Log defaults to [slog.Default].
	Log *slog.Logger
}

// An Intake holds spans and log records until their request is whole. It is safe for concurrent use.
type Intake struct {
	// Metrics counts what became of them.
	Metrics *metrics.Set

	options Options
	notices notices
	// foreign holds the spools that this process cannot read. It and restUntil are the sweeper's.
	foreign   map[string]bool
	restUntil time.Time
	// crowded wakes the sweeper, closing ends it, and abandon cuts its work short.
	crowded, closing, closed chan struct{}
	abandon                  context.CancelFunc

	mu    sync.Mutex
	spool *spool
	// groups are by trace id. A tool loop with no span around it has several for one group.
	groups map[string]*group
	keys   map[uint64]bool // of the parts that wait
	weight int
	done   memory
}

// Open takes over what ended processes left waiting, and starts the work that [Intake.Close] ends.
func Open(o Options) *Intake {
	o.Wait = cmp.Or(o.Wait, DefaultWait)
	ctx, abandon := context.WithCancel(context.Background())
	in := &Intake{
		Metrics: metrics.NewSet(), options: o, foreign: map[string]bool{},
		notices: notices{log: cmp.Or(o.Log, slog.Default()), told: map[string][]string{}, last: map[string]time.Time{}},
		crowded: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}), abandon: abandon,
		spool: newSpool(filepath.Join(o.Results, ".waiting"), o.Secret), groups: map[string]*group{}, keys: map[uint64]bool{},
	}
	in.Metrics.NewGauge("exp_spans_waiting", func() float64 {
		in.mu.Lock()
		defer in.mu.Unlock()
		return float64(len(in.keys))
	})
	in.adopt()
	go in.run(ctx)
	return in
}

// Add takes a batch. Once it has succeeded, the batch outlives the process.
func (in *Intake) Add(b *Batch) error {
	in.keepAncestors(b)
	weight := 0
	for _, p := range b.parts {
		p.detach()
		weight += p.weight()
	}
	if weight > mostWaiting {
		return ErrTooLarge
	}
	var taken, repeated int64
	if weight > 0 {
		sealed, err := in.spool.seal(entry{Parts: b.parts})
		if err == nil {
			taken, repeated, err = in.accept(b.parts, weight, sealed)
		}
		if err != nil {
			in.notices.often("spans are being refused", err)
			return err
		}
	}
	in.count(b.signal, "taken", taken)
	in.count(b.signal, "repeated", repeated)
	in.count(b.signal, "rejected", b.Rejected)
	if b.Rejected > 0 {
		in.notices.once("some "+b.signal.name+" are rejected", "", BadIDs)
	}
	for library, n := range b.ignored {
		in.count(b.signal, "ignored", n)
		in.notices.once("some "+b.signal.name+" tell of no model call, and are not stored", library,
			"if they do, have them follow OpenTelemetry's GenAI conventions, OpenInference's or the AI SDK's")
	}
	return nil
}

// keepAncestors takes, of the app's plain spans, those around a part. They link it to the root, and a rating may name them.
func (in *Intake) keepAncestors(b *Batch) {
	traces, below := map[string]bool{}, slices.Clone(b.parts)
	in.mu.Lock()
	for id := range b.plain {
		if g := in.groups[id.trace]; g != nil && !traces[id.trace] {
			traces[id.trace], below = true, append(below, g.parts...)
		}
	}
	in.mu.Unlock()
	for _, p := range below {
		for p = b.plain[p.parent()]; p != nil; p = b.plain[p.parent()] {
			b.parts = append(b.parts, p)
			delete(b.plain, spanID{p.Trace, p.ID})
		}
	}
}

func (in *Intake) count(s signal, outcome string, n int64) {
	in.Metrics.GetOrCreateCounter(fmt.Sprintf(`%s{outcome=%q}`, s.counter, outcome)).AddInt64(n)
}

func (in *Intake) accept(parts []*part, weight int, sealed []byte) (taken, repeated int64, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.weight+weight > mostWaiting/2 {
		select {
		case in.crowded <- struct{}{}:
		default:
		}
	}
	select {
	case <-in.closed:
		return 0, 0, errors.New("the server is stopping")
	default:
	}
	if in.weight+weight > mostWaiting {
		return 0, 0, ErrFull
	}
	if err := in.write(sealed); err != nil {
		return 0, 0, err
	}
	for _, p := range parts {
		switch isNew := in.hold(p); {
		case p.Kind == other:
		case isNew:
			taken++
		default:
			repeated++
		}
	}
	return taken, repeated, nil
}

// hold reports whether a part is new.
func (in *Intake) hold(p *part) bool {
	if _, done := in.done.get(p.Key); done || in.keys[p.Key] {
		return false
	}
	g := in.groups[p.Trace]
	if g == nil {
		g = &group{traces: []string{p.Trace}, began: time.Now()}
		in.groups[p.Trace] = g
	}
	weight := p.weight()
	g.parts, g.weight, g.touched, g.request = append(g.parts, p), g.weight+weight, time.Now(), nil
	in.keys[p.Key] = true
	in.weight += weight
	return true
}

func (in *Intake) write(sealed []byte) error {
	if in.spool.stale() {
		if err := in.spool.renew(in.entries); err != nil {
			return err
		}
	}
	return in.spool.write(sealed)
}

// entries hold all that a later process must know.
func (in *Intake) entries(yield func(entry) bool) {
	var parts []*part
	for _, g := range in.waiting() {
		parts = append(parts, g.parts...)
	}
	more := yield(entry{Done: in.done.older}) && yield(entry{Done: in.done.recent})
	for chunk := range slices.Chunk(parts, 64) {
		more = more && yield(entry{Parts: chunk})
	}
}

func (in *Intake) waiting() (groups []*group) {
	for trace, g := range in.groups {
		if trace == g.traces[0] {
			groups = append(groups, g)
		}
	}
	return groups
}

// adopt takes over the spools of processes that have ended.
func (in *Intake) adopt() {
	dir, _ := os.ReadDir(in.spool.dir) // there is none before the first span
	for _, file := range dir {
		path := filepath.Join(in.spool.dir, file.Name())
		if filepath.Ext(path) != spoolExt || in.foreign[path] {
			continue
		}
		if err := in.spool.adopt(path, in.keep); errors.Is(err, errOtherKey) {
			in.foreign[path] = true
			in.notices.once("spans that another server left waiting cannot be read", "", "start a server as that one's user, or with its token, or delete "+path)
		} else if err != nil {
			in.notices.often("spans that another server left waiting could not be taken over", err)
		}
	}
}

func (in *Intake) keep(entries []entry) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	done := map[uint64]bool{} // which may be more than the memory holds
	for _, e := range entries {
		in.done.put(e.Done)
		for key := range e.Done {
			done[key] = true
		}
	}
	for _, e := range entries {
		for _, p := range e.Parts {
			if !done[p.Key] {
				in.hold(p)
			}
		}
	}
	return in.spool.renew(in.entries)
}

func (in *Intake) run(ctx context.Context) {
	defer close(in.closed)
	tick := time.NewTicker(min(in.options.Wait/20+1, time.Second))
	defer tick.Stop()
	for {
		select {
		case <-in.closing:
			in.sweep(ctx, true)
			return
		case <-in.crowded:
		case <-tick.C:
			in.adopt()
		}
		in.sweep(ctx, false)
	}
}

// Close stores the requests that look whole, until the context ends. The others wait for the next process.
func (in *Intake) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, in.abandon)()
	close(in.closing)
	<-in.closed
	in.abandon()
	in.mu.Lock()
	defer in.mu.Unlock()
	left := 0
	for _, g := range in.waiting() {
		if r := g.assembled(); r.last != nil {
			in.notices.about(r)
			left++
		}
	}
	if left > 0 {
		in.notices.log.Info("exp: " + words.Plural(left, "request waits", "requests wait") + " for the next start, since more spans or log records may come")
	}
	var err error
	if in.spool.file != nil {
		err = in.spool.renew(in.entries) // which drops the text of what is stored
	}
	return errors.Join(err, in.spool.close())
}
