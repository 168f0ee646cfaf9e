//go:build unix

package project

import (
	"io"
	"os"
	"syscall"
)

const exeSuffix = ""

// become replaces this process, which closes the lock. It returns only on failure.
func become(binary string, env []string, _ io.Closer) error {
	return syscall.Exec(binary, os.Args, env)
}

// ownedByUser also trusts root, who could replace exp itself.
func ownedByUser(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == os.Geteuid())
}

func linkFolder(target, path string) error { return os.Symlink(target, path) }
