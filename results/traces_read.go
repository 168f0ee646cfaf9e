package results

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/jsonl"
)

// traceWindow is how many traces a reader joins at a time. It holds some 50 bytes for each.
var traceWindow = 1 << 20

// A Trace is a trial from production, with the scorings that came later.
type Trace struct {
	*Trial
	// Archive holds the trace; its manifest describes the scorers.
	Archive *Archive `json:"-"`
}

// TraceArchives opens the archives of traces that were begun in a period, the
// oldest first. One that cannot be read is left out, and named in skipped.
func TraceArchives(root string, p Period) (archives []*Archive, skipped []error, err error) {
	ids, err := IDs(root)
	for _, id := range ids {
		if !p.Holds(path.Dir(id)) || !strings.HasPrefix(path.Base(id), string(Traces)+"-") {
			continue
		}
		switch a, err := Open(filepath.Join(root, id)); {
		case errors.Is(err, fs.ErrNotExist): // it is being made, and has no record yet
		case err != nil:
			skipped = append(skipped, fmt.Errorf("skipped %s: %w", id, err))
		case a.Manifest.Kind == Traces && a.Manifest.Arm(TraceArm) != nil:
			archives = append(archives, a)
		}
	}
	slices.SortStableFunc(archives, func(x, y *Archive) int { return x.Manifest.Started.Compare(y.Manifest.Started) })
	return archives, skipped, err
}

// MayHoldTraces is the days of the archives that can hold traces of the period. A trace may come any
// time late, or a day early, to an archive that lasts a day and is named in another time zone.
func (p Period) MayHoldTraces() Period {
	const margin = 4
	first, err := time.Parse(time.DateOnly, p.First)
	if err != nil {
		return Period{}
	}
	return Period{First: first.AddDate(0, 0, -margin).Format(time.DateOnly)}
}

// LocalDay is the reader's date at a moment, as a [Period] spells it.
func LocalDay(at time.Time) string { return at.Local().Format(time.DateOnly) }

// timeOf reads a trace's time without decoding it. One that has none counts from the archive's start.
func (a *Archive) timeOf(line []byte) time.Time {
	at, err := time.Parse(time.RFC3339, gjson.GetBytes(line, "time").Str)
	if err != nil {
		return a.Manifest.Started
	}
	return at
}

// TraceDays lists the days on which the archive has traces.
func (a *Archive) TraceDays() ([]string, error) {
	days := map[string]bool{}
	_, err := jsonl.Each(a.Path(JournalFile), func(line []byte, _ jsonl.Span) error {
		days[LocalDay(a.timeOf(line))] = true
		return nil
	})
	return slices.Sorted(maps.Keys(days)), err
}

// TraceIDs lists the ids of the traces that were stored past an offset, and returns the next offset.
func (a *Archive) TraceIDs(offset int64) (ids []string, next int64, err error) {
	file, err := os.Open(a.Path(JournalFile))
	if err != nil {
		return nil, offset, err
	}
	defer file.Close()
	lines := jsonl.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset), offset)
	for lines.Next() {
		ids = append(ids, idOf(lines.Line))
	}
	return ids, lines.End, lines.Err()
}

func idOf(line []byte) string { return gjson.GetBytes(line, "episode").Str }

// ReadTraces streams the traces whose own time falls in a period of the reader's days. They come archive
// by archive, and are not merged by time. Each comes with its amendments
// from any archive, and a copy that a retry left with another replica is dropped.
// After an error about one archive or line, a caller may read on.
func ReadTraces(root string, p Period) iter.Seq2[Trace, error] { return FindTraces(root, p, "") }

// FindTraces is [ReadTraces] for the ids that begin with a prefix. It decodes no other trace.
func FindTraces(root string, p Period, prefix string) iter.Seq2[Trace, error] {
	return func(yield func(Trace, error) bool) {
		archives, skipped, err := TraceArchives(root, p.MayHoldTraces())
		for _, err := range append(skipped, err) {
			if err != nil && !yield(Trace{}, err) {
				return
			}
		}
		(&join{root: root, period: p, prefix: prefix, yield: yield}).run(archives)
	}
}

