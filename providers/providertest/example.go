package providertest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Example returns a small value that is valid for a JSON Schema. It follows
// type, const, enum, anyOf, properties, items and bounds, and no other keyword.
func Example(schema string) string { return example(gjson.Parse(schema)) }

func example(schema gjson.Result) string {
	s := schema.Map()
	if value := cmp.Or(s["const"].Raw, s["enum"].Get("0").Raw); value != "" {
		return value
	}
	if first := s["anyOf"].Get("0"); first.Exists() {
		return example(first)
	}
	switch cmp.Or(s["type"].Str, s["type"].Get("0").Str) {
	case "string":
		return `"` + strings.Repeat("a", int(s["minLength"].Int())) + `"`
	case "integer", "number":
		return cmp.Or(s["minimum"].Raw, s["maximum"].Raw, "1")
	case "boolean":
		return "true"
	case "null":
		return "null"
	case "array":
		return "[" + strings.Join(slices.Repeat([]string{example(s["items"])}, int(s["minItems"].Int())), ",") + "]"
	}
	var members []string
	for name, property := range s["properties"].ForEach {
		members = append(members, name.Raw+":"+example(property))
	}
	return "{" + strings.Join(members, ",") + "}"
}
