package dataset

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// TextField holds the whole of a text file.
const TextField = "text"

// IsText reports whether the episodes are plain texts, with no other field.
func (s *Set) IsText() bool {
	for e, err := range s.All() {
		if err != nil || !slices.Equal(e.Without(idField).Fields(), []string{TextField}) {
			return false
		}
	}
	return true
}

// readText makes one episode of a whole file, named after it.
func readText(name string, r io.Reader, add addFunc) error {
	text, err := io.ReadAll(io.LimitReader(decode(r), maxRecord+1))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case len(text) > maxRecord:
		return fmt.Errorf("%s: the text is larger than %d MiB", name, maxRecord>>20)
	case !utf8.Valid(text) || strings.ContainsRune(string(text), 0):
		return fmt.Errorf("%s: the text is not valid UTF-8; save the file as UTF-8", name)
	}
	e := New(stem(name), map[string]string{TextField: string(text)})
	e.Source = name
	return add(e)
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
