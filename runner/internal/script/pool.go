package script

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/exp/exp/runner/internal/filehash"
	"github.com/exp/exp/runner/internal/program"
)

// A place is what functions must have in common to share processes. Files of two
// folders do not, since each may import its own module of one name.
type place struct {
	language                 *Language
	interpreter, dir, folder string
}

// A pool starts another process only when all that it has are busy.
type pool struct {
	place
	slots chan struct{}
	mu    sync.Mutex
	idle  []*host
}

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
	p, _ := pools.LoadOrStore(at, &pool{place: at, slots: make(chan struct{}, size)})
	return p.(*pool)
}

func (p *pool) ask(ctx context.Context, f *Function, o program.Options, request []byte) ([]byte, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if h := p.take(f); h != nil {
		// What an earlier call left running may have ended the process, so a fresh one decides.
		if reply, err := p.askHost(ctx, h, f, o, request); !errors.Is(err, program.ErrEnded) {
			return reply, err
		}
	}
	process, err := program.Start(p.dir, p.interpreter, slices.Clip(p.language.args)...)
	if err != nil {
		return nil, err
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
	return reply, err
}

func (p *pool) put(h *host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, h)
}
