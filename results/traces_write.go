package results

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// retryArchiveAfter keeps a full disk from getting a new folder for each trace.
const retryArchiveAfter = 5 * time.Second

// A TraceWriter appends to archives of its own under Root, which only the user
// can read. It starts one at the first record of each day, and after a failed
// write. It is safe for concurrent use; its fields must not change once it has written.
type TraceWriter struct {
	Root string
	// Scorers and Models go into each manifest.
	Scorers []Scorer
	Models  map[string]Model
	// Now decides the day. The default is [time.Now].
	Now func() time.Time
	// Begun, if set, is told the folder of each archive, before any reader can open it.
	Begun func(dir string)

	mu       sync.Mutex
	day      *traceDay
	failure  error
	failedAt time.Time
	closed   bool
}

// A traceDay is an open archive.
type traceDay struct {
	traces, amendments *Journal
	ends               time.Time
	archive            *Archive
}

// Append stores traces. Once it has returned they outlive the process.
func (w *TraceWriter) Append(traces ...*Trial) error {
	for _, t := range traces {
		// The encoder lets these through, and no reader could decode the line.
		if len(t.Inputs) > 0 && !jsontext.Value(t.Inputs).IsValid() {
			return errors.New("the inputs are not JSON in UTF-8 with distinct names")
		}
	}
	return w.write(func(d *traceDay) error { return d.traces.Append(traces...) })
}

// Amend stores records made by [Amendment].
func (w *TraceWriter) Amend(amendments ...*Trial) error {
	return w.write(func(d *traceDay) error { return d.amendments.Append(amendments...) })
}

func (w *TraceWriter) write(to func(*traceDay) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if w.Now != nil {
		now = w.Now()
	}
	if w.closed {
		return fs.ErrClosed
	} else if w.failure != nil && now.Sub(w.failedAt).Abs() < retryArchiveAfter {
		return w.failure
	}
	w.failure = w.turnTo(now)
	if w.failure == nil {
		w.failure = to(w.day)
	}
	if w.failure != nil {
		w.failedAt = now
		_ = w.endDay() // the failure is the error to report
	}
	return w.failure
}

func (w *TraceWriter) turnTo(now time.Time) (err error) {
	if w.day != nil && now.Before(w.day.ends) {
		// Writes to an archive that someone has deleted would succeed, and be lost.
		if _, err := os.Stat(w.day.archive.Path(JournalFile)); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if err := w.endDay(); err != nil {
		return err
	}
	a, err := Create(w.Root, Manifest{
		Token: rand.Text(), Name: string(Traces), Kind: Traces, Started: now, Dataset: Dataset{Name: TraceArm},
		Repeats: 1, Episodes: new(0), By: []string{OperationField}, Models: w.Models,
		Arms: []Arm{{Name: TraceArm, Scorers: append(slices.Clone(w.Scorers), FeedbackScorer())}},
	})
	if err != nil {
		return err
	}
	if w.Begun != nil {
		w.Begun(a.Dir)
	}
	if w.day, err = a.beginTraces(); err != nil {
		_ = os.RemoveAll(a.Dir) // it is new, and holds no record
	}
	return err
}

func (a *Archive) beginTraces() (*traceDay, error) {
	if err := os.Chmod(a.Dir, 0o700); err != nil {
		return nil, err
	}
	traces, err := a.openJournal(func(*Trial) error { return nil })
	if err != nil {
		return nil, err
	}
	later, err := os.OpenFile(a.Path(AmendmentsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, cmp.Or(err, traces.Close())
	}
	y, m, d := a.Manifest.Started.Date()
	day := &traceDay{traces, &Journal{file: later}, time.Date(y, m, d+1, 0, 0, 0, 0, a.Manifest.Started.Location()), a}
	if err := cmp.Or(os.Chmod(a.Path(JournalFile), 0o600), os.WriteFile(a.Path(unclosedFile), nil, 0o600), a.SaveManifest()); err != nil {
		return nil, cmp.Or(err, day.close())
	}
	return day, nil
}

func (d *traceDay) close() error { return cmp.Or(d.amendments.file.Close(), d.traces.Close()) }

func (w *TraceWriter) endDay() error {
	day := w.day
	w.day = nil
	if day == nil {
		return nil
	}
	if w.failure == nil {
		_ = os.Remove(day.archive.Path(unclosedFile)) // at worst the archive is listed as incomplete
	}
	return day.close()
}

// Close ends the open archive. Later writes fail.
func (w *TraceWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.endDay()
}
