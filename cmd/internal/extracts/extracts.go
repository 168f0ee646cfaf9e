// Package extracts turns traces from production into episodes or golden cases.
package extracts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/production"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/suite"
)

// A Writer writes one dataset. Traces with the same inputs give one record.
type Writer struct {
	// Cases asks for golden cases, whose checks come from the Settings.
	Cases    bool
	Settings *config.Config

	added, duplicates, unusable, unanswered, masked int
	// old is the file that is added to, and known holds its digests for each list of fields.
	old        *dataset.Set
	known      map[string]map[string]bool
	ids        map[string]bool
	operations []string
}

var errNothingNew = errors.New("no trace was taken")

// Write writes JSONL, whole or not at all.
func (x *Writer) Write(w io.Writer, picks iter.Seq[production.Pick]) error {
	_, err := dataset.Write(w, x.records(picks))
	return err
}

// Save adds to a JSONL file, or replaces it. With nothing new, it leaves the file alone.
func (x *Writer) Save(path string, replace bool, picks iter.Seq[production.Pick]) (err error) {
	if ext := strings.ToLower(filepath.Ext(path)); slices.Contains([]string{".json", ".yaml", ".yml"}, ext) {
		return fmt.Errorf("%s: the dataset is written as JSONL; end the name with .jsonl", path)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !replace {
		if x.old, err = dataset.Open(path); err != nil {
			return err
		}
		defer x.old.Close()
	}
	if _, err = dataset.Save(path, true, x.records(picks)); errors.Is(err, errNothingNew) && x.old != nil {
		return nil
	}
	return err
}

// Summary accounts for each trace that was picked.
func (x *Writer) Summary() string {
	text := "Added " + words.Plural(x.added, "episode", "episodes")
	if x.Cases {
		text = "Added " + words.Plural(x.added, "case", "cases")
	}
	if x.duplicates > 0 {
		text += "; left out " + words.Plural(x.duplicates, "duplicate", "duplicates")
	}
	if x.unusable > 0 {
		text += "; left out " + x.lacking()
	}
	if x.unanswered > 0 && !x.Cases {
		text += fmt.Sprintf(". No output in %d: a run that reads it needs --where trace.answered=true", x.unanswered)
	}
	if x.masked > 0 {
		text += fmt.Sprintf(". Masked or with an attachment, and so marked %s: %d. %s", suite.NeedsInput, x.masked, suite.MendInput)
	}
	if len(x.operations) > 1 {
		text += ". They mix the operations " + strings.Join(x.operations, ", ") + ", whose fields may differ: pick one with --operation"
	}
	return text
}

func (x *Writer) lacking() string {
	if x.Cases {
		return words.Plural(x.unusable, "trace", "traces") + " with no input or nothing to check"
	}
	return words.Plural(x.unusable, "trace", "traces") + " with neither input nor output"
}

func (x *Writer) records(picks iter.Seq[production.Pick]) iter.Seq2[dataset.Episode, error] {
	return func(yield func(dataset.Episode, error) bool) {
		x.known, x.ids = map[string]map[string]bool{}, map[string]bool{}
		if x.old != nil {
			for e, err := range x.old.All() {
				x.ids[e.ID] = true
				if !yield(e, err) {
					return
				}
			}
		}
		for p := range picks {
			if e, ok := x.take(p); ok && !yield(e, nil) {
				return
			}
		}
		if x.added == 0 && x.unusable > 0 {
			yield(dataset.Episode{}, fmt.Errorf("%w, after leaving out %s", errNothingNew, x.lacking()))
		} else if x.added == 0 {
			yield(dataset.Episode{}, fmt.Errorf("%w; exp traces shows what the filters pick", errNothingNew))
		}
	}
}

func (x *Writer) take(p production.Pick) (dataset.Episode, bool) {
	e, _ := dataset.Parse([]byte(`{"id":"t"}`)) // keeps the id first
	var content []string
	if x.Cases {
		e, content = x.goldenCase(e, p)
	} else {
		e, content = episode(e, p)
	}
	if len(content) == 0 {
		x.unusable++
		return e, false
	}
	slices.Sort(content)
	id := digest(e, content)
	if x.ids[id] || x.oldDigests(content)[id] {
		x.duplicates++
		return e, false
	}
	x.ids[id], x.added = true, x.added+1
	if !slices.Contains(x.operations, p.Operation()) && len(x.operations) < 10 {
		x.operations = append(x.operations, p.Operation())
	}
	from := origin{p.Episode, p.Operation(), p.Time, strings.TrimSpace(outputOf(p.Trial)) != "", strings.Join(p.Why, "; ")}
	if !from.Answered {
		x.unanswered++
	}
	if x.Cases && e.Has(suite.NeedsInput) {
		x.masked++
	}
	return e.With("id", encode(id)).With("trace", encode(from)), true
}

// origin says where a record came from.
type origin struct {
	ID        string    `json:"id"`
	Operation string    `json:"operation"`
	Time      time.Time `json:"time"`
	Answered  bool      `json:"answered"`
	Why       string    `json:"why,omitempty"`
}

// oldDigests reads only the given fields of the old records, which may have gained labels or other ids.
func (x *Writer) oldDigests(fields []string) map[string]bool {
	key := strings.Join(fields, "\x00")
	if x.old != nil && x.known[key] == nil {
		x.known[key] = map[string]bool{}
		for e := range x.old.All() { // an error has ended the writing by now
			x.known[key][digest(e, fields)] = true
		}
	}
	return x.known[key]
}

// digest is blind to the order of keys, and to spacing in a text.
func digest(e dataset.Episode, fields []string) string {
	hash := sha256.New()
	for _, name := range fields {
		value := jsontext.Value(slices.Clone(e.Raw(name)))
		if v := gjson.ParseBytes(value); v.Type == gjson.String {
			value = jsontext.Value(strings.Join(strings.Fields(v.Str), " "))
		} else {
			_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false)) // a missing value stays empty
		}
		fmt.Fprintf(hash, "%q%q", name, []byte(value))
	}
	return "t" + hex.EncodeToString(hash.Sum(nil)[:8])
}

