package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// A Filter says which runs to list. The zero Filter takes all.
type Filter struct {
	// Name is a run's name, in any letter case.
	Name string
	Period
	// Dimension is the one whose levels are read; the default is [Overall].
	Dimension string
	// Admit, if set, is asked before anything of an archive is read, for several
	// at a time. One that it refuses is skipped.
	Admit func(id string) error
}

// An Entry is the little that a listing knows of one run.
type Entry struct {
	// ID is the archive's path in the results folder.
	ID     string `json:"id"`
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	// Date is when the outputs were made. It is Started unless the run only judged them again.
	Date    time.Time `json:"date"`
	Started time.Time `json:"started"`
	// Origin is the id of the run whose outputs this one judged again.
	Origin  string  `json:"origin,omitempty"`
	Offline bool    `json:"offline,omitempty"`
	Dataset Dataset `json:"dataset"`
	// Below is the threshold that selected the episodes.
	Below *float64 `json:"below,omitempty"`
	// Overall is the result of the run's main contrast, if it has one.
	Overall *Delta      `json:"overall"`
	Arms    []EntryArm  `json:"arms"`
	Models  []RoleModel `json:"models,omitempty"`
	Usage   Usage       `json:"usage"`
	// Archive is the run's folder.
	Archive string `json:"archive"`
}

// IsTraces reports that the archive holds production's traces, and no run.
func (e Entry) IsTraces() bool { return e.Kind == Traces }

// An EntryArm is an arm's level on the dimension that was asked for.
type EntryArm struct {
	Name   string `json:"name"`
	Label  string `json:"label,omitempty"`
	Failed int    `json:"failed,omitempty"`
	// Level is nil where the arm has no such score.
	Level *Level `json:"level"`

	scorer Scorer // the level's, without its dimensions
}

// List reads the runs under root, the newest first. An archive that cannot be
// read is left out, and named in skipped.
func List(root string, f Filter) (entries []Entry, skipped []error, err error) {
	ids, err := IDs(root)
	if err != nil {
		return nil, nil, err
	}
	read, errs := make([]*Entry, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, id := range ids {
		group.Go(func() error {
			read[i], errs[i] = f.read(root, id)
			return nil
		})
	}
	err = group.Wait()
	entries = make([]Entry, 0, len(ids))
	for i, e := range read {
		if errs[i] != nil {
			skipped = append(skipped, fmt.Errorf("skipped %s: %w", ids[i], errs[i]))
		} else if e != nil {
			entries = append(entries, *e)
		}
	}
	slices.SortFunc(entries, func(x, y Entry) int {
		return cmp.Or(y.Date.Compare(x.Date), y.Started.Compare(x.Started), cmp.Compare(y.ID, x.ID))
	})
	return entries, skipped, err
}

// read returns nil for a run that the filter leaves out. It decodes only the
// fields that it needs, which is what keeps a long listing quick.
func (f Filter) read(root, id string) (*Entry, error) {
	if f.Admit != nil {
		if err := f.Admit(id); err != nil {
			return nil, err
		}
	}
	e := &Entry{ID: id, Archive: filepath.Join(root, id), Arms: []EntryArm{}}
	manifest, err := readFields(filepath.Join(e.Archive, ManifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no " + ManifestFile)
	} else if err != nil {
		return nil, err
	}
	if e.Name = strings.Clone(manifest["name"].Str); f.Name != "" && !strings.EqualFold(f.Name, e.Name) {
		return nil, nil
	}
	source, err := readFields(filepath.Join(e.Archive, OriginFile))
	if errors.Is(err, fs.ErrNotExist) {
		source, err = manifest, nil
	} else {
		e.Origin = strings.Clone(source["id"].Str)
	}
	err = cmp.Or(err, pick(manifest["kind"], &e.Kind), pick(manifest["started"], &e.Started), pick(manifest["dataset"], &e.Dataset),
		pick(source["started"], &e.Date), pick(source["below"], &e.Below))
	if err != nil || !f.holds(e.Date.Format(time.DateOnly)) {
		return nil, err
	}
	summary, err := readSummary(e.Archive)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(pick(summary["status"], &e.Status), pick(summary["overall"], &e.Overall), pick(summary["models"], &e.Models), pick(summary["usage"], &e.Usage))
	e.Offline = slices.ContainsFunc(e.Models, RoleModel.Offline)
	return e, cmp.Or(err, e.readArms(summary["arms"], manifest["arms"], cmp.Or(f.Dimension, Overall)))
}

func (e *Entry) readArms(summaries, declared gjson.Result, dimension string) error {
	arms := declared.Array()
	for i, summary := range summaries.Array() {
		var arm EntryArm
		fields := summary.Map()
		err := cmp.Or(pick(fields["name"], &arm.Name), pick(fields["label"], &arm.Label), pick(fields["failed"], &arm.Failed),
			pick(named(fields["levels"], dimension), &arm.Level))
		if err == nil && arm.Level != nil && i < len(arms) {
			arm.Level.Worst = nil
			scorer := named(arms[i].Get("scorers"), arm.Level.Scorer)
			arm.scorer.Relative = scorer.Get("relative").Bool()
			err = pick(scorer.Get("roles"), &arm.scorer.Roles)
		}
		if err != nil {
			return err
		}
		if arm.Name != SelectionArm {
			e.Arms = append(e.Arms, arm)
		}
	}
	return nil
}

// named finds the object with a name in a list.
func named(list gjson.Result, name string) (found gjson.Result) {
	list.ForEach(func(_, item gjson.Result) bool {
		if strings.EqualFold(item.Get("name").Str, name) {
			found = item
		}
		return !found.Exists()
	})
	return found
}

func readFields(path string) (map[string]gjson.Result, error) {
	data, err := readVersioned(path)
	return gjson.ParseBytes(data).Map(), err
}

func pick[T any](field gjson.Result, v *T) error {
	if !field.Exists() {
		return nil
	}
	if err := json.Unmarshal([]byte(field.Raw), v); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// NoneIn says that the filter found nothing in a results folder.
func (f Filter) NoneIn(root string) string {
	s := "there are no runs in " + root
	for _, part := range [][2]string{{" named ", f.Name}, {" since ", f.First}, {" until ", f.Last}, {" with scores for ", f.Dimension}} {
		if part[1] != "" {
			s += part[0] + part[1]
		}
	}
	return s
}
