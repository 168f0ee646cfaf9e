package project

import (
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/exp/exp/runner/config"
)

const (
	// link, among the experiments, leads to this machine's clone of exp. Git ignores
	// it, so that go.mod can be the same for everyone.
	link  = ".exp"
	needs = "Go 1.26 or later and a clone of exp"
)

func hasGo() bool {
	_, err := exec.LookPath("go")
	return err == nil
}

// findClone returns the clone that was named, or that the project uses, or that
// this program was built in, or "". The project may be nil.
func findClone(from string, p *Project) (string, error) {
	if from != "" {
		if modulePath(from) != module {
			return "", fmt.Errorf("--from %s is not a clone of exp: it has no go.mod of %s", from, module)
		}
		return realPath(from)
	}
	if p != nil && modulePath(p.clone()) == module {
		return realPath(p.clone())
	}
	return builtIn(), nil
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if target, err := os.Readlink(dir); err == nil && filepath.IsAbs(target) { // also of a junction
		dir = target
	}
	return filepath.EvalSymlinks(dir)
}

// builtIn is the clone that this program was built in, or "" for a release.
func builtIn() string {
	_, file, _, _ := runtime.Caller(0)
	if root, err := filepath.EvalSymlinks(filepath.Join(file, "..", "..", "..", "..")); err == nil && filepath.IsAbs(root) && modulePath(root) == module {
		return root
	}
	return ""
}

// clone is the folder that go.mod takes exp from, or "" if it names none.
func (p *Project) clone() string {
	root := moduleRoot(p.Main)
	if p.isCheckout() || root == "" {
		return root
	}
	if file, err := readModule(root); err == nil { // or else the go command says what is wrong
		for _, r := range file.Replace {
			if r.Old.Path == module && r.New.Version == "" {
				return config.Join(root, filepath.FromSlash(r.New.Path))
			}
		}
	}
	return ""
}

// lacksClone reports that go.mod names a clone that this machine does not have.
func (p *Project) lacksClone() bool {
	clone := p.clone()
	return clone != "" && modulePath(clone) != module
}

// linkTo replaces only a link, never a folder of the user's.
func (p *Project) linkTo(clone string) error {
	path := filepath.Join(p.Main, link)
	if _, err := os.Readlink(path); err == nil && !sameFile(path, clone) {
		_ = os.Remove(path) // if it stays, making the new one says so
	}
	// It may be there already, or come from another run at this moment.
	if err := linkFolder(clone, path); err != nil && !sameFile(path, clone) {
		return err
	}
	return nil
}

// setUp gives the project a program, and a module that builds it.
func (p *Project) setUp(clone string, w *writer) error {
	w.create(filepath.Join(p.Main, mainFile), starterText("main.go.txt"))
	w.addLines(filepath.Join(p.Root, ".gitignore"), "/"+filepath.Base(p.Main)+"/"+link)
	if w.err != nil {
		return w.err
	}
	if err := p.linkTo(clone); err != nil {
		return err
	}
	return p.require(clone, w)
}

// require points the project's module at the clone. It copies the clone's
// requirements and checksums, so the go command need not ask the network for them.
func (p *Project) require(clone string, w *writer) error {
	root := moduleRoot(p.Main)
	shared := root != ""
	if !shared {
		root = p.Root
	} else if exists(filepath.Join(root, "vendor", "modules.txt")) {
		root, shared = p.Main, false // a new requirement would break a vendored module's build
	}
	ours, err := readModule(clone)
	if err != nil {
		return err
	}
	theirs, err := readModule(root)
	if err != nil {
		return err
	}
	linked, err := filepath.Rel(root, filepath.Join(p.Main, link))
	if err != nil {
		return err
	}
	if err := addRequirements(theirs, ours, "./"+filepath.ToSlash(linked)); err != nil {
		return err
	}
	sums, err := os.ReadFile(filepath.Join(clone, "go.sum"))
	if err != nil {
		return err
	}
	w.write(filepath.Join(root, "go.mod"), string(modfile.Format(theirs.Syntax)))
	w.addLines(filepath.Join(root, "go.sum"), string(sums))
	if shared && w.err == nil && hasGo() {
		// The module's other requirements may need raising to agree with the new ones.
		cmd := exec.Command("go", "list", "-mod=mod", "-deps", ".")
		cmd.Dir = p.Main
		cmd.Env = append(cmd.Environ(), "GOWORK=off")
		if cmd.Run() != nil {
			w.say("The go command could not settle go.mod. Run: go mod tidy")
		}
	}
	return w.err
}

// readModule returns a new module's file where there is none.
func readModule(root string) (*modfile.File, error) {
	path := filepath.Join(root, "go.mod")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte("module local/project\n")
	} else if err != nil {
		return nil, err
	}
	return modfile.Parse(path, text, nil)
}

// addRequirements raises versions where it must, and lowers none.
func addRequirements(theirs, ours *modfile.File, clone string) (err error) {
	if theirs.Go == nil || version.Compare("go"+theirs.Go.Version, "go"+ours.Go.Version) < 0 {
		err = theirs.AddGoStmt(ours.Go.Version)
	}
	need := func(path, least string) {
		if i := slices.IndexFunc(theirs.Require, func(r *modfile.Require) bool { return r.Mod.Path == path }); i < 0 {
			theirs.AddNewRequire(path, least, path != module)
		} else if semver.Compare(theirs.Require[i].Mod.Version, least) < 0 {
			err = cmp.Or(err, theirs.AddRequire(path, least))
		}
	}
	need(module, "v0.0.0")
	for _, r := range ours.Require {
		need(r.Mod.Path, r.Mod.Version)
	}
	err = cmp.Or(err, theirs.AddReplace(module, "", clone, ""))
	theirs.SortBlocks()
	theirs.Cleanup()
	return err
}
