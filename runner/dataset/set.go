package dataset

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
)

// Set is an ordered list of episodes with distinct ids. It holds its own copy of
// the records, on disk if they are many, and is safe for concurrent use.
type Set struct {
	name    string
	store   *store
	entries []*entry
	// whole is the set as it was read, of which this may be a view.
	whole    *Set
	numbered bool
}

// entry is what a set keeps in memory of one episode.
type entry struct {
	id, key, source string
	offset          int64
	size            int
	digest          [sha256.Size]byte
}

// Name returns the path or name that the set was read under.
func (s *Set) Name() string { return s.name }

// Len returns the number of episodes.
func (s *Set) Len() int { return len(s.entries) }

// ID returns the id of episode i without loading it.
func (s *Set) ID(i int) string { return s.entries[i].id }

// Size returns the bytes of episode i without loading it.
func (s *Set) Size(i int) int { return s.entries[i].size }

// At loads episode i.
func (s *Set) At(i int) (Episode, error) {
	e := s.entries[i]
	record, err := s.store.read(e.offset, e.size)
	if err != nil {
		return Episode{}, fmt.Errorf("%s: reading the temporary copy: %w", e.source, err)
	}
	return Episode{ID: e.id, Source: e.source, Key: e.key, record: record}, nil
}

// All yields the episodes in order. It stops after an error.
func (s *Set) All() iter.Seq2[Episode, error] {
	return func(yield func(Episode, error) bool) {
		for i := range s.entries {
			if e, err := s.At(i); !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Hash returns a SHA-256 in hex of the set's normalised records and their order.
// Encoding, line ends, layout and escapes do not change it.
func (s *Set) Hash() string {
	h := sha256.New()
	for _, e := range s.entries {
		h.Write(e.digest[:])
	}
	return hex.EncodeToString(h.Sum(nil))
}

// WriteTo writes the set as JSONL, which reads back to the same episodes and hash.
func (s *Set) WriteTo(w io.Writer) (int64, error) {
	out := bufio.NewWriterSize(w, 64<<10)
	var accepted int64
	written := func() int64 { return accepted - int64(out.Buffered()) }
	for e, err := range s.All() {
		if err != nil {
			return written(), err
		}
		n, err := fmt.Fprintln(out, e.record)
		accepted += int64(n)
		if err != nil {
			return written(), err
		}
	}
	err := out.Flush()
	return written(), err
}

// Close releases the storage that the set shares with all its views. Closing it
// again does nothing.
func (s *Set) Close() error {
	if s.store.file == nil {
		return nil
	}
	if err := s.store.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
