package project

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
)

//go:embed starter
var starter embed.FS

func starterText(name string) string {
	text, _ := starter.ReadFile("starter/" + name) // callers name files that are embedded
	return string(text)
}

// Init makes dir a project, and says what it does to each file. It overwrites
// nothing, so it is safe to run again. It sets Go up only if the project has Go
// experiments already, or from names a clone of exp.
func Init(dir, from string, say func(string)) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if modulePath(moduleRoot(dir)) == module {
		return errors.New("this is exp's own checkout, where exp new works as it is; run exp init in a folder of your own")
	}
	p := marked(dir)
	clone, err := findClone(from, p)
	if err != nil {
		return err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return err
	}
	archives := "results"
	if settings.Root == dir {
		archives, _ = filepath.Rel(dir, settings.ResultsDir()) // empty on another drive
	}
	w := &writer{say: say}
	if !exists(filepath.Join(dir, config.File)) {
		w.create(filepath.Join(dir, "tickets.jsonl"), starterText("tickets.jsonl"))
		w.create(filepath.Join(dir, "rubrics", "reply.yaml"), starterText("reply.yaml"))
	}
	w.create(filepath.Join(dir, config.File), starterText(config.File))
	if filepath.IsLocal(archives) {
		w.keepSmallFiles(filepath.Join(dir, ".gitignore"), filepath.ToSlash(archives))
	}
	switch {
	case w.err != nil || p == nil && from == "":
		return w.err
	case clone == "":
		say("The project's Go experiments need " + needs + ": exp init --from CLONE")
		return nil
	case p == nil:
		if p, err = vacant(dir); err != nil {
			return err
		}
	}
	return p.setUp(clone, w)
}

// keepSmallFiles has git ignore all of each archive but its small files, and all of production's traces.
func (w *writer) keepSmallFiles(gitignore, archives string) {
	day := path.Join("/", archives, "[0-9][0-9][0-9][0-9]-*")
	lines := day + "/*/*\n"
	for _, file := range results.SmallFiles {
		lines += "!" + day + "/*/" + file + "\n"
	}
	w.addLines(gitignore, lines+day+"/traces-[0-9]*/\n")
	if text, _ := os.ReadFile(gitignore); slices.Contains(strings.Fields(string(text)), day+"/") {
		w.say("To keep each run's small files in git, delete the line " + day + "/ from .gitignore.")
	}
}

// vacant finds a folder for the experiments that holds no other Go package.
func vacant(root string) (*Project, error) {
	for _, name := range folders {
		dir := filepath.Join(root, name)
		if info, err := os.Stat(dir); err != nil || info.IsDir() && len(sources(dir)) == 0 || handWritten(dir) {
			return &Project{root, dir, dir}, nil
		}
	}
	return nil, fmt.Errorf("both %s hold other code", strings.Join(folders, " and "))
}

// A writer changes a user's files, and stops at the first error.
type writer struct {
	say func(string)
	err error
}

// create writes a file unless there is one.
func (w *writer) create(path, text string) {
	if _, err := os.Lstat(path); err == nil {
		w.say("kept     " + config.Relative(path))
	} else {
		w.write(path, text)
	}
}

// addLines appends those of the lines that a file lacks.
func (w *writer) addLines(path, lines string) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.err = cmp.Or(w.err, err)
	}
	text := string(data)
	has := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); !slices.Contains(has, line) {
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += "\n"
			}
			text += line + "\n"
		}
	}
	w.write(path, text)
}

func (w *writer) write(path, text string) {
	old, err := os.ReadFile(path)
	if w.err != nil || err == nil && string(old) == text {
		return
	}
	verb := "extended "
	if err != nil {
		verb = "created  "
	}
	if w.err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); w.err == nil {
		w.say(verb + config.Relative(path))
	}
}
