// Package promptfoo reads the common subset of promptfoo's configs into a suite.
// It skips nothing: what it does not support, it refuses by name.
package promptfoo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/internal/jinja"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// Marks are the top-level keys that tell a promptfoo config from a suite.
var Marks = []string{"prompts", "providers", "tests", "defaultTest"}

const (
	filePrefix = "file://"
	execPrefix = "exec:"
	// Limits on a file or a rendered text, on all of them together, and on the cases that lists of vars expand to.
	maxText    = 16 << 20
	maxTotal   = 1 << 30
	maxCases   = 200_000
	maxRepeats = 100
)

type reader struct {
	*golden.Problems
	path     string
	settings *config.Config
	getenv   func(string) string
	suite    *golden.Suite
	prompts  []prompt
	// listed has the providers as they are written.
	listed []node
	// columns has an entry for each of the suite's targets.
	columns []column
	// dry forbids executing the config's code. Guessed means that some vars are unknown for that reason, and guessing that this test's are.
	dry, guessed, guessing bool
	// bases holds the URLs that the config's env gives, by service.
	bases map[string]node
	// echoes and chats tell whether some provider needs the prompt as a text, and as a chat.
	echoes, chats bool
	// programs, prompted and tools tell whether some provider is a program, is none, and has tools.
	programs, prompted, tools bool
	root                      node
	// named holds the providers of the user's own settings, and accounts the address and key that the config uses for each.
	named    map[string]providers.Endpoint
	accounts map[string]string
	// unset says what a real run would need of this machine: variables and programs.
	unset   map[string]bool
	graders map[graderKey]grader
	// names holds the vars that some test defines, and placeholders where each one in a template is.
	names        map[string]bool
	placeholders map[string]string
	// found tells of each member that a template reads whether some test has it.
	found map[string]bool
	// needs has the vars of each prompt and provider by its place, as false where it does without. Endpoints lists the places of those.
	needs     map[string]map[string]bool
	endpoints []string
	files     map[string]string
	templates map[string]*jinja.Template
	total     int
	functions map[functionKey]*function
	// extensions print through tell. Hooked is the suite as beforeAll left it.
	extensions []extender
	tell       func(string)
	hooked     score.Value
	// timeout bounds one call of a function.
	timeout time.Duration
}

// Read notes in problems all that keeps the config at path from running. It adds
// to the settings the providers that the config gives by URL.
func Read(path string, root *yaml.Node, settings *config.Config, session runner.Session, problems *golden.Problems) *golden.Suite {
	r := &reader{
		Problems: problems, path: path, settings: settings, getenv: session.Getenv, tell: session.Notice, dry: session.Dry, needs: map[string]map[string]bool{}, bases: map[string]node{},
		suite: &golden.Suite{Graders: map[string]providers.Model{}},
		names: map[string]bool{}, placeholders: map[string]string{}, files: map[string]string{}, templates: map[string]*jinja.Template{},
		functions: map[functionKey]*function{}, root: node{root, path}, named: settings.Providers,
		found: map[string]bool{}, accounts: map[string]string{}, unset: map[string]bool{}, graders: map[graderKey]grader{},
	}
	settings.Providers = map[string]providers.Endpoint{}
	maps.Copy(settings.Providers, r.named)
	empty := slices.DeleteFunc(slices.Clone(unsupportedKeys), func(key string) bool { return len(r.keys(r.root, "")[key].items()) > 0 })
	top := r.lenient(r.root, "key", unsupportedKeys, slices.Concat(Marks, harmlessKeys, empty, anchorKeys(root), []string{"extensions", "targets", "scenarios", "env", "evaluateOptions", "commandLineOptions"})...)
	r.readEnv(top["env"])
	r.fillEnv(top["prompts"], top["tests"], top["defaultTest"], top["scenarios"])
	r.readOptions(top["evaluateOptions"], top["commandLineOptions"])
	listed := cmp.Or(top["providers"], top["targets"])
	if len(listed.items()) == 0 {
		r.Add(path, "there are no providers")
	}
	r.readPrompts(top["prompts"])
	r.readExtensions(top["extensions"])
	tests := r.readTests(top)
	r.readTargets(listed, tests)
	for _, t := range tests {
		r.expand(t)
	}
	r.vetNames()
	r.noteUnchecked()
	if r.extensions != nil {
		r.suite.Finish = r.finish
	}
	if len(r.unset) > 0 {
		r.suite.Lacks = errors.New(strings.Join(slices.Sorted(maps.Keys(r.unset)), "\n"))
	}
	return r.suite
}

