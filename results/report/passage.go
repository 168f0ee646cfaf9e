package report

import "strings"

// A passage is text whose line breaks matter, such as an output.
type passage string

// The margin keeps a line of the passage from passing for one of the report.
func (p passage) text(b *strings.Builder, _ bool) {
	for line := range strings.Lines(string(p)) {
		b.WriteString(strings.TrimRight("│ "+Printable(line), " ") + "\n")
	}
}

// An indented block, unlike a fenced one, cannot be closed by its own text. The
// comment keeps it from joining a list above it.
func (p passage) markdown(b *strings.Builder) {
	b.WriteString("<!-- -->\n\n")
	for line := range strings.Lines(string(p)) {
		b.WriteString("    " + strings.TrimRight(Printable(line), " ") + "\n")
	}
}
