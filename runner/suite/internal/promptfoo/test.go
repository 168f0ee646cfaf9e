package promptfoo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

type test struct {
	at, description string
	vars, metadata  vars
	assertions      []assertion
	threshold       *float64
	// written is the zero node for a row of a table.
	written node
	// Each is the zero node unless the test has that key or option.
	provider, providers, prompts                               node
	grader, transform, transformVars, factuality, rubricPrompt node
	prefix, suffix                                             string
	// output is its providerOutput.
	output score.Value
	// settings are a model's, from its options. Tests of one variant have the same of those, and the same provider.
	settings map[string]node
	variant  string
	// Each is nil unless the test sets it.
	noExpansion, noDefaults *bool
	// standIn marks the one test that a dry run has for all that a script would make.
	standIn bool
}

// readTests lays each test, and each of a scenario's, over the default one.
func (r *reader) readTests(top map[string]node) []test {
	base, tests := r.prepared(r.test(r.follow(top["defaultTest"])), r.tests(top["tests"], 0))
	base.grader = cmp.Or(r.keys(top["commandLineOptions"], "")["grader"], base.grader)
	for _, a := range base.assertions {
		r.suite.Shared += a.String()
	}
	for _, listed := range top["scenarios"].items() {
		for _, n := range r.follow(listed).items() {
			tests = append(tests, r.scenario(n)...)
		}
	}
	switch listed := cmp.Or(top["tests"], top["scenarios"]); {
	case len(tests) > 0:
	case listed.Node == nil, r.guessed: // beforeAll may bring them
		tests = []test{{at: r.root.at(), standIn: r.guessed}}
	default:
		r.Add(listed.at(), "there are no tests")
	}
	for i := range tests {
		t := tests[i].over(base)
		if t.noDefaults == nil || !*t.noDefaults {
			t.assertions = slices.Concat(base.assertions, t.assertions)
		}
		t.variant = fmt.Sprint(r.value(t.provider), r.values(t.settings).json(), t.output != "")
		tests[i] = t
	}
	return tests
}

// scenario takes each of its tests with each of its configs.
func (r *reader) scenario(n node) (tests []test) {
	k := r.lenient(n, "scenario key", nil, "description", "config", "tests")
	configs, own := r.tests(k["config"], 0), r.tests(k["tests"], 0)
	if k["tests"].Node == nil {
		own = []test{{at: n.at()}}
	}
	if count := len(configs) * len(own); count == 0 || count > maxCases {
		r.Add(n.at(), "a scenario needs a config and tests, which make at most %d cases", maxCases)
		return nil
	}
	for _, config := range configs {
		for _, t := range own {
			t = t.over(config)
			t.description, t.noDefaults = cmp.Or(t.description, config.description), cmp.Or(t.noDefaults, config.noDefaults)
			t.assertions = slices.Concat(config.assertions, t.assertions)
			tests = append(tests, t)
		}
	}
	return tests
}

// tests reads a list of tests, of files that hold them, and of scripts that make them.
func (r *reader) tests(listed node, depth int) (tests []test) {
	const mostDepth = 2
	for _, n := range listed.items() {
		var k map[string]node
		if n.is(yaml.MappingNode) && len(n.Content) <= 4 {
			k = r.keys(n, "")
		}
		switch ref := cmp.Or(n.text(), k["path"].text()); {
		case ref == "":
			tests = append(tests, r.test(n))
		case depth == mostDepth:
			r.Add(n.at(), "files of tests name one another too deeply")
		case script.Of(scriptRef(ref)) != nil:
			tests = append(tests, r.generated(n, scriptRef(ref), k["config"])...)
		default:
			for _, path := range r.paths(n.at(), ref, ".yaml", ".yml", ".json", ".jsonl", ".csv") {
				tests = append(tests, r.testFile(n.at(), path, depth)...)
			}
		}
	}
	return tests
}

func (r *reader) testFile(at, path string, depth int) (tests []test) {
	if _, err := os.Stat(path); err != nil {
		r.cannotRead(at, path, err)
		r.guessed = true // its vars are not reported as missing too
		return nil
	}
	switch extension(path) {
	case ".csv":
		return r.table(at, path)
	case ".jsonl":
		for i, line := range strings.Split(r.read(at, path), "\n") {
			if n := r.parse(golden.At(path, i+1), path, line); n.Node != nil {
				moveTo(n.Node, i+1)
				tests = append(tests, r.test(n))
			}
		}
		return tests
	}
	return r.tests(r.parse(at, path, r.read(at, path)), depth+1)
}

func moveTo(n *yaml.Node, line int) {
	n.Line = line
	for _, c := range n.Content {
		moveTo(c, line)
	}
}

// unsupportedOptions mean something to promptfoo, or to one of its providers.
var unsupportedOptions = slices.Concat([]string{"storeOutputAs", "repeat"}, unsupportedSettings, ollamaOptions, addressSettings)