// episode has the inputs as fields. It returns the names of those that tell it from others.
func episode(e dataset.Episode, p production.Pick) (dataset.Episode, []string) {
	e, content := withInputs(e, p.Inputs, among("id", "output", "trace", "assert")) // a suite would run the code under assert
	output := outputOf(p.Trial)
	if len(content) == 0 && output != "" {
		content = []string{"output"}
	}
	return e.With("output", encode(output)), content
}

func among(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, strings.ToLower(strings.TrimSpace(name))) }
}

// withInputs adds the arguments that are not used yet, and renames those that have a reserved name.
func withInputs(e dataset.Episode, inputs []byte, reserved func(string) bool, used ...string) (_ dataset.Episode, names []string) {
	gjson.ParseBytes(inputs).ForEach(func(key, v gjson.Result) bool {
		name := key.Str
		if slices.Contains(used, name) {
			return true
		}
		for reserved(name) || slices.Contains(names, name) {
			name = "arg_" + name
		}
		e, names = e.With(name, json.RawMessage(v.Raw)), append(names, name)
		return true
	})
	return e, names
}

// outputOf is what the model said, also where the user got something else.
func outputOf(t *results.Trial) string {
	for _, i := range slices.Backward(t.Guardrails) {
		if i.Withheld != "" && t.Blocked() {
			return i.Withheld
		}
	}
	return t.Output
}

func encode[T string | origin | []check](v T) json.RawMessage {
	var b strings.Builder
	_ = results.NewEncoder(&b).Encode(v) // these types always encode
	return json.RawMessage(strings.TrimSpace(b.String()))
}
