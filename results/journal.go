package results

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/jsonl"
	"github.com/exp/exp/results/internal/names"
)

// lockFile is locked by the process that runs the trials, and freed when it dies.
const lockFile = ".lock"

// A Journal appends trials to an archive. It is safe for concurrent use.
type Journal struct {
	archive *Archive
	lock    *flock.Flock
	texts   episodeTexts

	mu sync.Mutex
	// places locates the trials that are unfinished or, where trials depend on each other, all.
	all    bool
	places map[Key]jsonl.Span
	size   int64
	file   *os.File
	err    error // after a failed write, another would join a torn line
}

// OpenJournal claims the archive for this process, passes the trials that it
// already holds to replay, and drops what an earlier attempt derived from them.
func (a *Archive) OpenJournal(replay func(*Trial) error) (*Journal, error) {
	if a.Manifest.Kind == Traces {
		return nil, fmt.Errorf("%s holds traces, and only the process that began it adds to it", a.Manifest.ID)
	}
	return a.openJournal(replay)
}

func (a *Archive) openJournal(replay func(*Trial) error) (*Journal, error) {
	lock := flock.New(a.Path(lockFile), flock.SetPermissions(0o666))
	// A reader holds the lock for a moment, to see whether the run is live.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process is working on %s", a.Manifest.ID)
	} else if err != nil {
		return nil, err
	}
	j := &Journal{archive: a, lock: lock, texts: a.episodeTexts(), all: a.Manifest.Search != nil || slices.ContainsFunc(a.Manifest.Arms, Arm.dependent), places: map[Key]jsonl.Span{}}
	if err := j.reopen(a, replay); err != nil {
		return nil, cmp.Or(err, lock.Close())
	}
	return j, nil
}

