package program

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/filehash"
)

// sourceExtensions mark what a person edits. Any other file that changes during
// a run, such as a log, is taken to be written by the command itself.
var sourceExtensions = []string{
	".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".sh", ".go", ".php", ".pl", ".r", ".jar",
	".md", ".j2", ".jinja", ".jinja2", ".prompty", ".yaml", ".yml", ".toml", ".ini",
}

// namedFiles are those that a command line names.
type namedFiles struct {
	dir   string
	mu    sync.Mutex
	files map[string]namedFile // by the name on the command line
}

type namedFile struct {
	info fs.FileInfo
	hash string
	// source means that the command does not write it.
	source bool
}

// FilesOf hashes the files that a command line names. A line that cannot be read names none.
func FilesOf(line, dir string) map[string]string {
	env, args, err := split(line)
	if err != nil {
		return nil
	}
	return findFiles(dir, env, args).program().Files
}

func findFiles(dir string, env, args []string) *namedFiles {
	names := slices.Concat(env, args[1:])
	if filepath.Base(args[0]) != args[0] {
		names = append(names, args[0])
	}
	words := strings.Fields(strings.Join(names, " ")) // as in sh -c 'python3 x.py'
	for i, word := range words {
		if module, ok := strings.CutPrefix(word, "-m"); ok {
			if module == "" && i+1 < len(words) {
				module = words[i+1]
			}
			module = strings.ReplaceAll(module, ".", "/")
			names = append(names, module, module+".py", module+"/__init__.py")
		}
	}
	for _, word := range slices.Concat(names, words) {
		_, value, _ := strings.Cut(word, "=")
		names = append(names, word, value, word+"/__main__.py")
	}
	folders := []string{""} // and those of "cd sub" or PYTHONPATH=src
	for _, name := range names {
		if info, err := os.Stat(config.Join(dir, name)); name != "" && err == nil && info.IsDir() {
			folders = append(folders, name+"/")
		}
	}
	n := &namedFiles{dir: dir, files: map[string]namedFile{}}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			name, isInput := strings.CutPrefix(name, "@")
			path := config.Join(dir, folder+name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				n.files[folder+name] = namedFile{info, filehash.Of(path), isInput || isSource(name, info)}
			}
		}
	}
	return n
}

func isSource(name string, info fs.FileInfo) bool {
	return info.Mode()&0o111 != 0 || slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(name))) || strings.Contains(name, "prompt")
}

// program describes the files as they are now.
func (n *namedFiles) program() results.Program {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := results.Program{Dir: n.dir, Files: map[string]string{}}
	for name, f := range n.files {
		path := config.Join(n.dir, name)
		info, err := os.Stat(path)
		if err != nil || info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime()) {
			if !f.source {
				delete(n.files, name)
				continue
			}
			f.hash = filehash.Of(path)
			if err == nil {
				f.info = info
			}
			n.files[name] = f
		}
		p.Files[name] = f.hash
	}
	return p
}
