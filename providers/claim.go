package providers

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// claimsFile, in a cache, is empty. Whoever is asking for a key locks the byte at an offset that
// the key gives, which is much quicker than a file for each. The system frees the locks of a process that is killed.
const claimsFile = "claims"

// claims holds this process's, by cache, since the system's locks do not keep a process from itself.
var claims = struct {
	sync.Mutex
	open map[string]*claimed
}{open: map[string]*claimed{}}

type claimed struct {
	file    *os.File
	offsets map[int64]bool
}

// hold waits until no other request, of any process, is asking for the key.
// A process that is only stopped is waited for as long as a try may take.
func (c cache) hold(ctx context.Context, s *service, key string) (release func(), err error) {
	offset, _ := strconv.ParseInt(key[:15], 16, 64) // a key is in hex
	for start := time.Now(); time.Since(start) < s.Timeout; {
		held, err := c.claim(offset)
		if err != nil {
			break // a cache that cannot be locked is no reason not to ask
		}
		if held {
			return func() { c.release(offset) }, nil
		}
		if err := s.limiter.sleep(ctx, min(shortestStep+time.Since(start)/20, shortestPause)); err != nil {
			return nil, err
		}
	}
	return func() {}, nil
}

func (c cache) claim(offset int64) (held bool, err error) {
	claims.Lock()
	defer claims.Unlock()
	own := claims.open[c.dir]
	if own == nil {
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return false, err
		}
		file, err := os.OpenFile(filepath.Join(c.dir, claimsFile), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return false, err
		}
		own = &claimed{file, map[int64]bool{}}
		claims.open[c.dir] = own
	}
	defer c.closeIfIdle(own)
	if own.offsets[offset] {
		return false, nil
	}
	if held, err = lockByte(own.file, offset); held {
		own.offsets[offset] = true
	}
	return held, err
}

func (c cache) release(offset int64) {
	claims.Lock()
	defer claims.Unlock()
	own := claims.open[c.dir]
	unlockByte(own.file, offset)
	delete(own.offsets, offset)
	c.closeIfIdle(own)
}

func (c cache) closeIfIdle(own *claimed) {
	if len(own.offsets) == 0 {
		_ = own.file.Close() // nothing was written
		delete(claims.open, c.dir)
	}
}
