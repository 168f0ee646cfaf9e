package production

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/jsonl"
	"github.com/exp/exp/results/words"
)

// What checks have read so far is kept in this folder of the results, and this file.
const (
	driftFolder = ".drift"
	driftFile   = "state.json"
)

// DriftOptions describe a check for drift.
type DriftOptions struct {
	// Since is the first day that counts, or "".
	Since string
	// Baseline is how long each measure's baseline gathers values.
	Baseline time.Duration
	// Every is the planned time between checks. Checks that come oftener are stricter.
	Every time.Duration
	// Tell, if set, is given a check that found an episode of drift that it has not
	// yet been told of. If it fails, it is told again at the next check.
	Tell func(*Drift) error
}

// driftState follows from the archives, except for Told.
type driftState struct {
	Format   int    `json:"format"`
	Since    string `json:"since"`
	Baseline int64  `json:"baseline"` // nanoseconds
	// Clock is the time of the newest record, and Pace about how many checks the day before it had.
	Clock time.Time `json:"clock"`
	Pace  float64   `json:"pace"`
	Feed  feed      `json:"feed"`
	// Told lists the topics whose episode has had its alert.
	Told    []string       `json:"told"`
	Watches []watch        `json:"watches"`
	Guards  results.Guards `json:"guards"`
}

