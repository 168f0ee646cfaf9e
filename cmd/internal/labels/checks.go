package labels

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/sheet"
	"github.com/exp/exp/runner"
	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/judge"
	"github.com/exp/exp/runner/score"
)

// A check is what a suite or the settings say of one dimension.
type check struct {
	Type, Name, Metric string
	// Value is a rubric, a reference answer or topics. Field is the episode's field that holds them.
	Value score.Value
	Field string
}

func (c *check) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&c.Type)
	}
	type plain check
	return node.Decode((*plain)(c))
}

func (c check) spelt() string { return strings.ReplaceAll(strings.ToLower(c.Type), "-", "_") }

func (c check) kind() (name string, negated bool) { return strings.CutPrefix(c.spelt(), "not_") }

func (c check) dimension() string { return cmp.Or(c.Metric, c.Name, c.spelt()) }

func (c check) value() string { return gjson.Parse(string(c.Value)).String() }

// ownChecks are those that a suite's archive keeps with a case.
func ownChecks(e dataset.Episode) (own []check) {
	for _, c := range gjson.ParseBytes(e.Raw("assert")).Array() {
		own = append(own, check{c.Get("type").Str, c.Get("name").Str, c.Get("metric").Str, score.Value(c.Get("value").Raw), c.Get("field").Str})
	}
	return own
}

// suiteChecks lists the checks for every case, if the suite's file is still there, and then each case's own without their values.
func suiteChecks(a *results.Archive) ([]check, error) {
	var file struct {
		Assert      []check
		DefaultTest struct{ Assert []check } `yaml:"defaultTest"`
	}
	if o, err := runner.OptionsOf(a.Source()); err == nil && o.Suite != nil {
		text, _ := os.ReadFile(config.Join(o.Dir, o.Suite.File))
		_ = yaml.Unmarshal(text, &file) // without it, a check goes by its name
	}
	all := slices.Concat(file.Assert, file.DefaultTest.Assert)
	episodes, err := dataset.Open(a.Path(results.EpisodesFile))
	if err != nil {
		return nil, err
	}
	defer episodes.Close()
	for i := range episodes.Len() {
		e, err := episodes.At(i)
		if err != nil {
			return nil, err
		}
		for _, c := range ownChecks(e) {
			c.Value, c.Field = "", ""
			if !slices.Contains(all, c) {
				all = append(all, c)
			}
		}
	}
	return all, nil
}

// checkGrader has a question for each of a scorer's dimensions that is a judge's opinion.
func checkGrader(a *results.Archive, s results.Scorer, settings *config.Config) (j *grader, err error) {
	j = newGrader(&a.Manifest, s)
	var known []check
	switch {
	case a.Manifest.Questions.Cases:
		known, err = suiteChecks(a)
	case a.Manifest.Kind == results.Traces:
		known = j.watch(settings)
	}
	if j.rubric != nil || s.Relative || a.Manifest.Kind == results.Traces && hidesText(s, settings) {
		return j, nil
	}
	for _, d := range s.Dimensions {
		isRollUp := d.Name == results.Overall && len(s.Dimensions) > 1 || slices.ContainsFunc(s.Dimensions, func(item results.Dimension) bool { return item.Parent == d.Name })
		if !isRollUp && d.Bounded() && d.Step > 0 {
			j.ask(d, known)
		}
	}
	return j, err
}

// watch finds a scorer of traces in the settings. A rubric counts only if it still has the scorer's dimensions.
func (j *grader) watch(settings *config.Config) (known []check) {
	note := func(scope config.Scope) {
		known = append(known, check{Type: scope.Check.Type, Name: cmp.Or(scope.Check.Name, scope.Name), Value: scope.Check.Value})
	}
	for _, g := range settings.Guardrails {
		note(g.Scope)
	}
	for _, m := range settings.Monitors {
		if m.Prompt != "" {
			m.Check = score.Spec{Type: "llm_rubric", Value: score.Text(withHeadings(m.Prompt))}
		}
		note(m.Scope)
		if m.Rubric == "" {
			continue
		}
		r, err := judge.FindRubric(m.Rubric, m.Rubric, func(path string) ([]byte, error) { return os.ReadFile(settings.Path(path)) })
		if err == nil && j.rubric == nil && cmp.Or(m.Name, r.Name) == j.Name && slices.Equal(judge.New(r).Dimensions, j.Dimensions) {
			j.withRubric(r)
		}
	}
	return known
}

