package promptfoo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/internal/textfile"
)

// Go's parser rejects some things that promptfoo's takes: a question mark in [a list?], and
// JSON's escapes for a slash and an emoji. Private characters stand in for them.
const (
	forQuestion  = "\U0010FF00"
	forBackslash = "\U0010FF01"
)

var (
	laterQuestions = regexp.MustCompile(`[^\s-].*\?`) // one that starts a line marks a key
	jsonEscape     = regexp.MustCompile(`(?i)\\[\\/]|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`)
	hiddenEscape   = regexp.MustCompile(`(` + forBackslash + `(/|u\w{4}|` + forBackslash + `))+`)
	restored       = strings.NewReplacer(forQuestion, "?", forBackslash, `\`)
)

// Reread returns the config in a file that Go's parser has rejected, or nil.
func Reread(path string, data []byte) *yaml.Node {
	if len(data) > maxText {
		return nil
	}
	root, err := parseYAML(path, string(data))
	if err != nil || root == nil || !IsConfig(root) {
		return nil
	}
	return root
}

// IsConfig tells a promptfoo config from a suite.
func IsConfig(root *yaml.Node) bool {
	var keys []string
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		keys = append(keys, root.Content[i].Value)
	}
	return !slices.Contains(keys, "cases") && slices.ContainsFunc(Marks, func(mark string) bool { return slices.Contains(keys, mark) })
}

func parseYAML(path, text string) (*yaml.Node, error) {
	var root textfile.Node
	err := textfile.YAML(path, []byte(text), &root)
	if err == nil || strings.ContainsAny(text, forQuestion+forBackslash) {
		return root.Node, err
	}
	text = laterQuestions.ReplaceAllStringFunc(text, strings.NewReplacer("?", forQuestion).Replace)
	text = jsonEscape.ReplaceAllStringFunc(text, strings.NewReplacer(`\`, forBackslash).Replace)
	if err = textfile.YAML(path, []byte(text), &root); err == nil && root.Node != nil {
		restore(root.Node)
	}
	return root.Node, err
}

func restore(n *yaml.Node) {
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		n.Value = hiddenEscape.ReplaceAllStringFunc(n.Value, func(escapes string) string { return gjson.Parse(`"` + restored.Replace(escapes) + `"`).Str })
	}
	n.Value, n.LineComment = restored.Replace(n.Value), restored.Replace(n.LineComment)
	for _, c := range n.Content {
		restore(c)
	}
}
