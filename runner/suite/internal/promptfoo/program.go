package promptfoo

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
)

// A question is what a program is given for one case.
type question struct {
	prompt string
	// isJSON means that the prompt was JSON before any var was filled in.
	isJSON        bool
	vars, context score.Value
}

// A responder returns promptfoo's response: output or error, and perhaps tokenUsage, cost and metadata.
type responder func(context.Context, question) (score.Value, results.Program, error)

// colour matches a terminal's escape codes.
var colour = regexp.MustCompile(`\x1b\[[0-9;]*[a-zA-Z]`)

// scriptRef spells any of the ids of a script as a file's.
func scriptRef(id string) string {
	return filePrefix + strings.TrimPrefix(strings.TrimPrefix(id, "python:"), filePrefix)
}

func (r *reader) dir() string {
	dir, _ := filepath.Abs(filepath.Dir(r.path)) // the file was read from there
	return dir
}

// options are what a program is told of itself.
func (r *reader) options(p *provider, settings node) (options score.Value, own members) {
	r.vetSecrets(settings, onlyVariable) // which the program may look up
	p.definition = fmt.Sprintln(p.id, r.withFiles(settings, score.Text))
	own = membersOf(r.withFiles(settings, func(text string) score.Value { return score.Text(r.withEnv(settings.at(), text)) }))
	own["basePath"] = score.Text(r.dir())
	return members{"id": score.Text(p.id), "label": optionalText(p.label), "config": own.json()}.json(), own
}

// timeoutOf is the provider's own, or else the config's.
func (r *reader) timeoutOf(k map[string]node) time.Duration {
	millis := *cmp.Or(scalar[int](r, k["timeout"], "a whole number"), new(0))
	return cmp.Or(time.Duration(max(millis, 0))*time.Millisecond, r.timeout, program.DefaultTimeout)
}

func (r *reader) readScript(p *provider, id, settings node) {
	ref := scriptRef(p.id)
	options, own := r.options(p, settings)
	python := script.Of(ref) == script.Python
	var interpreter string
	if python {
		interpreter = textOf(own["pythonExecutable"])
	}
	if strings.ContainsAny(interpreter, `/\`) {
		interpreter = config.Join(r.dir(), interpreter)
	}
	f, err := script.Of(ref).File(r.dir(), ref, "call_api")
	if interpreter != "" && f != nil {
		if _, err = exec.LookPath(interpreter); err != nil {
			err = fmt.Errorf("the program %s %w", interpreter, program.ErrNotFound)
		}
	}
	if err = r.onThisMachine(err); err == nil {
		f, err = f.Serving(interpreter, []byte(options))
	}
	if err != nil {
		r.Add(id.at(), "%v", err)
		return
	}
	if f.Timeout = cmp.Or(r.timeout, program.DefaultTimeout); python { // in JavaScript, that setting is the class's own
		f.Timeout = r.timeoutOf(r.keys(settings, ""))
	}
	p.files = f.Files
	ran := results.Program{Dir: r.dir(), Files: f.Files}
	p.program = func(ctx context.Context, q question) (score.Value, results.Program, error) {
		args := [][]byte{[]byte(score.Text(q.prompt)), []byte(q.context)}
		if python {
			args = [][]byte{args[0], []byte(options), args[1]}
		}
		response, err := f.Call(ctx, args...)
		return score.Value(response.Raw), ran, err
	}
}

// readCommand passes the prompt as an argument of its own, and no shell sees it.
func (r *reader) readCommand(p *provider, id, settings node) {
	options, _ := r.options(p, settings)
	run, err := program.Executable(r.fixed(id.at(), strings.TrimPrefix(p.id, execPrefix)), program.Options{Dir: r.dir(), Timeout: r.timeout})
	if err = r.onThisMachine(err); err != nil {
		r.Add(id.at(), "%v", err)
	}
	p.program = func(ctx context.Context, q question) (score.Value, results.Program, error) {
		output, ran, err := run(ctx, nil, q.prompt, string(options), string(q.context))
		return members{"output": score.Text(strings.TrimSpace(colour.ReplaceAllString(output, "")))}.json(), ran, err
	}
}
