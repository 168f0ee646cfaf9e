package score

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/internal/textfile"
)

// A Spec asks for a scorer, in YAML or in Go. In YAML, a bare word stands for {type: word}.
type Spec struct {
	// Type is a registered name, with hyphens or underscores, and perhaps "not-" before it.
	Type string `yaml:"type"`
	// Value is the type's argument, such as a pattern.
	Value Value `yaml:"value"`
	// Field names the field of each episode that holds the value.
	Field string `yaml:"field"`
	// Threshold is the worst graded score that passes. See [Scorer.PassAt].
	Threshold *float64 `yaml:"threshold"`
	// Name names the scorer and its first dimension. It defaults to the type, in snake_case.
	Name string `yaml:"name"`
	// Role replaces the role that the type calls.
	Role string `yaml:"role"`
	// Config holds further settings, for a type that is [Scorer.Configurable].
	Config Value `yaml:"config" json:",omitempty"`
	// Timeout bounds one call of a script.
	Timeout time.Duration `yaml:"timeout" json:",omitempty"`
	// Dir is where a script's path starts, and where it runs. It defaults to the working directory.
	Dir string `yaml:"-" json:"-"`
	// Negated tells a type's function that "not-" came before it. [Spec.Build] sets it.
	Negated bool `yaml:"-"`
	// Line is where the spec stands in its file, for errors.
	Line int `yaml:"-"`
}

// UnmarshalYAML uses the callback form, which keeps the check for unknown keys.
func (s *Spec) UnmarshalYAML(decode func(any) error) error {
	var at textfile.Node
	if err := decode(&at); err != nil {
		return err
	}
	s.Line = at.Line
	if at.Kind == yaml.ScalarNode {
		return decode(&s.Type)
	}
	if err := textfile.VetKeys(at.Node, "value", "field", "threshold"); err != nil {
		return err
	}
	type plain Spec
	return decode((*plain)(s))
}

var types = map[string]func(Spec) (Scorer, error){}

// Register makes a scorer available to YAML files under its name. Call it from init.
func Register(s Scorer) {
	RegisterType(s.Name, func(spec Spec) (Scorer, error) {
		if spec.Value != "" || spec.Field != "" || spec.Role != "" {
			return Scorer{}, errors.New("it takes no value, field or role")
		}
		return s, nil
	})
}

// RegisterType is Register for a scorer that takes arguments. The function
// reads Value, Field and Role; [Spec.Build] applies the rest.
func RegisterType(name string, build func(Spec) (Scorer, error)) {
	if name = snake(name); types[name] != nil {
		panic("score: two scorers are named " + name)
	}
	types[name] = build
}

func snake(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

// Build returns the scorer that the spec asks for.
func (s Spec) Build() (Scorer, error) {
	scorer, err := s.build()
	if err != nil && s.Line > 0 {
		err = fmt.Errorf("line %d: %w", s.Line, err)
	}
	return scorer, err
}

// MustBuild is Build for a spec that is written in the program. It panics on an error.
func (s Spec) MustBuild() Scorer {
	scorer, err := s.Build()
	if err != nil {
		panic("score: " + err.Error())
	}
	return scorer
}

func (s Spec) build() (Scorer, error) {
	written, negated := s.Type, false
	if s.Type = snake(s.Type); types[s.Type] == nil {
		s.Type, negated = strings.CutPrefix(s.Type, "not_")
	}
	build := types[s.Type]
	if build == nil {
		return Scorer{}, fmt.Errorf("no scorer is named %q; there are: %s", written, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
	}
	s.Negated = negated
	scorer, err := build(s)
	switch {
	case err != nil:
	case s.Config != "" && !scorer.Configurable:
		err = errors.New("it takes no config")
	case s.Timeout != 0 && !scorer.RunsCode:
		err = errors.New("it takes no timeout")
	}
	if s.Field != "" && !negated {
		scorer.Expected = append(slices.Clip(scorer.Expected), s.Field)
	}
	if err == nil && s.Threshold != nil {
		scorer, err = scorer.PassAt(*s.Threshold)
	}
	if err == nil && negated {
		scorer, err = scorer.negated()
	}
	if err != nil {
		return Scorer{}, fmt.Errorf("%s: %w", written, err)
	}
	if name := strings.TrimSpace(s.Name); name != "" {
		scorer = scorer.named(name)
	}
	return scorer, nil
}
