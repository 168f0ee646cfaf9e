package dataset

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"
)

// memoryLimit is how many bytes of records a set holds in memory.
const memoryLimit = 512 << 10

// store holds records end to end: the older ones in a temporary file, the rest
// in memory. It is written by one goroutine, then read by any number.
type store struct {
	file    *os.File
	spooled int64 // bytes in the file
	tail    []byte
}

// add stores a record and returns its offset.
func (s *store) add(record string) (int64, error) {
	if len(s.tail)+len(record) > memoryLimit {
		if err := s.spool(); err != nil {
			return 0, fmt.Errorf("keeping a temporary copy of the dataset in %s: %w", os.TempDir(), err)
		}
	}
	offset := s.spooled + int64(len(s.tail))
	s.tail = append(s.tail, record...)
	return offset, nil
}

func (s *store) spool() (err error) {
	if s.file == nil {
		if s.file, err = vanishingFile(); err != nil {
			return err
		}
	}
	n, err := s.file.Write(s.tail)
	s.spooled += int64(n)
	s.tail = s.tail[:0]
	return err
}

func (s *store) read(offset int64, size int) (string, error) {
	if offset >= s.spooled {
		return string(s.tail[offset-s.spooled:][:size]), nil
	}
	record := make([]byte, size)
	_, err := s.file.ReadAt(record, offset)
	return unsafe.String(unsafe.SliceData(record), size), err // nothing else holds the bytes, so they need no second copy
}

// vanishingFile creates a private file that the system deletes when the process
// ends, however it ends.
func vanishingFile() (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	path := filepath.Join(os.TempDir(), "exp-dataset-"+rand.Text())
	if runtime.GOOS == "windows" {
		const deleteOnClose = 0x04000000 // FILE_FLAG_DELETE_ON_CLOSE
		return os.OpenFile(path, flags|deleteOnClose, 0o600)
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return file, os.Remove(path)
}