// Traces is [ReadTraces] for this archive alone.
func (a *Archive) Traces() iter.Seq2[Trace, error] {
	return func(yield func(Trace, error) bool) {
		j := &join{root: filepath.Join(a.Dir, "..", ".."), yield: yield}
		j.run([]*Archive{a})
	}
}

func (a *Archive) eachTrace(visit func(*Trial) error) error {
	for t, err := range a.Traces() {
		if err == nil {
			err = visit(t.Trial)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A place is where a line stands in a file.
type place struct {
	id     uint64 // a hash of the trace's id
	offset int64
	size   int32
	file   int32
}

// A join reads traces a window at a time: it notes where they stand, then where
// their amendments do, and only then decodes them.
type join struct {
	root   string
	period Period
	prefix string
	seed   maphash.Seed
	yield  func(Trace, error) bool
	traces []place
	seen   map[uint64]struct{}
	// earliest is the time of the window's oldest trace or archive.
	earliest time.Time
	guards   Guards
	// journals and amending are what the places of traces and of amendments refer to.
	journals, amending archiveFiles
}

func (j *join) run(archives []*Archive) {
	j.seed, j.seen, j.guards = maphash.MakeSeed(), map[uint64]struct{}{}, Guards{}
	j.journals, j.amending = archiveFiles{name: JournalFile, archives: archives}, archiveFiles{name: AmendmentsFile}
	for i, a := range archives {
		err := j.places(&j.journals, i, func(p place, id string, line []byte) error {
			if strings.HasPrefix(id, j.prefix) {
				j.note(a, p, line)
			}
			if len(j.traces) >= traceWindow && !j.flush() {
				return fs.SkipAll
			}
			return nil
		})
		if errors.Is(err, fs.SkipAll) || err != nil && !j.yield(Trace{}, err) {
			return
		}
	}
	j.flush()
}

// note adds a trace to the window, if it is wanted.
func (j *join) note(a *Archive, p place, line []byte) {
	if bytes.Contains(line, []byte(`"guardrails":[{"guardrail"`)) {
		if t, err := decodeTrial(line); err == nil { // damage is reported when the trace is read
			j.guards.Note(t)
		}
	}
	at := a.timeOf(line)
	if _, twice := j.seen[p.id]; twice || j.period != (Period{}) && !j.period.Holds(LocalDay(at)) {
		return
	}
	if len(j.traces) == 0 {
		j.earliest = a.Manifest.Started
	}
	if at.Before(j.earliest) {
		j.earliest = at
	}
	j.seen[p.id], j.traces = struct{}{}, append(j.traces, p)
}

func (j *join) places(s *archiveFiles, file int, visit func(p place, id string, line []byte) error) error {
	_, err := jsonl.Each(s.archives[file].Path(s.name), func(line []byte, at jsonl.Span) error {
		id := idOf(line)
		return visit(place{maphash.String(j.seed, id), at.Start, at.Size, int32(file)}, id, line)
	})
	return err
}

// flush yields the window's traces, and reports whether the caller wants more.
func (j *join) flush() bool {
	if len(j.traces) == 0 {
		return true
	}
	defer j.journals.close()
	defer j.amending.close()
	later, err := j.amendments()
	if err != nil && !j.yield(Trace{}, err) {
		return false
	}
	for _, p := range j.traces {
		trace, err := j.read(p, later)
		if err != nil && !j.yield(Trace{}, err) || trace.Trial != nil && !j.yield(trace, nil) {
			return false
		}
	}
	j.traces = j.traces[:0]
	clear(j.seen)
	return true
}

// amendments finds those of the window, sorted by id.
func (j *join) amendments() (later []place, err error) {
	// A rating may be stored before its trace, if that came late.
	first := j.journals.archives[j.traces[0].file]
	j.amending.archives, _, err = TraceArchives(j.root, Period{First: LocalDay(j.earliest)}.MayHoldTraces())
	if !slices.ContainsFunc(j.amending.archives, func(a *Archive) bool { return a.Manifest.Token == first.Manifest.Token }) {
		j.amending.archives, err = []*Archive{first}, nil // it was copied out of its results folder
	}
	for i := range j.amending.archives {
		err = cmp.Or(err, j.places(&j.amending, i, func(p place, id string, line []byte) error {
			if _, wanted := j.seen[p.id]; wanted {
				later = append(later, p)
			}
			if bytes.Contains(line, []byte(`"scorer":"`+Feedback+`"`)) && AsAlias(id) != "" {
				p.id = maphash.String(j.seed, "alias "+AsAlias(id))
				later = append(later, p)
			}
			return nil
		}))
	}
	slices.SortStableFunc(later, func(x, y place) int { return cmp.Compare(x.id, y.id) })
	return later, err
}

var openTelemetryID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:00-([\da-f]{32}-[\da-f]{16})-[\da-f]{2}|([\da-f]{32}(?:-[\da-f]{16})?|[\da-f]{16}))$`)
})

// AsAlias spells an OpenTelemetry trace id, span id, pair of them or traceparent in one way. It is "" for any other id.
func AsAlias(id string) string {
	m := openTelemetryID().FindStringSubmatch(strings.ToLower(id))
	if m == nil {
		return ""
	}
	return m[1] + m[2]
}

// amendmentsOf picks those that name a trace by its id, an alias, or an alias's span alone.
func (j *join) amendmentsOf(t *Trial, later []place) (own []place) {
	names := []string{t.Episode}
	for _, alias := range t.Aliases {
		names = append(names, "alias "+alias)
		if _, span, ok := strings.Cut(alias, "-"); ok {
			names = append(names, "alias "+span)
		}
	}
	for _, name := range names {
		id := maphash.String(j.seed, name)
		i, _ := slices.BinarySearchFunc(later, id, func(p place, id uint64) int { return cmp.Compare(p.id, id) })
		for ; i < len(later) && later[i].id == id; i++ {
			own = append(own, later[i])
		}
	}
	return own
}

// read gives the trace beside the error about a damaged amendment.
func (j *join) read(p place, later []place) (_ Trace, damage error) {
	t, err := j.journals.read(p)
	if err != nil {
		return Trace{}, err
	}
	var amendments []*Trial
	for _, at := range j.amendmentsOf(t, later) {
		a, err := j.amending.read(at)
		if err != nil {
			damage = err
			continue
		}
		amendments = append(amendments, a)
	}
	slices.SortStableFunc(amendments, func(x, y *Trial) int { return x.Time.Compare(y.Time) })
	trace := Trace{t, j.journals.archives[p.file]}
	for _, a := range amendments {
		for _, s := range a.Scorings {
			trace.amend(s)
		}
	}
	if t.Time.IsZero() {
		t.Time = trace.Archive.Manifest.Started
	}
	j.guards.AddPasses(trace)
	return trace, damage
}

// amend passes over a judge other than the archive's, which scored a copy of the trace.
func (t Trace) amend(s Scoring) {
	if slices.ContainsFunc(t.Archive.Manifest.Arms[0].Scorers, func(own Scorer) bool { return own.Name == s.Scorer && own.Fingerprint != s.Fingerprint }) {
		return
	}
	t.Scorings = append(slices.DeleteFunc(t.Scorings, func(old Scoring) bool { return old.Scorer == s.Scorer }), s)
}

// Awaited names the monitors that took a trace, and have stored nothing on it yet.
func (t *Trial) Awaited() []string {
	return slices.DeleteFunc(slices.Clone(t.Monitors), func(name string) bool {
		return slices.ContainsFunc(t.Scorings, func(s Scoring) bool { return s.Scorer == name })
	})
}

// archiveFiles reads lines from the file of one name in many archives, and keeps few of them open.
type archiveFiles struct {
	name     string
	archives []*Archive
	open     map[int32]*os.File
}

func (s *archiveFiles) read(p place) (*Trial, error) {
	const mostOpen = 32
	file := s.open[p.file]
	if file == nil {
		if s.open == nil || len(s.open) == mostOpen {
			s.close()
		}
		var err error
		if file, err = os.Open(s.archives[p.file].Path(s.name)); err != nil {
			return nil, err
		}
		s.open[p.file] = file
	}
	line, err := jsonl.Span{Start: p.offset, Size: p.size}.Read(file)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t, err := decodeTrial(line)
	if err != nil {
		return nil, fmt.Errorf("%s, at byte %d: %w", file.Name(), p.offset, err)
	}
	return t, nil
}

func (s *archiveFiles) close() {
	for _, file := range s.open {
		_ = file.Close() // it was only read
	}
	s.open = map[int32]*os.File{}
}
