package results

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/internal/portable"
)

// The files of an archive.
const (
	ManifestFile = "manifest.json"
	EpisodesFile = "episodes.jsonl"
	JournalFile  = "trials.jsonl"
	ScoresFile   = "scores.csv"
	SummaryFile  = "summary.json"
	MarkdownFile = "report.md"
	originFile   = "origin.json"
	// FiguresFile is the journal without its texts, and hashesFile the episodes without theirs.
	FiguresFile = "figures.jsonl"
	hashesFile  = "hashes.jsonl"
)

// An Archive is the folder of one run.
type Archive struct {
	Dir      string
	Manifest Manifest
	// Origin is the manifest of the run that made the outputs, if this one only judged them again.
	Origin *Manifest

	// renamed has the manifest's names for arms that the journal calls otherwise.
	renamed map[string]string
}

// Source is the manifest of the run that chose the episodes and made the outputs.
func (a *Archive) Source() *Manifest { return cmp.Or(a.Origin, &a.Manifest) }

// Create makes a folder under root that no other run has, and gives the
// manifest its ID. It is not an archive until [Archive.SaveManifest].
func Create(root string, m Manifest) (*Archive, error) {
	m.Format, m.Version = Format, Version()
	day := m.Started.Format("2006-01-02")
	if err := os.MkdirAll(filepath.Join(root, day), 0o777); err != nil {
		return nil, err
	}
	base := day + "/" + m.Name + m.Started.Format("-150405")
	m.ID = base
	for n := 2; ; n++ {
		dir := filepath.Join(root, filepath.FromSlash(m.ID))
		err := os.Mkdir(dir, 0o777)
		if !errors.Is(err, fs.ErrExist) {
			return &Archive{Dir: dir, Manifest: m}, err
		}
		m.ID = fmt.Sprintf("%s-%d", base, n)
	}
}

// Open reads the manifest of the archive in dir.
func Open(dir string) (*Archive, error) { return open(dir) }

// OpenBrief is a quick [Open] for listings. It leaves out each scorer's dimensions, and has checksums for the inputs and kinds.
func OpenBrief(dir string) (*Archive, error) { return open(dir, brief) }

var brief = jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFunc(checksums), jsonv2.UnmarshalFromFunc(skip[[]Dimension])))

func skip[T any](d *jsontext.Decoder, _ *T) error { return d.SkipValue() }

func checksums(object []byte, sums *map[string]string) error {
	*sums = map[string]string{}
	var texts map[string]jsontext.Value
	err := jsonv2.Unmarshal(object, &texts, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for name, text := range texts {
		(*sums)[name] = fmt.Sprint(crc32.ChecksumIEEE(text))
	}
	return err
}

func open(dir string, options ...jsonv2.Options) (*Archive, error) {
	a := &Archive{Dir: dir}
	if err := ReadJSON(a.Path(ManifestFile), &a.Manifest, options...); err != nil {
		return nil, err
	}
	a.Manifest.upgrade()
	for _, c := range a.Manifest.Contrasts {
		if a.Manifest.Arm(c.A) == nil || a.Manifest.Arm(c.B) == nil {
			return nil, fmt.Errorf("%s is damaged: it compares arms that it does not list", a.Path(ManifestFile))
		}
	}
	if a.Manifest.Below != nil && a.Manifest.Selector() == nil {
		return nil, fmt.Errorf("%s is damaged: it has a threshold but no selection", a.Path(ManifestFile))
	}
	var origin Manifest
	if err := ReadJSON(a.Path(originFile), &origin, options...); err == nil {
		origin.upgrade()
		a.Origin = &origin
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return a, nil
}

// Path returns the path of one of the archive's files.
func (a *Archive) Path(file string) string { return filepath.Join(a.Dir, file) }

// Has reports whether one of the archive's files is there, and not empty.
func (a *Archive) Has(file string) bool {
	info, err := os.Stat(a.Path(file))
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// Lacks reports whether a file that follows from the journal is still to be written.
// Without a summary, one that is there may be that of an earlier attempt.
func (a *Archive) Lacks(file string) bool { return !a.Has(file) || !a.Has(SummaryFile) }

func saveJSON[T any](a *Archive, file string, v T) error {
	return a.WriteFile(file, func(w io.Writer) error {
		var text bytes.Buffer
		if err := WriteJSON(&text, v); err != nil {
			return err
		}
		_, err := w.Write(portable.Shorten(a.Dir, text.Bytes()))
		return err
	})
}

// SaveManifest writes the manifest as it now stands.
func (a *Archive) SaveManifest() error {
	return saveJSON(a, ManifestFile, a.Manifest)
}

// SaveOrigin records that the run judges again the outputs of the one that m describes.
func (a *Archive) SaveOrigin(m *Manifest) error {
	a.Origin = m
	return saveJSON(a, originFile, m)
}

// SaveResults writes the scores and the summary, which follow from the journal.
// The summary marks the run as ended, so it is written only after the scores.
func (a *Archive) SaveResults(t *Tally, r *Report) error {
	if err := a.SaveFigures(t); err != nil {
		return err
	}
	if err := saveJSON(a, SummaryFile, r); err != nil {
		return err
	}
	return a.saveExcerpt(r)
}

// WriteFile replaces one of the archive's files whole, or not at all.
func (a *Archive) WriteFile(file string, write func(io.Writer) error) error {
	return WriteFile(a.Path(file), 0o666, write)
}

// WriteFile replaces a file whole, or not at all. A path takes one writer at a time.
func WriteFile(path string, perm fs.FileMode, write func(io.Writer) error) error {
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(f, 1<<16)
	if err := cmp.Or(write(buffer), buffer.Flush(), f.Close()); err != nil {
		_ = os.Remove(temp) // the first error is the one to report
		return err
	}
	return os.Rename(temp, path)
}

// NewEncoder returns a JSON encoder that leaves <, > and & as they are.
func NewEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// WriteJSON writes v as indented JSON with its text unescaped.
func WriteJSON[T any](w io.Writer, v T) error {
	enc := NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// ReadJSON reads a file that has a format version. It looks at that first, since a newer file may not decode.
func ReadJSON[T any](path string, v *T, options ...jsonv2.Options) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = portable.Restore(filepath.Dir(path), data)
	switch format := gjson.GetBytes(data, "format").Int(); {
	case format > Format:
		return fmt.Errorf("%s has format %d, and this exp reads up to %d: upgrade exp", path, format, Format)
	case format < 1:
		return fmt.Errorf("%s is damaged: it has no format version", path)
	}
	// Without these checks, which encoding/json does not make either, a long listing is quicker.
	err = jsonv2.Unmarshal(data, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv2.JoinOptions(options...))
	switch {
	case err == nil:
		return nil
	case !gjson.ValidBytes(data):
		return fmt.Errorf("%s is damaged: it is cut short or not JSON", path)
	}
	return fmt.Errorf("%s is damaged: %w", path, err)
}
