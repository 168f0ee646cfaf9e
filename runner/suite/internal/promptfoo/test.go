package promptfoo

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

type test struct {
	at, description string
	vars, metadata  vars
	assertions      []assertion
	threshold       *float64
	// Each is the zero node unless the test has that option.
	grader, transform, factuality, rubricPrompt node
	// Each is nil unless the test sets it.
	noExpansion, noDefaults *bool
}

func (r *reader) readTests(root, defaultTest, listed node) {
	base := r.test(defaultTest, modelSettings()...)
	var tests []test
	for _, n := range listed.items() {
		if n.text() == "" {
			tests = append(tests, r.test(n))
			continue
		}
		for _, path := range r.paths(n.at(), n.text(), ".yaml", ".yml", ".json", ".jsonl", ".csv") {
			tests = append(tests, r.testFile(n.at(), path)...)
		}
	}
	if listed.Node == nil {
		tests = []test{{at: root.at()}}
	} else if len(tests) == 0 {
		r.Add(listed.at(), "there are no tests")
	}
	for _, a := range base.assertions {
		r.suite.Shared += a.String()
	}
	for _, t := range tests {
		r.expand(t.over(base))
	}
}

func (r *reader) testFile(at, path string) (tests []test) {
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
	default:
		for _, n := range r.parse(at, path, r.read(at, path)).items() {
			tests = append(tests, r.test(n))
		}
	}
	return tests
}

func moveTo(n *yaml.Node, line int) {
	n.Line = line
	for _, c := range n.Content {
		moveTo(c, line)
	}
}

// unsupportedOptions mean something to promptfoo, or to one of its providers.
var unsupportedOptions = []string{
	"transformVars", "prefix", "suffix", "storeOutputAs", "repeat", "mcp", "functionToolCallbacks", "num_ctx", "safetySettings", "output_format",
}

// test also accepts some further options.
func (r *reader) test(n node, further ...string) test {
	if n.Node == nil || r.total > maxTotal {
		return test{}
	}
	k := r.lenient(n, "test key", []string{"provider", "providers", "prompts", "providerOutput", "assertScoringFunction", "var", "variables"},
		"id", "name", "description", "vars", "assert", "threshold", "options", "metadata")
	r.vetKeys(n, "assert", "threshold")
	options := r.lenient(k["options"], "option", slices.Concat(unsupportedOptions, modelSettings(), addressSettings), slices.Concat(further, []string{
		"provider", "disableVarExpansion", "disableDefaultAsserts", "transform", "postprocess", "factuality", "rubricPrompt",
		"runSerially", "cache", "timeout", "timeoutMs", "maxConcurrency",
	})...)
	t := test{
		at: n.at(), description: cmp.Or(k["description"], k["name"], k["id"]).text(), vars: r.vars(r.follow(k["vars"])), metadata: r.vars(k["metadata"]),
		threshold: scalar[float64](r, k["threshold"], "a number"), grader: options["provider"],
		transform: cmp.Or(options["transform"], options["postprocess"]), factuality: options["factuality"], rubricPrompt: options["rubricPrompt"],
		noExpansion: scalar[bool](r, options["disableVarExpansion"], "true or false"),
		noDefaults:  scalar[bool](r, options["disableDefaultAsserts"], "true or false"),
	}
	for _, a := range k["assert"].items() {
		t.assertions = append(t.assertions, r.assertion(r.referent(a), false))
	}
	return t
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

// over lays a test over the default one, whose assertions come first.
func (t test) over(base test) test {
	merge := func(under, over vars) vars {
		v := vars{}
		maps.Copy(v, under)
		maps.Copy(v, over)
		return v
	}
	t.vars, t.metadata = merge(base.vars, t.vars), merge(base.metadata, t.metadata)
	t.threshold, t.grader = cmp.Or(t.threshold, base.threshold), cmp.Or(t.grader, base.grader)
	t.transform, t.factuality = cmp.Or(t.transform, base.transform), cmp.Or(t.factuality, base.factuality)
	t.rubricPrompt = cmp.Or(t.rubricPrompt, base.rubricPrompt)
	t.noExpansion = cmp.Or(t.noExpansion, base.noExpansion, new(false))
	if t.noDefaults == nil || !*t.noDefaults {
		t.assertions = slices.Concat(base.assertions, t.assertions)
	}
	return t
}

// expand adds a case for each combination of the vars that are lists of texts.
func (r *reader) expand(t test) {
	names := slices.Sorted(maps.Keys(t.vars))
	choices, count := make([][]score.Value, len(names)), 1
	for i, name := range names {
		r.names[name], choices[i] = true, []score.Value{t.vars[name]}
		if !*t.noExpansion {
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

// textFiles are the sorts of file that a var may be read from.
var textFiles = []string{".txt", ".md", ".json", ".jsonl", ".yaml", ".yml", ".csv", ".html", ".xml", ".j2", ".sql", ".diff", ".patch", ".log"}

var dataFiles = []string{".yaml", ".yml", ".json"}

func (r *reader) choices(at string, value score.Value) (choices []score.Value) {
	switch v := gjson.Parse(string(value)); {
	case strings.HasPrefix(v.Str, filePrefix) && strings.Contains(v.Str, "*") && !strings.Contains(v.Str, "\n"):
		for _, path := range r.paths(at, v.Str, textFiles...) {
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
		case strings.HasPrefix(text, filePrefix):
			for _, path := range r.paths(t.at, text, textFiles...) {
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
	c := golden.Case{Key: string(key), Source: t.at, Threshold: t.threshold}
	if t.description != "" {
		c.Add("description", score.Text(t.description))
	}
	c.Add("vars", key)
	t.vars = v
	seen := &scene{test: t, key: key, prompts: r.addPrompts(&c, v), transformer: r.transformer(t.transform)}
	if r.programs {
		c.Add(testField, members{"description": optionalText(t.description), "metadata": members(t.metadata).json(), "assert": describe(t.assertions)}.json())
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
