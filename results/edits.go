package results

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results/words"
)

// An Edit is one thing that changed between two runs.
type Edit struct {
	What string `json:"what"`
	// Before and After are short values, and empty where a run lacks the thing.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Lines is the unified diff of a text, without the header.
	Lines []string `json:"lines,omitempty"`
}

func edits(a, b run) []Edit {
	list := []Edit{}
	x, y := a.facts(), b.facts()
	for _, what := range keysOf(x, y) {
		if x[what] != y[what] {
			list = append(list, Edit{What: what, Before: x[what], After: y[what]})
		}
	}
	return append(list, textEdits(a.Manifest.Inputs, b.Manifest.Inputs)...)
}

func keysOf(x, y map[string]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(x)), maps.Keys(y)))))
}

// facts spells all that may explain a difference, but for long texts.
func (r run) facts() map[string]string {
	m := r.Source()
	facts := map[string]string{
		"name":    m.Name,
		"dataset": fmt.Sprintf("%s (%s, %.8s)", m.Dataset.Name, words.Plural(m.Dataset.Episodes, "episode", "episodes"), m.Dataset.Hash),

		"--repeats": strconv.Itoa(m.Repeats),
		"--seed":    strconv.FormatUint(m.Seed, 10),
	}
	if m.Below != nil {
		facts["--below"] = strings.TrimPrefix(fmt.Sprint(m.BelowOn, "=", *m.Below), "=")
	}
	if m.Git != nil {
		facts["commit"] = fmt.Sprintf("%.10s", m.Git.Commit)
		if m.Git.Dirty {
			facts["commit"] += " with uncommitted changes"
		}
	}
	for _, model := range r.report.Models {
		facts["model for "+model.Role] = r.Manifest.Models[model.Role].Spelt()
		facts["model served for "+model.Role] = strings.Join(model.Served, ", ")
	}
	options := gjson.ParseBytes(m.Options)
	for _, name := range []string{"stage", "through", "context", "where", "episodes"} {
		facts["--"+name] = options.Get(name).String()
	}
	// Older archives have these two among their flags, spelt the same way.
	facts["--suite"] = options.Get("suite|@ugly").Raw
	var rubrics []string
	for _, rubric := range options.Get("rubrics").Array() {
		rubrics = append(rubrics, rubric.Str)
	}
	facts["--rubrics"] = strings.Join(rubrics, "\n")
	for name, value := range options.Get("flags").Map() {
		facts["--"+name] = value.String()
	}
	return facts
}

// Spelt is the model with its settings.
func (m Model) Spelt() string {
	var settings []string
	if m.Temperature != nil {
		settings = append(settings, fmt.Sprint("temperature ", *m.Temperature))
	}
	if m.Effort != "" {
		settings = append(settings, "effort "+m.Effort)
	}
	if m.MaxTokens > 0 {
		settings = append(settings, fmt.Sprint("max_tokens ", m.MaxTokens))
	}
	if len(settings) == 0 {
		return m.String()
	}
	return m.String() + " (" + strings.Join(settings, ", ") + ")"
}

// textEdits takes one text that went and one that came for the same text under a new name.
func textEdits(x, y map[string]string) []Edit {
	var list []Edit
	var gone, added []string
	for _, name := range keysOf(x, y) {
		before, was := x[name]
		after, is := y[name]
		switch {
		case !is:
			gone = append(gone, name)
		case !was:
			added = append(added, name)
		case before != after:
			list = append(list, Edit{What: name, Lines: LineDiff(before, after)})
		}
	}
	if len(gone) == 1 && len(added) == 1 {
		return append(list, Edit{"input", gone[0], added[0], LineDiff(x[gone[0]], y[added[0]])})
	}
	if len(gone)+len(added) > 0 {
		list = append(list, Edit{What: "inputs", Before: strings.Join(gone, ", "), After: strings.Join(added, ", ")})
	}
	return list
}

// LineDiff gives the lines of a unified diff, without its header.
func LineDiff(before, after string) []string {
	const header, context = 2, 1
	before, after = strings.TrimSuffix(before, "\n")+"\n", strings.TrimSuffix(after, "\n")+"\n"
	text, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), context)
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if err != nil || len(lines) <= header {
		return nil
	}
	return lines[header:]
}
