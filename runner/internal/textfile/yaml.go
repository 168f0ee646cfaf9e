package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML fills v from the one document in data, strictly: a misspelt key is an
// error with its line. Errors start with the name.
func YAML[T any](name string, data []byte, v *T) error {
	dec := yaml.NewDecoder(bytes.NewReader(data))
	dec.KnownFields(true)
	if err := dec.Decode(v); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %s", name, plain(err))
	}
	var rest yaml.Node
	if dec.Decode(&rest) == nil && len(rest.Content) > 0 && rest.Content[0].Tag != "!!null" {
		return fmt.Errorf("%s: line %d: a second YAML document; keep one per file", name, rest.Line)
	}
	return nil
}

// plain rewords the library's messages, which speak of Go types.
func plain(err error) string {
	e, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return reword(fromLine(strings.TrimPrefix(err.Error(), "yaml: ")))
	}
	var texts []string
	for _, text := range e.Errors {
		texts = append(texts, reword(text))
	}
	return strings.Join(texts, "; ")
}

var unexpected = regexp.MustCompile(`^line (\d+): (did not find expected (?:key|'[,-]'|node content|<document start>).*)`)

// fromLine mends the line of an error in structure. The library counts it from 0, and gives where the list or the keys began.
func fromLine(text string) string {
	m := unexpected.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	line, _ := strconv.Atoi(m[1])
	return fmt.Sprintf("line %d or below: %s", line+1, m[2])
}

func reword(text string) string {
	for _, r := range [][2]string{
		{`found (a tab )?character that cannot start any token`, "a tab, or a backtick or @ at the start of a value; indent with spaces, and quote such values"},
		{`did not find expected (key|'-' indicator)`, "a line is indented differently from those beside it, or a quote is not closed"},
		{`did not find expected ',' or '.'`, `a bracket is not closed, or a text in brackets needs quotes`},
		{`unknown anchor '(.+)' referenced`, `*$1 has no anchor &$1 above it; quote a text that starts with *`},
		{`cannot unmarshal !!str (.-?[\d.]+.) into (u?int|float).*`, `write the number $1 without quotes`},
		{`field (.+?) not found in type [^;]+`, `unknown key "$1"`},
		{`cannot unmarshal (.+?) into \[\][^;]+`, `expected a list, not $1`},
		{`cannot unmarshal (.+?) into u?int[^;]*`, `expected a whole number, not $1`},
		{`cannot unmarshal (.+?) into float[^;]*`, `expected a number, not $1`},
		{`cannot unmarshal (.+?) into bool`, `expected true or false, not $1`},
		{`cannot unmarshal (.+?) into string`, `expected text, not $1`},
		{`cannot unmarshal (.+?) into time\.Duration`, `expected a time such as 30s, not $1`},
		{`cannot unmarshal (.+?) into [^;]+`, `expected keys and values, not $1`},
		{`!!map`, `keys and values (quote text that holds ": ")`},
		{`!!seq`, `a list`},
		{`!!\w+ `, ``},
	} {
		text = regexp.MustCompile(r[0]).ReplaceAllString(text, r[1])
	}
	return text
}

// A Node catches what the callback form of UnmarshalYAML hides, such as the line.
type Node struct{ *yaml.Node }

// UnmarshalYAML keeps the node.
func (n *Node) UnmarshalYAML(node *yaml.Node) error {
	n.Node = node
	return nil
}
