package dataset

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Open reads a file of JSON, CSV, TSV, Parquet or text, a workbook, or a folder of
// files. Later changes to the files do not reach the set.
func Open(path string) (*Set, error) {
	info, err := os.Stat(File(path))
	if err != nil {
		return nil, err
	}
	return build(path, func(b *builder) error {
		if info.IsDir() {
			return readFolder(path, b)
		}
		return readFile(path, b.add)
	})
}

// Read reads JSON, a table, a workbook or Parquet, whichever the content is. The name is for messages.
func Read(name string, r io.Reader) (*Set, error) {
	return build(name, func(b *builder) error { return readEpisodes(name, "", r, b.add) })
}

// Of makes a set of episodes at hand, under the same rules for ids as a file.
func Of(name string, episodes ...Episode) (*Set, error) {
	return build(name, func(b *builder) error {
		for i, e := range episodes {
			e.Source = cmp.Or(e.Source, position(name, i+1))
			if err := b.add(e.identified()); err != nil {
				return err
			}
		}
		return nil
	})
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// readFolder reads one kind of file. Text counts only where it cannot be a note about other data.
func readFolder(dir string, b *builder) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	named := func(extensions []string) (names []string) {
		for _, file := range files {
			name := file.Name()
			if !file.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains(extensions, extension(name)) {
				names = append(names, name)
			}
		}
		return names
	}
	names := named(jsonExtensions)
	if names == nil {
		if tables := named(tableExtensions); tables != nil {
			return fmt.Errorf("%s: a folder is read for its JSON or text files; name one of %s", dir, list(tables))
		}
		names = named(textExtensions)
	}
	for _, name := range names {
		if err := readFolderFile(filepath.Join(dir, name), b); err != nil {
			return err
		}
	}
	if b.set.Len() == 0 {
		return fmt.Errorf("%s: the folder has no %s file", dir, strings.Join(slices.Concat(jsonExtensions, textExtensions), " or "))
	}
	return nil
}

// readFolderFile names episodes without an id after their file: a, a-2, a-3.
func readFolderFile(path string, b *builder) error {
	n := 0
	err := readFile(path, func(e Episode) error {
		n++
		if e.ID == "" {
			e.ID = stem(path)
			if n > 1 {
				e.ID += "-" + strconv.Itoa(n)
				b.set.numbered = true
			}
		}
		return b.add(e.identified())
	})
	if err == nil && n == 0 {
		return fmt.Errorf("%s: the file has no episodes", path)
	}
	return err
}

func readFile(path string, add addFunc) error {
	file, err := os.Open(File(path))
	if err != nil {
		return err
	}
	defer file.Close()
	return readEpisodes(path, extension(path), file, add)
}

// maxFields bounds a record's own fields beside its id, since each look-up by name reads through them.
const maxFields = 5000

// readEpisodes tells the format by the extension or, failing that, by the content.
func readEpisodes(name, ext string, r io.Reader, keep addFunc) error {
	add := func(e Episode) error {
		if len(e.record) > maxFields && len(e.chosen(nil)) > maxFields {
			return fmt.Errorf("%s: the record has more than %d fields; put those that belong together into one object", e.Source, maxFields)
		}
		return keep(e)
	}
	c := sniff(r)
	switch {
	case c.isParquet():
		return readParquet(name, c, add)
	case c.isWorkbook():
		t, err := readWorkbook(name, c, nil)
		if err != nil {
			return err
		}
		return readRows(t, add)
	case slices.Contains(textExtensions, ext):
		return readText(name, c, add)
	}
	src, err := newSource(name, c)
	if err != nil {
		return err
	}
	head := bytes.TrimSpace(src.head)
	looksJSON := len(head) == 0 || head[0] == '{' || head[0] == '['
	if slices.Contains(jsonExtensions, ext) || looksJSON && !slices.Contains(csvExtensions, ext) {
		return readJSON(src, add)
	}
	t, err := csvTable(src, nil)
	if err != nil {
		return err
	}
	return readRows(t, add)
}

// readRows makes an episode of each row, with every cell as text unless its column is typed.
func readRows(t *Table, add addFunc) error {
	var record []byte
	for row, err := range t.Rows() {
		if err != nil {
			return err
		}
		record = append(record[:0], '{')
		for i, name := range t.header {
			if name == "" {
				continue
			}
			record = appendKey(record, name)
			if t.typed != nil && t.typed(i) && isLiteral(row.cells[i]) {
				record = append(record, strings.ToLower(row.cells[i])...)
			} else {
				record = appendQuoted(record, row.cells[i])
			}
		}
		e := Episode{Source: position(t.name, row.Line), record: string(append(record, '}'))}
		if err := add(e.identified()); err != nil {
			return err
		}
	}
	return nil
}

// isLiteral is false for what a sheet shows as a date, a percentage or a padded code.
func isLiteral(cell string) bool {
	return cell == "TRUE" || cell == "FALSE" || gjson.Valid(cell) && gjson.Parse(cell).Type == gjson.Number
}

// builder fills a set and keeps its ids distinct.
type builder struct {
	set      *Set
	byID     map[string]*entry
	numbered bool // the first episode had no id, so none may have one
}

func build(name string, fill func(*builder) error) (*Set, error) {
	b := &builder{set: &Set{name: name, store: &store{}}, byID: map[string]*entry{}}
	b.set.whole = b.set
	err := fill(b)
	b.set.numbered = b.set.numbered || b.numbered
	if err == nil && b.set.Len() == 0 {
		err = fmt.Errorf("%s: the dataset has no episodes", name)
	}
	if err != nil {
		_ = b.set.Close() // the first error says more
		return nil, err
	}
	return b.set, nil
}

func (b *builder) add(e Episode) error {
	if b.set.Len() == 0 {
		b.numbered = e.ID == ""
	}
	if b.numbered != (e.ID == "") {
		without, with := e.Source, b.set.entries[0].source
		if b.numbered {
			without, with = with, without
		}
		return fmt.Errorf("%s: the episode has no id, but the one at %s has; give an id to all or to none", without, with)
	}
	if b.numbered {
		e = e.With(idField, appendQuoted(nil, strconv.Itoa(b.set.Len()+1)))
	}
	if first, ok := b.byID[e.ID]; ok {
		return fmt.Errorf("%s: duplicate id %s, first seen at %s", e.Source, brief(e.ID), first.source)
	}
	// Escapes make a row longer as JSON, and WriteTo's output must read back.
	if len(e.record) > maxRecord {
		return fmt.Errorf("%s: %w", e.Source, errTooLarge)
	}
	offset, err := b.set.store.add(e.record)
	if err != nil {
		return err
	}
	// The id is cloned because it points into the record, which must not be kept.
	added := &entry{
		id: strings.Clone(e.ID), source: e.Source,
		offset: offset, size: len(e.record), digest: sha256.Sum256([]byte(e.record)),
	}
	b.byID[added.id] = added
	b.set.entries = append(b.set.entries, added)
	return nil
}
