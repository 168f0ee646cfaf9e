package jsonl

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Part is a piece of a text: either Text itself, or the string that the keys in Field lead to in a record.
type Part struct {
	Text  string   `json:"text,omitempty"`
	Field []string `json:"field,omitempty"`
	// Left and Right are the space that the string has at its ends, and the text has not: prompts are trimmed.
	Left  string `json:"ltrim,omitempty"`
	Right string `json:"rtrim,omitempty"`
}

// leastField is the size of a string that is worth referring to.
const leastField = 4 << 10

// Split cuts a record's long strings out of a text. It returns nil if the text holds none.
func Split(text, record string) []Part {
	parts := cutOut([]Part{{Text: text}}, gjson.Parse(record), nil)
	if !slices.ContainsFunc(parts, func(p Part) bool { return p.Field != nil }) {
		return nil
	}
	return parts
}

func cutOut(parts []Part, value gjson.Result, path []string) []Part {
	const deepest = 4
	if value.IsObject() && len(path) < deepest {
		for key, raw := range value.AllRaw() {
			if len(raw) >= leastField {
				parts = cutOut(parts, gjson.Parse(raw), append(slices.Clone(path), key))
			}
		}
	}
	core := strings.TrimSpace(value.Str)
	if len(core) < leastField {
		return parts
	}
	left, right, _ := strings.Cut(value.Str, core)
	parts = replace(parts, value.Str, Part{Field: path})
	return replace(parts, core, Part{Field: path, Left: left, Right: right})
}

func replace(parts []Part, text string, field Part) (cut []Part) {
	for _, p := range parts {
		if p.Field != nil {
			cut = append(cut, p)
			continue
		}
		for i, between := range strings.Split(p.Text, text) {
			if i > 0 {
				cut = append(cut, field)
			}
			if between != "" {
				cut = append(cut, Part{Text: between})
			}
		}
	}
	return cut
}

// Join undoes [Split]. It reports false if the record lacks a field.
func Join(parts []Part, record string) (string, bool) {
	var text strings.Builder
	for _, p := range parts {
		value := gjson.Parse(record)
		for _, key := range p.Field {
			value = member(value, key)
		}
		if p.Field != nil && value.Type != gjson.String {
			return "", false
		}
		text.WriteString(p.Text)
		text.WriteString(strings.TrimSuffix(strings.TrimPrefix(value.Str, p.Left), p.Right))
	}
	return text.String(), true
}

func member(object gjson.Result, key string) gjson.Result {
	for name, raw := range object.AllRaw() {
		if name == key {
			return gjson.Parse(raw)
		}
	}
	return gjson.Result{}
}
