package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/xrash/smetrics"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/checks"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/fieldname"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/internal/textfile"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// readRecords reads cases from a dataset, in which any field that is no key of a case is a var.
func readRecords(path string, names fieldNames, common []golden.Check, problems *golden.Problems) ([]golden.Case, error) {
	var cases []golden.Case
	vetted := map[string]bool{}
	inCells := slices.Contains([]string{".csv", ".tsv", ".xlsx", ".xlsm"}, strings.ToLower(filepath.Ext(dataset.File(path))))
	add := func(e dataset.Episode) error {
		e, err := names.apply(e)
		if err == nil {
			err = chat.VetLength(e)
		}
		if err != nil {
			return err
		}
		r := parseRecord(string(e.JSON()))
		r = append(r, r.nested("vars", "")...)
		written := r.written(e, problems)
		r = r.adoptReference(written, common, inCells)
		c := written.expand(e.Source, common, problems)
		r.explain(path, c, common, problems)
		for _, f := range slices.Concat(r.contexts(), r.vars()) {
			reads := func(check golden.Check) bool { return fold(check.Field) == fold(f.Name) }
			known := vetted[f.Name] || slices.Contains(fieldname.CaseReference, fold(f.Name))
			if !known && !slices.ContainsFunc(common, reads) && !slices.ContainsFunc(c.Checks, reads) {
				vetted[f.Name] = true
				vetName(f.Name, e.Source, problems)
			}
			c.Add(f.Name, f.Value)
		}
		c.Checks, c.Fields = slices.Clone(c.Checks), slices.Clone(c.Fields) // without spare room
		cases = append(cases, c)
		return nil
	}
	err := dataset.Each(path, func(e dataset.Episode) error {
		r := parseRecord(string(e.JSON()))
		if r.isColumns() {
			return fmt.Errorf(`%s: the record holds a column in each field; save one record for each case, as pandas does with orient="records"`, e.Source)
		}
		items := r.wrapped()
		if items == nil {
			return add(e)
		}
		for i, item := range items {
			inner, err := dataset.Parse([]byte(item.Raw))
			inner.Source = fmt.Sprintf("%s, item %d", e.Source, i+1)
			if err != nil {
				return fmt.Errorf("%s: %w", inner.Source, err)
			}
			if err := add(inner); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(cases) == 0 {
		err = fmt.Errorf("%s has no cases", path)
	}
	return cases, err
}

// vetName catches a misspelt key, which would otherwise be a var and check nothing.
func vetName(name, source string, problems *golden.Problems) {
	folded := fold(name)
	if slices.Contains([]string{"preference", "preferences", "inference", "asset"}, folded) { // words in their own right
		return
	}
	for _, key := range checkKeys {
		near := smetrics.WagnerFischer(folded, key, 1, 1, 1) <= min(len(key)/4, 2)
		if near || key == "assert" && strings.HasPrefix(folded, "assertion") {
			problems.Add(source, "the field %q looks like %s; correct it, or give it another name", name, key)
			return
		}
	}
	if strings.HasPrefix(folded, "must_") || strings.HasPrefix(folded, "should_") || folded == "forbidden" || strings.HasPrefix(name, "__expected") {
		problems.Add(source, "the field %q would check nothing; the keys that do are %s", name, strings.Join(checkKeys, ", "))
	}
}

// A record is the members of a JSON object.
type record []member

type member struct {
	golden.Field
	key string // the folded name
}

func parseRecord(object string) (r record) {
	if v := gjson.Parse(object); v.IsObject() {
		for name, raw := range v.AllRaw() {
			r = append(r, member{golden.Field{Name: name, Value: score.Value(raw)}, fold(name)})
		}
	}
	return r
}

// get returns the first of the members that says something.
func (r record) get(keys ...string) score.Value {
	for _, key := range keys {
		for _, m := range r {
			if m.key == key && !blank(m.Value) {
				return m.Value
			}
		}
	}
	return ""
}

// nested returns an object's members. A CSV cell holds the object as text, and
// LangSmith's CSV spreads it over columns with a prefix.
func (r record) nested(key, prefix string) record {
	if v := r.get(key); v != "" {
		return parseRecord(pyliteral.Parse(v).Raw)
	}
	var inner record
	for _, m := range r {
		if rest, ok := strings.CutPrefix(m.key, prefix); ok && prefix != "" {
			inner = append(inner, member{golden.Field{Name: rest, Value: m.Value}, rest})
		}
	}
	return inner
}

// chief returns the member with one of the keys, or the only one, or else all as an object.
func (r record) chief(keys ...string) score.Value {
	switch v := r.get(keys...); {
	case v != "" || len(r) == 0:
		return v
	case len(r) == 1:
		return r[0].Value
	}
	var fields []golden.Field
	for _, m := range r {
		fields = append(fields, m.Field)
	}
	return score.Value(object(fields))
}

func (r record) isLangSmith() bool { return r.get(fieldname.Input...) == "" }

func (r record) written(e dataset.Episode, problems *golden.Problems) *writtenCase {
	c := &writtenCase{ID: e.ID, Description: r.get("description"), Input: r.get(fieldname.Input...)}
	c.Reference = r.get(fieldname.Reference...)
	if r.isLangSmith() {
		outputs := r.nested("outputs", "output_")
		r = slices.Concat(r, outputs)
		outputs = slices.DeleteFunc(outputs, func(m member) bool { return m.key != "reference" && slices.Contains(checkKeys, m.key) })
		// All the inputs are the task, apart from what only checks read.
		c.Input = slices.DeleteFunc(r.nested("inputs", "input_"), func(m member) bool { return strings.Contains(m.key, "context") }).chief()
		c.Reference = cmp.Or(c.Reference, outputs.chief(append([]string{"answer", "output", "response"}, fieldname.Reference...)...))
	}
	c.Input = cmp.Or(c.Input, r.get(fieldname.CaseInput...))
	switch turns := r.get(chat.TurnsField); {
	case chat.Parse(string(turns)) != nil: // as DeepEval holds a conversation
		c.Input = cmp.Or(c.Input, turns)
	case chat.TurnsOf(string(turns)) != nil || pyliteral.Parse(turns).Get("#.user|0").Exists():
		if err := textfile.YAML(chat.TurnsField, []byte(textfile.Unescape(pyliteral.Parse(turns).Raw)), &c.Turns); err != nil {
			problems.Add(e.Source, "%s", strings.ReplaceAll(err.Error(), "line 1: ", ""))
		}
	}
	c.ExpectedTools, c.MaxSteps = r.get(checks.ExpectedTools), r.get(checks.MaxSteps)
	if slices.ContainsFunc(r, func(m member) bool { return m.key == checks.ExpectedTools && pyliteral.Parse(m.Value).Raw == "[]" }) {
		c.ExpectedTools = "[]"
	}
	flag := func(key string) bool {
		set, err := strconv.ParseBool(cmp.Or(gjson.Parse(string(r.get(key))).String(), "false"))
		if err != nil {
			problems.Add(e.Source, "%s is true or false", key)
		}
		return set
	}
	c.ToolsInOrder, c.NoOtherTools = flag(checks.ToolsInOrder), flag("no_other_tools")
	c.Behavior = gjson.Parse(string(r.get("expected_behavior", "expected_behaviour"))).String()
	list := func(key string) score.Value {
		v, err := listCell(r.get(key), key == "must_not_include")
		if err != nil {
			problems.Add(e.Source, "%s: the list cannot be read; write it as JSON", key)
		}
		return v
	}
	c.ExpectedTopics, c.MustInclude, c.MustNotInclude = list("expected_topics"), list("must_include"), list("must_not_include")
	if text := strings.TrimSpace(gjson.Parse(string(r.get("assert"))).String()); text != "" {
		if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "- ") {
			text = "[" + text + "]"
		}
		if err := textfile.YAML("assert", []byte(text), &c.Assert); err != nil {
			problems.Add(e.Source, "%s", strings.ReplaceAll(err.Error(), "line 1: ", ""))
		}
	}
	return c
}

func (r record) vars() []golden.Field {
	if r.isLangSmith() { // whose outputs are the reference
		r = slices.DeleteFunc(slices.Concat(r, r.nested("inputs", "input_")), func(m member) bool { return strings.HasPrefix(m.key, "output_") })
	}
	var vars []golden.Field
	for _, m := range r {
		if m.key != "vars" && !slices.Contains(caseKeys, m.key) {
			vars = append(vars, m.Field)
		}
	}
	return vars
}

// listCell reads a list that a text holds: as JSON, as Python prints it, or as people type it.
// A strict list, in which an item that was not split would pass unseen, may have one sort of separator only.
func listCell(v score.Value, strict bool) (score.Value, error) {
	cell := gjson.Parse(string(v))
	if cell.Type != gjson.String {
		if cell.Type == gjson.Number {
			return score.List(cell.Raw), nil
		}
		return v, nil
	}
	if list := pyliteral.Parse(v); list.IsArray() {
		return score.Value(list.Raw), nil
	}
	text := strings.TrimSpace(cell.Str)
	if !json.Valid([]byte(text)) {
		text = strings.NewReplacer("“", `"`, "”", `"`, "」「", "\"\n\"", "「", `"`, "」", `"`).Replace(text)
	}
	switch {
	case !strings.HasPrefix(text, "["):
		items := splitCell(text)
		if strict && slices.ContainsFunc(items, func(item string) bool { return len(splitCell(item)) > 1 }) {
			return "", errors.New("it has two sorts of separator")
		}
		return score.List(items...), nil
	case json.Valid([]byte(text)):
		return score.Value(text), nil
	}
	err := yaml.Unmarshal([]byte(text), &v)
	return v, err
}

// A comma before three digits that end a number is part of that number.
var thousands = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d(,\d{3})+\b`) })

var numbering = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,2}[.)]\s+`) })

// splitCell splits at the strongest sort of separator that the text has.
func splitCell(text string) []string {
	const keptComma = "\x00"
	text = thousands().ReplaceAllStringFunc(strings.TrimRight(strings.TrimSpace(text), ";；,、"), func(number string) string { return strings.ReplaceAll(number, ",", keptComma) })
	sorts := []string{"\n", ";；|｜", ",，、"}
	separators := sorts[max(0, slices.IndexFunc(sorts, func(s string) bool { return strings.ContainsAny(text, s) }))]
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item = strings.TrimSpace(item)
		if separators == "\n" {
			item = strings.TrimSpace(strings.TrimLeft(strings.TrimPrefix(strings.TrimRight(item, ",;"), "- "), "•・"))
			item = numbering().ReplaceAllString(item, "")
		}
		if len(item) > 2 && item[0] == '"' && item[len(item)-1] == '"' {
			item = item[1 : len(item)-1]
		}
		if item != "" {
			items = append(items, strings.ReplaceAll(item, keptComma, ","))
		}
	}
	return items
}