func (j *Journal) reopen(a *Archive, replay func(*Trial) error) error {
	whole, err := a.scan(func(t *Trial, at jsonl.Span) error {
		j.note(t, at)
		return replay(t)
	})
	if err != nil {
		return err
	}
	// A kill can leave half a line; that trial runs again.
	for _, err := range []error{os.Truncate(a.Path(JournalFile), whole), os.Remove(a.Path(SummaryFile))} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	j.size = whole
	j.file, err = os.OpenFile(a.Path(JournalFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	return err
}

// Last reads what an earlier attempt left of a trial that is unfinished, or is done
// together with other arms'. If there is no such record, it returns an empty trial.
func (j *Journal) Last(k Key) (*Trial, error) {
	j.mu.Lock()
	at, ok := j.places[k]
	j.mu.Unlock()
	if !ok {
		return &Trial{}, nil
	}
	return j.texts.read(j.file, at)
}

// Find visits the trials that stand and match. The visitor may append.
func (j *Journal) Find(match func(*Trial) bool) iter.Seq2[*Trial, error] {
	return func(yield func(*Trial, error) bool) {
		for t, err := range j.archive.LatestTrials(nil) {
			if (err != nil || match(t)) && !yield(t, err) {
				return
			}
		}
	}
}

// note keeps track of where an unfinished trial's last record lies.
func (j *Journal) note(t *Trial, at jsonl.Span) {
	delete(j.places, t.Key)
	if t.Unfinished != "" || j.all {
		j.places[t.Key] = at
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Append writes a line for each trial, unbuffered and in one write.
func (j *Journal) Append(trials ...*Trial) error {
	line := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(line)
	line.Reset()
	enc := NewEncoder(line)
	sizes := make([]int, len(trials))
	for i, t := range trials {
		before := line.Len()
		if err := enc.Encode(j.texts.pack(t)); err != nil {
			return err
		}
		sizes[i] = line.Len() - before
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		_, j.err = j.file.Write(line.Bytes())
	}
	if j.err != nil {
		return j.err
	}
	for i, t := range trials {
		j.note(t, jsonl.Span{Start: j.size, Size: int32(sizes[i])})
		j.size += int64(sizes[i])
	}
	return nil
}

// Close gives up the claim on the archive.
func (j *Journal) Close() error { return cmp.Or(j.file.Close(), j.lock.Close()) }

// Running reports whether a process is adding to the archive.
func (a *Archive) Running() bool {
	lock := flock.New(a.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Tally reads the journal's numbers.
func (a *Archive) Tally() (*Tally, error) {
	t := NewTally(&a.Manifest)
	if a.Manifest.Kind == Traces {
		return t, a.eachTrace(t.Add)
	}
	return t, a.addTrials(t)
}

func (a *Archive) addTrials(t *Tally) error {
	if a.Small() {
		return a.addSmall(t)
	}
	_, err := a.scan(func(trial *Trial, _ jsonl.Span) error {
		trial.Arm = cmp.Or(a.renamed[trial.Arm], trial.Arm)
		return t.Add(trial)
	})
	return err
}

// Trials reads every record of the journal in order, even one that a later record has replaced.
func (a *Archive) Trials() iter.Seq2[*Trial, error] {
	return func(yield func(*Trial, error) bool) {
		texts := a.episodeTexts()
		_, err := a.scan(func(t *Trial, _ jsonl.Span) error {
			if !yield(texts.unpack(t), nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.SkipAll) {
			yield(nil, err)
		}
	}
}

// LatestTrials visits the trials that stand: the last record of each key, in the
// journal's order. If wanted is not nil, it decodes only the episodes that it takes.
func (a *Archive) LatestTrials(wanted func(episode string) bool) iter.Seq2[*Trial, error] {
	return func(yield func(*Trial, error) bool) {
		last := map[Key]jsonl.Span{}
		_, err := jsonl.Each(a.Path(JournalFile), func(line []byte, at jsonl.Span) error {
			// A line without an episode is damaged, which decoding it will say.
			if id := gjson.GetBytes(line, "episode"); wanted == nil || !id.Exists() || wanted(id.Str) {
				last[Key{id.Str, gjson.GetBytes(line, "arm").Str, int(gjson.GetBytes(line, "repeat").Int())}] = at
			}
			return nil
		})
		err = cmp.Or(err, a.NeedTexts())
		var f *os.File
		if err == nil && len(last) > 0 {
			f, err = os.Open(a.Path(JournalFile))
		}
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		texts := a.episodeTexts()
		for _, at := range slices.SortedFunc(maps.Values(last), func(x, y jsonl.Span) int { return cmp.Compare(x.Start, y.Start) }) {
			if !yield(texts.read(f, at)) {
				return
			}
		}
	}
}

// scan visits each record of the journal, and returns where the last one ends.
func (a *Archive) scan(visit func(*Trial, jsonl.Span) error) (end int64, err error) {
	if err := a.NeedTexts(); err != nil {
		return 0, err
	}
	return jsonl.Each(a.Path(JournalFile), func(line []byte, at jsonl.Span) error {
		t, err := decodeTrial(line)
		if err != nil {
			return err
		}
		return visit(t, at)
	})
}

func (e episodeTexts) read(f *os.File, at jsonl.Span) (*Trial, error) {
	line, err := at.Read(f)
	if err != nil {
		return nil, err
	}
	t, err := decodeTrial(line)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", f.Name(), at.Number, err)
	}
	return e.unpack(t), nil
}

// largePrompt is the size from which the journal refers to an episode's texts, and does not repeat them.
const largePrompt = 32 << 10

// episodeTexts gives an episode's archived record, or "" if it cannot be read.
type episodeTexts func(id string) string

func (a *Archive) episodeTexts() episodeTexts {
	find := jsonl.Index(a.Path(EpisodesFile), func(line []byte) string { return EpisodeID(gjson.ParseBytes(line)) })
	return func(id string) string { return string(find(id)) }
}

// pack returns the trial as it is stored.
func (e episodeTexts) pack(t *Trial) *Trial {
	if !slices.ContainsFunc(t.Calls, func(c Call) bool { return len(c.Prompt) >= largePrompt }) {
		return t
	}
	packed, record := *t, e(t.Episode)
	packed.Calls = slices.Clone(t.Calls)
	for i, c := range t.Calls {
		if len(c.Prompt) < largePrompt {
			continue
		}
		if parts := jsonl.Split(c.Prompt, record); parts != nil {
			packed.Calls[i].Prompt, packed.Calls[i].PromptParts = "", parts
		}
	}
	return &packed
}

// unpack makes prompts whole again. Without the episode, they stay in parts.
func (e episodeTexts) unpack(t *Trial) *Trial {
	for i, c := range t.Calls {
		if c.PromptParts == nil {
			continue
		}
		if prompt, ok := jsonl.Join(c.PromptParts, e(t.Episode)); ok {
			t.Calls[i].Prompt, t.Calls[i].PromptParts = prompt, nil
		}
	}
	return t
}

func decodeTrial(line []byte) (*Trial, error) {
	var t Trial
	if err := jsonv2.Unmarshal(line, &t); err != nil {
		return nil, fmt.Errorf("the line is damaged: %w", err)
	}
	return &t, nil
}

// An EpisodeDetail is all that an archive holds of one episode.
type EpisodeDetail struct {
	// ID is the run's.
	ID      string `json:"id"`
	Episode string `json:"episode"`
	// Fields is the episode's record.
	Fields json.RawMessage `json:"fields"`
	// Trials are in the order of the arms, then by repeat.
	Trials []*Trial `json:"trials"`
	// Manifest describes the trials' arms and scores.
	Manifest *Manifest `json:"-"`
}

// Episode reads one episode, named by its id, a unique prefix or the short form that reports print. It decodes no other's trials, so it is quick in a large run.
func (a *Archive) Episode(episode string) (*EpisodeDetail, error) {
	d := &EpisodeDetail{ID: a.Manifest.ID, Episode: episode, Trials: []*Trial{}, Manifest: &a.Manifest}
	if a.Manifest.Kind == Traces {
		return d, a.findTrace(d)
	}
	var example string
	var matches []string
	err := a.eachEpisode(func(id string, record gjson.Result) error {
		example = cmp.Or(example, id)
		if !names.Match(id, episode) {
			return nil
		}
		d.Episode, d.Fields = strings.Clone(id), []byte(record.Raw)
		if id == episode {
			return fs.SkipAll
		}
		matches = append(matches, d.Episode)
		return nil
	})
	switch {
	case errors.Is(err, fs.SkipAll):
	case err != nil:
		return nil, err
	case len(matches) > 1:
		return nil, fmt.Errorf("%d episodes of %s begin with %q, such as %s", len(matches), d.ID, episode, strings.Join(matches[:min(len(matches), 5)], ", "))
	}
	for t, err := range a.LatestTrials(func(id string) bool { return id == d.Episode }) {
		if err != nil {
			return nil, err
		}
		d.Trials = append(d.Trials, t)
	}
	if d.Fields == nil && len(d.Trials) == 0 {
		return nil, fmt.Errorf("%s has no episode %q; its ids are like %q", d.ID, episode, example)
	}
	place := func(t *Trial) int {
		return slices.IndexFunc(a.Manifest.Arms, func(a Arm) bool { return a.Name == t.Arm })
	}

	slices.SortFunc(d.Trials, func(x, y *Trial) int { return cmp.Or(place(x)-place(y), x.Repeat-y.Repeat) })
	return d, nil
}

// findTrace fills in the trace, and the scores that came later.
func (a *Archive) findTrace(d *EpisodeDetail) error {
	err := a.eachTrace(func(t *Trial) error {
		if t.Episode != d.Episode {
			return nil
		}
		d.Fields, d.Trials = t.Inputs, []*Trial{t}
		return fs.SkipAll
	})
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s has no trace %q", d.ID, d.Episode))
}

// EpisodeID reads the id of an archived record, whose field may be spelt "ID".
func EpisodeID(record gjson.Result) (id string) {
	record.ForEach(func(field, value gjson.Result) bool {
		if strings.EqualFold(strings.TrimSpace(field.Str), "id") {
			id = strings.TrimSpace(cmp.Or(value.Str, value.Raw))
		}
		return field.Str != "id"
	})
	return id
}

// eachEpisode visits the archived records, each with its id.
func (a *Archive) eachEpisode(visit func(id string, record gjson.Result) error) error {
	_, err := jsonl.Each(a.Path(EpisodesFile), func(line []byte, _ jsonl.Span) error {
		record := gjson.ParseBytes(line)
		return visit(EpisodeID(record), record)
	})
	return err
}
