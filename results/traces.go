package results

import (
	"bytes"
	"cmp"
	"crypto/rand"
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

	"github.com/go-json-experiment/json/jsontext"
)

// Traces is the kind of archive that one process in production writes on one day.
// Each of its trials is a trace: a call that the process served, whose episode is the trace's id.
const Traces Kind = "traces"

const (
	// TraceArm is the one arm of an archive of traces.
	TraceArm = "production"
	// OperationField is the group that names the function that a trace is a call of.
	OperationField = "operation"
	// AmendmentsFile holds scorings that came after their trace, which may be in
	// another archive. A line is a trial with only a key, a time, scorings and,
	// from a monitor, the trace's operation and time.
	AmendmentsFile = "amendments.jsonl"
	// Feedback names the scorer, and its one dimension, for a person's rating from 0 (bad) to 1 (good).
	Feedback = "feedback"
	// Attachment stands in a user's message for an image, a sound or a file, which a trace does not keep.
	Attachment = "[attachment]"
	// AtCap is the error of a scoring that the monitors' daily cap ruled out.
	AtCap = "skipped, since the monitors had reached max_daily_cost"
)

// An Action is what a guardrail does about text that fails its check.
type Action string

// The actions. Flag lets the text through, and Template puts a fixed text in its place.
const (
	Flag       Action = "flag"
	Block      Action = "block"
	Mask       Action = "mask"
	Regenerate Action = "regenerate"
	Template   Action = "template"
)

// An Intervention is what one guardrail did to a trace.
type Intervention struct {
	// Guardrail is also the name of its scorer.
	Guardrail string `json:"guardrail"`
	// On is "input" or "output".
	On     string `json:"on"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
	// Error marks an action taken because the check could not be made.
	Error bool `json:"error,omitempty"`
	// Withheld is the output that the user did not get, after masking.
	Withheld string `json:"withheld,omitempty"`
}

// TraceKey is the key of the trace with an id.
func TraceKey(id string) Key { return Key{Episode: id, Arm: TraceArm, Repeat: 1} }

// Operation names the function that a trace is a call of.
func (t *Trial) Operation() string { return t.Groups[OperationField] }

// Did reports whether any guardrail took the action on a trace.
func (t *Trial) Did(a Action) bool {
	return slices.ContainsFunc(t.Guardrails, func(i Intervention) bool { return i.Action == a })
}

// Blocked reports whether a guardrail refused a trace's call, or answered it with a template.
func (t *Trial) Blocked() bool { return t.Did(Block) || t.Did(Template) }

// FeedbackScorer describes people's ratings. Every archive of traces lists it.
func FeedbackScorer() Scorer {
	return Scorer{Name: Feedback, Fingerprint: "person", Dimensions: []Dimension{{Name: Feedback, Scale: Scale{Max: 1, Step: 1}}}}
}

// Amendment is the record that adds scorings to the trace with an id. Each
// replaces any earlier scoring of that trace by the same scorer.
func Amendment(id string, at time.Time, scorings ...Scoring) *Trial {
	return &Trial{Key: TraceKey(id), Time: at, Scorings: scorings}
}

// Rating is the scoring for a person's feedback.
func Rating(value float64, comment string) Scoring {
	s := FeedbackScorer()
	return Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint, Scores: []Score{{Dimension: Feedback, Value: value, Reason: comment}}}
}

// unclosedFile is in an archive of traces until its writer closes it in good order.
const unclosedFile = ".unclosed"

// traceStatus is incomplete after a kill or a failed write, when traces or scores may have been lost.
func (a *Archive) traceStatus() Status {
	if a.Running() {
		return Running
	} else if _, err := os.Stat(a.Path(unclosedFile)); err == nil {
		return Incomplete
	}
	return Complete
}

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

// Guards lists, by operation, the guardrails that are known to check it. An app that checks its
// own text reports only the guardrails that did not pass, so the traces hold only their failures.
type Guards map[string][]string

// Note learns from what the guardrails did to a trace.
func (g Guards) Note(t *Trial) {
	for _, did := range t.Guardrails {
		if !slices.Contains(g[t.Operation()], did.Guardrail) {
			g[t.Operation()] = append(g[t.Operation()], did.Guardrail)
		}
	}
}

// AddPasses scores an answered trace as passed by each of its operation's guardrails that it says nothing of.
func (g Guards) AddPasses(t Trace) {
	if t.Failure != "" || t.Blocked() {
		return
	}
	for _, s := range t.Archive.Manifest.Arms[0].Scorers {
		if !slices.Contains(g[t.Operation()], s.Name) ||
			slices.ContainsFunc(t.Scorings, func(has Scoring) bool { return has.Scorer == s.Name }) ||
			slices.ContainsFunc(t.Guardrails, func(did Intervention) bool { return did.Guardrail == s.Name }) {
			continue
		}
		if i := slices.IndexFunc(s.Dimensions, func(d Dimension) bool { return d.Scale == PassFail && d.Better != Neither }); i >= 0 {
			pass := Score{Dimension: s.Dimensions[i].Name, Value: 1 - s.Dimensions[i].worst(), Reason: "the app reported no failure"}
			t.Scorings = append(t.Scorings, Scoring{Scorer: s.Name, Fingerprint: s.Fingerprint, Scores: []Score{pass}})
		}
	}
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
