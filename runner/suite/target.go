package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/external"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

const (
	writerRole = "writer"
	maxTargets = 100
)

// A writtenTarget is a target as a suite spells it.
type writtenTarget struct {
	Name        string        `yaml:"name"`
	Prompt      string        `yaml:"prompt"`
	PromptText  string        `yaml:"prompt_text"`
	System      string        `yaml:"system"`
	Model       string        `yaml:"model"`
	Temperature *float64      `yaml:"temperature"`
	Effort      string        `yaml:"effort"`
	MaxTokens   int           `yaml:"max_tokens"`
	Tools       typed         `yaml:"tools"`
	Command     string        `yaml:"command"`
	URL         string        `yaml:"url"`
	Headers     []string      `yaml:"headers"`
	Field       string        `yaml:"field"`
	Timeout     time.Duration `yaml:"timeout"`
	Output      string        `yaml:"output"`

	line int
}

func (t *writtenTarget) UnmarshalYAML(decode func(any) error) error {
	var at textfile.Node
	if err := decode(&at); err != nil {
		return err
	}
	t.line = at.Line
	type plain writtenTarget
	return decode((*plain)(t))
}

func (t writtenTarget) check() error {
	kinds := slices.DeleteFunc([]string{cmp.Or(t.Prompt, t.PromptText, t.System, t.Model, string(t.Tools)), t.Command, t.URL, t.Output}, func(s string) bool { return s == "" })
	switch {
	case len(kinds) != 1:
		return errors.New("a target is one of: a prompt or model, a command, a url, an output")
	case t.Prompt != "" && t.PromptText != "":
		return errors.New("give prompt or prompt_text, not both")
	case strings.Contains(t.Prompt, "{{"):
		return errors.New("prompt is the path of a file; for the text itself, write prompt_text")
	case t.Model == "" && (t.Temperature != nil || t.Effort != "" || t.MaxTokens != 0):
		return errors.New("temperature, effort and max_tokens need a model beside them")
	case t.URL == "" && (t.Headers != nil || t.Field != ""):
		return errors.New("headers and field need a url")
	case t.Timeout < 0 || t.Timeout > 0 && t.URL == "" && t.Command == "":
		return errors.New("timeout is a time above 0, for a command or a url")
	}
	return nil
}

// resolve finds paths from dir.
func (t writtenTarget) resolve(dir, source string, problems *golden.Problems) golden.Target {
	out := golden.Target{
		Name: t.Name, Prompt: t.Prompt, Template: t.PromptText, System: t.System, Command: t.Command, Dir: dir,
		URL: t.URL, Field: t.Field, Headers: t.Headers, Timeout: t.Timeout, Output: t.Output,
		Label: cmp.Or(strings.TrimSpace(t.System+" "+t.Prompt), t.Command, t.URL, t.Output),
	}
	err := t.check()
	if err == nil && t.Prompt != "" {
		var text []byte
		if text, err = os.ReadFile(config.Relative(config.Join(dir, t.Prompt))); err == nil && len(text) == 0 {
			err = fmt.Errorf("%s is empty", t.Prompt)
		}
		out.Template = string(text)
	}
	if err == nil && t.Tools != "" {
		out.Tools, err = readTools(t.Tools, dir)
	}
	if err == nil {
		out.Model, err = t.model()
	}
	if err != nil {
		problems.Add(source, "%v", err)
	}
	return out
}

// model is nil if the target names none.
func (t writtenTarget) model() (*providers.Model, error) {
	if t.Model == "" {
		return nil, nil
	}
	m, err := providers.ParseModel(t.Model)
	m.Name = cmp.Or(m.Name, providers.DefaultModel(m.Provider))
	m.Temperature, m.Effort, m.MaxTokens = t.Temperature, t.Effort, t.MaxTokens
	return &m, err
}

// readTools takes a list, or the path of a JSON or YAML file that holds one.
func readTools(tools typed, dir string) (json.RawMessage, error) {
	if path := gjson.Parse(string(tools)).Str; path != "" {
		path = config.Relative(config.Join(dir, strings.TrimPrefix(path, "file://")))
		data, err := os.ReadFile(path)
		if tools = typed(data); err == nil && !json.Valid(data) {
			err = textfile.YAML(path, data, &tools)
		}
		if err != nil {
			return nil, err
		}
	}
	list, err := chat.Tools(string(tools))
	if err == nil && list == nil {
		err = errors.New("tools lists none")
	}
	return list, err
}

