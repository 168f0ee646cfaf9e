package runner

import (
	"io/fs"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/config"
)

// An Example is what a first try runs on. Its settings also lie beneath every
// project's own, so that its stages, rubrics and roles need no set-up.
type Example struct {
	// Files holds an exp.yaml and all that it names.
	Files fs.FS
	// StandIn answers in place of every model offline. A request's model is
	// named after its role.
	StandIn providers.Client
}

var example Example

// SetExample sets the program's one example; call it from init.
func SetExample(e Example) { example = e }

func (e Example) config() (*config.Config, error) {
	if e.Files == nil {
		return &config.Config{}, nil
	}
	data, err := fs.ReadFile(e.Files, config.File)
	if err != nil {
		return nil, err
	}
	return config.Parse(config.File, data)
}
