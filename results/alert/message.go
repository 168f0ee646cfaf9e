// Package alert posts messages to Slack. Whatever text a message holds, it stays
// within Slack's limits, and pings and links only where its fields say so.
package alert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rivo/uniseg"
)

// A Message is one post. All of its strings are plain text. What does not fit
// is cut, with a mark or a count of what was left out.
type Message struct {
	Title string
	Lines []string
	// Fields are shown in two columns.
	Fields []Field
	// Items are a list, so put the most urgent first.
	Items []string
	// MoreItems counts those that the sender has left out.
	MoreItems int
	Mentions  []Mention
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

// Slack's limits.
const (
	headerLength     = 150
	sectionLength    = 3000
	fieldsPerSection = 10
)

// MaxMentions is how many mentions of a message are used.
const MaxMentions = 50

// Our own limits, which keep a message readable and far below Slack's 50 blocks.
const (
	lineLength  = 500
	itemLength  = 200
	fieldLength = 80 // of the name, and of the value
	linkLength  = 2000
	maxLines    = 20
	maxItems    = 20
	maxFields   = 30
)

type payload struct {
	// Text is what a notification shows.
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
}

type block struct {
	Type   string `json:"type"`
	Text   *text  `json:"text,omitempty"`
	Fields []text `json:"fields,omitempty"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

func plain(escaped string) *text { return &text{Type: "plain_text", Text: escaped, Emoji: new(false)} }

// markup is for text that this package wrote.
func markup(s string) *text { return &text{Type: "mrkdwn", Text: s, Verbatim: true} }

// section leaves out a blank text, which Slack refuses.
func (p *payload) section(t *text) {
	if strings.TrimSpace(t.Text) != "" {
		p.Blocks = append(p.Blocks, block{Type: "section", Text: t})
	}
}

// JSON returns the Block Kit payload, as it is posted.
func (m Message) JSON() []byte {
	title := m.Title
	if m.Test {
		title = "[TEST] " + title
	}
	title = cmp.Or(strings.TrimSpace(fit(title, headerLength)), "Alert")
	p := payload{Text: title, Blocks: []block{{Type: "header", Text: plain(title)}}}

	var names, pings []string
	for _, mention := range m.Mentions[:min(len(m.Mentions), MaxMentions)] {
		names, pings = append(names, mention.name), append(pings, mention.markup)
	}
	switch ping := strings.TrimSpace(strings.Join(pings, " ")); {
	case m.Test && ping != "":
		p.section(plain("This is a test. A real message would ping: " + strings.Join(names, ", ")))
	case ping != "":
		p.Text = ping + " " + title
		p.section(markup(ping))
	}
	p.section(plain(list(m.Lines, 0, "", lineLength, maxLines)))
	p.section(plain(list(m.Items, m.MoreItems, "• ", itemLength, maxItems)))
	p.fields(m.Fields)
	p.section(link(m.Link))

	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	_ = enc.Encode(p) // strings and booleans always encode
	return out.Bytes()
}

func (p *payload) fields(fields []Field) {
	if len(fields) > maxFields {
		fields = append(slices.Clone(fields[:maxFields-1]), Field{Name: andMore(len(fields) - maxFields + 1)})
	}
	for chunk := range slices.Chunk(fields, fieldsPerSection) {
		b := block{Type: "section"}
		for _, f := range chunk {
			both := strings.TrimSpace(fit(f.Name, fieldLength) + "\n" + fit(f.Value, fieldLength))
			b.Fields = append(b.Fields, *plain(cmp.Or(both, "-")))
		}
		p.Blocks = append(p.Blocks, b)
	}
}

func link(target string) *text {
	isWeb := strings.HasPrefix(target, "https://") || strings.HasPrefix(target, "http://")
	// A bar would start the link's label.
	address := escape(strings.NewReplacer("|", "%7C", " ", "%20").Replace(target))
	if !isWeb || length(address) > linkLength {
		return plain(fit(target, linkLength))
	}
	return markup("<" + address + "|See the details>")
}

// list puts as many entries as fit in a section on a line each, and counts the rest.
func list(entries []string, more int, bullet string, each, most int) string {
	var lines []string
	room := sectionLength - length(andMore(len(entries)+more))
	for i, entry := range entries {
		line := bullet + fit(entry, each)
		room -= length(line) + 1
		if room < 0 || i == most {
			more += len(entries) - i
			break
		}
		lines = append(lines, line)
	}
	if more > 0 {
		lines = append(lines, andMore(more))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func andMore(n int) string { return fmt.Sprintf("… and %d more", n) }

// fit escapes s and cuts it to a limit, between whole characters and entities.
func fit(s string, limit int) string {
	var out strings.Builder
	size, cut := 0, 0
	for characters := uniseg.NewGraphemes(s); characters.Next(); {
		piece := escape(characters.Str())
		size += length(piece)
		if size > limit {
			return out.String()[:cut] + "…"
		}
		out.WriteString(piece)
		if size < limit {
			cut = out.Len()
		}
	}
	return out.String()
}

var entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escape also keeps text on its line and in its direction.
func escape(s string) string {
	return entities.Replace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, s))
}

// length counts UTF-16 units, the larger reading of Slack's "characters".
func length(s string) int { return len(utf16.Encode([]rune(s))) }