// flagTargets is nil if the flags name none.
func flagTargets(r *runner.Suite, dir string, problems *golden.Problems) ([]golden.Target, error) {
	if len(r.URLs) == 0 && (len(r.Headers) > 0 || r.Field != "") {
		return nil, errors.New("--header and --field go with --url")
	}
	var targets []golden.Target
	kinds := map[string]bool{}
	add := func(flag string, t writtenTarget) {
		targets, kinds[flag] = append(targets, t.resolve(dir, flag, problems)), true
	}
	orNone := func(paths []string) []string {
		if len(paths) == 0 {
			return []string{""}
		}
		return paths
	}
	for _, system := range orNone(r.Systems) {
		for _, path := range orNone(r.Prompts) {
			if system != "" || path != "" {
				add("--prompt", writtenTarget{Prompt: path, System: system})
			}
		}
	}
	for _, line := range r.Commands {
		add("--command", writtenTarget{Command: line})
	}
	for _, url := range r.URLs {
		add("--url", writtenTarget{URL: url, Headers: r.Headers, Field: r.Field})
	}
	for _, field := range r.Outputs {
		add("--output", writtenTarget{Output: field})
	}
	if len(kinds) > 1 {
		return nil, errors.New("to compare targets of different kinds, list them under targets in the suite, the control first")
	}
	return targets, nil
}

// keepModel gives the prompts of flags the suite's model, so that trying one calls no other service.
func keepModel(targets []golden.Target, written []writtenTarget, path string) error {
	var kept *providers.Model
	for _, t := range written {
		m, err := t.model()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", golden.At(path, t.line), err)
		case m == nil:
		case kept == nil:
			kept = m
		case !reflect.DeepEqual(m, kept):
			return fmt.Errorf("the targets of %s differ in their model or its settings; choose one with --model writer=PROVIDER:MODEL", path)
		}
	}
	for i := range targets {
		targets[i].Model = kept
	}
	return nil
}

// namesRole reports whether a --model is for one of the roles. The empty role stands for all.
func namesRole(flags []string, roles ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		role, _ := config.SplitFlag(flag)
		return slices.Contains(roles, role)
	})
}

// defaultTarget is the answers that a Ragas export holds, or else the role writer.
func defaultTarget(s *runner.Setup, cases []golden.Case, problems *golden.Problems) golden.Target {
	if len(cases) == 0 || namesRole(s.Options.Models, writerRole) {
		return golden.Target{}
	}
	first := parseRecord(string(object(cases[0].Fields)))
	has := func(key string) bool {
		return slices.ContainsFunc(first, func(m member) bool { return m.key == key && m.Value != "null" })
	}
	for _, key := range storedAnswers {
		switch {
		case !has(key):
		case key == "response", key == "actual_output", key == "answer" && has("contexts"):
			return golden.Target{Output: key, Label: key}
		default:
			problems.Add(cases[0].Source, "the cases have the field %s: to test it, pass --output %[1]s; to ask a model, pass --model writer=PROVIDER:MODEL", key)
		}
	}
	return golden.Target{}
}

func bindTargets(s *runner.Setup, suite *golden.Suite, l *checklist, problems *golden.Problems) []runner.Arm {
	targets := suite.Targets
	if len(targets) == 0 {
		targets = []golden.Target{defaultTarget(s, suite.Cases, problems)}
	}
	if len(targets) > maxTargets {
		problems.Add("targets", "there are %d, and the limit is %d", len(targets), maxTargets)
		return nil
	}
	nameTargets(targets, s.Resumed)
	scorer := l.scorer(suite.Graders)
	var arms []runner.Arm
	for i, t := range targets {
		if slices.ContainsFunc(arms, func(a runner.Arm) bool { return a.Name == t.Name }) {
			problems.Add("targets", "the name %q is taken", t.Name)
		}
		vetTarget(t, suite, l, problems)
		arm, err := bindTarget(s, t, i)
		if err != nil {
			problems.Add(t.Name, "%v", err)
		}
		// Either would be 0, and always pass.
		if l.pricedAt != "" && t.Output != "" && !t.Free {
			problems.Add(l.pricedAt, "the cost of stored outputs is not known")
		}
		if l.timedAt != "" && t.Output != "" && !t.Free {
			problems.Add(l.timedAt, "the latency of stored outputs is not known")
		}
		arm.Name, arm.Label, arm.Primary = t.Name, t.Label, scorer
		if t.Command != "" || t.URL != "" {
			arm.Primary.Score = withoutStoredRetrieval(scorer)
		}
		if t.Skip != "" {
			arm.Primary.Suite = new(*scorer.Suite)
			arm.Primary.Suite.Skips = func(e dataset.Episode) bool { return e.Has(t.Skip) }
		}
		if t.Around != nil {
			arm.Primary = t.Around(arm.Primary)
		}
		arms = append(arms, arm)
	}
	return arms
}