// anchorKeys lists the keys that only hold what aliases refer to.
func anchorKeys(root *yaml.Node) (keys []string) {
	for i := 1; i < len(root.Content); i += 2 {
		anchored := func(n *yaml.Node) bool { return n.Anchor != "" }
		key, value := root.Content[i-1].Value, root.Content[i]
		if strings.HasPrefix(key, "x-") || (anchored(value) || slices.ContainsFunc(value.Content, anchored)) && !slices.Contains(unsupportedKeys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// unsupportedKeys mean something to promptfoo, whatever they hold.
var unsupportedKeys = []string{"redteam", "nunjucksFilters", "plugins", "strategies"}

// referent is what {$ref: "#/a/b"} points to in the config. Any other node stands for itself.
func (r *reader) referent(n node) node {
	if !n.is(yaml.MappingNode) || len(n.Content) != 2 || n.Content[0].Value != "$ref" || !strings.HasPrefix(n.Content[1].Value, "#/") {
		return n
	}
	found := r.root
	for key := range strings.SplitSeq(n.Content[1].Value[2:], "/") {
		found = r.keys(found, "")[key]
	}
	return cmp.Or(found, n)
}

// onThisMachine notes a missing program, which stops only a real run, and returns any other error.
func (r *reader) onThisMachine(err error) error {
	if errors.Is(err, program.ErrNotFound) {
		r.unset[err.Error()] = true
		return nil
	}
	return err
}

// A node is a piece of a file. The zero node stands for a key that is absent.
type node struct {
	*yaml.Node
	file string
}

func (n node) at() string { return golden.At(n.file, n.Line) }

func (n node) atKey(key string) string {
	if i := slices.IndexFunc(n.Content, func(c *yaml.Node) bool { return c.Value == key }); i >= 0 {
		return golden.At(n.file, n.Content[i].Line)
	}
	return n.at()
}

func (n node) child(c *yaml.Node) node {
	if c.Kind == yaml.AliasNode {
		c = c.Alias
	}
	if c.ShortTag() == "!!null" {
		return node{}
	}
	return node{c, n.file}
}

func (n node) is(kind yaml.Kind) bool { return n.Node != nil && n.Kind == kind }

func (n node) ifMapping() node {
	if n.is(yaml.MappingNode) {
		return n
	}
	return node{}
}

// text is empty for anything but a scalar.
func (n node) text() string {
	if n.is(yaml.ScalarNode) {
		return n.Value
	}
	return ""
}

// items takes anything but a list for a list of one.
func (n node) items() []node {
	list := []node{n}
	if n.is(yaml.SequenceNode) {
		list = nil
		for _, c := range n.Content {
			list = append(list, n.child(c))
		}
	}
	return slices.DeleteFunc(list, func(n node) bool { return n.Node == nil })
}

// keys returns a mapping's members and refuses, as a "what", those that are not known. With none known, all are.
func (r *reader) keys(n node, what string, known ...string) map[string]node {
	members := map[string]node{}
	if n.Node == nil {
		return members
	}
	var decoded map[string]yaml.Node
	if err := n.Decode(&decoded); err != nil && n.is(yaml.MappingNode) {
		r.Add(n.at(), "%s", strings.Join(strings.Fields(err.Error()), " "))
	} else if err != nil {
		r.Add(n.at(), "expected keys and values")
	}
	for _, key := range slices.Sorted(maps.Keys(decoded)) {
		value := decoded[key]
		if len(known) == 0 || slices.Contains(known, key) {
			members[key] = n.child(&value)
			continue
		}
		r.Add(n.atKey(key), "the %s %q is not supported", what, key)
	}
	return members
}

// vetKeys refuses keys that are written and yet say nothing.
func (r *reader) vetKeys(n node, keys ...string) {
	if err := textfile.VetKeys(n.Node, keys...); err != nil {
		r.Add(n.file, "%v", err)
	}
}

// scalar is nil for a key that is absent.
func scalar[T float64 | int | bool](r *reader, n node, what string) *T {
	if n.Node == nil {
		return nil
	}
	v := new(T)
	if err := n.Decode(v); err != nil || strings.Contains(strings.ToLower(n.Value), "nan") || strings.Contains(strings.ToLower(n.Value), "inf") {
		r.Add(n.at(), "expected %s", what)
		return nil
	}
	return v
}

// paths resolves a file:// reference, which may be a pattern. It refuses files of other sorts than those given, or else all but text.
func (r *reader) paths(at, ref string, extensions ...string) []string {
	name := strings.TrimPrefix(ref, filePrefix)
	paths := []string{config.Join(filepath.Dir(r.path), name)}
	if strings.Contains(name, "*") {
		if paths = glob(paths[0]); len(paths) == 0 {
			r.Add(at, "no file matches %s", ref)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		known := slices.Contains(extensions, extension(path)) || extensions == nil && !notText.MatchString(path)
		if !known && extensions == nil {
			r.Add(at, "the file %s is not supported here: it is a script, or holds no text", path)
		} else if !known {
			r.Add(at, "the file %s is not supported here; these sorts are: %s", path, strings.Join(extensions, " "))
		}
		return !known
	})
}

// glob lets ** stand for any folders that are not hidden. A bad pattern matches nothing.
func glob(pattern string) []string {
	top, rest, deep := strings.Cut(filepath.ToSlash(pattern), "**/")
	if !deep {
		paths, _ := filepath.Glob(pattern)
		return paths
	}
	paths := slices.DeleteFunc(glob(top+rest), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	})
	for _, path := range glob(top + "[^.]*") {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			paths = append(paths, glob(path+"/**/"+rest)...)
		}
	}
	return paths
}

// notText matches the files that promptfoo executes or encodes, where it reads any other as text.
var notText = regexp.MustCompile(`(?i)\.((py|[cm]?[jt]s)(:[\w.]+)?|pdf|png|jpe?g|gif|bmp|webp|svg|avif|heic|tiff?|mp[34]|wav|ogg|flac|m4a|aac|webm|mov|avi|mkv|docx?|xlsx?)$`)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// read returns a file's text, or "" after noting a problem.
func (r *reader) read(at, path string) string {
	if text, ok := r.files[path]; ok {
		return text
	}
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxText) {
		err = fmt.Errorf("%s is not a file of at most %d MiB", path, maxText>>20)
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if err == nil {
		r.files[path], err = textfile.Decode(path, data)
	}
	if err != nil {
		r.cannotRead(at, path, err)
	}
	return r.files[path]
}

func (r *reader) cannotRead(at, path string, err error) {
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("the file %s was not found; paths start from the config's folder", path)
	}
	r.Add(at, "%v", err)
}

func (r *reader) parse(at, path, text string) node {
	root, err := parseYAML(path, text)
	if err != nil {
		r.Add(at, "%v", err)
	}
	return node{root, path}
}

// follow reads the YAML or JSON file that a node refers to. Any other node stands for itself.
func (r *reader) follow(n node) node {
	if n.text() == "" {
		return n
	}
	paths := r.paths(n.at(), n.text(), dataFiles...)
	if len(paths) > 1 {
		r.Add(n.at(), "a pattern that matches several files is not supported here")
	}
	if len(paths) != 1 {
		return node{}
	}
	return r.parse(n.at(), paths[0], r.read(n.at(), paths[0]))
}
