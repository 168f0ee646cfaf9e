package production

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/match"
	"github.com/exp/exp/results/words"
)

// fieldOf finds a trace's operation, conversation or id, or else a tag, or else an input.
// "tags." or "inputs." before a name says which is meant.
func fieldOf(t *results.Trial, name string) (value string, ok bool) {
	folded := match.Name(name)
	switch folded {
	case results.OperationField:
		return t.Operation(), true
	case "conversation":
		if t.Conversation != "" {
			return t.Conversation, true
		}
	case "id":
		return t.Episode, true
	}
	if value, ok := t.Tags[name]; ok {
		return value, true
	}
	for _, tag := range slices.Sorted(maps.Keys(t.Tags)) {
		if match.Name(tag) == strings.TrimPrefix(folded, "tags.") {
			return t.Tags[tag], true
		}
	}
	v := member(gjson.ParseBytes(t.Inputs), folded)
	if path, ok := strings.CutPrefix(folded, "inputs."); ok && !v.Exists() {
		v = member(gjson.ParseBytes(t.Inputs), path)
	}
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str, v.Exists()
	}
	return v.Raw, true
}

// member follows a path of folded names and indexes, with dots between them.
func member(parent gjson.Result, path string) (found gjson.Result) {
	if parent.Type != gjson.JSON {
		return found
	}
	parent.ForEach(func(key, v gjson.Result) bool {
		name := match.Name(key.Str)
		if key.Type == gjson.Number {
			name = strconv.Itoa(int(key.Num))
		}
		if name == path {
			found = v
		} else if rest, ok := strings.CutPrefix(path, name+"."); ok {
			found = member(v, rest)
		}
		return !found.Exists()
	})
	return found
}

// checkField refuses a name that no trace has, since with != a slip of the finger would take them all.
func checkField(archives []*results.Archive, name string) error {
	const most = 100
	tags, inputs := map[string]bool{}, map[string]bool{}
	for _, a := range slices.Backward(archives) {
		for t, err := range a.Trials() {
			if err != nil {
				return nil //nolint:nilerr // the field may lie beyond the damage, which the search reports
			}
			if _, ok := fieldOf(t, name); ok {
				return nil
			}
			if len(tags) < most {
				for tag := range t.Tags {
					tags[tag] = true
				}
			}
			gjson.ParseBytes(t.Inputs).ForEach(func(key, _ gjson.Result) bool {
				if len(inputs) < most {
					inputs[strings.Clone(key.Str)] = true
				}
				return true
			})
		}
	}
	known := slices.Concat([]string{results.OperationField}, slices.Sorted(maps.Keys(tags)), slices.Sorted(maps.Keys(inputs)))
	return fmt.Errorf("no trace has a tag or field %q; there are: %s", name, words.Clip(strings.Join(known, ", "), 400))
}

// mentions reports whether a trace's words or ids hold a text, which [match.Text] has folded.
func mentions(t *results.Trial, text string) bool {
	texts := []string{t.Episode, t.Conversation, t.Output, t.Failure}
	addJSON := func(raw []byte) {
		eachLeaf(gjson.ParseBytes(raw), 0, func(v gjson.Result) { texts = append(texts, v.String()) })
	}
	addJSON(t.Inputs)
	if strings.Contains(t.Output, `\`) && gjson.Valid(t.Output) { // its letters may be escaped
		addJSON([]byte(t.Output))
	}
	for _, m := range t.Transcript {
		texts = append(texts, m.Content)
		addJSON(m.ToolCalls)
	}
	for _, did := range t.Guardrails {
		texts = append(texts, did.Withheld)
	}
	for _, s := range t.Scorings {
		if s.Scorer == results.Feedback && len(s.Scores) > 0 {
			texts = append(texts, s.Scores[0].Reason)
		}
	}
	return slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(match.Text(s), text) })
}
