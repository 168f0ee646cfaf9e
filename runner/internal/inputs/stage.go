package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	builtin "github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/list"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// FirstStage stands for the project's first stage.
const FirstStage = "*"

// Stages lists the project's stages or, if it has none, the example's.
func (r *Reader) Stages() []config.Stage {
	configured := r.Config.Stages
	if len(configured) == 0 {
		configured = r.Defaults.Stages
	}
	var stages []config.Stage
	for _, c := range configured {
		c.Field, c.Rubric = cmp.Or(c.Field, c.Name), cmp.Or(c.Rubric, c.Name)
		stages = append(stages, c)
	}
	return stages
}

// Stage returns the named stage. Any other name is a field with a rubric of the same name.
func (r *Reader) Stage(name string) config.Stage {
	for _, stage := range r.Stages() {
		if strings.EqualFold(stage.Name, name) || name == FirstStage {
			return stage
		}
	}
	return config.Stage{Name: name, Field: name, Rubric: name}
}

// WithFlags applies --rubric and --context to a stage.
func (r *Reader) WithFlags(st config.Stage) config.Stage {
	if len(r.source.Context) > 0 {
		st.Context = r.source.Context
	}
	return r.WithRubric(st, r.source.Rubric)
}

// WithRubric gives a stage the rubric that a flag names, if it names one.
func (r *Reader) WithRubric(st config.Stage, rubric string) config.Stage {
	st.Rubric = cmp.Or(rubric, st.Rubric)
	if isRubricFile(rubric) {
		st.Rubric = config.Join(r.source.Dir, rubric)
	}
	return st
}

// HasStage reports whether the name is that of a stage, and not only of a field.
func (r *Reader) HasStage(name string) bool {
	return slices.ContainsFunc(r.Stages(), func(s config.Stage) bool { return s.Name == name })
}

// StageNames lists the stages, for a message.
func (r *Reader) StageNames() string {
	var names []string
	for _, s := range r.Stages() {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

// HasRubric reports whether a rubric is there.
func (r *Reader) HasRubric(ref string) bool {
	_, _, err := r.findRubric(ref)
	return !errors.Is(err, errNoRubric) && !errors.Is(err, fs.ErrNotExist)
}

// Scorers returns the stage's judge and its checks.
func (r *Reader) Scorers(st config.Stage, data *dataset.Set) (primary score.Scorer, checks []score.Scorer, err error) {
	var isList bool
	if st.Field != "" {
		if err := data.Require(st.Field); err != nil {
			return primary, nil, fmt.Errorf("the stage %s: %w", st.Name, err)
		}
		first, err := data.At(0)
		if err != nil {
			return primary, nil, err
		}
		text, _ := first.Text(st.Field) // required above
		_, isList = score.Items(text)
		isList = isList && chat.Stored(first, st.Field, false) == nil
	}
	rubric, err := r.rubric(st, data)
	if err != nil {
		return primary, nil, err
	}
	primary = judge.New(rubric)
	primary.PerItem = isList && !st.Whole
	for _, spec := range st.Checks {
		spec.Dir = r.Config.Root
		check, err := spec.Build()
		if err != nil {
			return primary, nil, fmt.Errorf("the stage %s: %w", st.Name, err)
		}
		checks = append(checks, check)
	}
	implied, err := builtin.ForAgents(data)
	for _, s := range implied {
		if !slices.ContainsFunc(checks, func(own score.Scorer) bool { return own.Name == s.Name }) {
			checks = append(checks, s)
		}
	}
	return primary, checks, err
}

// LaterScorers is [Reader.Scorers] for a stage that the run makes, and that the dataset
// need not have. Its judge is shown none of the hidden fields.
func (r *Reader) LaterScorers(st config.Stage, data *dataset.Set, hidden []string) (score.Scorer, []score.Scorer, error) {
	if data.Require(st.Field) != nil {
		st.Field = ""
	}
	rubric, err := r.rubric(st, data)
	if err != nil {
		return score.Scorer{}, nil, err
	}
	isHidden := func(field string) bool { return WithinAny(field, hidden) }
	if slices.ContainsFunc(rubric.Context, isHidden) {
		st.Context = slices.DeleteFunc(rubric.Context, func(field string) bool {
			return isHidden(field) || RequireSome(data, field) != nil && !WithinAny(field, r.Made)
		})
	}
	primary, checks, err := r.Scorers(st, data)
	primary.PerItem = primary.PerItem || st.Make != nil && st.Make.Each != "" && !st.Whole
	return primary, checks, err
}

func isRubricFile(ref string) bool { return strings.ContainsAny(ref, `./\`) }

// rubric reads the stage's rubric and settles its context.
func (r *Reader) rubric(st config.Stage, data *dataset.Set) (*judge.Rubric, error) {
	rubric, builtIn, err := r.findRubric(st.Rubric)
	if err != nil {
		return nil, err
	}
	r.Record(results.RubricInput+rubric.Name, rubric.Text)
	if st.Context != nil {
		rubric.Context = st.Context
	}
	// The example's rubrics name fields that a user's dataset need not have.
	if st.Context != nil || !builtIn {
		for _, field := range rubric.Context {
			if err := RequireSome(data, field); err != nil && !WithinAny(field, r.Made) {
				return nil, fmt.Errorf("the judge's context: %w", err)
			}
		}
	}
	// A judge that saw the stored output could tell the arms apart.
	rubric.Context = list.Without(rubric.Context, st.Field)
	return rubric, nil
}

// findRubric also reports whether the rubric comes with the program.
func (r *Reader) findRubric(ref string) (rubric *judge.Rubric, builtIn bool, err error) {
	if ref == "" {
		return nil, false, errors.New("name a rubric with --rubric")
	}
	rubric, err = judge.FindRubric(ref, config.Relative(ref), func(path string) (text []byte, err error) {
		text, builtIn, err = r.read(path)
		return text, err
	})
	if !errors.Is(err, fs.ErrNotExist) || isRubricFile(ref) {
		return rubric, builtIn, err
	}
	var names []string
	for _, files := range []fs.FS{os.DirFS(r.Config.Root), r.BuiltIn, r.source.Example} {
		if files == nil {
			continue
		}
		paths, _ := fs.Glob(files, "rubrics/*.y*ml") // the pattern is valid
		for _, path := range paths {
			names = append(names, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		}
	}
	slices.Sort(names)
	return nil, false, fmt.Errorf("%w %q; give --rubric a file, or one of: %s", errNoRubric, ref, strings.Join(slices.Compact(names), ", "))
}

var errNoRubric = errors.New("no rubric is named")
