package inputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/runner/config"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
)

// taskFields are the usual names of what a pipeline is asked. Showing the judge
// every field would also show it old outputs, scores and the names of models.
var taskFields = []string{
	"question", "prompt", "instruction", "instructions", "task", "query", "input", "inputs",
	"context", "contexts", "document", "documents", "topic",
}

// JudgeContext returns the fields to show a stage's judge, which give away none of the stored
// outputs. If promptFields is set, a judge that would be shown nothing is shown the task.
func (r *Reader) JudgeContext(stage config.Stage, data *dataset.Set, outputs []string, promptFields func() ([]string, error)) ([]string, error) {
	stage.Field = ""
	rubric, err := r.rubric(stage, data)
	if err != nil {
		return nil, err
	}
	reveals := func(field string) bool {
		return slices.ContainsFunc(outputs, func(output string) bool { return within(field, output) || within(output, field) })
	}
	if i := slices.IndexFunc(r.source.Context, reveals); i >= 0 {
		return nil, fmt.Errorf("--context %s would show the judge a stored output that is being compared", r.source.Context[i])
	}
	fields := rubric.Context
	switch {
	case fields != nil && !slices.ContainsFunc(fields, reveals), fields == nil && promptFields == nil:
		return stage.Context, nil
	case fields == nil:
		if fields, err = taskOf(data, reveals, promptFields); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(append([]string{}, fields...), func(f string) bool { return reveals(f) || RequireSome(data, f) != nil }), nil
}

// taskOf names the fields that say what was asked: those that the prompts use,
// else those with a usual name, else the only one that is left.
func taskOf(data *dataset.Set, reveals func(string) bool, promptFields func() ([]string, error)) ([]string, error) {
	used, err := promptFields()
	conversation := chat.FieldOf(data)
	if err != nil || len(used) > 0 {
		if conversation != "" && slices.Contains(used, chat.InputField) {
			used = append(used, conversation)
		}
		return slices.Compact(slices.Sorted(slices.Values(used))), err
	}
	first, err := data.At(0)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(first.Fields(), func(f string) bool { return reveals(f) || SameField(f, "id") })
	usual := slices.DeleteFunc(slices.Clone(taskFields), func(f string) bool { return reveals(f) || RequireSome(data, f) != nil })
	switch {
	case conversation != "" && !slices.Contains(usual, conversation):
		return append(usual, conversation), nil
	case len(usual) > 0:
		return usual, nil
	case len(others) > 1:
		return nil, fmt.Errorf("the judge needs to see the task; name its field with --context, from: %s", strings.Join(others, ", "))
	}
	return others, nil
}

// SameField compares two names as episodes do.
func SameField(x, y string) bool { return dataset.New("", map[string]string{x: "-"}).Has(y) }

// within reports whether a dotted path is another, or lies inside it.
func within(path, outer string) bool {
	parts, n := strings.Split(path, "."), strings.Count(outer, ".")+1
	return len(parts) >= n && SameField(strings.Join(parts[:n], "."), outer)
}

// WithinAny reports whether a dotted path is one of some fields, or lies inside one.
func WithinAny(path string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return within(path, field) })
}
