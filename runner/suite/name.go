package suite

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// onlyTarget names a lone target, so that a baseline outlives a change of its prompt or model.
const onlyTarget = "target"

// nameTargets gives each target without a name the shortest that tells it from the others.
// A run that is taken up again keeps the names that it has.
func nameTargets(targets []golden.Target, resumed *results.Archive) {
	choices := make([][]string, len(targets))
	for i, t := range targets {
		numbered := fmt.Sprintf("%s-%d", onlyTarget, i+1)
		switch {
		case t.Name != "":
			choices[i] = []string{t.Name}
		case len(targets) == 1:
			choices[i] = []string{onlyTarget}
		case resumed != nil && resumed.Manifest.Arm(numbered) != nil:
			choices[i] = []string{numbered}
		default:
			choices[i] = namesOf(t)
			if len(choices[i]) > 0 {
				numbered = fmt.Sprintf("%s-%d", choices[i][0], i+1)
			}
			choices[i] = append(choices[i], numbered)
		}
	}
	for i, names := range choices {
		others := slices.Concat(slices.Delete(slices.Clone(choices), i, i+1)...)
		at := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(others, name) })
		if at < 0 {
			at = len(names) - 1
		}
		targets[i].Name = names[at]
	}
}

// namesOf lists what a target could be called, the plainest first.
func namesOf(t golden.Target) []string {
	files := slices.DeleteFunc(append([]string{t.System, t.Prompt}, scriptsOf(t)...), func(path string) bool { return path == "" })
	var stems, longer []string
	for _, path := range files {
		parts := strings.Split(filepath.ToSlash(filepath.Clean(strings.TrimSuffix(path, filepath.Ext(path)))), "/")
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == ".." })
		if len(parts) == 0 {
			continue
		}
		stems = append(stems, parts[len(parts)-1])
		for from := len(parts) - 2; from >= 0; from-- {
			longer = append(longer, strings.Join(parts[from:], "/"))
		}
		longer = append(longer, filepath.Base(path))
	}
	both := strings.Join(stems, "+")
	names := slices.Concat(stems, longer, []string{both, t.Output})
	if t.Model != nil {
		names = append(names, t.Model.Name, strings.TrimPrefix(both+"/"+t.Model.Name, "/"))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// scriptsOf lists the files that a command line names, without the interpreter that runs them.
func scriptsOf(t golden.Target) (scripts []string) {
	words, _ := shellwords.Parse(t.Command) // binding the target reports the error
	for _, word := range words {
		if info, err := os.Stat(config.Join(cmp.Or(t.Dir, "."), word)); err == nil && !info.IsDir() {
			scripts = append(scripts, word)
		}
	}
	if len(scripts) > 1 && filepath.Ext(strings.TrimRight(scripts[0], ".0123456789")) == "" {
		return append(scripts[1:], scripts[0])
	}
	return scripts
}
