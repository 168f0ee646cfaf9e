package search

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// SaveBeside writes a prompt beside the original, as review.improved.md or else review.improved-2.md
// and so on, and returns that name. It replaces no file: one with the same content is taken as written.
func SaveBeside(original, text string) (name string, err error) {
	data, mode := []byte(text), fs.FileMode(0o666)
	was, _ := os.ReadFile(original) // without it, the file is written plainly
	if bytes.Contains(was, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	if mark := []byte("\ufeff"); bytes.HasPrefix(was, mark) {
		data = append(mark, data...)
	}
	if info, err := os.Stat(original); err == nil {
		mode = info.Mode().Perm() | 0o200
	}
	// The extension decides the syntax, so it stays last.
	extension := filepath.Ext(original)
	stem := strings.TrimSuffix(filepath.Base(original), extension) + ".improved"
	for n := 1; ; n++ {
		name = stem + extension
		if n > 1 {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
		}
		path := filepath.Join(filepath.Dir(original), name)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if errors.Is(err, fs.ErrExist) {
			if there, err := os.ReadFile(path); err == nil && bytes.Equal(there, data) {
				return name, nil
			}
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(path))
		}
		return name, nil
	}
}