func (r *reader) test(n node) test {
	if n.Node == nil || r.total > maxTotal {
		return test{}
	}
	k := r.lenient(n, "test key", []string{"assertScoringFunction", "var", "variables"},
		"id", "name", "description", "vars", "assert", "threshold", "options", "metadata", "provider", "providers", "prompts", "providerOutput")
	r.vetKeys(n, "assert", "threshold")
	options := r.lenient(k["options"], "option", unsupportedOptions, slices.Concat(modelSettings(), []string{
		"disableVarExpansion", "disableDefaultAsserts", "transform", "postprocess", "transformVars", "prefix", "suffix", "factuality", "rubricPrompt",
		"runSerially", "cache", "timeout", "timeoutMs", "maxConcurrency", "disableConversationVar",
	})...)
	t := test{
		at: n.at(), written: n, description: cmp.Or(k["description"], k["name"], k["id"]).text(), vars: r.vars(r.follow(k["vars"])), metadata: r.vars(k["metadata"]),
		provider: k["provider"], providers: k["providers"], prompts: k["prompts"], output: r.value(k["providerOutput"]),
		threshold: scalar[float64](r, k["threshold"], "a number"), grader: options["provider"],
		transform: cmp.Or(options["transform"], options["postprocess"]), factuality: options["factuality"], rubricPrompt: options["rubricPrompt"],
		transformVars: options["transformVars"], prefix: options["prefix"].text(), suffix: options["suffix"].text(),
		noExpansion: scalar[bool](r, options["disableVarExpansion"], "true or false"),
		noDefaults:  scalar[bool](r, options["disableDefaultAsserts"], "true or false"),
		settings:    options,
	}
	maps.DeleteFunc(t.settings, func(name string, _ node) bool { return name == "provider" || !slices.Contains(modelSettings(), name) })
	for _, listed := range k["assert"].items() {
		for _, a := range r.dataFile(listed).items() {
			t.assertions = append(t.assertions, r.assertion(r.referent(a), false))
		}
	}
	return t
}

func (r *reader) values(nodes map[string]node) members {
	m := members{}
	for name, n := range nodes {
		m[name] = r.typed(n)
	}
	return m
}

func (r *reader) vars(n node) vars {
	v := vars{}
	for name, value := range r.keys(n, "") {
		v[name] = cmp.Or(r.typed(value), score.Text("")) // as text, false would be true in a condition
		if isAssertKey(name) || holdsAssertions(gjson.Parse(string(v[name]))) {
			r.Add(n.atKey(name), "%s would check nothing here; assert goes beside vars, with the same indent", name)
		}
	}
	return v
}

func isAssertKey(name string) bool {
	return slices.Contains([]string{"assert", "asserts", "assertions", "__expected", "_expected"}, strings.Trim(strings.ToLower(name), " 0123456789"))
}

// holdsAssertions finds a list of them however deep it was indented.
func holdsAssertions(v gjson.Result) (found bool) {
	if v.Type != gjson.JSON {
		return false
	}
	v.ForEach(func(key, inner gjson.Result) bool {
		found = key.Str == "assert" && inner.Get("0.type").Exists() || holdsAssertions(inner)
		return !found
	})
	return found
}

func merged[M ~map[string]V, V any](under, over M) M {
	m := M{}
	maps.Copy(m, under)
	maps.Copy(m, over)
	return m
}

// over lays a test over another, but for their assertions.
func (t test) over(base test) test {
	t.vars, t.metadata, t.settings = merged(base.vars, t.vars), merged(base.metadata, t.metadata), merged(base.settings, t.settings)
	t.provider, t.providers, t.prompts = cmp.Or(t.provider, base.provider), cmp.Or(t.providers, base.providers), cmp.Or(t.prompts, base.prompts)
	t.threshold, t.grader = cmp.Or(t.threshold, base.threshold), cmp.Or(t.grader, base.grader)
	t.transform, t.factuality = cmp.Or(t.transform, base.transform), cmp.Or(t.factuality, base.factuality)
	t.rubricPrompt, t.transformVars = cmp.Or(t.rubricPrompt, base.rubricPrompt), cmp.Or(t.transformVars, base.transformVars)
	t.prefix, t.suffix = cmp.Or(t.prefix, base.prefix), cmp.Or(t.suffix, base.suffix)
	t.noExpansion, t.standIn = cmp.Or(t.noExpansion, base.noExpansion), t.standIn || base.standIn
	return t
}

// noteUnchecked tells, before any spending, of the cases that can neither pass nor fail.
func (r *reader) noteUnchecked() {
	var places []string
	for _, c := range r.suite.Cases {
		if c.Unchecked && c.Get(standInField) == "" {
			places = append(places, c.Source)
		}
	}
	if len(places) == 0 {
		return
	}
	text := "No test has an assertion, so nothing is tested: a run only shows the outputs, and exits 3."
	if len(places) < len(r.suite.Cases) {
		text = fmt.Sprintf("%s no assertion, and will run unchecked (%.200s).", words.Plural(len(places), "case has", "cases have"), strings.Join(slices.Compact(places), ", "))
	}
	r.warn(text)
}

