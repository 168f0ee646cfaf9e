// Package inputs reads what a run is made from: settings, the dataset, prompts
// and rubrics. It notes each one for the manifest.
package inputs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/prompt"
)

// A Source says where a run's inputs are, and which episodes it takes.
type Source struct {
	// Dir is where relative paths start and exp.yaml is looked for.
	Dir string
	// Data is a path, or "-" for Stdin.
	Data  string
	Stdin io.Reader
	Where []string
	Seed  uint64
	// Split, if set, is "tune" or "holdout", and Holdout the share of the second.
	Split   string
	Holdout float64
	// Episodes is the size of the sample, or 0 for all.
	Episodes int
	// Rubric and Context replace those of every stage.
	Rubric  string
	Context []string
	// Example holds an exp.yaml and all that it names. It lies beneath every project's own.
	Example fs.FS
	// Resumed is nil for a new run.
	Resumed *results.Archive
}

// A Reader reads one run's inputs.
type Reader struct {
	// Config is the project's settings, and Defaults the example's.
	Config, Defaults *config.Config
	// BuiltIn holds the files that come with the experiment.
	BuiltIn fs.FS
	// Texts holds each input that was read, by name. Files holds the user's own, by path.
	Texts map[string]string
	Files map[string][]byte
	Paths results.Paths
	// Remote means that there are no files but Files, as on a worker.
	Remote bool
	// Made lists the fields that the run makes itself, which no episode need have.
	Made []string
	// Identity describes the dataset, once it is read.
	Identity results.Dataset
	// FromArchive is set if the dataset is an archive's copy of its episodes.
	FromArchive *results.Archive

	source Source
	opened []*dataset.Set
}

// Open reads the settings.
func Open(source Source) (*Reader, error) {
	r := &Reader{source: source, Defaults: &config.Config{}, Texts: map[string]string{}, Files: map[string][]byte{}, Paths: results.Paths{}}
	var err error
	if r.Config, err = config.Load(source.Dir); err != nil || source.Example == nil {
		return r, err
	}
	data, err := fs.ReadFile(source.Example, config.File)
	if err != nil {
		return nil, err
	}
	r.Defaults, err = config.Parse(config.File, data)
	return r, err
}

// Close frees the datasets.
func (r *Reader) Close() {
	for _, set := range r.opened {
		_ = set.Close() // it was only read
	}
}

// Record archives the text of an input. A run is not resumed once it differs.
func (r *Reader) Record(name, text string) { r.Texts[name] = text }

// Locate notes where a file is in the project, so that runs from two of its folders agree on what they read.
func (r *Reader) Locate(name, path string) {
	rel, err := filepath.Rel(r.Config.Root, r.Config.Path(path))
	if err != nil || filepath.IsAbs(name) && !filepath.IsLocal(rel) { // which would spell out a machine's folders
		return
	}
	if rel = filepath.ToSlash(rel); rel != name {
		r.Paths[name] = rel
	}
}

// RecordProgram archives how a command or an endpoint is called.
func (r *Reader) RecordProgram(name, target, field string, headers []string) {
	lines := append([]string{target, field}, headers...)
	r.Record("the program of "+name, strings.TrimSpace(strings.Join(lines, "\n")))
}

// read looks for a file in the project, then among the experiment's and the example's.
func (r *Reader) read(path string) (data []byte, builtIn bool, err error) {
	data, err = r.readOwn(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, false, err
	}
	for _, files := range []fs.FS{r.BuiltIn, r.source.Example} {
		if files == nil {
			continue
		}
		if data, err := fs.ReadFile(files, path); err == nil {
			return data, true, nil
		}
	}
	return nil, false, err
}

func (r *Reader) readOwn(path string) ([]byte, error) {
	portable := strings.TrimPrefix(path, r.source.Dir)
	if r.Remote {
		for _, name := range []string{portable, path} {
			if data, ok := r.Files[name]; ok {
				return data, nil
			}
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	data, err := os.ReadFile(config.Relative(r.Config.Path(path)))
	if err == nil {
		r.Files[portable], r.Files[path] = data, data
	}
	return data, err
}

// Prompt reads and archives a prompt file. The name is how the user wrote its path.
func (r *Reader) Prompt(name, path string) (*prompt.Template, error) {
	data, _, err := r.read(path)
	if err != nil {
		return nil, err
	}
	r.Locate(name, path)
	return r.ParsePrompt(name, filepath.Dir(path), data)
}

// ParsePrompt is [Reader.Prompt] for a text that needs no reading. What it includes is in dir.
func (r *Reader) ParsePrompt(name, dir string, data []byte) (*prompt.Template, error) {
	t, err := prompt.Parse(name, data, r.includes(name, dir))
	if err == nil {
		r.Record(name, t.Text)
	}
	return t, err
}

// includes reads the files that a prompt in dir includes, and archives them beside its name.
func (r *Reader) includes(name, dir string) prompt.Reader {
	return func(file string) ([]byte, error) {
		path := filepath.ToSlash(filepath.Join(dir, file))
		data, _, err := r.read(path)
		if err != nil {
			return nil, err
		}
		text, err := textfile.Decode(file, data)
		included := filepath.ToSlash(filepath.Join(filepath.Dir(name), file))
		r.Record(included, text)
		r.Locate(included, path)
		return data, err
	}
}