var placeholder = regexp.MustCompile(`\{ *[\pL_][\pL\pN_.-]* *\}`)

// withHeadings calls what a monitor's prompt names by its heading on the sheet.
func withHeadings(prompt string) string {
	return placeholder.ReplaceAllStringFunc(prompt, func(match string) string {
		name := strings.Trim(match, "{ }")
		switch name {
		case "inputs":
			return "the background"
		case "output":
			name = subject
		}
		return "“" + strings.ReplaceAll(name, "_", " ") + "”"
	})
}

// hidesText reports a guardrail that judges something else than the output which its traces hold.
func hidesText(s results.Scorer, settings *config.Config) bool {
	return slices.ContainsFunc(settings.Guardrails, func(g config.Guardrail) bool {
		name := cmp.Or(g.Name, check{Type: g.Check.Type, Name: g.Check.Name}.dimension())
		return name == s.Name && (g.Action != results.Flag || cmp.Or(g.On, "output") != "output")
	})
}

// ask adds the question for a dimension, unless rules decide it or another dimension has the question.
func (j *grader) ask(d results.Dimension, known []check) {
	name := strings.TrimSuffix(d.Name, score.PassSuffix)
	behind := slices.DeleteFunc(slices.Clone(known), func(c check) bool { return c.dimension() != name && c.dimension() != d.Name })
	if len(behind) == 0 {
		behind = []check{{Type: name}}
	}
	c := behind[0]
	kind, negated := c.kind()
	q, judged := checks.QuestionOf(kind)
	_, builtIn := checks.Method(kind)
	mixed := slices.ContainsFunc(behind, func(other check) bool { return other.spelt() != c.spelt() })
	if mixed || builtIn && (!judged || q.Share == (d.Scale == results.PassFail)) {
		return
	}
	asked := sheet.Question{Name: d.Name, Text: strings.TrimSpace(q.Text + "\n" + c.value())}
	reversed := judged && (negated || q.Fault && c.Metric != "")
	if opposite, ok := strings.CutPrefix(d.Name, "not_"); ok && reversed {
		// One question for both keeps from people which answer the case expects.
		j.mirrors[d.Name], asked.Name, reversed = opposite, opposite, false
	}
	switch {
	case q.Share:
		asked.Choices = shares(reversed)
	case d.Scale != results.PassFail:
		asked.Choices = steps(d.Scale)
	case judged:
		asked.Choices = yesNo(reversed)
	default:
		asked.Text, asked.Choices = fmt.Sprintf("Does the text pass the check %q?", name), yesNo(d.Better == results.Lower)
		// A sheet that asked the check's own question may mean the opposite by "yes".
		asked.Choices[0].Text, asked.Choices[1].Text = "It passes", "It fails"
	}
	if len(asked.Choices) > 0 && !slices.ContainsFunc(j.questions, func(other sheet.Question) bool { return other.Name == asked.Name }) {
		j.questions = append(j.questions, asked)
	}
}

// choice puts the dimension's own value in the cell, so that a label can be read without its check.
func choice(value float64, reversed bool, keys, text string) sheet.Choice {
	if reversed {
		value = 1 - value
	}
	return sheet.Choice{Cell: fmt.Sprint(value), Value: value, Keys: keys, Text: text}
}

func yesNo(reversed bool) []sheet.Choice {
	return []sheet.Choice{choice(1, reversed, "y", "Yes"), choice(0, reversed, "n", "No")}
}

func shares(reversed bool) (choices []sheet.Choice) {
	for i, text := range []string{"None", "About a quarter", "About half", "About three quarters", "All"} {
		choices = append(choices, choice(float64(i)/4, reversed, fmt.Sprint(i+1), text))
	}
	return choices
}

// steps offers each level of a scale that has no anchors, unless they are too many to choose from.
func steps(s results.Scale) (choices []sheet.Choice) {
	const most = 100
	count := results.Round((s.Max - s.Min) / s.Step)
	for i := 0.0; i <= count && count <= most; i++ {
		value := results.Round(s.Min + i*s.Step)
		choices = append(choices, choice(value, false, fmt.Sprint(value), ""))
	}
	return choices
}
