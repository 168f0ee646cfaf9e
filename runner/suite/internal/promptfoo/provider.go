package promptfoo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

const echo = "echo"

// A provider is a model, a program or echo. One that is refused is like echo.
type provider struct {
	id, label string
	model     *model
	program   responder
	// definition is how a program is called, without the environment filled in.
	definition string
	// files has the hash of a script.
	files map[string]string
	// transformer is nil unless it has a transform.
	transformer *function
	// prompts, if there are any, are the labels of the only ones that it takes.
	prompts []node
}

// A column is what a target is made of.
type column struct {
	asker
	// variant is that of the tests that it is for.
	variant string
	// own marks a test's own provider, which stands in for all that are listed.
	own bool
}

func (p provider) isNamed(given node) bool {
	return isNamed(given, p.label, p.id, scriptRef(p.id)) || scriptRef(p.id) == scriptRef(given.text())
}

func (c column) takes(t test) bool {
	allows := func(list node, fits func(node) bool) bool {
		return list.Node == nil || slices.ContainsFunc(list.items(), fits)
	}
	return t.variant == c.variant && allows(t.prompts, c.prompt.isNamed) && (c.own || allows(t.providers, c.isNamed))
}

// readTargets makes a target of each provider with each prompt, if some test is for it. Tests
// with a provider or settings of their own get targets of their own.
func (r *reader) readTargets(listed node, tests []test) {
	var nodes []node
	for _, n := range listed.items() {
		nodes = append(nodes, r.dataFile(n).items()...)
	}
	r.listed = nodes
	var all []column
	read := map[string]bool{}
	for _, t := range tests {
		switch {
		case read[t.variant]:
		case t.output != "":
			all = append(all, r.columnsOf(t, func(...map[string]node) provider { return givenOutput })...)
		case t.provider.Node != nil:
			r.notice("%s: a test's provider makes its output, in place of those listed. A grader goes under options.", t.provider.at())
			all = append(all, r.columnsOf(t, r.providerAt(r.dataFile(t.provider)))...)
		default:
			for _, n := range nodes {
				all = append(all, r.columnsOf(t, r.providerAt(n))...)
			}
		}
		read[t.variant] = true
	}
	r.vetFilters(tests, all)
	r.columns = slices.DeleteFunc(all, func(c column) bool { return !slices.ContainsFunc(tests, c.takes) })
	if len(r.columns) == 0 && len(tests) > 0 && len(nodes) > 0 && len(r.prompts) > 0 {
		r.Add(r.path, "no test is for any provider and prompt")
	}
	taken := map[string]int{}
	for i, c := range r.columns {
		var name []string
		if len(nodes) > 1 || len(read) > 1 {
			name = append(name, cmp.Or(c.label, c.id))
		}
		if len(r.prompts) > 1 {
			name = append(name, cmp.Or(c.prompt.label, fmt.Sprintf("prompt-%d", c.index+1)))
		}
		t := r.target(c.asker)
		t.Name, t.Skip = strings.Join(name, "/"), field("skip", i)
		t.Apart = !slices.ContainsFunc(tests, func(t test) bool { return len(t.assertions) > 0 && c.takes(t) && r.columns[0].takes(t) })
		if taken[t.Name]++; taken[t.Name] > 1 {
			t.Name += fmt.Sprintf("-%d", taken[t.Name])
		}
		r.suite.Targets = append(r.suite.Targets, t)
	}
}

// listedAs finds a provider by its id, or else its label. A grader that is named so has its settings and address.
func (r *reader) listedAs(name string) node {
	for _, key := range []string{"id", "label"} {
		for _, n := range slices.Backward(r.listed) {
			if name != "" && r.keys(n.ifMapping(), "")[key].text() == name {
				return n
			}
		}
	}
	return node{}
}

// A providerWith lays further settings over a provider's own.
type providerWith func(further ...map[string]node) provider

func (r *reader) providerAt(n node) providerWith {
	return func(further ...map[string]node) provider {
		p := r.provider(n, further...)
		if p.model != nil && p.model.embeds {
			r.Add(n.at(), "%s writes no text", p.id)
		}
		if len(p.prompts) > 0 && !slices.ContainsFunc(r.prompts, p.takes) {
			r.Add(n.at(), "none of the provider's prompts is the label of one")
		}
		return p
	}
}

func (p provider) takes(prompt prompt) bool {
	return len(p.prompts) == 0 || slices.ContainsFunc(p.prompts, prompt.isNamed)
}

// givenOutput answers with a test's providerOutput.
var givenOutput = provider{id: "providerOutput", program: func(_ context.Context, q question) (score.Value, results.Program, error) {
	return members{"output": score.Value(gjson.Get(string(q.context), "test.providerOutput").Raw), "cost": "0"}.json(), results.Program{}, nil
}}

// columnsOf lays a test's settings over those of a prompt and a provider, as promptfoo does.
func (r *reader) columnsOf(t test, with providerWith) (columns []column) {
	p := with(t.settings)
	if p.transformer != nil {
		r.suite.Shared += fmt.Sprintln(p.transformer.source, p.transformer.Files)
	}
	for i, prompt := range r.prompts {
		a := asker{p, prompt, i, r.value(prompt.config)}
		if p.model != nil && prompt.config.Node != nil {
			a.provider = with(r.modelKeys(prompt.config, p.model.service), t.settings)
		} else if len(t.settings) > 0 {
			config := membersOf(a.promptConfig)
			maps.Copy(config, r.values(t.settings))
			a.promptConfig = config.json()
		}
		if p.takes(prompt) {
			columns = append(columns, column{a, t.variant, t.provider.Node != nil || t.output != ""})
		}
	}
	return columns
}