// CheckDrift reads the records that are new since the last check of the results
// folder, and tests each measure. Processes that share the folder take turns.
// If only Tell or saving fails, the result comes with the error.
func CheckDrift(ctx context.Context, root string, o DriftOptions) (*Drift, error) {
	d := &Drift{Measures: []driftResult{}, Warnings: []string{}}
	folder := &results.Archive{Dir: filepath.Join(root, driftFolder)}
	if err := os.Mkdir(folder.Dir, 0o700); errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock := flock.New(folder.Path(".lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	s, err := loadDrift(folder.Path(driftFile), o)
	if err != nil {
		return nil, err
	}
	if err := s.check(ctx, root, o.Every, d); err != nil {
		return nil, err
	}
	save := func() error {
		return folder.WriteFile(driftFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
	}
	// Saving comes first: an alert that cannot be noted would go out at every check.
	untold := s.markTold(d)
	if err := save(); err != nil || !untold || o.Tell == nil {
		return d, err
	}
	if err := o.Tell(d); err != nil {
		return d, err
	}
	for _, r := range d.Measures {
		if r.Status == drifting {
			s.Told = append(s.Told, r.topic())
		}
	}
	s.markTold(d)
	return d, save()
}

func loadDrift(path string, o DriftOptions) (*driftState, error) {
	var s driftState
	if err := results.ReadJSON(path, &s); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; if you delete %s, the next check builds it again from the traces", err, path)
	}
	if s.Format == 0 || s.Since != o.Since || s.Baseline != int64(o.Baseline) {
		s = driftState{Format: results.Format, Since: o.Since, Baseline: int64(o.Baseline), Feed: feed{From: results.Period{First: o.Since}.MayHoldTraces().First}, Told: s.Told}
	}
	if s.Guards == nil {
		s.Guards = results.Guards{}
	}
	return &s, nil
}

func (s *driftState) check(ctx context.Context, root string, every time.Duration, d *Drift) error {
	const day = 24 * time.Hour
	ws, before, now := newWatches(s.Watches, time.Duration(s.Baseline)), s.Clock, time.Now()
	var fresh bool
	skipped, err := s.Feed.read(ctx, root, func(a *results.Archive, t *results.Trial, isTrace bool) {
		if !t.Began.IsZero() {
			t.Time = t.Began
		}
		if t.Time.IsZero() || t.Time.After(now.Add(day)) { // one wrong clock must not retire every measure
			t.Time = a.Manifest.Started
		}
		if results.LocalDay(t.Time) < s.Since {
			return
		}
		if isTrace {
			s.Guards.Note(t)
			s.Guards.AddPasses(results.Trace{Trial: t, Archive: a})
		}
		fresh = true
		if t.Time.After(s.Clock) {
			s.Clock = t.Time
		}
		ws.add(a, t)
	})
	if err != nil {
		return err
	}
	for _, err := range skipped {
		d.Warnings = append(d.Warnings, err.Error())
	}
	if fresh {
		s.Pace = 1 + s.Pace*math.Exp(-float64(s.Clock.Sub(before))/float64(day))
	}
	d.Measures, s.Watches = ws.check(s.Clock, min(cmp.Or(every, time.Hour), time.Duration(float64(day)/max(s.Pace, 1)))), nil
	for _, of := range ws.sorted() {
		s.Watches = append(s.Watches, watch{of, *ws.all[of]})
	}
	return nil
}

// markTold marks the drift that has had its alert, forgets episodes that are over,
// and reports whether one has had none.
func (s *driftState) markTold(d *Drift) (untold bool) {
	var still []string
	for i := range d.Measures {
		if r := &d.Measures[i]; r.Status == drifting {
			d.Drifting, r.Told = true, slices.Contains(s.Told, r.topic())
			untold = untold || !r.Told
			if r.Told {
				still = append(still, r.topic())
			}
		}
	}
	s.Told = slices.Compact(still)
	return untold
}

// A feed hands over each record of production once, across checks.
type feed struct {
	// From is the first day whose archives may still grow.
	From string `json:"from"`
	// Read is how many bytes of each file have been handed over.
	Read map[string]int64 `json:"read"`
}

// A visitor is given a trace, or else an amendment.
type visitor func(a *results.Archive, t *results.Trial, isTrace bool)

func dayOf(a *results.Archive) string { return filepath.Base(filepath.Dir(a.Dir)) }

func (f *feed) read(ctx context.Context, root string, visit visitor) (skipped []error, err error) {
	archives, skipped, err := results.TraceArchives(root, results.Period{First: f.From})
	if err != nil || len(archives) == 0 {
		return skipped, err
	}
	if f.Read == nil {
		f.Read = map[string]int64{}
	}
	days := map[string][]*results.Archive{}
	for _, a := range archives {
		days[dayOf(a)] = append(days[dayOf(a)], a)
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		damage, err := f.merge(ctx, days[day], visit)
		skipped = append(skipped, damage...)
		if err != nil {
			return skipped, err
		}
	}
	// Time zones and slow clocks keep a day open for two more.
	newest := slices.MinFunc([]time.Time{archives[len(archives)-1].Manifest.Started, time.Now()}, time.Time.Compare)
	f.From = max(f.From, newest.AddDate(0, 0, -2).Format(time.DateOnly))
	maps.DeleteFunc(f.Read, func(file string, _ int64) bool { return file < f.From })
	return skipped, nil
}

// merge interleaves one day's files by time, or the latest values would all be one replica's.
func (f *feed) merge(ctx context.Context, archives []*results.Archive, visit visitor) (damage []error, err error) {
	var tails, all []*tail
	for _, a := range archives {
		for _, name := range []string{results.JournalFile, results.AmendmentsFile} {
			t := &tail{archive: a, key: dayOf(a) + "/" + filepath.Base(a.Dir) + "/" + name}
			file, err := t.open(a.Path(name), f.Read[t.key])
			if err != nil {
				return nil, err
			} else if file == nil {
				continue
			}
			defer file.Close()
			all = append(all, t)
			if t.advance() {
				tails = append(tails, t)
			}
		}
	}
	for len(tails) > 0 && ctx.Err() == nil {
		t := slices.MinFunc(tails, func(x, y *tail) int { return x.next.Time.Compare(y.next.Time) })
		visit(t.archive, t.next, path.Base(t.key) == results.JournalFile)
		if !t.advance() {
			tails = slices.DeleteFunc(tails, func(other *tail) bool { return other == t })
		}
	}
	for _, t := range all {
		f.Read[t.key] = t.lines.End
		err = errors.Join(err, t.lines.Err())
		if t.damaged > 0 {
			damage = append(damage, fmt.Errorf("skipped %s of %s", words.Plural(t.damaged, "damaged line", "damaged lines"), t.key))
		}
	}
	return damage, errors.Join(err, ctx.Err())
}

// A tail reads the whole lines that a file has gained.
type tail struct {
	archive *results.Archive
	key     string
	lines   *jsonl.Reader
	next    *results.Trial
	damaged int
}

// open returns no file if there is nothing new. What is written from now on waits for the next check.
func (t *tail) open(path string, offset int64) (*os.File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() <= offset {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	t.lines = jsonl.NewReader(io.NewSectionReader(file, offset, info.Size()-offset), offset)
	return file, err
}

func (t *tail) advance() bool {
	for t.lines.Next() {
		t.next = &results.Trial{}
		if jsonv2.Unmarshal(t.lines.Line, t.next) == nil {
			return true
		}
		t.damaged++
	}
	return false
}
