package score

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Spec asks for a scorer in a YAML file. A bare word stands for {type: word}.
type Spec struct {
	Type string `yaml:"type"`
	// Value is the type's argument, such as a pattern.
	Value yaml.Node `yaml:"value"`
}

// UnmarshalYAML uses the callback form, which keeps the check for unknown keys.
func (s *Spec) UnmarshalYAML(decode func(any) error) error {
	if decode(&s.Type) == nil {
		return nil
	}
	type plain Spec
	return decode((*plain)(s))
}

var types = map[string]func(Spec) (Scorer, error){}

// Register makes a scorer available to YAML files under its name. Call it from init.
func Register(s Scorer) {
	RegisterType(s.Name, func(Spec) (Scorer, error) { return s, nil })
}

// RegisterType is Register for a scorer that takes arguments.
func RegisterType(name string, build func(Spec) (Scorer, error)) {
	if types[name] != nil {
		panic("score: two scorers are named " + name)
	}
	types[name] = build
}

// Build returns the scorer that the spec asks for.
func (s Spec) Build() (Scorer, error) {
	build := types[s.Type]
	if build == nil {
		return Scorer{}, fmt.Errorf("no scorer is named %q; there are: %s", s.Type, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
	}
	return build(s)
}
