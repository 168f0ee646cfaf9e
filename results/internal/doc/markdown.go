package doc

import (
	"strings"
	"unicode"

	"github.com/exp/exp/results/words"
)

// escape keeps text from becoming markup, a link or a mention in a pull request.
func escape(s string) string {
	var b strings.Builder
	runes := []rune(" " + words.Printable(s) + " ")
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for i := 1; i < len(runes)-1; i++ {
		before, r, after := runes[i-1], runes[i], runes[i+1]
		switch {
		case r == '_' && inWord(before) && inWord(after):
		case r == '<':
			b.WriteString("&lt;")
			continue
		case strings.ContainsRune("\\`*_[]>|~&#$", r):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		isHost := r == '.' && strings.EqualFold(string(runes[max(i-3, 0):i]), "www")
		if r == '@' && inWord(after) || r == ':' && after == '/' || r == '#' && unicode.IsDigit(after) || isHost {
			b.WriteString("&#8203;")
		}
	}
	return b.String()
}

// Code spells text as a code span, in which nothing becomes a link or a mention.
func Code(s string) string {
	fence := "`"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence + " " + strings.Join(strings.Fields(words.Printable(s)), " ") + " " + fence
}

func (c Cell) Markdown() string {
	if c.Tone != Plain && c.Value != "" {
		return "**" + escape(strings.TrimSpace(c.Value)) + "**"
	}
	indent := len(c.Value) - len(strings.TrimLeft(c.Value, " "))
	return strings.Repeat("&nbsp;", indent) + escape(c.Value[indent:])
}

func (t Title) Markdown(b *strings.Builder)   { b.WriteString("# " + escape(string(t)) + "\n") }
func (h Heading) Markdown(b *strings.Builder) { b.WriteString("## " + escape(string(h)) + "\n") }
func (l Lead) Markdown(b *strings.Builder)    { b.WriteString(Cell{l.Value, Strong}.Markdown() + "\n") }

func (l Lines) Markdown(b *strings.Builder) {
	for _, line := range l {
		b.WriteString("- " + escape(strings.TrimSpace(line)) + "\n")
	}
}

func (w Warnings) Markdown(b *strings.Builder) {
	b.WriteString("> [!WARNING]\n")
	for _, warning := range w {
		b.WriteString("> - " + escape(warning) + "\n")
	}
}

func (t Table) Markdown(b *strings.Builder) {
	for r, row := range append([][]Cell{Cells(t.Header...)}, t.Rows...) {
		for i, c := range row {
			if t.Align[i] == 'p' && c.Value != "" {
				b.WriteString("| `" + strings.ReplaceAll(c.Value, " ", "\u00a0") + "` ")
			} else {
				b.WriteString("| " + c.Markdown() + " ")
			}
		}
		b.WriteString("|\n")
		if r == 0 {
			for _, align := range t.Align {
				b.WriteString(map[rune]string{'l': "|---", 'p': "|---", 'r': "|--:"}[align])
			}
			b.WriteString("|\n")
		}
	}
}

// An indented block, unlike a fenced one, cannot be closed by its own text. The
// comment keeps it from joining a list above it.
func (p Passage) Markdown(b *strings.Builder) {
	b.WriteString("<!-- -->\n\n")
	for line := range strings.Lines(string(p)) {
		b.WriteString("    " + strings.TrimRight(words.Printable(line), " ") + "\n")
	}
}
