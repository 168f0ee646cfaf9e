package spans

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/exp/exp/runner/internal/mask"
)

const spoolExt = ".spool"

// An entry is one write to a spool.
type entry struct {
	Parts []*part `json:",omitzero"`
	// Done holds what a [memory] is to remember.
	Done map[uint64]int64 `json:",omitzero"`
}

// A spool is the file in which one process keeps what waits, so that it outlives a kill. Its text
// is not masked yet, and so is encrypted with a key that the results folder does not hold.
type spool struct {
	dir    string
	cipher func() (cipher.AEAD, error)

	file *os.File
	lock *flock.Flock
	// size is the file's, and fresh what it began with.
	size, fresh int64
}

func newSpool(dir, secret string) *spool {
	return &spool{dir: dir, cipher: sync.OnceValues(func() (cipher.AEAD, error) {
		if secret == "" {
			var err error
			if secret, err = storedSecret(dir); err != nil {
				return nil, err
			}
		}
		key := sha256.Sum256([]byte("exp spool\n" + secret))
		block, _ := aes.NewCipher(key[:]) // the size is right
		return cipher.NewGCMWithRandomNonce(block)
	})}
}

// storedSecret is kept among the user's settings or, for a user who can keep none, beside the spools.
func storedSecret(spools string) (string, error) {
	if dir, err := os.UserConfigDir(); err == nil {
		if secret, err := mask.KeyIn(filepath.Join(dir, "exp", "spool.key")); err == nil {
			return secret, nil
		}
	}
	return mask.KeyIn(filepath.Join(spools, "spool.key"))
}

// seal needs no lock.
func (s *spool) seal(e entry) ([]byte, error) {
	c, err := s.cipher()
	if err != nil {
		return nil, err
	}
	size := 256
	for _, p := range e.Parts {
		size += p.weight()
	}
	// One buffer holds the length, and the text both before and after it is encrypted.
	buffer := bytes.NewBuffer(make([]byte, 4, size))
	if err := jsonv2.MarshalWrite(buffer, e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	buffer.Grow(c.Overhead())
	sealed := c.Seal(buffer.Bytes()[:4], nil, buffer.Bytes()[4:], nil)
	binary.BigEndian.PutUint32(sealed, uint32(len(sealed)-4))
	return sealed, nil
}

// write leaves the end of the file where it was if it fails.
func (s *spool) write(sealed []byte) error {
	if _, err := s.file.WriteAt(sealed, s.size); err != nil {
		return errors.Join(err, s.file.Truncate(s.size))
	}
	s.size += int64(len(sealed))
	return nil
}

// stale reports that there is no file, or that most of it is done with.
func (s *spool) stale() bool {
	if s.file == nil || s.size > 2*s.fresh+16<<20 {
		return true
	}
	_, err := os.Stat(s.file.Name())
	return errors.Is(err, fs.ErrNotExist)
}

// renew moves to a new file that holds the entries.
func (s *spool) renew(entries iter.Seq[entry]) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(s.dir, rand.Text()+spoolExt)
	next := &spool{dir: s.dir, cipher: s.cipher, lock: flock.New(path + ".lock")}
	if err = next.lock.Lock(); err == nil {
		next.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	for e := range entries {
		var sealed []byte
		if err == nil {
			sealed, err = next.seal(e)
		}
		if err == nil {
			err = next.write(sealed)
		}
	}
	if err != nil {
		next.remove()
		return err
	}
	s.remove()
	s.file, s.lock, s.size, s.fresh = next.file, next.lock, next.size, next.size
	return nil
}

func (s *spool) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	if s.lock != nil {
		err = cmp.Or(err, s.lock.Close())
	}
	return err
}

// remove may fail: a file that stays is adopted, and holds only what is known by then.
func (s *spool) remove() {
	if s.lock == nil {
		return
	}
	_ = s.file.Close() // it may be nil
	// The lock outlasts the file, or another process could adopt what this one still holds.
	_ = os.Remove(strings.TrimSuffix(s.lock.Path(), ".lock"))
	_, _ = s.lock.Close(), os.Remove(s.lock.Path())
}

var errOtherKey = errors.New("it was written with another key")

// adopt reads the spool of a process that has ended, and removes it once keep has succeeded.
// It does nothing to that of one that lives.
func (s *spool) adopt(path string, keep func([]entry) error) error {
	orphan := &spool{lock: flock.New(path + ".lock")}
	defer orphan.close()
	if free, err := orphan.lock.TryLock(); !free {
		return err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) { // another replica was quicker
		orphan.remove()
		return nil
	}
	c, noKey := s.cipher()
	if err = cmp.Or(err, noKey); err != nil {
		return err
	}
	var entries []entry
	// A kill may have cut the last entry short, which was then never acknowledged.
	for len(data) >= 4 && uint64(len(data)-4) >= uint64(binary.BigEndian.Uint32(data)) {
		end := 4 + int(binary.BigEndian.Uint32(data))
		text, err := c.Open(nil, nil, data[4:end], nil)
		if err != nil && entries == nil {
			return errOtherKey
		}
		var e entry
		if err == nil && jsonv2.Unmarshal(text, &e) == nil {
			entries = append(entries, e)
		}
		data = data[end:]
	}
	if err := keep(entries); err != nil {
		return err
	}
	orphan.remove()
	return nil
}
