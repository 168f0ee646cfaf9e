// Package script calls a user's JavaScript or Python function through their own
// node or python3, in processes that stay up. Nothing runs before the first call.
package script

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/filehash"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/internal/program"
)

// FilePrefix starts a value that names a file, where any other is source.
const FilePrefix = "file://"

const defaultTimeout = time.Minute

// A Language is an interpreter, and the host that it runs.
type Language struct {
	// programs are tried in order.
	programs, args, extensions []string
}

var (
	//go:embed host.js
	javaScriptHost string
	//go:embed host.py
	pythonHost string
)

// The languages.
var (
	JavaScript = &Language{[]string{"node"}, []string{"-e", javaScriptHost}, []string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"}}
	Python     = &Language{[]string{"python3", "python"}, []string{"-c", pythonHost}, []string{".py"}}
)

// Of returns the language of "file://PATH" or "file://PATH:NAME", and nil for any other text.
func Of(ref string) *Language {
	path, _ := split(ref)
	for _, l := range []*Language{JavaScript, Python} {
		if strings.HasPrefix(ref, FilePrefix) && slices.Contains(l.extensions, strings.ToLower(filepath.Ext(path))) {
			return l
		}
	}
	return nil
}

func split(ref string) (path, name string) {
	path = strings.TrimSpace(strings.TrimPrefix(ref, FilePrefix))
	if i := strings.LastIndex(path, ":"); i >= 0 && !strings.ContainsAny(path[i:], `/\`) {
		return path[:i], path[i+1:]
	}
	return path, ""
}

// interpreters keeps what was found on a PATH, since a suite may ask for every case.
var interpreters sync.Map

func (l *Language) interpreter() (string, error) {
	key := l.programs[0] + "\n" + os.Getenv("PATH")
	if path, ok := interpreters.Load(key); ok {
		return path.(string), nil
	}
	for _, name := range l.programs {
		if path, err := exec.LookPath(name); err == nil {
			interpreters.Store(key, path)
			return path, nil
		}
	}
	return l.programs[0], fmt.Errorf("the program %s %w; install it, or put it on PATH", l.programs[0], program.ErrNotFound)
}

// A Function is the user's code. Inline source takes an output and a context.
type Function struct {
	// Timeout bounds one call. It defaults to a minute.
	Timeout time.Duration
	// Files has the hash of its file, by the name that the user wrote. It is nil for inline source.
	Files map[string]string
	// Path is where that file is.
	Path string

	hash string
	code code
	// request starts each request to a host.
	request string
	pool    *pool
}

// code is how a host is told of a function.
type code struct {
	Bodies []string `json:"bodies,omitempty"`
	File   string   `json:"file,omitempty"`
	Name   string   `json:"name,omitempty"`
	// Options are what a class is constructed with.
	Options json.RawMessage `json:"options,omitempty"`
	// Plain and Hook are as [Function.AsInPromptfoo] says.
	Plain bool `json:"plain,omitempty"`
	Hook  bool `json:"hook,omitempty"`
}

// Inline returns the function that has the first of the bodies that compiles. It runs in dir.
func (l *Language) Inline(dir string, bodies ...string) (*Function, error) {
	return l.function(dir, code{Bodies: bodies})
}

// File returns the function that "file://PATH:NAME" names, from dir. Without a name, that
// is JavaScript's default export, or the Python function that has the usual name.
func (l *Language) File(dir, ref, usual string) (*Function, error) {
	if Of(ref) != l {
		return nil, fmt.Errorf("%s is not a file of these sorts: %s", ref, strings.Join(l.extensions, " "))
	}
	written, name := split(ref)
	if l == Python {
		name = cmp.Or(name, usual)
	}
	path, err := filepath.Abs(config.Join(dir, written))
	if err != nil {
		return nil, err
	}
	hash := filehash.Of(path)
	if hash == "" {
		return nil, fmt.Errorf("the script %s was not found", config.Relative(path))
	}
	f, err := l.function(dir, code{File: path, Name: name})
	if f != nil {
		f.Path, f.hash, f.Files = path, hash, map[string]string{written: hash}
	}
	return f, err
}

// function returns one also with [program.ErrNotFound], for a dry run to go on with.
func (l *Language) function(dir string, c code) (*Function, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	interpreter, missing := l.interpreter()
	f, err := (&Function{}).at(place{language: l, interpreter: interpreter, dir: dir, folder: filepath.Dir(c.File)}, c)
	return f, cmp.Or(err, missing)
}

func (f *Function) at(p place, c code) (*Function, error) {
	text, err := json.Marshal(c)
	f.code, f.request, f.pool = c, fmt.Sprintf(`{"code":%s,"args":[`, text), poolFor(p)
	return f, err
}

// Serving returns the function as one that makes outputs. It has processes of its own, and never waits for one, since
// its calls are timed. In JavaScript it may be a class, whose method callApi is called. The interpreter may be empty.
func (f Function) Serving(interpreter string, options json.RawMessage) (*Function, error) {
	p, c := f.pool.place, f.code
	p.interpreter, p.serves, c.Options = cmp.Or(interpreter, p.interpreter), true, options
	return f.at(p, c)
}

// AsInPromptfoo returns the function without what promptfoo lacks: await and require in inline source, and results
// that are not plain JSON. A hook has a process of its own, and returns {"returned", "context", "printed"}.
func (f Function) AsInPromptfoo(hook bool) (*Function, error) {
	p, c := f.pool.place, f.code
	if c.Plain, c.Hook = true, hook; hook {
		p.owner = c.File
	}
	return f.at(p, c)
}

// Interpreter is the path of the program that runs the function.
func (f *Function) Interpreter() string { return f.pool.interpreter }

// An Exception is what a function threw, as opposed to a fault in running it.
type Exception string

func (e Exception) Error() string { return string(e) }

// Call returns what the function does. The arguments are JSON on one line, and reach it only as data.
// A function that cannot be loaded, or has only ever timed out, gives an error that stops a run.
func (f *Function) Call(ctx context.Context, args ...[]byte) (gjson.Result, error) {
	request := slices.Concat([]byte(f.request), bytes.Join(args, []byte(",")), []byte("]}"))
	text, err := f.pool.ask(ctx, f, program.Options{Timeout: cmp.Or(f.Timeout, defaultTimeout)}, request)
	if err != nil {
		return gjson.Result{}, err
	}
	var reply struct {
		Value            json.RawMessage
		Thrown, Unloaded string
	}
	switch err := json.Unmarshal(text, &reply); {
	case err != nil:
		return gjson.Result{}, errors.New("what it returned cannot be read")
	case reply.Unloaded != "":
		return gjson.Result{}, halt("%s cannot be loaded: %.500s", filepath.Base(f.Path), reply.Unloaded)
	case reply.Thrown != "":
		return gjson.Result{}, Exception(fmt.Sprintf("%.500s", reply.Thrown))
	}
	return gjson.ParseBytes(reply.Value), nil
}

func halt(format string, args ...any) error {
	return &providers.Error{Kind: providers.Halted, Message: mask.Environment(fmt.Sprintf(format, args...))}
}