// vetFilters refuses a name that fits nothing, since its test would be left out unseen.
func (r *reader) vetFilters(tests []test, columns []column) {
	if len(r.prompts) == 0 { // they were refused, so there is no column to look in
		return
	}
	for _, t := range tests {
		for _, n := range t.prompts.items() {
			if !n.is(yaml.ScalarNode) {
				r.Add(n.at(), "a test's prompts are labels; write the prompt itself under the config's prompts")
			} else if !slices.ContainsFunc(r.prompts, func(p prompt) bool { return p.isNamed(n) }) {
				r.Add(n.at(), "no prompt has the label or id %.60q", n.text())
			}
		}
		for _, n := range t.providers.items() {
			if !slices.ContainsFunc(columns, func(c column) bool { return c.own || c.isNamed(n) }) {
				r.Add(n.at(), "no provider has the label or id %.60q", n.text())
			}
		}
	}
}

func (r *reader) target(a asker) golden.Target {
	p, prompt, index := a.provider, a.prompt, a.index
	r.chats, r.programs = r.chats || p.model != nil, r.programs || p.program != nil
	r.prompted = r.prompted || p.program == nil
	t := golden.Target{
		Label: fmt.Sprintf("%.40s", strings.Join(strings.Fields(prompt.text), " ")), Template: template(index),
		Around: a.around, Treat: a.treat, Program: p.definition + prompt.definition,
	}
	r.echoes = r.echoes || r.extensions != nil || p.model == nil || p.transformer != nil || p.model.rewrites()
	switch {
	case p.model != nil:
		t.Model, t.Tools, t.Body, t.Responses = &p.model.Model, p.model.tools, p.model.body, p.model.responses
		t.TakeCutOff = true
		t.Beside = p.model.system
		t.Program += p.model.system
	case p.program == nil && prompt.function == nil:
		t.Output, t.Free = field(echo, index), true
	}
	return t
}

// dataFile reads a YAML or JSON file. Any other node stands for itself.
func (r *reader) dataFile(n node) node {
	if strings.HasPrefix(n.text(), filePrefix) && slices.Contains(dataFiles, extension(n.text())) {
		return r.follow(n)
	}
	return n
}

// provider lays further settings over a model's own.
func (r *reader) provider(n node, further ...map[string]node) provider {
	id, k := n, map[string]node{}
	if !n.is(yaml.ScalarNode) {
		if len(n.Content) == 2 && n.Content[1].Kind == yaml.MappingNode && n.Content[0].Value != "config" { // ID: {config: ...}
			id, n = n.child(n.Content[0]), n.child(n.Content[1])
		}
		k = r.lenient(n, "provider key", slices.Concat(addressSettings, []string{"env", "inputs"}), "id", "label", "config", "transform", "delay", "prompts")
	}
	if !id.is(yaml.ScalarNode) {
		id = cmp.Or(k["id"], n)
	}
	p := provider{id: id.text(), label: k["label"].text(), transformer: r.transformer(k["transform"]), prompts: k["prompts"].items()}
	settings := r.dataFile(k["config"])
	scheme, _, _ := strings.Cut(p.id, ":")
	switch {
	case p.id == echo:
	case scheme == "http", scheme == "https", strings.HasPrefix(p.id, "{{") && r.keys(settings, "")["body"].Node != nil:
		r.readHTTP(&p, id, settings)
	case scheme == "exec":
		r.readCommand(&p, id, settings)
	case script.Of(scriptRef(p.id)) != nil:
		r.readScript(&p, id, settings)
	default:
		p.id = r.fixed(id.at(), p.id)
		p.model = r.model(id.at(), p.id, settings, further)
	}
	return p
}

// A grader is a model's role, or a program. The zero one is the usual role.
type grader struct {
	role string
	provider
}

type graderKey struct {
	*yaml.Node
	embeds bool
}

// grader is an assertion's own provider, or else its test's.
func (r *reader) grader(own, tests node, embeds bool) grader {
	n := cmp.Or(own, tests)
	key := graderKey{n.Node, embeds}
	if _, known := r.graders[key]; !known {
		r.graders[key] = r.readGrader(r.dataFile(n), embeds, own.Node != nil)
	}
	return r.graders[key]
}

// role is for a type that only a model can grade.
func (r *reader) role(a assertion, own, tests node, embeds bool) string {
	g := r.grader(own, tests, embeds)
	if g.program != nil {
		r.Add(a.Source, "%s cannot grade %s; a program can grade llm-rubric and g-eval", g.id, a.Type)
	}
	return g.role
}

func (r *reader) readGrader(n node, embeds, own bool) grader {
	if k := r.keys(n.ifMapping(), ""); k["text"].Node != nil || k["embedding"].Node != nil {
		r.keys(n, "sort of grader", "text", "embedding")
		n = k["text"]
		if embeds {
			n = k["embedding"]
		}
	}
	if n.Node == nil {
		return grader{}
	}
	listed := r.listedAs(n.text())
	p := r.provider(cmp.Or(listed, n))
	if p.transformer != nil && listed.Node == nil {
		r.Add(n.at(), "a grader's transform is not supported")
	}
	if p.program != nil && (own || !embeds) {
		return grader{provider: p}
	}
	if p.model == nil || p.model.embeds != embeds {
		if p.id == echo || p.model != nil && (own || !embeds) {
			r.Add(n.at(), "%s cannot grade this type of assertion", p.id)
		}
		return grader{}
	}
	m := p.model.Model
	if !embeds {
		m.Temperature = cmp.Or(m.Temperature, new(0.0))
	}
	// The name outlives a change in the order of the tests.
	settings, _ := json.Marshal(m) // its numbers are finite
	role := tagged("grader", settings)
	r.suite.Graders[role] = m
	return grader{role: role}
}

func tagged(name string, content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%s-%x", name, sum[:4])
}
