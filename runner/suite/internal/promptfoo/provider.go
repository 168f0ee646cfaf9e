package promptfoo

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/internal/script"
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

// readTargets makes a target of each provider with each prompt.
func (r *reader) readTargets(listed, defaultOptions node) {
	// promptfoo lays a test's options over the settings of its provider.
	overrides := r.keys(defaultOptions, "")
	maps.DeleteFunc(overrides, func(name string, _ node) bool { return name == "provider" || !slices.Contains(modelSettings(), name) })
	var nodes []node
	for _, n := range listed.items() {
		nodes = append(nodes, r.providerFile(n).items()...)
	}
	taken := map[string]int{}
	for _, n := range nodes {
		p := r.provider(n, overrides)
		if p.program != nil && len(overrides) > 0 {
			r.Add(defaultOptions.at(), "a model's settings under options are not supported for %s", p.id)
		}
		if p.model != nil && p.model.embeds {
			r.Add(n.at(), "%s writes no text", p.id)
		}
		if p.transformer != nil {
			r.suite.Shared += fmt.Sprintln(p.transformer.source, p.transformer.Files)
		}
		r.chats, r.programs = r.chats || p.model != nil, r.programs || p.program != nil
		r.prompted = r.prompted || p.program == nil
		before := len(r.suite.Targets)
		for i, prompt := range r.prompts {
			if len(p.prompts) > 0 && !slices.ContainsFunc(p.prompts, prompt.isNamed) {
				continue
			}
			var name []string
			if len(nodes) > 1 {
				name = append(name, cmp.Or(p.label, p.id))
			}
			if len(r.prompts) > 1 {
				name = append(name, cmp.Or(prompt.label, fmt.Sprintf("prompt-%d", i+1)))
			}
			own := p
			if p.model != nil && prompt.config.Node != nil {
				own = r.provider(n, r.modelKeys(prompt.config), overrides)
			}
			t := r.target(own, i)
			t.Name = strings.Join(name, "/")
			if taken[t.Name]++; taken[t.Name] > 1 {
				t.Name += fmt.Sprintf("-%d", taken[t.Name])
			}
			r.suite.Targets = append(r.suite.Targets, t)
		}
		if len(r.suite.Targets) == before && len(p.prompts) > 0 {
			r.Add(n.at(), "none of the provider's prompts is the label of one")
		}
	}
}

func (r *reader) target(p provider, index int) golden.Target {
	prompt := r.prompts[index]
	a := asker{p, prompt, index, r.value(prompt.config)}
	t := golden.Target{
		Label: fmt.Sprintf("%.40s", strings.Join(strings.Fields(prompt.text), " ")), Template: template(index),
		Around: a.around, Treat: a.treat, Program: p.definition + prompt.definition,
	}
	r.echoes = r.echoes || p.model == nil || p.transformer != nil || p.model.rewrites()
	switch {
	case p.model != nil:
		t.Model, t.Tools, t.Body, t.Responses = &p.model.Model, p.model.tools, p.model.body, p.model.responses
		t.Program += p.model.system
	case p.program == nil && prompt.function == nil:
		t.Output, t.Free = field(echo, index), true
	}
	return t
}

// providerFile reads a YAML or JSON file of providers. Any other node stands for itself.
func (r *reader) providerFile(n node) node {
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
		k = r.lenient(n, "provider key", slices.Concat(modelSettings(), addressSettings, []string{"env", "inputs"}), "id", "label", "config", "transform", "delay", "prompts")
	}
	if !id.is(yaml.ScalarNode) {
		id = cmp.Or(k["id"], n)
	}
	p := provider{id: id.text(), label: k["label"].text(), transformer: r.transformer(k["transform"]), prompts: k["prompts"].items()}
	settings := r.providerFile(k["config"])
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
		r.graders[key] = r.readGrader(r.providerFile(n), embeds, own.Node != nil)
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
	if k := r.keys(n.only(yaml.MappingNode), ""); k["text"].Node != nil || k["embedding"].Node != nil {
		r.keys(n, "sort of grader", "text", "embedding")
		n = k["text"]
		if embeds {
			n = k["embedding"]
		}
	}
	if n.Node == nil {
		return grader{}
	}
	p := r.provider(n)
	if p.transformer != nil {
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
