package runner

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// ProgramHash identifies the code of the running program, all that it imports included.
func ProgramHash() (string, error) {
	path, err := os.Executable()
	if _, statErr := os.Stat("/proc/self/exe"); statErr == nil {
		path, err = "/proc/self/exe", nil // still this program after a rebuild has replaced the file
	}
	if err != nil {
		return "", err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return fmt.Sprintf("%x", hash.Sum(nil)[:6]), err
}
