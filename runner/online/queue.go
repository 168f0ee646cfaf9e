package online

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// The bounds of the queue of traces to store, and of each monitor's and the observer's.
const (
	mostUnwritten      = 16384
	mostUnwrittenBytes = 64 << 20
	mostWaiting        = 4096
	mostWaitingBytes   = 16 << 20
)

var errQueueFull = errors.New("the queue is full or closed")

// A queue hands items to its workers, and drops those that do not fit.
type queue[T any] struct {
	items     chan sized[T]
	mostBytes int64
	// bytes and pending count the items that wait or are being worked on.
	bytes, pending, dropped atomic.Int64
	done                    chan struct{}

	mu     sync.RWMutex
	closed bool
}

type sized[T any] struct {
	item  T
	bytes int64
}

func newQueue[T any](workers, most int, mostBytes int64, work func(T)) *queue[T] {
	q := &queue[T]{items: make(chan sized[T], most), mostBytes: mostBytes, done: make(chan struct{})}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for next := range q.items {
				work(next.item)
				q.bytes.Add(-next.bytes)
				q.pending.Add(-1)
			}
		})
	}
	go func() {
		group.Wait()
		close(q.done)
	}()
	return q
}

// offer never waits.
func (q *queue[T]) offer(item T, bytes int) bool {
	q.mu.RLock()
	defer q.mu.RUnlock()
	q.pending.Add(1)
	if q.bytes.Add(int64(bytes)) <= q.mostBytes && !q.closed {
		select {
		case q.items <- sized[T]{item, int64(bytes)}:
			return true
		default:
		}
	}
	q.bytes.Add(-int64(bytes))
	q.pending.Add(-1)
	q.dropped.Add(1)
	return false
}

// drain closes the queue, and returns how many items were left when the context ended.
func (q *queue[T]) drain(ctx context.Context) int {
	q.mu.Lock()
	if !q.closed {
		q.closed = true
		close(q.items)
	}
	q.mu.Unlock()
	select {
	case <-q.done:
	case <-ctx.Done():
	}
	return int(q.pending.Load())
}
