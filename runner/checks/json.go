package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

var isJSON = check[*jsonschema.Schema]{
	dimension: holds, optional: true,
	parse: func(v gjson.Result) (*jsonschema.Schema, error) { return schemas.get(v.Raw, compileSchema) },
	score: func(_ context.Context, s subject, schema *jsonschema.Schema) ([]results.Score, error) {
		switch fault := misfit(s.Output, schema); {
		case fault != "":
			return yesNo(false, fault), nil
		case schema == nil:
			return yesNo(true, "is JSON"), nil
		}
		return yesNo(true, "is JSON that fits the schema"), nil
	},
}

// Misfit says why a text is not JSON that fits a schema, and is empty if it is. An error is the schema's.
func Misfit(text, schema string) (string, error) {
	compiled, err := schemas.get(schema, compileSchema)
	if err != nil {
		return "", err
	}
	return misfit(text, compiled), nil
}

func misfit(text string, schema *jsonschema.Schema) string {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return "is not JSON"
	}
	if schema == nil {
		return ""
	}
	if err := schema.Validate(doc); err != nil {
		return "does not fit the schema: " + causes(err)
	}
	return ""
}

var schemas memo[*jsonschema.Schema]

// compileSchema takes an object, or a text that holds one as JSON or YAML.
func compileSchema(source string) (*jsonschema.Schema, error) {
	if v := gjson.Parse(source); v.Type == gjson.String {
		inner := score.Value(v.Str)
		if !validJSON(v.Str) {
			if err := yaml.Unmarshal([]byte(v.Str), &inner); err != nil {
				return nil, fmt.Errorf("the schema: %w", err)
			}
		}
		source = string(inner)
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(source))
	if err != nil || !gjson.Parse(source).IsObject() {
		return nil, errors.New("the value must be a JSON Schema, with keys such as type and required")
	}
	if key := unknownKeyword(gjson.Parse(source)); key != "" {
		return nil, fmt.Errorf("the schema has the unknown keyword %q", key)
	}
	// Draft 7 would ignore the keywords that came after it.
	schema, err := compileDraft(doc, jsonschema.Draft2020)
	if err != nil {
		schema, err = compileDraft(doc, jsonschema.Draft7)
	}
	if err != nil {
		return nil, errors.New("the schema is not valid: " + causes(err))
	}
	return schema, nil
}

// compileDraft takes a schema that names no draft to be of the given one.
func compileDraft(doc any, draft *jsonschema.Draft) (*jsonschema.Schema, error) {
	const url = "exp:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.AssertFormat()
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(url, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// noLoader keeps a $ref from reading a file or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref must point into the schema itself")
}

// The keywords of JSON Schema, by what they hold.
const (
	holdSchemas = "items additionalItems prefixItems unevaluatedItems contains additionalProperties unevaluatedProperties " +
		"propertyNames allOf anyOf oneOf not if then else contentSchema"
	holdNamedSchemas = "properties patternProperties definitions $defs dependentSchemas"
	holdOther        = "type enum const required dependencies dependentRequired format pattern minLength maxLength minimum maximum " +
		"exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains minProperties " +
		"maxProperties title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType id"
)

// unknownKeyword finds a misspelt keyword, which the standard would let check nothing.
func unknownKeyword(schemas gjson.Result) (unknown string) {
	in := func(list, key string) bool { return slices.Contains(strings.Fields(list), key) }
	for _, schema := range schemas.Array() {
		for key, value := range schema.Map() {
			switch {
			case in(holdSchemas, key):
				unknown = cmp.Or(unknown, unknownKeyword(value))
			case in(holdNamedSchemas, key):
				for _, named := range value.Map() {
					unknown = cmp.Or(unknown, unknownKeyword(named))
				}
			case !in(holdOther, key) && !strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "x-"):
				unknown = cmp.Or(unknown, key)
			}
		}
	}
	return unknown
}

// causes puts the library's tree of errors on one line, without its heading.
func causes(err error) string {
	const most = 5
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > 1 {
		lines = lines[1:]
	}
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': ")
	}
	slices.Sort(lines) // the library's order varies
	return strings.Join(lines[:min(len(lines), most)], "; ")
}
