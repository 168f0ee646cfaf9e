//go:build unix

package providers

import (
	"errors"
	"os"
	"syscall"
)

// lockByte reports false if another process has the byte.
func lockByte(f *os.File, offset int64) (bool, error) {
	err := syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: offset, Len: 1})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return false, nil
	}
	return err == nil, err
}

// unlockByte cannot do worse than leave the lock until the file is closed.
func unlockByte(f *os.File, offset int64) {
	_ = syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_UNLCK, Start: offset, Len: 1})
}
