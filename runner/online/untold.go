package online

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// untoldPrefix begins the name of a file with low scores that nobody has been told of. Its process locks the file beside it.
const untoldPrefix = ".untold-"

// keep writes down what is pending or being sent, so that it outlives a kill. The caller holds a.mu.
func (a *alerter) keep() error {
	if a.pending.Count+a.sending.Count == 0 {
		if a.kept != nil {
			discard(a.kept)
		}
		a.kept = nil
		return nil
	}
	if a.kept == nil {
		a.kept = flock.New(filepath.Join(a.dir, untoldPrefix+rand.Text()))
	}
	if err := a.kept.Lock(); err != nil {
		return err
	}
	var untold LowScores
	untold.add(a.sending)
	untold.add(a.pending)
	text, err := json.Marshal(untold)
	if err != nil {
		return err
	}
	path := a.kept.Path()
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path+".json")
}

// discard may fail, which at worst repeats an alert.
func discard(lock *flock.Flock) {
	_ = errors.Join(os.Remove(lock.Path()+".json"), lock.Close(), os.Remove(lock.Path()))
}

// adoptUntold takes over the low scores that ended processes have left.
func (s *Service) adoptUntold() {
	files, _ := fs.Glob(os.DirFS(s.alerts.dir), untoldPrefix+"*.json") // the pattern is valid
	for _, file := range files {
		path := filepath.Join(s.alerts.dir, file)
		lock := flock.New(strings.TrimSuffix(path, ".json"))
		if free, _ := lock.TryLock(); !free {
			continue
		}
		var untold LowScores
		text, _ := os.ReadFile(path) // another replica may have been quicker
		if json.Unmarshal(text, &untold) == nil && len(untold.Lowest) > 0 {
			s.alertOn(untold)
		}
		discard(lock)
	}
}
