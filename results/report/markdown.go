package report

import (
	"strings"
	"unicode"
)

// escape keeps text from becoming markup, a link or a mention in a pull request.
func escape(s string) string {
	var b strings.Builder
	runes := []rune(" " + Printable(s) + " ")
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
		if r == '@' && inWord(after) || r == ':' && after == '/' {
			b.WriteString("&#8203;")
		}
	}
	return b.String()
}

func (c cell) markdown() string {
	if c.tone != plain && c.value != "" {
		return "**" + escape(strings.TrimSpace(c.value)) + "**"
	}
	indent := len(c.value) - len(strings.TrimLeft(c.value, " "))
	return strings.Repeat("&nbsp;", indent) + escape(c.value[indent:])
}

func (t title) markdown(b *strings.Builder)   { b.WriteString("# " + escape(string(t)) + "\n") }
func (h heading) markdown(b *strings.Builder) { b.WriteString("## " + escape(string(h)) + "\n") }
func (l lead) markdown(b *strings.Builder)    { b.WriteString(cell{l.value, strong}.markdown() + "\n") }

func (l lines) markdown(b *strings.Builder) {
	for _, line := range l {
		b.WriteString("- " + escape(strings.TrimSpace(line)) + "\n")
	}
}

func (w warnings) markdown(b *strings.Builder) {
	b.WriteString("> [!WARNING]\n")
	for _, warning := range w {
		b.WriteString("> - " + escape(warning) + "\n")
	}
}

func (t table) markdown(b *strings.Builder) {
	for r, row := range append([][]cell{cells(t.header...)}, t.rows...) {
		for i, c := range row {
			if t.align[i] == 'p' && c.value != "" {
				b.WriteString("| `" + strings.ReplaceAll(c.value, " ", "\u00a0") + "` ")
			} else {
				b.WriteString("| " + c.markdown() + " ")
			}
		}
		b.WriteString("|\n")
		if r == 0 {
			for _, align := range t.align {
				b.WriteString(map[rune]string{'l': "|---", 'p': "|---", 'r': "|--:"}[align])
			}
			b.WriteString("|\n")
		}
	}
}
