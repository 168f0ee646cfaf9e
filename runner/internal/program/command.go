package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
)

// pipeGrace is how long a child may hold the pipes after the command has ended.
const pipeGrace = 2 * time.Second

// tryLater is the exit status with which a command says that its failure will pass: EX_TEMPFAIL.
const tryLater = 75

// ErrNotFound is matched by the error for a program that is not installed, or not built.
var ErrNotFound = errors.New("was not found")

type command struct {
	Options
	path      string
	args, env []string
	files     *namedFiles
}

// Command returns what runs a command line, which it splits once, here.
func Command(line string, o Options) (Program, error) {
	run, err := Executable(line, o)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, episode []byte) (string, results.Program, error) {
		return run(ctx, append(slices.Clip(episode), '\n'))
	}, nil
}

// A Runner runs a command with an input, and with further arguments after its own.
type Runner func(ctx context.Context, input []byte, args ...string) (string, results.Program, error)

// Executable is [Command] for a program that is not given an episode.
func Executable(line string, o Options) (Runner, error) {
	c := &command{Options: o}
	var err error
	if c.env, c.args, err = split(line); err != nil {
		return nil, err
	}
	if c.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, err
	}
	if err := c.locate(); err != nil {
		return nil, err
	}
	c.files = findFiles(c.Dir, c.env, c.args)
	return c.treat, nil
}

func split(line string) (env, args []string, err error) {
	if urlPassword().MatchString(line) {
		return nil, nil, errors.New("the command holds a URL with a password, which the archive would record; have the program read it from an environment variable")
	}
	if filepath.Separator == '\\' {
		line = strings.ReplaceAll(line, `\`, `\\`)
	}
	parser := shellwords.NewParser()
	env, args, err = parser.ParseWithEnvs(line)
	switch {
	case err != nil:
		return nil, nil, errors.New("the command has an unclosed quote or a bare parenthesis")
	case parser.Position >= 0:
		return nil, nil, errors.New("no shell runs the command, so | & ; < and > do not work; put them in a script")
	case len(args) == 0:
		return nil, nil, errors.New("the command is empty")
	}
	for _, setting := range env {
		if name, _, _ := strings.Cut(setting, "="); secretName().MatchString(name) {
			return nil, nil, fmt.Errorf("the command sets %s, which the archive would record; export it before you run exp", name)
		}
	}
	for _, arg := range args[1:] {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains([]string{"--api-key", "--api_key", "--apikey", "--token", "--password", "--secret"}, strings.ToLower(name)) {
			return nil, nil, fmt.Errorf("the command has %s, which the archive would record; have the program read it from an environment variable", name)
		}
	}
	return env, args, nil
}

// locate finds the program and, for an interpreter, its script.
func (c *command) locate() (err error) {
	name := c.args[0]
	if filepath.Base(name) != name {
		name = config.Join(c.Dir, name)
	}
	if c.path, err = exec.LookPath(name); err != nil {
		if info, statErr := os.Stat(config.Join(c.Dir, name)); statErr == nil && !info.IsDir() {
			return fmt.Errorf("%s cannot be run as it stands; put its interpreter first, as in \"python3 %[1]s\"", c.args[0])
		}
		return fmt.Errorf("the program %s %w", c.args[0], ErrNotFound)
	}
	if len(c.args) < 2 || strings.ContainsAny(c.args[1], " =:") {
		return nil
	}
	if script := c.args[1]; slices.Contains([]string{".py", ".js", ".mjs", ".ts", ".rb", ".sh"}, filepath.Ext(script)) {
		if _, err := os.Stat(config.Join(c.Dir, script)); err != nil {
			return fmt.Errorf("the script %s was not found in %s", script, c.Dir)
		}
	}
	return nil
}

func (c *command) treat(ctx context.Context, input []byte, args ...string) (string, results.Program, error) {
	output, err := retry(ctx, func() (output string, again, err error) { return c.run(ctx, input, args) })
	return output, c.files.program(), err // the files afterwards, to catch an edit while it ran
}

// run makes one try. A failure that is worth another also sets again.
func (c *command) run(ctx context.Context, input []byte, args []string) (output string, again, err error) {
	ctx, cancel := c.limit(ctx)
	defer cancel()
	stdout, stderr := &head{full: cancel}, &tail{}
	cmd := exec.CommandContext(ctx, c.path, slices.Concat(c.args[1:], args)...)
	cmd.Dir, cmd.WaitDelay = c.Dir, pipeGrace
	// Python would otherwise read and write in the locale's encoding.
	cmd.Env = slices.Concat([]string{"PYTHONIOENCODING=utf-8"}, cmd.Environ(), c.env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr

	if err = startTree(cmd); err == nil {
		err = waitTree(cmd)
	}
	switch state := cmd.ProcessState; {
	case stdout.overflowed:
		return "", nil, errTooLarge
	case state != nil && state.Success():
		if output := strings.TrimRight(stdout.text.String(), "\r\n"); strings.TrimSpace(output) != "" {
			return output, nil, nil
		}
		return "", nil, stderr.explain("the command printed nothing")
	case ctx.Err() != nil:
		return "", nil, stderr.explain(context.Cause(ctx).Error())
	case errors.Is(err, syscall.E2BIG), errors.Is(err, syscall.EINVAL) && args != nil:
		return "", nil, errors.New("the case is too long for a program's arguments, or holds a NUL")
	case state == nil:
		return "", nil, &providers.Error{Kind: providers.Halted, Message: fmt.Sprintf("%s does not start: %v", c.args[0], err)}
	case state.ExitCode() == tryLater:
		return "", errAgain, &providers.Error{Kind: providers.Outage, Message: stderr.explain(c.args[0] + " asks to be tried later").Error()}
	case toldToStop(state):
		return "", nil, &providers.Error{Kind: providers.Outage, Message: fmt.Sprintf("%s was stopped from outside (%v)", c.args[0], state)}
	default:
		return "", nil, stderr.explain(state.String())
	}
}

// A head keeps output up to the limit, and calls full beyond it.
type head struct {
	text       strings.Builder
	full       func()
	overflowed bool
}

func (h *head) Write(p []byte) (int, error) {
	if h.text.Len()+len(p) > maxOutput {
		h.overflowed = true
		h.full()
		return 0, errTooLarge
	}
	return h.text.Write(p)
}

// A tail keeps the end of what is written to it.
type tail struct {
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4096
	t.text = append(t.text, p...)
	if extra := len(t.text) - kept; extra > 0 {
		t.text, t.cut = slices.Delete(t.text, 0, extra), true
	}
	return len(p), nil
}

// explain adds the last lines to a failure. The very last also goes on the
// first line, which is all that a report shows.
func (t *tail) explain(failure string) error {
	const mostLines = 10
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
	if t.cut {
		text = text[strings.IndexAny(text, " \n")+1:] // half a key would escape redaction
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) > 0 {
		failure += ": " + strings.TrimSpace(lines[len(lines)-1])
	}
	if len(lines) > 1 {
		failure += "\n" + strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
	}
	return errors.New(failure)
}
