package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/exp/exp/runner/config"
)

// handedOver is set for the program that is handed to, which so never hands over again.
const handedOver = "EXP_HANDED_OVER"

// HandOver builds the program of the project around the working folder, and has
// it take this process's place. It returns nil where this program should carry on.
func HandOver(notice func(string)) error {
	if os.Getenv(handedOver) != "" {
		return os.Unsetenv(handedOver) // an arm may run exp in turn
	}
	p, err := Find(".")
	if errors.Is(err, ErrNone) {
		p, err = adopt(notice)
	}
	if errors.Is(err, ErrNone) {
		return nil
	} else if err != nil {
		return err
	}
	prog := running()
	own := prog.builtFrom(p)
	// Any other program has experiments of its own, which a hand-over would lose.
	if !p.hasOwnCode() || prog.underGoRun() && own || !own && prog.pkg != module+"/cmd/exp" || own && !p.editedSince(prog.built) {
		return nil
	}
	if step := p.missingStep(); step != "" {
		notice("Only the experiments that this program was built with can run. For those in " + config.Relative(p.Experiments) + ", " + step)
		return nil
	}
	return p.buildAndRun(notice)
}

// missingStep says what a build still takes on this machine, such as in a colleague's copy of the project.
func (p *Project) missingStep() string {
	if clone := builtIn(); clone != "" && p.lacksClone() && p.clone() == filepath.Join(p.Main, link) {
		_ = p.linkTo(clone) // if that fails, the step below says why
	}
	var steps []string
	if !hasGo() {
		steps = append(steps, "install Go 1.26 or later (Go is not on the PATH)")
	}
	if p.lacksClone() {
		steps = append(steps, "clone exp's repository and run in the project's folder: exp init --from CLONE")
	}
	return strings.Join(steps, ", then ")
}

// A program is what can be told about the running one.
type program struct {
	pkg, source string // its main package's import path and folder
	path        string
	built       time.Time
}

func running() program {
	var prog program
	if info, ok := debug.ReadBuildInfo(); ok {
		prog.pkg = info.Path
	}
	for depth := 0; ; depth++ {
		pc, file, _, ok := runtime.Caller(depth)
		if !ok {
			break
		}
		if runtime.FuncForPC(pc).Name() == "main.main" {
			prog.source = filepath.Dir(file)
		}
	}
	prog.path, _ = os.Executable() // without it, the program counts as stale
	if info, err := os.Stat(prog.path); err == nil {
		prog.built = info.ModTime()
	}
	return prog
}

func (prog program) builtFrom(p *Project) bool {
	if filepath.IsAbs(prog.source) && exists(prog.source) {
		return sameFile(prog.source, p.Main)
	}
	// It was built with -trimpath or elsewhere. A plain exp could be of any version.
	root := moduleRoot(p.Main)
	rel, err := filepath.Rel(root, p.Main)
	return err == nil && !p.isCheckout() && prog.pkg == path.Join(modulePath(root), filepath.ToSlash(rel))
}

// underGoRun knows the two places of such a program: go's work folder and its cache.
func (prog program) underGoRun() bool {
	dir := filepath.Dir(prog.path)
	return strings.Contains(dir, "go-build") || strings.HasSuffix(dir, "-d")
}

// editedSince reports whether a program built from the project at that time may be stale.
func (p *Project) editedSince(built time.Time) bool {
	edited := errors.New("edited")
	return filepath.WalkDir(moduleRoot(p.Main), func(file string, d fs.DirEntry, err error) error {
		switch {
		case err != nil && d == nil:
			return err
		case d.IsDir() && (err != nil || strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules") && !strings.HasPrefix(p.Main, file):
			return fs.SkipDir
		case filepath.Ext(file) == ".go", d.Name() == "go.mod", strings.HasPrefix(file, p.Experiments) && !d.IsDir():
			if info, err := d.Info(); err != nil || info.ModTime().After(built) {
				return edited
			}
		}
		return nil
	}) != nil
}

func (p *Project) buildAndRun(notice func(string)) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return fmt.Errorf("the project's program needs a cache folder: %w", err)
	}
	sum := sha256.Sum256([]byte(p.Main))
	dir := filepath.Join(cache, "exp", "programs", fmt.Sprintf("%x", sum[:8]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Held until the program has started, so that another run cannot swap it meanwhile.
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	binary := filepath.Join(dir, "exp"+exeSuffix)
	slow := time.AfterFunc(3*time.Second, func() { notice("Building the experiments in " + p.Experiments) })
	err = p.build(binary)
	slow.Stop()
	if err != nil {
		return fmt.Errorf("the experiments in %s do not build", p.Experiments)
	}
	return become(binary, append(os.Environ(), handedOver+"=1"), lock)
}

// build leaves it to the go command to tell what is stale, and to report errors.
func (p *Project) build(binary string) error {
	// Without debug data the link is much quicker. Archives need the sources' real paths.
	cmd := exec.Command("go", "build", "-ldflags=-s -w -X "+module+"/results.version="+p.version(), "-trimpath=false", "-buildvcs=false", "-o", binary, p.Main)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Root, os.Stderr, os.Stderr
	if exists(filepath.Join(p.Main, "go.mod")) {
		cmd.Dir = p.Main
	}
	// With go's work folder beside it, the binary arrives by a rename and is never half written.
	cmd.Env = append(cmd.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+filepath.Dir(binary))
	return cmd.Run()
}

// version is that of the clone, which may differ from that of the installed exp.
func (p *Project) version() string {
	if !exists(filepath.Join(p.clone(), ".git")) || p.clone() == "" {
		return ""
	}
	out, _ := exec.Command("git", "-C", p.clone(), "describe", "--tags", "--always", "--dirty", "--abbrev=12").Output() // without git it is unknown
	return strings.TrimSpace(string(out))
}
