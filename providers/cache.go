package providers

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A cache keeps one file for each outcome of a request:
//
//	checksum of the rest, in 8 hex digits
//	header, as one line of JSON
//	the text as it is, or the vectors as little-endian float32
//
// Files are written in place and never synced. The checksum turns one that is half
// written into a miss, and the reader then waits for the writer's claim.
type cache struct{ dir string }

type entry struct {
	payer   string
	time    time.Time
	reply   Reply
	failure *Error
	// cuts are the tries that the payer's budget cut. They are no part of another run's answer.
	cuts []Call
}

type entryHeader struct {
	Payer   string    `json:"payer,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Calls   []Call    `json:"calls"`
	Failure *Error    `json:"failure,omitempty"`
	Cuts    []Call    `json:"cuts,omitempty"`
	// ToolCalls and Native are the reply's.
	ToolCalls json.RawMessage `json:"tool_calls,omitempty"`
	Native    json.RawMessage `json:"native,omitempty"`
	// Width is the length of each vector, and 0 for text.
	Width int `json:"width,omitempty"`
}

const checksumSize = 8

func cacheKey(url, request, draw string) string { return digest("1", url, request, draw) }

// digest hashes parts so that no two lists of them are confused.
func digest(parts ...string) string {
	h := sha256.New()
	var buf [1024]byte
	for _, part := range parts {
		h.Write(binary.AppendUvarint(buf[:0], uint64(len(part))))
		for part != "" { // through buf, as a conversion would allocate the whole prompt
			n := copy(buf[:], part)
			h.Write(buf[:n])
			part = part[n:]
		}
	}
	return hex.EncodeToString(h.Sum(buf[:0]))
}

func (c cache) path(key string) string { return filepath.Join(c.dir, key[:2], key[2:]) }

func (c cache) get(key string) (entry, bool) {
	f, err := os.Open(c.path(key))
	if err != nil {
		return entry{}, false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return entry{}, false
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return entry{}, false
	}
	e, ok := decodeEntry(data)
	// The header's time outlives a copy of the file, but not every entry has one.
	if e.time.IsZero() || e.time.After(info.ModTime().Add(time.Minute)) {
		e.time = info.ModTime()
	}
	return e, ok
}

func (c cache) put(key string, e entry) error {
	data, err := e.encode()
	if err != nil {
		return err
	}
	path := c.path(key)
	err = os.WriteFile(path, data, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
	}
	return err
}

func (e entry) encode() ([]byte, error) {
	header := entryHeader{Payer: e.payer, Time: e.time, Calls: e.reply.Calls, Failure: e.failure, Cuts: e.cuts, ToolCalls: e.reply.ToolCalls, Native: e.reply.native}
	if len(e.reply.Vectors) > 0 {
		header.Width = len(e.reply.Vectors[0])
	}
	line, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	data := make([]byte, checksumSize, checksumSize+len(line)+1+len(e.reply.Text))
	data = append(append(append(data, line...), '\n'), e.reply.Text...)
	for _, vector := range e.reply.Vectors {
		for _, x := range vector {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
	}
	copy(data, checksum(data[checksumSize:]))
	return data, nil
}

func decodeEntry(data []byte) (entry, bool) {
	if len(data) < checksumSize || string(data[:checksumSize]) != checksum(data[checksumSize:]) {
		return entry{}, false
	}
	line, body, _ := bytes.Cut(data[checksumSize:], []byte("\n"))
	var header entryHeader
	if json.Unmarshal(line, &header) != nil {
		return entry{}, false
	}
	e := entry{header.Payer, header.Time, Reply{Calls: header.Calls, ToolCalls: header.ToolCalls, native: header.Native}, header.Failure, header.Cuts}
	if header.Width <= 0 {
		e.reply.Text = string(body)
		return e, true
	}
	numbers := make([]float32, len(body)/4)
	for i := range numbers {
		numbers[i] = math.Float32frombits(binary.LittleEndian.Uint32(body[4*i:]))
	}
	e.reply.Vectors = slices.Collect(slices.Chunk(numbers, header.Width))
	return e, true
}

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)) }
