package experiments

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
)

// Grid gives each of several models each of several prompts.
type Grid struct{ PromptAB }

func init() {
	runner.Register(Grid{}, runner.Spec{
		Name: "grid", Doc: "Rank several prompt files on several models.",
		Rubric: "answer",
		Flags: []runner.Flag{
			{Name: "prompt", Usage: "a prompt `FILE`, or a quoted pattern such as 'candidates/*.md'; the first is the control", Repeats: true},
			{Name: "system", Usage: "a system prompt `FILE` or pattern, to put before each prompt", Repeats: true},
			{Name: "try", Usage: "run each prompt on this `PROVIDER:MODEL` (default: that of the role writer)", Repeats: true},
		},
		Prepare: prepareGrid,
	})
}

func prepareGrid(d *runner.Draft) error {
	prompts, err := expand(d, "prompt")
	if err != nil {
		return err
	}
	systems, err := expand(d, "system")
	if err != nil {
		return err
	}
	models := strings.Split(d.Flags["try"], "\n")
	switch n := len(prompts) * len(systems) * len(models); {
	case d.Offline && d.Flags["try"] != "":
		return errors.New("--offline uses no model; drop it or --try")
	case n < 2:
		return errors.New("grid needs at least two arms: give --prompt, --system or --try more than once")
	case n > runner.MaxArms:
		return fmt.Errorf("this grid has %d arms, and a run takes at most %d", n, runner.MaxArms)
	}
	var arms []*runner.Arm
	for s, system := range shortNames(systems) {
		if len(systems) == 1 && prompts[0] != "" {
			system = "" // it sets no arm apart
		}
		for p, prompt := range shortNames(prompts) {
			for _, model := range models {
				name := strings.TrimSpace(system + " " + prompt)
				if model != "" {
					name = strings.TrimPrefix(name+" on "+model, " on ")
				}
				step := runner.Step{Name: "write", Role: "writer", Model: model, Flag: "prompt", Nth: p, SystemFlag: "system", SystemNth: s}
				arms = append(arms, &runner.Arm{Name: name, Label: strings.TrimSpace(systems[s] + " " + prompts[p]), Steps: []runner.Step{step}, Treat: Grid{}.A})
			}
		}
	}
	d.A, d.B, d.More = arms[0], arms[1], arms[2:]
	return nil
}

// expand replaces a flag's patterns by their files, so that a resumed run takes no new ones. A flag that is not given has one empty path.
func expand(d *runner.Draft, flag string) (paths []string, err error) {
	for pattern := range strings.SplitSeq(d.Flags[flag], "\n") {
		matches := []string{pattern}
		if _, err := os.Stat(config.Join(d.Dir, pattern)); err != nil && strings.ContainsAny(pattern, "*?[") {
			if matches = filesMatching(d.Dir, pattern); matches == nil {
				return nil, fmt.Errorf("--%s %s matches no file", flag, pattern)
			}
		}
		for _, path := range matches {
			if !slices.ContainsFunc(paths, func(seen string) bool { return config.Join(d.Dir, seen) == config.Join(d.Dir, path) }) {
				paths = append(paths, path)
			}
		}
	}
	d.Flags[flag] = strings.Join(paths, "\n")
	return paths, nil
}

// filesMatching leaves out folders and, as a shell does, hidden files.
func filesMatching(dir, pattern string) (files []string) {
	matches, _ := filepath.Glob(config.Join(dir, pattern)) // a malformed pattern matches nothing
	for _, path := range matches {
		if info, err := os.Stat(path); err != nil || info.IsDir() || strings.HasPrefix(filepath.Base(path), ".") {
			continue
		}
		if relative, err := filepath.Rel(dir, path); err == nil && !filepath.IsAbs(pattern) {
			path = relative
		}
		files = append(files, path)
	}
	return files
}

// shortNames gives each file's name, or its path where two have one name.
func shortNames(paths []string) []string {
	names, count := make([]string, len(paths)), map[string]int{}
	for i, path := range paths {
		_, names[i] = filepath.Split(path)
		count[names[i]]++
	}
	for i, name := range names {
		if count[name] > 1 {
			names[i] = filepath.ToSlash(paths[i])
		}
	}
	return names
}
