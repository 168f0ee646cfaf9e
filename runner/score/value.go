package score

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Value is a [Spec]'s argument, as JSON. It is empty when there is none.
type Value string

// Text returns the value for a text.
func Text(s string) Value {
	data, _ := json.Marshal(s) // a string always encodes
	return Value(data)
}

// List returns the value for a list of texts.
func List(items ...string) Value {
	data, _ := json.Marshal(append([]string{}, items...)) // strings always encode
	return Value(data)
}

// UnmarshalYAML keeps a lone scalar, and those of a list, as they were typed:
// 1.10 and 007 are text to look for.
func (v *Value) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*v = Text(n.Value)
		return nil
	}
	keepText(n, n.Kind == yaml.SequenceNode)
	var decoded any
	if err := n.Decode(&decoded); err != nil {
		return err
	}
	if list, ok := decoded.([]any); ok {
		for i, item := range n.Content {
			if tag := item.ShortTag(); (tag == "!!int" || tag == "!!float") && item.Kind == yaml.ScalarNode {
				list[i] = json.Number(item.Value)
			}
		}
	}
	data, err := json.Marshal(decoded)
	if err != nil {
		return fmt.Errorf("line %d: the value cannot be written as JSON", n.Line)
	}
	*v = Value(data)
	return nil
}

// keepText marks as text what JSON has no other form for: keys, dates and,
// among a list's own items, numbers such as 007.
func keepText(n *yaml.Node, numbers bool) {
	for i, child := range n.Content {
		if child.Kind != yaml.ScalarNode {
			keepText(child, false)
			continue
		}
		tag := child.ShortTag()
		isKey := n.Kind == yaml.MappingNode && i%2 == 0 && tag != "!!merge"
		isOdd := numbers && (tag == "!!int" || tag == "!!float") && !json.Valid([]byte(child.Value))
		if isKey || isOdd || tag == "!!timestamp" {
			child.Tag = "!!str"
		}
	}
}
