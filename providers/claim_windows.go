package providers

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lockByte reports false if another process has the byte.
func lockByte(f *os.File, offset int64) (bool, error) {
	err := windows.LockFileEx(windows.Handle(f.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, overlappedAt(offset))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// unlockByte cannot do worse than leave the lock until the file is closed.
func unlockByte(f *os.File, offset int64) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, overlappedAt(offset))
}

func overlappedAt(offset int64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
}
