package mask

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// KeyIn returns the random text in a file that only the user can read, and makes the file if there is none.
func KeyIn(path string) (string, error) {
	if secret, err := os.ReadFile(path); len(secret) > 0 {
		return string(secret), err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock") // replicas may start together
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if secret, err := os.ReadFile(path); len(secret) > 0 {
		return string(secret), err
	}
	secret := rand.Text()
	return secret, os.WriteFile(path, []byte(secret), 0o600)
}