// expand adds a case for each combination of the vars that are lists of texts.
func (r *reader) expand(t test) {
	if len(r.columns) > 0 && !slices.ContainsFunc(r.columns, func(c column) bool { return c.takes(t) }) {
		r.notice("The test at %s is for no provider and prompt, and is left out.", t.at)
		return
	}
	t.vars = r.transformVars(t)
	r.guessing = t.standIn || r.dry && t.transformVars.Node != nil
	r.guessed = r.guessed || r.guessing
	names := slices.Sorted(maps.Keys(t.vars))
	choices, count := make([][]score.Value, len(names)), 1
	for i, name := range names {
		r.names[name], choices[i] = true, []score.Value{t.vars[name]}
		if t.noExpansion == nil || !*t.noExpansion {
			choices[i] = r.choices(t.at, t.vars[name])
		}
		if count *= len(choices[i]); len(r.suite.Cases)+count > maxCases {
			r.Add(t.at, "the vars expand to more than %d cases", maxCases)
			return
		}
	}
	for n := 0; n < count && r.total <= maxTotal; n++ {
		v, rest := vars{}, n
		for i, name := range names {
			v[name], rest = choices[i][rest%len(choices[i])], rest/len(choices[i])
		}
		r.addCase(t, v, names)
	}
	if r.total > maxTotal {
		r.Add("tests", "they are larger than %d MiB once their vars are filled in", maxTotal>>20)
	}
}

var dataFiles = []string{".yaml", ".yml", ".json"}

func (r *reader) choices(at string, value score.Value) (choices []score.Value) {
	switch v := gjson.Parse(string(value)); {
	case strings.HasPrefix(v.Str, filePrefix) && strings.Contains(v.Str, "*") && !strings.Contains(v.Str, "\n"):
		for _, path := range r.paths(at, v.Str) {
			choices = append(choices, r.varFile(at, path))
		}
	case v.IsArray() && v.Get("0").Type == gjson.String:
		for _, item := range v.Array() {
			choices = append(choices, score.Value(item.Raw))
		}
	default:
		choices = append(choices, value)
	}
	return choices
}

func (r *reader) varFile(at, path string) score.Value {
	text := r.read(at, path)
	if ext := extension(path); ext == ".yaml" || ext == ".yml" {
		text = string(r.value(r.parse(at, path, text)))
	}
	return score.Text(strings.TrimSpace(text))
}

func (r *reader) addCase(t test, v vars, names []string) {
	for _, name := range names {
		switch text := gjson.Parse(string(v[name])).Str; {
		case strings.HasPrefix(text, filePrefix) && strings.Contains(strings.TrimSpace(text), "\n"):
			r.Add(t.at, "the var %s starts with %s, and has more lines than a path", name, filePrefix)
		case script.Of(text) != nil:
			v[name] = r.supplied(t, name, text, v)
		case strings.HasPrefix(text, filePrefix):
			for _, path := range r.paths(t.at, text) {
				v[name] = r.varFile(t.at, path)
			}
		case strings.HasPrefix(text, "package:"):
			r.Add(t.at, "the var %s comes from a package, which is not supported", name)
		case strings.HasSuffix(text, "\n"):
			v[name] = score.Text(strings.TrimSuffix(text, "\n"))
		}
	}
	r.resolve(t.at, v, names)
	spelt, _ := json.Marshal(json.RawMessage(members(v).json())) // one spelling, since ids are made of it
	key := score.Value(spelt)
	r.total += len(key)
	c := golden.Case{Key: string(key), Source: t.at, Threshold: t.threshold, Unchecked: len(t.assertions) == 0}
	c.Key += string(r.value(t.prompts)+r.value(t.providers)+t.output) + t.prefix + t.suffix
	for i, column := range r.columns {
		if !column.takes(t) {
			c.Add(field("skip", i), "true")
		}
	}
	if t.standIn {
		c.Add(standInField, "true")
	}
	if t.description != "" {
		c.Add("description", score.Text(t.description))
	}
	c.Add("vars", key)
	t.vars = v
	seen := &scene{test: t, key: key, prompts: r.addPrompts(&c, t), transformer: r.transformer(t.transform)}
	if r.programs || r.extensions != nil {
		c.Add(testField, members{
			"description": optionalText(t.description), "metadata": members(t.metadata).json(), "assert": describe(t.assertions), "providerOutput": t.output,
		}.json())
	}
	// These are for --where and --by. A chat is only under vars, where nothing takes it for a conversation to hold.
	for _, fields := range []vars{v, t.metadata} {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			lower := strings.ToLower(strings.TrimSpace(name))
			isChat := lower == chat.TurnsField && chat.TurnsOf(string(fields[name])) != nil || chat.Parse(string(fields[name])) != nil
			if lower != "id" && !strings.HasPrefix(lower, "assert") && !isChat {
				c.Add(name, fields[name])
			}
		}
	}
	for _, a := range t.assertions {
		c.Checks = append(c.Checks, r.check(a, seen))
	}
	r.suite.Cases = append(r.suite.Cases, c)
}
