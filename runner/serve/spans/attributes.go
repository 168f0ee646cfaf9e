package spans

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/exp/exp/runner/internal/mask"
)

// MostParts bounds the objects, lists or messages of a body or an attribute, which take far more room decoded than sent.
const MostParts = 200_000

type attributes map[string]*commonpb.AnyValue

func attributesOf(list []*commonpb.KeyValue) attributes {
	a := make(attributes, len(list))
	for _, kv := range list {
		a[kv.GetKey()] = kv.GetValue()
	}
	return a
}

// text returns the first of the attributes that is set: a string as it is, and any other value as JSON.
func (a attributes) text(names ...string) string {
	for _, name := range names {
		// OpenInference writes this in place of what it hides.
		if text := textOf(a[name]); text != "" && text != "__REDACTED__" {
			return text
		}
	}
	return ""
}

// name is text that is fit to name something: short, and on one line.
func (a attributes) name(names ...string) string { return asName(a.text(names...)) }

func asName(text string) string {
	const longest = 95 // a provider and a model together are a name too
	text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
	return strings.Clone(strings.TrimSpace(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")))
}

func (a attributes) count(names ...string) int {
	n, err := strconv.ParseFloat(a.text(names...), 64)
	if err != nil || !(n >= 0 && n <= math.MaxInt32) {
		return 0
	}
	return int(n)
}

// list gathers the attributes PREFIX.N.NAME by N.
func (a attributes) list(prefix string) []attributes {
	items := map[int]attributes{}
	prefix += "."
	for key, value := range a {
		rest, found := strings.CutPrefix(key, prefix)
		if !found {
			continue
		}
		number, name, _ := strings.Cut(rest, ".")
		n, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		if items[n] == nil {
			items[n] = attributes{}
		}
		items[n][name] = value
	}
	var list []attributes
	for _, n := range slices.Sorted(maps.Keys(items)) {
		list = append(list, items[n])
	}
	return list
}

// parse reads JSON of a bounded shape, and anything else as a string.
func parse(text string) gjson.Result {
	if text == "" {
		return gjson.Result{}
	}
	if depth, parts := mask.Shape(text); depth > mask.MaxDepth || parts > MostParts || !json.Valid([]byte(text)) {
		return gjson.Result{Type: gjson.String, Str: text}
	}
	return gjson.Parse(text)
}

func textOf(value *commonpb.AnyValue) string {
	switch v := value.GetValue().(type) {
	case nil, *commonpb.AnyValue_BytesValue:
		return ""
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	}
	return string(encode(plain(value)))
}

// encode gives nothing for NaN.
func encode[T any](v T) []byte {
	text, _ := jsonv2.Marshal(v, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return text
}

func plain(value *commonpb.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_IntValue:
		return v.IntValue
	case *commonpb.AnyValue_DoubleValue:
		return v.DoubleValue
	case *commonpb.AnyValue_BoolValue:
		return v.BoolValue
	case *commonpb.AnyValue_ArrayValue:
		var list []any
		for _, item := range v.ArrayValue.GetValues() {
			list = append(list, plain(item))
		}
		return list
	case *commonpb.AnyValue_KvlistValue:
		object := map[string]any{}
		for _, kv := range v.KvlistValue.GetValues() {
			object[kv.GetKey()] = plain(kv.GetValue())
		}
		return object
	}
	return nil
}