// withoutStoredRetrieval keeps what an export says was once retrieved from
// passing for what a live program retrieves.
func withoutStoredRetrieval(s score.Scorer) func(context.Context, score.Input) ([]results.Score, error) {
	return func(ctx context.Context, in score.Input) ([]results.Score, error) {
		for _, field := range []string{"retrieved_contexts", "retrieved_context_ids"} {
			if in.Episode.Has(field) {
				in.Episode = in.Episode.With(field, nil)
			}
		}
		return s.Score(ctx, in)
	}
}

func bindTarget(s *runner.Setup, t golden.Target, index int) (runner.Arm, error) {
	if t.Output != "" {
		return runner.StoredArm("", t.Output), nil
	}
	if t.Command != "" || t.URL != "" {
		return bindProgram(s, t)
	}
	if t.Program != "" {
		s.Inputs.RecordProgram(t.Name, t.Program, "", nil)
	}
	if t.Treat != nil && t.Model == nil {
		return runner.Arm{Treat: t.Treat}, nil
	}
	step := runner.Step{
		Name: golden.Step, Role: writerRole, Prompt: cmp.Or(t.Prompt, "the prompt of "+t.Name),
		Tools: t.Tools, Body: t.Body, Responses: t.Responses, TakeCutOff: t.TakeCutOff, Beside: t.Beside,
	}
	if t.Tools != nil {
		s.Inputs.Record("the tools of "+t.Name, string(t.Tools))
	}
	if t.Body != nil || t.Responses {
		body, _ := json.Marshal(t.Body) // the pool refuses what would not encode
		s.Inputs.Record("the request of "+t.Name, fmt.Sprintf("%s, Responses API: %t", body, t.Responses))
	}
	arm := runner.Arm{
		Today:   true,
		Prompts: map[string]string{step.Prompt: cmp.Or(t.Template, "{{input}}")},
		Treat:   func(ctx context.Context, t *runner.Trial) (string, error) { return t.Ask(ctx, golden.Step, nil) },
	}
	if t.Treat != nil {
		arm.Treat = t.Treat
	} else if t.Template == "" {
		arm.Treat = askInput
	}
	if t.Model != nil {
		step.Role = fmt.Sprintf("%s-%d", writerRole, index+1)
		arm.Models = map[string]providers.Model{step.Role: *t.Model}
		settings, _ := json.Marshal(results.Model(*t.Model)) // the pool refuses what would not encode
		s.Inputs.Record("the model of "+t.Name, string(settings))
	}
	if t.System != "" {
		path, err := filepath.Abs(config.Join(t.Dir, t.System))
		if err == nil {
			step.System, err = filepath.Rel(s.Inputs.Config.Root, path)
		}
		if err != nil {
			return arm, err
		}
	}
	arm.Steps = []runner.Step{step}
	dir, err := filepath.Abs(config.Join(t.Dir, filepath.Dir(t.Prompt)))
	arm.PromptDir = dir
	return arm, err
}

func bindProgram(s *runner.Setup, t golden.Target) (runner.Arm, error) {
	connect, where := external.Command, t.Command
	if t.URL != "" {
		connect, where = external.Endpoint, t.URL
	}
	treat, err := connect(where, external.Options{Timeout: t.Timeout, Dir: t.Dir, Headers: t.Headers, Field: t.Field, Getenv: s.Options.Session.Getenv})
	if err != nil {
		return runner.Arm{}, err
	}
	s.Inputs.RecordProgram(t.Name, where, t.Field, t.Headers)
	return runner.Arm{Treat: func(ctx context.Context, trial *runner.Trial) (_ string, err error) {
		if trial.Episode, err = question(trial.Question()); err != nil {
			return "", err
		}
		return treat(ctx, trial)
	}}, nil
}
