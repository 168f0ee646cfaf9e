// Package alert posts messages to Slack. Whatever text a message holds, it stays
// within Slack's limits, and pings and links only where its fields say so.
package alert

import (
	"fmt"
	"regexp"
	"strings"
)

// A Message is one post. All of its strings are plain text. What does not fit
// is cut, with a mark or a count of what was left out.
type Message struct {
	Title string
	Lines []string
	// Fields are shown in two columns.
	Fields []Field
	// Items are a list, so put the most urgent first.
	Items    []string
	Mentions []Mention
	// Link is where to read more. Only an http or https URL becomes a link.
	Link string
	// Test labels the message as a test, and keeps it from pinging anyone.
	Test bool
}

// A Field is a labelled value.
type Field struct{ Name, Value string }

// A Mention is a person or group to ping. Only [ParseMention] makes one.
type Mention struct{ name, markup string }

// ParseMention reads a member id, a user group id, "here" or "channel", bare or
// as Slack writes it.
func ParseMention(text string) (Mention, error) {
	name := strings.TrimPrefix(strings.Trim(text, " <>@!"), "subteam^")
	if word := strings.ToLower(name); word == "here" || word == "channel" {
		return Mention{word, "<!" + word + ">"}, nil
	}
	// A name in capitals is no id, and Slack would ping nobody for it.
	if !regexp.MustCompile(`^[UWS][A-Z0-9]{2,20}$`).MatchString(name) || !strings.ContainsAny(name, "0123456789") {
		return Mention{}, fmt.Errorf("%.24q is not a member id (U012AB3CD), a group id (S012AB3CD), here or channel; a name pings nobody", text)
	}
	if name[0] == 'S' {
		return Mention{name, "<!subteam^" + name + ">"}, nil
	}
	return Mention{name, "<@" + name + ">"}, nil
}
