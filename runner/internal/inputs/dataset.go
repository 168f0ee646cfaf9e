package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
)

// sampleName is what reports call the example's dataset.
const sampleName = "the built-in sample"

// OnSample reports whether the dataset is the example's, which is made up.
func (r *Reader) OnSample() bool { return r.Identity.Name == sampleName }

// Dataset loads the episodes that the options or the project name, or else the
// example's, and narrows them as [Reader.Narrow] does.
func (r *Reader) Dataset() (*dataset.Set, error) {
	all, err := r.load()
	if r.source.Resumed != nil && (r.source.Data == "-" || errors.Is(err, fs.ErrNotExist)) {
		return r.Archived(r.source.Resumed) // in place of a pipe, or of a file that is gone
	}
	if err != nil {
		return nil, err
	}
	return r.Narrow(all)
}

// Archived makes an archive's copy of its episodes the run's dataset.
func (r *Reader) Archived(a *results.Archive) (*dataset.Set, error) {
	all, err := dataset.Open(a.Path(results.EpisodesFile))
	if err != nil {
		return nil, err
	}
	r.Identity, r.FromArchive = a.Manifest.Dataset, a
	r.opened = append(r.opened, all)
	return all, nil
}

func (r *Reader) load() (*dataset.Set, error) {
	switch s := r.source; {
	case s.Data == "-" && s.Stdin == nil:
		return nil, errors.New("--data - needs standard input")
	case s.Data == "-":
		return dataset.Read("standard input", s.Stdin)
	case s.Data != "":
		return r.open(config.Join(s.Dir, s.Data))
	case r.Config.Data != "":
		return r.open(r.Config.Path(r.Config.Data))
	case s.Example == nil:
		return nil, errors.New("name a dataset with --data, or with data in " + config.File)
	}
	data, err := fs.ReadFile(r.source.Example, r.Defaults.Data)
	if err != nil {
		return nil, err
	}
	return dataset.Read(sampleName, bytes.NewReader(data))
}

func (r *Reader) open(path string) (*dataset.Set, error) {
	name := config.Relative(path)
	r.Locate(name, path)
	return dataset.Open(name)
}

// Narrow makes a set the run's dataset, and applies --where, --split and --episodes. The
// order is seeded and random, so that a run cut short is still a fair sample.
func (r *Reader) Narrow(all *dataset.Set) (*dataset.Set, error) {
	s := r.source
	r.opened = append(r.opened, all)
	r.Identity = results.Dataset{Name: all.Name(), Hash: all.Hash(), Episodes: all.Len()}
	// A run that began with a sample by row numbers keeps it.
	r.Identity.Numbered = all.Numbered() && (s.Resumed == nil || s.Resumed.Manifest.Dataset.Numbered)
	if r.Identity.Numbered {
		if err := all.KeyBy(nil); err != nil {
			return nil, err
		}
	}
	set, err := all.Where(s.Where)
	if err != nil {
		return nil, err
	}
	if s.Split != "" {
		tune, heldOut, err := set.Split(s.Holdout)
		if err != nil {
			return nil, err
		}
		if set = map[string]*dataset.Set{"tune": tune, "holdout": heldOut}[s.Split]; set.Len() == 0 {
			return nil, fmt.Errorf("%s: --split %s leaves no episode", all.Name(), s.Split)
		}
	}
	set = set.Shuffle(s.Seed)
	if s.Episodes > 0 {
		set = Slice(set, 0, s.Episodes)
	}
	return set, chat.VetLengths(set)
}

// Slice is set[from:to], or as much of it as there is.
func Slice(set *dataset.Set, from, to int) *dataset.Set {
	var indexes []int
	for i := from; i < min(to, set.Len()); i++ {
		indexes = append(indexes, i)
	}
	return set.Pick(indexes)
}

// RequireSome catches a misspelt field that episodes are allowed to lack.
func RequireSome(data *dataset.Set, field string) error {
	for e, err := range data.All() {
		if err != nil || e.Has(field) {
			return err
		}
	}
	return data.Require(field)
}
