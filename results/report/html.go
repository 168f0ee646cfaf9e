package report

import (
	"fmt"
	"html"
	"html/template"
	"strings"
)

// A markup writes HTML. Text reaches it only as an argument of put, which escapes it.
type markup struct{ strings.Builder }

func (m *markup) put(format string, args ...string) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = html.EscapeString(Printable(arg))
	}
	fmt.Fprintf(m, format, escaped...)
}

// An htmlBlock has a form of its own on a page. Any other block appears there
// as the terminal shows it.
type htmlBlock interface{ html(m *markup) }

func (d document) html() template.HTML {
	var m markup
	for _, b := range d {
		m.block(b)
	}
	return template.HTML(m.String())
}

func (m *markup) block(b block) {
	if h, ok := b.(htmlBlock); ok {
		h.html(m)
	} else {
		var text strings.Builder
		b.text(&text, false)
		m.put(`<pre class="drawing">`)
		for line := range strings.Lines(text.String()) {
			m.put("%s\n", strings.TrimSuffix(line, "\n"))
		}
		m.put(`</pre>`)
	}
	m.put("\n")
}

func (t tone) class() string {
	return map[tone]string{plain: "plain", strong: "strong", good: "good", bad: "bad"}[t]
}

func (t title) html(m *markup)   { m.put(`<h1>%s</h1>`, string(t)) }
func (h heading) html(m *markup) { m.put(`<h2>%s</h2>`, string(h)) }
func (l lead) html(m *markup)    { m.put(`<p class="lead %s">%s</p>`, l.tone.class(), l.value) }
func (l lines) html(m *markup)   { m.list("lines", l) }

func (w warnings) html(m *markup) { m.list("warnings", w) }

func (m *markup) list(class string, items []string) {
	m.put(`<ul class="%s">`, class)
	for _, item := range items {
		m.put(`<li>%s</li>`, item)
	}
	m.put(`</ul>`)
}

func (t table) html(m *markup) { t.htmlWith(m, func(int, int) bool { return false }) }

// htmlWith lets fill write the content of a cell, or of a header as row -1, and report that it did.
func (t table) htmlWith(m *markup, fill func(row, column int) bool) {
	m.put(`<div class="card scroll" tabindex="0"><table><thead><tr>`)
	for i, name := range t.header {
		m.put(`<th scope="col" class="%s">`, t.align[i:i+1])
		if !fill(-1, i) {
			m.put("%s", name)
		}
		m.put(`</th>`)
	}
	m.put(`</tr></thead><tbody>`)
	for r, row := range t.rows {
		m.put(`<tr>`)
		for i, c := range row {
			class := t.align[i:i+1] + " " + c.tone.class()
			if t.align[i] == 'l' && strings.HasPrefix(c.value, " ") {
				class += " sub"
			}
			if len(c.value) > 40 {
				class += " long"
			}
			m.put(`<td class="%s">`, class)
			if !fill(r, i) {
				m.put("%s", c.value)
			}
			m.put(`</td>`)
		}
		m.put(`</tr>`)
	}
	m.put(`</tbody></table></div>`)
}
