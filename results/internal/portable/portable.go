// Package portable keeps a machine's paths out of the JSON files that people commit.
//
// The project's folder is written as "." and the home folder as "~", each in an escape
// that no encoder uses. Any reader of JSON sees a short path, and the machine that
// wrote the file can put the long one back.
package portable

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	// file holds the two folders as JSON spells them, one to a line.
	file        = ".paths"
	projectMark = `\u002e`
	homeMark    = `\u007e`
)

// Note has the files in dir leave out the project's folder and the user's home.
func Note(dir, project string) error {
	home, _ := os.UserHomeDir() // without one there is less to leave out
	var lines strings.Builder
	enc := json.NewEncoder(&lines)
	enc.SetEscapeHTML(false)
	for _, folder := range []string{project, home} {
		if !filepath.IsAbs(folder) || folder == filepath.Dir(folder) {
			folder = ""
		}
		if err := enc.Encode(folder); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, file), []byte(lines.String()), 0o666)
}

// folders pairs each mark with the folder that it stands for in dir. On another machine it is empty.
func folders(dir string) (pairs []string) {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	lines := strings.Split(string(text), "\n")
	for i, mark := range []string{projectMark, homeMark} {
		if i < len(lines) && len(lines[i]) > len(`""`) && json.Valid([]byte(lines[i])) {
			pairs = append(pairs, mark, lines[i][1:len(lines[i])-1])
		}
	}
	return pairs
}

// Shorten prepares JSON for a file in dir.
func Shorten(dir string, data []byte) []byte {
	for pairs := folders(dir); len(pairs) > 0; pairs = pairs[2:] {
		if !bytes.Contains(data, []byte(pairs[1])) {
			continue
		}
		// Only where a path begins with the whole folder: not in a URL, nor in a longer name.
		path := regexp.MustCompile(`([\s"'=(@,]|\\[nt]|file://|exec:)` + regexp.QuoteMeta(pairs[1]) + `([/\\"'\s])`)
		data = path.ReplaceAll(data, []byte("${1}"+pairs[0]+"${2}"))
	}
	return data
}

// Restore undoes [Shorten] on the machine that wrote the file.
func Restore(dir string, data []byte) []byte {
	text := string(data)
	if !strings.Contains(text, projectMark) && !strings.Contains(text, homeMark) {
		return data
	}
	// An escaped backslash begins no mark.
	return []byte(strings.NewReplacer(append(folders(dir), `\\`, `\\`)...).Replace(text))
}
