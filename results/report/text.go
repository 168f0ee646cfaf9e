package report

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// width is where prose wraps.
const width = 100

// Printable keeps users' and models' text from steering a terminal or faking a line.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

func (t tone) paint(s string, colour bool) string {
	if !colour || t == plain || s == "" {
		return s
	}
	return "\x1b[" + map[tone]string{strong: "1", good: "1;32", bad: "1;31"}[t] + "m" + s + "\x1b[0m"
}

// wrap breaks at spaces only, so that paths and flags stay whole.
func wrap(s, indent string) string {
	var b strings.Builder
	column := 0
	for i, word := range strings.Split(Printable(s), " ") {
		size := uniseg.StringWidth(word)
		switch {
		case i == 0:
		case column+1+size > width-2:
			b.WriteString("\n" + indent)
			column = len(indent)
		default:
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += size
	}
	return b.String()
}

func (t title) text(b *strings.Builder, _ bool) { b.WriteString(Printable(string(t)) + "\n") }

func (h heading) text(b *strings.Builder, colour bool) {
	b.WriteString(strong.paint(Printable(string(h)), colour) + "\n")
}

func (l lead) text(b *strings.Builder, colour bool) {
	b.WriteString(max(l.tone, strong).paint(wrap(l.value, ""), colour) + "\n")
}

// Lines are not wrapped, since they hold paths and commands to copy.
func (l lines) text(b *strings.Builder, _ bool) {
	for _, line := range l {
		b.WriteString(Printable(line) + "\n")
	}
}

func (w warnings) text(b *strings.Builder, _ bool) {
	for _, warning := range w {
		b.WriteString("! " + wrap(warning, "  ") + "\n")
	}
}

func (t table) text(b *strings.Builder, colour bool) {
	rows := append([][]cell{cells(t.header...)}, t.rows...)
	widths := make([]int, len(t.header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(Printable(c.value)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			value := Printable(c.value)
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(value))
			if value = c.tone.paint(value, colour); t.align[i] == 'r' {
				line.WriteString(padding + value + "  ")
			} else {
				line.WriteString(value + padding + "  ")
			}
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}
