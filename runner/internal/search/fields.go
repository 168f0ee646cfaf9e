package search

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/prompt"
)

// A probe is a change to one value of an episode that shows in the original's messages.
// If it does not show in a proposal's, the proposal has lost that value, whatever its text names.
type probe struct {
	episode int
	// path leads from the field to the value, through all items of any list.
	field, path string
	other       string // JSON
}

// findProbes gives a few for each field and member that the original's messages depend on.
func (s *Search) findProbes() (probes []probe) {
	const each = 10
	var values []probe                                        // each with the episode's own value
	first, second := map[string]string{}, map[string]string{} // two that differ, by path
	for i := range min(s.Tuning.Len(), vetted) {
		e, _ := s.Tuning.At(i) // one that cannot be read has no fields
		seen := map[string]bool{}
		for _, field := range s.Original.Names() {
			mapLeaves(gjson.ParseBytes(e.Raw(field)), field, func(path, value string) string {
				if !seen[path] {
					seen[path], values = true, append(values, probe{i, field, path, value})
				}
				if first[path] = cmp.Or(first[path], value); value != first[path] {
					second[path] = cmp.Or(second[path], value)
				}
				return value
			})
		}
	}
	found := map[string]int{}
	for _, p := range values {
		// Another episode's value takes the branches that real data would.
		if own := p.other; own == first[p.path] {
			p.other = cmp.Or(second[p.path], unlike(own))
		} else {
			p.other = first[p.path]
		}
		if found[p.path] < each && s.shows(s.Original, p) {
			found[p.path]++
			probes = append(probes, p)
		}
	}
	return probes
}

// unlike makes up a value of the same type.
func unlike(value string) string {
	switch v := gjson.Parse(value); v.Type {
	case gjson.Number:
		return fmt.Sprint(v.Num + 1)
	case gjson.True, gjson.False:
		return fmt.Sprint(!v.Bool())
	}
	return `"not ` + value[1:]
}

// shows reports whether a probe changes what a template sends.
func (s *Search) shows(t *prompt.Template, p probe) bool {
	e, _ := s.Tuning.At(p.episode) // it was read for the probe
	with := func(leaf func(path, value string) string) dataset.Episode {
		return e.With(p.field, []byte(mapLeaves(gjson.ParseBytes(e.Raw(p.field)), p.field, leaf)))
	}
	// Both are written anew, so that spacing inside JSON makes no difference.
	before, err := t.Render(with(func(_, value string) string { return value }), nil)
	after, _ := t.Render(with(func(path, value string) string { // to fail on it is to depend on it
		if path == p.path {
			return p.other
		}
		return value
	}), nil)
	return err == nil && !reflect.DeepEqual(before, after)
}

// mapLeaves returns JSON with each string, number and boolean replaced, also in JSON that a string holds.
func mapLeaves(v gjson.Result, path string, leaf func(path, value string) string) string {
	var parts []string
	switch inner := gjson.Parse(v.Str); {
	case v.Type == gjson.Null:
		return "null"
	case inner.Type == gjson.JSON && gjson.Valid(v.Str):
		return string(gjson.AppendJSONString(nil, mapLeaves(inner, path, leaf)))
	case v.IsArray():
		for _, item := range v.Array() {
			parts = append(parts, mapLeaves(item, path, leaf))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case v.IsObject():
		for key, member := range v.ForEach {
			parts = append(parts, key.Raw+":"+mapLeaves(member, path+"."+key.Str, leaf))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return leaf(path, v.Raw)
}
