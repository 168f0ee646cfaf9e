package score

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"github.com/exp/exp/results"
)

// A Language is the BCP 47 code of the language that a judge gives its reasons in. The default is English.
type Language string

// reasonsIn is how every built-in prompt asks for a reason, up to the language's name.
const reasonsIn, english = "one or two sentences in ", "English"

// UnmarshalText refuses a code that names no language.
func (l *Language) UnmarshalText(text []byte) error {
	*l = Language(strings.TrimSpace(string(text)))
	if l.name() == "" {
		return fmt.Errorf("language takes a code such as ja, vi or zh-Hant, not %q", text)
	}
	return nil
}

func (l Language) name() string {
	if l == "" {
		return english
	}
	tag, err := language.Parse(string(l))
	base, _, _ := tag.Raw()
	switch {
	case err != nil || base.String() == "und":
		return ""
	case base.String() == "en":
		return english
	}
	return display.English.Tags().Name(tag)
}

// Instruct returns a prompt that asks for its reasons in the language.
func (l Language) Instruct(prompt string) string {
	if name := l.name(); name != english && name != "" {
		return strings.Replace(prompt, reasonsIn+english, reasonsIn+name, 1)
	}
	return prompt
}

// In returns the scorer with its reasons in a language. One that asks no model
// for a reason, or has a language of its own, stays as it is, fingerprint and all.
func (s Scorer) In(l Language) Scorer {
	if s.Language != "" {
		return s
	}
	told := s
	told.Definition = l.Instruct(s.Definition)
	changed := told.Definition != s.Definition
	if s.Suite != nil {
		told.Suite = new(*s.Suite)
		told.Suite.Kinds, told.Suite.Former = map[string]Scorer{}, ""
		for name, kind := range s.Suite.Kinds {
			told.Suite.Kinds[name] = kind.In(l)
			changed = changed || told.Suite.Kinds[name].Language != ""
		}
	}
	if !changed {
		return s
	}
	told.Language = l
	told.Score = func(ctx context.Context, in Input) ([]results.Score, error) {
		in.Language = l
		return s.Score(ctx, in)
	}
	return told
}
