package project

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
)

// New writes an experiment that rewrites the output of the project's first
// stage, and its prompt. It says which files those are. The first one sets Go up,
// with the clone of exp that from names, or else the one that this program was built in.
func New(dir, name, from string, say func(string)) error {
	if err := runner.CheckName(name); err != nil {
		return err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return err
	}
	p, err := Find(dir)
	first := errors.Is(err, ErrNone) && exists(filepath.Join(settings.Root, config.File))
	if first {
		p, err = vacant(settings.Root)
	}
	if err != nil {
		return err
	}
	typeName := ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' || r == '-' }) {
		typeName += strings.ToUpper(word[:1]) + word[1:]
	}
	file, prompt := filepath.Join(p.Experiments, fileName(name)), path.Join("prompts", name+".md")
	if err := p.checkFree(name, typeName, file); err != nil {
		return err
	}
	w := &writer{say: say}
	if first || from != "" || p.lacksClone() {
		if err := p.prepare(name, from, w); err != nil {
			return err
		}
	}
	if settings, err = config.Load(p.Root); err != nil {
		return err
	}
	data := struct {
		Name, Type, Stage, Prompt string
		// A built-in experiment carries its prompt with it.
		BuiltIn bool
	}{name, typeName, "runner.FirstStage", prompt, p.isCheckout()}
	if len(settings.Stages) > 0 {
		data.Stage = fmt.Sprintf("%q", settings.Stages[0].Name)
	}
	if !data.BuiltIn {
		data.Prompt = path.Join(filepath.Base(p.Experiments), prompt)
	}
	var source strings.Builder
	if err := template.Must(template.New("").Parse(starterText("experiment.go.txt"))).Execute(&source, data); err != nil {
		return err
	}
	w.create(filepath.Join(p.Experiments, prompt), starterText("prompt.md"))
	w.create(file, source.String())
	return w.err
}

// prepare sets Go up for a new experiment, or writes nothing and says what is missing.
func (p *Project) prepare(name, from string, w *writer) error {
	if p.isCheckout() {
		return errors.New("this is a clone of exp already; drop --from")
	}
	clone, err := findClone(from, p)
	if err != nil {
		return err
	}
	var steps []string
	if !hasGo() {
		steps = append(steps, "Go is not on the PATH: install it from https://go.dev/dl")
	}
	if clone == "" {
		steps = append(steps, "no clone was found: clone exp's repository, then run exp new "+name+" --from CLONE")
	}
	if len(steps) > 0 {
		return fmt.Errorf("an experiment of your own is a Go file, and needs %s\n%s\nprompts, models, commands and endpoints can be compared without either: see exp run", needs, strings.Join(steps, "\n"))
	}
	return p.setUp(clone, w)
}

// fileName avoids the endings that make Go skip a file, such as _test and _windows.
func fileName(name string) string {
	nowhere := build.Context{GOOS: "none", GOARCH: "none", OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p")), nil
	}}
	if always, _ := nowhere.MatchFile("", name+".go"); !always || strings.HasSuffix(name, "_test") || name+".go" == mainFile {
		name += "_exp"
	}
	return name + ".go"
}

func (p *Project) checkFree(name, typeName, file string) error {
	if exists(file) {
		return fmt.Errorf("%s is already there; choose another name", config.Relative(file))
	}
	if slices.ContainsFunc(runner.Experiments(), func(s runner.Spec) bool { return s.Name == name }) {
		return fmt.Errorf("%s is a built-in experiment; choose another name, such as my_%[1]s", name)
	}
	// The text is searched, since a project that does not build can still gain a file.
	clash := regexp.MustCompile(`(?m)^(type|func|var|const) ` + typeName + `\b|Name:\s*"` + name + `",\s*Doc:`)
	for _, source := range sources(p.Experiments) {
		if text, _ := os.ReadFile(source); clash.Match(text) {
			return fmt.Errorf("%s already declares %s or %s; choose another name", config.Relative(source), name, typeName)
		}
	}
	return nil
}

// adopt sets Go up for a first experiment that was written by hand, beside this folder's exp.yaml.
func adopt(say func(string)) (*Project, error) {
	root, err := os.Getwd()
	if err != nil || !exists(filepath.Join(root, config.File)) {
		return nil, ErrNone
	}
	dir := filepath.Join(root, folders[0])
	if !handWritten(dir) {
		return nil, ErrNone
	}
	clone := builtIn()
	if clone == "" || !hasGo() {
		say(fmt.Sprintf("The experiments in %s need %s: exp init --from CLONE", folders[0], needs))
		return nil, ErrNone
	}
	p := &Project{root, dir, dir}
	return p, p.setUp(clone, &writer{say: say})
}

// handWritten reports that a folder holds experiments, and no program to run them yet.
func handWritten(dir string) bool {
	var found bool
	for _, path := range sources(dir) {
		text, _ := os.ReadFile(path)
		if filepath.Base(path) == mainFile || bytes.Contains(text, []byte("func main(")) {
			return false
		}
		found = found || bytes.Contains(text, []byte("package main")) && bytes.Contains(text, []byte(module+"/runner"))
	}
	return found
}
