package suite

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
	"github.com/exp/exp/runner/suite/internal/promptfoo"
)

// maxYAML bounds a file that may have to be parsed whole, in many times its size.
const maxYAML = 64 << 20

// A file is a suite as it is written, or else a promptfoo config.
type file struct {
	Description string          `yaml:"description"`
	Target      *writtenTarget  `yaml:"target"`
	Targets     []writtenTarget `yaml:"targets"`
	Assert      []score.Spec    `yaml:"assert"`
	Gates       []string        `yaml:"gates"`
	Cases       caseList        `yaml:"cases"`
	Fields      fieldNames      `yaml:"fields"`

	promptfoo *yaml.Node
}

// UnmarshalYAML uses the callback form, which keeps the check for unknown keys.
func (f *file) UnmarshalYAML(decode func(any) error) error {
	var root textfile.Node
	if err := decode(&root); err != nil {
		return err
	}
	if root.Kind == yaml.SequenceNode {
		return decode(&f.Cases)
	}
	if promptfoo.IsConfig(root.Node) {
		f.promptfoo = root.Node
		return nil
	}
	if err := textfile.VetKeys(root.Node, "assert", "gates"); err != nil {
		return err
	}
	dropAnchorKeys(root.Node)
	type plain file
	return decode((*plain)(f))
}

// dropAnchorKeys removes the keys that start with "x-". They only hold what aliases refer to.
func dropAnchorKeys(root *yaml.Node) {
	var kept []*yaml.Node
	for pair := range slices.Chunk(root.Content, 2) {
		if !strings.HasPrefix(pair[0].Value, "x-") {
			kept = append(kept, pair...)
		}
	}
	root.Content = kept
}

// A caseList is cases, or the path of a file that holds them.
type caseList struct {
	path string
	list []*writtenCase
}

func (l *caseList) UnmarshalYAML(decode func(any) error) error {
	if decode(&l.path) == nil {
		return nil
	}
	return decode(&l.list)
}

func load(s *runner.Setup, r *runner.Suite, problems *golden.Problems) (*golden.Suite, error) {
	path := config.Relative(config.Join(s.Options.Dir, r.File))
	targets, err := flagTargets(r, s.Options.Dir, problems)
	if err != nil {
		return nil, err
	}
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if f.promptfoo != nil {
		if targets != nil || s.Options.Data != "" {
			return nil, errors.New("a promptfoo config names its own tests, prompts and providers; drop --data, --prompt, --system, --command, --url and --output")
		}
		suite := promptfoo.Read(path, f.promptfoo, s.Inputs.Config, s.Options.Session, problems)
		suite.Peers = true
		return suite, nil
	}
	suite := &golden.Suite{Gates: f.Gates, Targets: targets}
	for _, spec := range f.Assert {
		suite.Checks = append(suite.Checks, check(spec, golden.At(path, spec.Line), problems))
	}
	if s.Options.Data != "" {
		if f.Cases.path == filepath.Base(path) {
			return nil, fmt.Errorf("%s and --data are both the cases; drop one", path)
		}
		f.Cases = caseList{path: config.Join(s.Options.Dir, s.Options.Data)}
	}
	if suite.Cases, err = f.Cases.read(path, f.Fields, suite.Checks, problems); err != nil {
		return nil, err
	}
	for i := range suite.Cases {
		vetPlaceholders(&suite.Cases[i], suite.Checks, problems)
	}
	if f.Target != nil && f.Targets != nil {
		return nil, fmt.Errorf("%s: give target or targets, not both", path)
	} else if f.Target != nil {
		f.Targets = []writtenTarget{*f.Target}
	}
	if targets == nil {
		for _, t := range f.Targets {
			suite.Targets = append(suite.Targets, t.resolve(filepath.Dir(path), golden.At(path, t.line), problems))
		}
	} else if len(r.Prompts)+len(r.Systems) > 0 && !namesRole(s.Options.Models, "", writerRole) {
		return suite, keepModel(targets, f.Targets, path)
	}
	return suite, nil
}

// readFile takes a dataset for a suite that has only its cases.
func readFile(path string) (*file, error) {
	asData := &file{Cases: caseList{path: filepath.Base(path)}}
	ext := strings.ToLower(filepath.Ext(path))
	if ext != ".json" && dataset.Reads(path) {
		return asData, nil
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, maxYAML+1))
	if err != nil {
		return nil, err
	}
	if ext == ".json" {
		text, _ := textfile.Decode(path, data) // the dataset's reader tells what is wrong
		if !slices.ContainsFunc(gjson.GetMany(text, append([]string{"cases"}, promptfoo.Marks...)...), gjson.Result.Exists) {
			return asData, nil
		}
	}
	if len(data) > maxYAML {
		return nil, fmt.Errorf("%s is larger than %d MiB; keep the cases in a JSONL file", path, maxYAML>>20)
	}
	f, err := decodeInPieces(path, data, pieceSize(data), func(f *file) *[]*writtenCase { return &f.Cases.list })
	if err == nil {
		return f, nil
	}
	if config := promptfoo.Reread(path, data); config != nil {
		return &file{promptfoo: config}, nil
	}
	return nil, err
}

// read finds a path from the suite's own.
func (l caseList) read(path string, names fieldNames, common []golden.Check, problems *golden.Problems) ([]golden.Case, error) {
	if l.path != "" {
		path = config.Relative(config.Join(filepath.Dir(path), l.path))
		if ext := strings.ToLower(filepath.Ext(path)); ext != ".yaml" && ext != ".yml" {
			return readRecords(path, names, common, problems)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		list, err := decodeInPieces(path, data, pieceSize(data), func(list *[]*writtenCase) *[]*writtenCase { return list })
		if err != nil {
			return nil, err
		}
		l.list = *list
	}
	if names != (fieldNames{}) {
		return nil, fmt.Errorf("%s: fields is for cases that come from a dataset", path)
	}
	cases := make([]golden.Case, 0, len(l.list))
	for i, c := range l.list {
		l.list[i] = nil // a large suite is not held twice
		if c != nil {   // a dash with nothing after it
			cases = append(cases, c.resolve(path, common, problems))
		}
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no cases", path)
	}
	return cases, nil
}
