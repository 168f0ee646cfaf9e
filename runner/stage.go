package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// A Stage is a stage of the settings with its defaults filled in.
type Stage struct {
	config.Stage
}

// Stages lists the project's stages or, if it has none, the example's.
func (s *Setup) Stages() []Stage {
	configured := s.Config.Stages
	if len(configured) == 0 {
		configured = s.defaults.Stages
	}
	var stages []Stage
	for _, c := range configured {
		c.Field, c.Rubric = cmp.Or(c.Field, c.Name), cmp.Or(c.Rubric, c.Name)
		stages = append(stages, Stage{Stage: c})
	}
	return stages
}

// Stage returns the named stage. Any other name is a field with a rubric of the same name.
func (s *Setup) Stage(name string) Stage {
	for _, stage := range s.Stages() {
		if strings.EqualFold(stage.Name, name) || name == FirstStage {
			return stage
		}
	}
	return Stage{Stage: config.Stage{Name: name, Field: name, Rubric: name}}
}

// with applies --rubric and --context.
func (st Stage) with(o Options) Stage {
	if st.Rubric = cmp.Or(o.Rubric, st.Rubric); isRubricFile(o.Rubric) {
		st.Rubric = config.Join(o.Dir, o.Rubric)
	}
	if len(o.Context) > 0 {
		st.Context = o.Context
	}
	return st
}

// Scorers returns the stage's judge, then its checks.
func (s *Setup) Scorers(st Stage, data *dataset.Set) ([]score.Scorer, error) {
	var isList bool
	if st.Field != "" {
		if err := data.Require(st.Field); err != nil {
			return nil, fmt.Errorf("the stage %s: %w", st.Name, err)
		}
		first, err := data.At(0)
		if err != nil {
			return nil, err
		}
		text, _ := first.Text(st.Field) // required above
		_, isList = score.Items(text)
	}
	rubric, err := s.rubric(st, data)
	if err != nil {
		return nil, err
	}
	scorers := []score.Scorer{judge.New(rubric)}
	scorers[0].PerItem = isList && !st.Whole
	for _, spec := range st.Checks {
		check, err := spec.Build()
		if err != nil {
			return nil, fmt.Errorf("the stage %s: %w", st.Name, err)
		}
		scorers = append(scorers, check)
	}
	return scorers, nil
}

func isRubricFile(ref string) bool { return strings.ContainsAny(ref, `./\`) }

// rubric reads the stage's rubric and settles its context.
func (s *Setup) rubric(st Stage, data *dataset.Set) (*judge.Rubric, error) {
	text, builtIn, err := s.readRubric(st.Rubric)
	if err != nil {
		return nil, err
	}
	r, err := judge.ParseRubric(Relative(st.Rubric), text)
	if err != nil {
		return nil, err
	}
	r.Name = cmp.Or(r.Name, strings.TrimSuffix(filepath.Base(st.Rubric), filepath.Ext(st.Rubric)))
	s.Record("rubric "+r.Name, r.Text)
	if st.Context != nil {
		r.Context = st.Context
	}
	// The example's rubrics name fields that a user's dataset need not have.
	if st.Context != nil || !builtIn {
		for _, field := range r.Context {
			if err := requireSome(data, field); err != nil {
				return nil, fmt.Errorf("the judge's context: %w", err)
			}
		}
	}
	// A judge that saw the stored output could tell the arms apart.
	r.Context = without(r.Context, []string{st.Field})
	return r, nil
}

func (s *Setup) readRubric(ref string) (text []byte, builtIn bool, err error) {
	if ref == "" {
		return nil, false, errors.New("name a rubric with --rubric")
	}
	if isRubricFile(ref) {
		return s.read(ref)
	}
	for _, ext := range []string{".yml", ".yaml"} {
		if text, builtIn, err = s.read("rubrics/" + ref + ext); !errors.Is(err, fs.ErrNotExist) {
			return text, builtIn, err
		}
	}
	var names []string
	for _, files := range []fs.FS{os.DirFS(s.Config.Root), s.files, example.Files} {
		if files == nil {
			continue
		}
		paths, _ := fs.Glob(files, "rubrics/*.y*ml") // the pattern is valid
		for _, path := range paths {
			names = append(names, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}
	}
	slices.Sort(names)
	return nil, false, fmt.Errorf("no rubric is named %q; give --rubric a file, or one of: %s", ref, strings.Join(slices.Compact(names), ", "))
}

// requireSome catches a misspelt field that episodes are allowed to lack.
func requireSome(data *dataset.Set, field string) error {
	for e, err := range data.All() {
		if err != nil || e.Has(field) {
			return err
		}
	}
	return data.Require(field)
}

// Relative shortens a path under the working directory, for messages.
func Relative(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}
