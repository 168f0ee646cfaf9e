package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/filehash"
	"github.com/exp/exp/runner/internal/program"
)

// A place is what functions must have in common to share processes. Files of two
// folders do not, since each may import its own module of one name.
type place struct {
	language                 *Language
	interpreter, dir, folder string
	serves                   bool
	// owner, if set, is the one file that they are for.
	owner string
}

// A pool starts another process only when all that it has are busy.
type pool struct {
	place
	slots chan struct{}
	mu    sync.Mutex
	idle  []*host
	// records is by function and version of its file, since a suite makes a Function for each case.
	records map[[2]string]record
}

// A record tells a function that always hangs from one that some outputs make hang.
type record struct {
	answered bool
	timeouts int
	// refusedUntil is not for ever, since a monitor outlives whatever the function waited for.
	refusedUntil time.Time
}

const (
	mostTimeouts = 3
	refusedFor   = 10 // timeouts
)

// A host is a process, which makes one call at a time.
type host struct {
	*program.Resident
	// loaded has the hash of each file that it has read.
	loaded map[string]string
}

var pools sync.Map

func poolFor(at place) *pool {
	// A function that waits on a service needs more than one, even on one core.
	size := min(max(runtime.GOMAXPROCS(0), 4), 8)
	if at.serves {
		size = math.MaxInt32 // the run's concurrency is the limit
	}
	p, _ := pools.LoadOrStore(at, &pool{place: at, slots: make(chan struct{}, size), records: map[[2]string]record{}})
	return p.(*pool)
}

func (p *pool) ask(ctx context.Context, f *Function, o program.Options, request []byte) ([]byte, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r := p.note(f, func(*record) {}); !r.answered && time.Now().Before(r.refusedUntil) {
		return nil, halt("%s has timed out %d times after %v, and has never answered", cmp.Or(config.Relative(f.Path), "a script"), r.timeouts, o.Timeout)
	}
	if h := p.take(f); h != nil {
		// What an earlier call left running may have ended the process, so a fresh one decides.
		if reply, err := p.askHost(ctx, h, f, o, request); !errors.Is(err, program.ErrEnded) {
			return reply, err
		}
	}
	process, err := program.Start(p.dir, p.interpreter, slices.Clip(p.language.args)...)
	if err != nil {
		return nil, halt("%v", err)
	}
	return p.askHost(ctx, &host{process, map[string]string{}}, f, o, request)
}

// take is nil if no host is idle. It ends one that holds another version of the function's file.
func (p *pool) take(f *Function) *host {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	h := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	if hash, ok := h.loaded[f.Path]; ok && hash != f.hash {
		h.Stop()
		return nil
	}
	return h
}

func (p *pool) askHost(ctx context.Context, h *host, f *Function, o program.Options, request []byte) ([]byte, error) {
	if h.loaded[f.Path] != f.hash && filehash.Of(f.Path) != f.hash {
		p.put(h)
		return nil, fmt.Errorf("%s has changed since exp began", filepath.Base(f.Path))
	}
	h.loaded[f.Path] = f.hash
	reply, err := h.Ask(ctx, o, request)
	if err == nil {
		p.put(h)
	}
	p.note(f, func(r *record) {
		r.answered = r.answered || err == nil
		if errors.Is(err, program.ErrTimedOut) {
			if r.timeouts++; r.timeouts >= mostTimeouts {
				r.refusedUntil = time.Now().Add(max(refusedFor*o.Timeout, time.Minute))
			}
		}
	})
	return reply, err
}

func (p *pool) note(f *Function, change func(*record)) record {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := [2]string{f.request, f.hash}
	r := p.records[key]
	change(&r)
	p.records[key] = r
	return r
}

func (p *pool) put(h *host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, h)
}
