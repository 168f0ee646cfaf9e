// Package jsonl reads files with a record on each line. Half a line at the end
// is no record: its writer is still at work, or was killed.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"
)

// A Span is where a line lies in its file, without the line feed.
type Span struct {
	Start int64
	Size  int32
	// Number counts lines from where the reading began.
	Number int32
}

// Read returns the line.
func (s Span) Read(f io.ReaderAt) ([]byte, error) {
	line := make([]byte, s.Size)
	_, err := f.ReadAt(line, s.Start)
	return line, err
}

// A Reader steps through the lines that are not blank.
type Reader struct {
	// Line is valid until the next step.
	Line []byte
	At   Span
	// End is the offset after the last whole line.
	End int64

	lines *bufio.Scanner
}

// NewReader reads from r, which begins at the offset start of its file.
func NewReader(r io.Reader, start int64) *Reader {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), math.MaxInt32)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	return &Reader{End: start, lines: lines}
}

// Next reports whether there is another line.
func (r *Reader) Next() bool {
	for r.lines.Scan() {
		r.At = Span{r.End, int32(len(r.lines.Bytes())), r.At.Number + 1}
		r.End += int64(r.At.Size) + 1
		if r.Line = bytes.TrimSpace(r.lines.Bytes()); len(r.Line) > 0 {
			return true
		}
	}
	return false
}

// Err is what ended the reading, if not the end of the file.
func (r *Reader) Err() error { return r.lines.Err() }

// Each visits the lines of a file, and returns where the last one ends. A missing file has no lines.
func Each(path string, visit func(line []byte, at Span) error) (end int64, err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer f.Close()
	r := NewReader(f, 0)
	for r.Next() {
		if err := visit(r.Line, r.At); err != nil {
			return r.At.Start, fmt.Errorf("%s:%d: %w", path, r.At.Number, err)
		}
	}
	return r.End, r.Err()
}

// Index returns what finds a file's line by its key, or nil if it cannot. The first use reads through the file.
func Index(path string, keyOf func(line []byte) string) func(key string) []byte {
	places := sync.OnceValue(func() map[string]Span {
		places := map[string]Span{}
		_, _ = Each(path, func(line []byte, at Span) error { // what cannot be read is not found
			places[strings.Clone(keyOf(line))] = at
			return nil
		})
		return places
	})
	return func(key string) []byte {
		f, err := os.Open(path)
		if err != nil {
			return nil
		}
		defer f.Close()
		line, err := places()[key].Read(f)
		if err != nil {
			return nil
		}
		return line
	}
}
