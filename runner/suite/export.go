package suite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

var inputKeys = slices.Concat(fieldname.Input, fieldname.CaseInput)

// fieldNames says which fields of a dataset hold a case's parts, where their names do not.
type fieldNames struct {
	Input     string `yaml:"input"`
	Reference string `yaml:"reference"`
	Contexts  string `yaml:"contexts"`
}

// apply copies each field to its usual name. The reference leaves its old one, under which a program would be sent it.
func (n fieldNames) apply(e dataset.Episode) (dataset.Episode, error) {
	named := e
	if n.Reference != "" {
		named = e.Without(n.Reference)
	}
	for _, pair := range [][2]string{{"input", n.Input}, {"reference", n.Reference}, {"contexts", n.Contexts}} {
		usual, field := pair[0], pair[1]
		if field == "" {
			continue
		}
		if e.Raw(field) == nil {
			_, err := e.Text(field)
			return e, err
		}
		named = named.With(usual, e.Raw(field))
	}
	return named, nil
}

// explain tells how to make a case of a record whose fields have other names.
func (r record) explain(path string, c golden.Case, common []golden.Check, problems *golden.Problems) {
	if c.Get("input") != "" && len(c.Checks)+len(common) > 0 {
		return
	}
	var names []string
	for _, m := range r[:min(len(r), 30)] {
		names = append(names, m.Name)
	}
	problems.Add(path, "its fields are %.500q; a suite can name them, as in fields: {input: NAME, reference: NAME}", strings.Join(names, ", "))
}

// wrapped returns the cases of an export that is one object around a list of them.
func (r record) wrapped() []gjson.Result {
	if r.get(slices.Concat(inputKeys, checkKeys, []string{"inputs", "vars"})...) != "" {
		return nil
	}
	list := gjson.Parse(string(r.get("data", "events", "examples", "goldens", "items", "rows", "samples", "test_cases", "questions")))
	if !list.IsArray() || !list.Get("0").IsObject() {
		return nil
	}
	return list.Array()
}

// adoptReference moves into the case what another tool calls the expected answer, unless a check reads it by that name.
func (r record) adoptReference(c *writtenCase, common []golden.Check, inCells bool) record {
	if !blank(c.Reference) {
		return r
	}
	keys := slices.Clip(fieldname.CaseReference)
	// These also name a language or a stored output, so they count only where the case needs them.
	if r.get(checkKeys...) == "" {
		keys = append(keys, "target")
		if len(common) == 0 && r.get("contexts") == "" && !slices.ContainsFunc(r, namesGold) {
			keys = append(keys, "answer", "answers")
		}
	}
	specs := slices.Clone(c.Assert)
	for _, check := range common {
		specs = append(specs, check.Spec)
	}
	for _, key := range keys {
		reads := func(spec score.Spec) bool { return strings.HasPrefix(fold(spec.Field)+".", key+".") }
		if r.get(key) == "" || slices.ContainsFunc(specs, reads) {
			continue
		}
		c.Reference = r.get(key)
		if slices.Contains([]string{"ideal", "target", "answer", "answers", "ground_truths"}, key) {
			c.Reference = alternatives(c.Reference, inCells)
		}
		return slices.DeleteFunc(r, func(m member) bool { return m.key == key })
	}
	return r
}

// namesGold spots a field beside which "answer" may be a system's, and not the right one.
func namesGold(m member) bool {
	return slices.ContainsFunc([]string{"truth", "gold", "correct", "expected", "ideal", "reference", "right_"}, func(word string) bool {
		return strings.Contains(m.key, word)
	})
}

// alternatives words a list of right answers for the judge, which would otherwise ask for them all.
// Outside a table's cells, text that looks like a list is one answer.
func alternatives(v score.Value, inCells bool) score.Value {
	list := gjson.Parse(string(v))
	if inCells {
		list = pyliteral.Parse(v)
	}
	items := list.Array()
	// A list of anything but texts, such as [1, 2], is itself the answer.
	if !list.IsArray() || len(items) == 0 || slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Type != gjson.String }) {
		return v
	}
	if len(items) == 1 {
		return score.Value(items[0].Raw)
	}
	text := "Any one of these answers is right:"
	for _, item := range items {
		text += "\n- " + item.Str
	}
	return score.Text(text)
}

// contexts returns, under the names that checks read, the contexts that an export keeps elsewhere.
func (r record) contexts() []golden.Field {
	var fields []golden.Field
	if v := r.get(fieldname.CaseRetrieved...); v != "" && r.get("retrieved_contexts") == "" {
		// DeepEval joins them with a bar in a CSV file.
		if text := pyliteral.Parse(v); text.Type == gjson.String {
			v = score.List(strings.Split(text.Str, "|")...)
		}
		fields = append(fields, golden.Field{Name: "retrieved_contexts", Value: v})
	}
	if fields != nil || r.get(fieldname.Contexts...) != "" {
		return fields
	}
	names := slices.Concat(fieldname.Contexts, fieldname.CaseRetrieved)
	if v := cmp.Or(r.nested("input", "").get(names...), r.nested("metadata", "").get(names...), r.get("reference_contexts")); v != "" {
		return []golden.Field{{Name: "context", Value: v}}
	}
	return nil
}

// isColumns spots a whole table in one record, as pandas and Ragas can save one.
func (r record) isColumns() bool {
	rows := func(v score.Value) int {
		column := gjson.Parse(string(v))
		if column.Type != gjson.JSON || !column.Get("0").Exists() {
			return 0
		}
		return max(len(column.Map()), len(column.Array()))
	}
	input := r.get(inputKeys...)
	return rows(input) > 1 && gjson.Get(string(input), "0").Type == gjson.String &&
		!slices.ContainsFunc(r, func(m member) bool { return m.key != "id" && rows(m.Value) != rows(input) })
}
