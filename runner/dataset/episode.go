// Package dataset reads episodes, tables and score tables from files as people
// save them, and selects among the episodes.
package dataset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const idField = "id"

// Episode is one record of a dataset. It is cheap to copy and safe for
// concurrent use.
//
// A field is found by its exact name; then ignoring letter case, surrounding
// space, and space or hyphen against underscore; then as a dotted path into
// nested values, such as "inputs.question".
type Episode struct {
	ID     string
	Source string // "file:line", for messages
	// Key, if set, stands for an ID that is only a row number: see [Set.KeyBy].
	Key string

	record string // a normalised JSON object, or empty in the zero Episode
}

// Parse reads one JSON object. The ID is empty if the object has none.
func Parse(record []byte) (Episode, error) {
	text, err := normalise(record)
	if err != nil {
		return Episode{}, explainJSON(err)
	}
	if text[0] != '{' {
		return Episode{}, fmt.Errorf("an episode must be a JSON object, not %s", brief(text))
	}
	id, ok := idOf(text)
	if !ok {
		return Episode{}, fmt.Errorf("an id must be text or a number, not %s", brief(member(text, idField)))
	}
	return Episode{ID: id, record: text}, nil
}

// idOf reports false if the record's id is neither text, a number nor absent.
func idOf(record string) (string, bool) {
	switch id := gjson.Parse(member(record, idField)); id.Type {
	case gjson.Null:
		return "", true
	case gjson.String:
		return strings.TrimSpace(id.Str), true
	case gjson.Number:
		return id.Raw, true
	default:
		return "", false
	}
}

// New makes an episode of text fields, in the order of their names.
func New(id string, fields map[string]string) Episode {
	record := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		record = appendQuoted(appendKey(record, name), fields[name])
	}
	return Episode{ID: id, record: string(append(record, '}'))}.identified()
}

// identified makes the record and the ID agree. The ID wins where it is set.
func (e Episode) identified() Episode {
	id, _ := idOf(e.record)
	if e.ID != "" && e.ID != id {
		return e.With(idField, appendQuoted(nil, e.ID))
	}
	e.ID = id
	return e
}

// JSON returns the record on one line, with its id. Key order and the digits of
// numbers are kept, and text is raw UTF-8.
func (e Episode) JSON() []byte {
	if record := e.identified().record; record != "" {
		return []byte(record)
	}
	return []byte("{}")
}

// Fields returns the names of the top-level fields, as the record spells them.
func (e Episode) Fields() []string {
	var names []string
	for name := range members(e.record) {
		names = append(names, name)
	}
	return names
}

// Flat reports, quickly, that no field can hold a list or an object, not even as text.
func (e Episode) Flat() bool {
	inner := strings.TrimPrefix(e.record, "{")
	return !strings.Contains(inner, "[") && !strings.Contains(inner, "{")
}

// Has reports whether the field is present and not null.
func (e Episode) Has(field string) bool {
	return present(lookup(e.record, field))
}

// Text returns a string as it is and any other value as JSON. A missing or null
// field is an error.
func (e Episode) Text(field string) (string, error) {
	raw := lookup(e.record, field)
	if !present(raw) {
		return "", e.absent(field, raw)
	}
	return textOf(raw), nil
}

// Raw returns the field as JSON, or nil if it is missing.
func (e Episode) Raw(field string) json.RawMessage {
	if raw := lookup(e.record, field); raw != "" {
		return json.RawMessage(raw)
	}
	return nil
}

// Decode unmarshals the field into v. If the field is a string that v cannot
// hold, the JSON inside the string is used, as in a CSV cell.
func (e Episode) Decode(field string, v any) error {
	raw := lookup(e.record, field)
	if !present(raw) {
		return e.absent(field, raw)
	}
	err := json.Unmarshal([]byte(raw), v)
	if err != nil && raw[0] == '"' {
		err = json.Unmarshal([]byte(textOf(raw)), v)
	}
	if err != nil {
		return fmt.Errorf("%s: field %q: %w", e.place(), field, err)
	}
	return nil
}

// With returns a copy in which a top-level field is replaced or added. An empty
// value is stored as null, and one that is not JSON as text.
func (e Episode) With(field string, value json.RawMessage) Episode {
	raw, err := normalise(value)
	if len(value) == 0 {
		raw = "null"
	} else if err != nil {
		raw = string(appendQuoted(nil, string(value)))
	}
	key, old := find(e.record, field)
	isID := fold(field) == idField

	record := append(make([]byte, 0, len(e.record)+len(field)+len(raw)+8), '{')
	if old == "" && isID {
		record = append(appendKey(record, field), raw...)
	}
	for name, kept := range members(e.record) {
		if old != "" && name == key {
			kept = raw
		}
		record = append(appendKey(record, name), kept...)
	}
	if old == "" && !isID {
		record = append(appendKey(record, field), raw...)
	}
	e.record = string(append(record, '}'))
	if isID {
		e.ID, _ = idOf(e.record)
	}
	return e
}

func (e Episode) absent(field, raw string) error {
	return fmt.Errorf("%s: field %q is %s; fields seen: %s", e.place(), field, lack(raw), list(e.Fields()))
}

// place names the episode in a message.
func (e Episode) place() string {
	switch {
	case e.Source != "":
		return e.Source
	case e.ID != "":
		return "episode " + brief(e.ID)
	default:
		return "episode"
	}
}

// appendKey starts the next member of the unfinished object in record.
func appendKey(record []byte, name string) []byte {
	if len(record) > 1 {
		record = append(record, ',')
	}
	return append(appendQuoted(record, name), ':')
}

func appendQuoted(dst []byte, s string) []byte {
	// The only error is invalid UTF-8, which is replaced all the same.
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}
