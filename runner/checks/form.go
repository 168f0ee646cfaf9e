package checks

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A form is the shape of a judge's reply. It gives both the schema that is sent
// and the test of what comes back, since not every service enforces a schema.
type form struct {
	schema string
	vet    func(gjson.Result) error
}

// An entry is one key of an object.
type entry struct {
	key string
	form
}

var (
	quoteEntry  = entry{"quote", leaf(`{"type":"string","maxLength":400}`, "text", isText)}
	reasonEntry = entry{"reason", leaf(`{"type":"string","maxLength":600}`, "text", isText)}

	filledText = leaf(`{"type":"string","maxLength":400}`, "text that is not empty", func(v gjson.Result) bool { return strings.TrimSpace(v.Str) != "" })
	boolean    = leaf(`{"type":"boolean"}`, "true or false", gjson.Result.IsBool)
	fraction   = leaf(`{"type":"number"}`, "a number from 0 to 1", func(v gjson.Result) bool { return v.Type == gjson.Number && v.Num >= 0 && v.Num <= 1 })
)

func isText(v gjson.Result) bool { return v.Type == gjson.String }

func leaf(schema, want string, ok func(gjson.Result) bool) form {
	return form{schema, func(v gjson.Result) error {
		if !ok(v) {
			return errors.New("must be " + want)
		}
		return nil
	}}
}

func oneOf(words ...string) form {
	list, _ := json.Marshal(words) // strings always encode
	return leaf(`{"type":"string","enum":`+string(list)+`}`, "one of "+strings.Join(words, ", "),
		func(v gjson.Result) bool { return slices.Contains(words, v.Str) })
}

// object keeps its keys in order, because a model writes in that order: evidence, then verdict.
func object(entries ...entry) form {
	var keys, properties []string
	for _, e := range entries {
		keys = append(keys, `"`+e.key+`"`)
		properties = append(properties, `"`+e.key+`":`+e.schema)
	}
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(keys, ","))
	return form{schema, func(v gjson.Result) error {
		members := v.Map()
		for _, e := range entries {
			if err := e.vet(members[e.key]); err != nil {
				return fmt.Errorf("%s %w", e.key, err)
			}
		}
		return nil
	}}
}

func array(item form) form {
	return form{`{"type":"array","items":` + item.schema + `}`, func(v gjson.Result) error {
		if !v.IsArray() {
			return errors.New("must be a list")
		}
		for i, element := range v.Array() {
			if err := item.vet(element); err != nil {
				return fmt.Errorf("%d %w", i+1, err)
			}
		}
		return nil
	}}
}

// also adds a test of the reply as a whole.
func (f form) also(want string, ok func(gjson.Result) bool) form {
	return form{f.schema, func(v gjson.Result) error {
		if err := f.vet(v); err != nil {
			return err
		}
		return leaf("", want, ok).vet(v)
	}}
}

// finding is a quotation, a reason and then a verdict.
func finding(verdict string) form { return object(quoteEntry, reasonEntry, entry{verdict, boolean}) }
