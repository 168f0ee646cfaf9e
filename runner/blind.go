package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/runner/dataset"
)

// taskFields are the usual names of what a pipeline is asked. Showing the judge
// every field would also show it old outputs, scores and the names of models.
var taskFields = []string{
	"question", "prompt", "instruction", "instructions", "task", "query", "input", "inputs",
	"context", "contexts", "document", "documents", "topic",
}

// context returns the stage's Context such that it gives away none of the stored
// outputs. With findTask, a judge that would be shown nothing is shown the task.
func (d *Draft) context(stage Stage, data *dataset.Set, outputs []string, findTask bool) ([]string, error) {
	stage.Field = ""
	rubric, err := d.rubric(stage, data)
	if err != nil {
		return nil, err
	}
	reveals := func(field string) bool {
		return slices.ContainsFunc(outputs, func(output string) bool { return within(field, output) || within(output, field) })
	}
	if i := slices.IndexFunc(d.Context, reveals); i >= 0 {
		return nil, fmt.Errorf("--context %s would show the judge a stored output that is being compared", d.Context[i])
	}
	fields := rubric.Context
	switch {
	case fields != nil && !slices.ContainsFunc(fields, reveals), fields == nil && !findTask:
		return stage.Context, nil
	case fields == nil:
		if fields, err = d.task(data, reveals); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(append([]string{}, fields...), func(f string) bool { return reveals(f) || requireSome(data, f) != nil }), nil
}

// task names the fields that say what was asked: those that the prompts use,
// else those with a usual name, else the only one that is left.
func (d *Draft) task(data *dataset.Set, reveals func(string) bool) ([]string, error) {
	var used []string
	for _, step := range slices.Concat(d.A.Steps, d.B.Steps) {
		t, err := d.template(step)
		if err != nil {
			return nil, err
		}
		used = append(used, without(t.Names(), step.Vars)...)
	}
	if slices.Sort(used); len(used) > 0 {
		return slices.Compact(used), nil
	}
	first, err := data.At(0)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(first.Fields(), func(f string) bool { return reveals(f) || sameField(f, "id") })
	usual := slices.DeleteFunc(slices.Clone(taskFields), func(f string) bool { return reveals(f) || requireSome(data, f) != nil })
	switch {
	case len(usual) > 0:
		return usual, nil
	case len(others) > 1:
		return nil, fmt.Errorf("the judge needs to see the task; name its field with --context, from: %s", strings.Join(others, ", "))
	}
	return others, nil
}

// sameField compares two names as episodes do.
func sameField(x, y string) bool { return dataset.New("", map[string]string{x: "-"}).Has(y) }

// within reports whether a dotted path is another, or lies inside it.
func within(path, outer string) bool {
	parts, n := strings.Split(path, "."), strings.Count(outer, ".")+1
	return len(parts) >= n && sameField(strings.Join(parts[:n], "."), outer)
}
