package runner

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/inputs"
	"github.com/exp/exp/runner/prompt"
)

// A step is a [Step] with its prompts read.
type step struct {
	Step
	// template is own after any system prompt. Original is whichever of the two a search rewrites.
	template, own, system, original *prompt.Template
}

// read reads and archives a step's prompts. A flag's path starts at dir.
func (a Arm) read(s Step, in *inputs.Reader, dir string, flags map[string]string) (_ step, err error) {
	read := step{Step: s}
	one := func(name, typed string) (*prompt.Template, error) {
		if text, ok := a.Prompts[name]; ok {
			return in.ParsePrompt(name, a.PromptDir, []byte(text))
		}
		path := name
		if typed != "" {
			name, path = typed, config.Join(dir, typed)
		}
		t, err := in.Prompt(name, path)
		if _, unread := errors.AsType[*fs.PathError](err); unread {
			err = fmt.Errorf("the prompt of the step %q: %w", s.Name, err)
		}
		if name == s.searched {
			read.original = t
		}
		return t, err
	}
	typed, typedSystem := s.typed(flags)
	if read.own, err = one(s.Prompt, typed); err == nil && s.hasSystem(flags) {
		read.system, err = one(s.System, typedSystem)
	}
	if err != nil {
		return read, err
	}
	return read.joined(), nil
}

func (s step) joined() step {
	s.template = s.own
	if s.system != nil {
		s.template = s.own.WithSystem(s.system)
	}
	return s
}

// rewritten returns the step with a search's text in place of the original.
func (s step) rewritten(text string) (step, error) {
	t, err := s.original.Rewritten(text)
	if err != nil {
		return s, err
	}
	if s.original == s.own {
		s.own = t
	} else {
		s.system = t
	}
	return s.joined(), nil
}
