// Package project sets up a user's project, adds experiment files to it, and has
// the Go toolchain build the program that holds them.
package project

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/exp/exp/runner/config"
)

const (
	module   = "github.com/exp/exp"
	mainFile = "main.go"
	// marker, in mainFile, is what allows exp to build and run a folder's code.
	marker = "//exp:project"
)

// folders are where a project keeps its experiments: the second if the first was taken.
var folders = []string{"experiments", "exp-experiments"}

// ErrNone is the error of [Find] outside any project with Go experiments.
var ErrNone = errors.New("this folder is in no project; run exp init first, here or where your exp.yaml is")

// A Project is a folder with a marked program, or a checkout of exp itself.
type Project struct {
	Root string
	// Experiments is the folder of experiment files, and Main that of the program.
	Experiments, Main string
}

func (p *Project) isCheckout() bool { return p.Main != p.Experiments }

// Find returns the project that dir lies in.
func Find(dir string) (*Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	p := marked(settings.Root)
	if root := moduleRoot(dir); p == nil && modulePath(root) == module {
		p = &Project{root, filepath.Join(root, folders[0]), filepath.Join(root, "cmd", "exp")}
	}
	switch {
	case p == nil:
		return nil, ErrNone
	case p.Root != dir && !ownedByUser(p.Main):
		// Anyone can leave a project in a shared parent such as /tmp.
		return nil, fmt.Errorf("the project in %s belongs to another user, so its code is built only if you run exp in that very folder", p.Root)
	}
	return p, nil
}

func marked(root string) *Project {
	for _, name := range folders {
		dir := filepath.Join(root, name)
		if text, _ := os.ReadFile(filepath.Join(dir, mainFile)); bytes.Contains(text, []byte(marker)) {
			return &Project{root, dir, dir}
		}
	}
	return nil
}

// moduleRoot is the nearest folder with a go.mod within dir's repository, or "".
func moduleRoot(dir string) string {
	for !exists(filepath.Join(dir, "go.mod")) {
		if exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func modulePath(root string) string {
	if root == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(root, "go.mod")) // unreadable is as good as another module
	return modfile.ModulePath(text)
}

// sources lists a folder's Go files, without tests.
func sources(dir string) []string {
	entries, _ := os.ReadDir(dir) // a missing folder has none
	var paths []string
	for _, e := range entries {
		if name := e.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// hasOwnCode reports whether the project's program could differ from a plain exp.
func (p *Project) hasOwnCode() bool {
	main := filepath.Join(p.Main, mainFile)
	text, _ := os.ReadFile(main)
	return !slices.Equal(sources(p.Experiments), []string{main}) || !slices.Equal(strings.Fields(string(text)), strings.Fields(starterText("main.go.txt")))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(x, y string) bool {
	a, errA := os.Stat(x)
	b, errB := os.Stat(y)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
