package doc

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
)

// A Markup writes HTML. Text reaches it only as an argument of put, which escapes it.
type Markup struct{ strings.Builder }

// Put writes format as it is, and the arguments escaped.
func (m *Markup) Put(format string, args ...string) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = html.EscapeString(words.Printable(arg))
	}
	fmt.Fprintf(m, format, escaped...)
}

// An htmlBlock has a form of its own on a page. Any other block appears there
// as the terminal shows it.
type htmlBlock interface{ HTML(m *Markup) }

func (d Document) HTML() template.HTML {
	var m Markup
	for _, b := range d {
		m.block(b)
	}
	return template.HTML(m.String())
}

func (m *Markup) block(b block) {
	if h, ok := b.(htmlBlock); ok {
		h.HTML(m)
	} else {
		var text strings.Builder
		b.Text(&text, false)
		m.Put(`<pre class="drawing">`)
		for line := range strings.Lines(text.String()) {
			m.Put("%s\n", strings.TrimSuffix(line, "\n"))
		}
		m.Put(`</pre>`)
	}
	m.Put("\n")
}

func (t Tone) class() string {
	return map[Tone]string{Plain: "plain", Strong: "strong", Good: "good", Bad: "bad"}[t]
}

func (t Title) HTML(m *Markup)   { m.Put(`<h1>%s</h1>`, string(t)) }
func (h Heading) HTML(m *Markup) { m.Put(`<h2>%s</h2>`, string(h)) }
func (l Lead) HTML(m *Markup)    { m.Put(`<p class="lead %s">%s</p>`, l.Tone.class(), l.Value) }
func (l Lines) HTML(m *Markup)   { m.list("lines", l) }

func (w Warnings) HTML(m *Markup) { m.list("warnings", w) }

func (m *Markup) list(class string, items []string) {
	m.Put(`<ul class="%s">`, class)
	for _, item := range items {
		m.Put(`<li>%s</li>`, item)
	}
	m.Put(`</ul>`)
}

func (t Table) HTML(m *Markup) { t.HTMLWith(m, func(int, int) bool { return false }) }

// HTMLWith lets fill write the content of a cell, or of a header as row -1, and report that it did.
func (t Table) HTMLWith(m *Markup, fill func(row, column int) bool) {
	m.Put(`<div class="card scroll" tabindex="0"><table><thead><tr>`)
	for i, name := range t.Header {
		m.Put(`<th scope="col" class="%s">`, t.Align[i:i+1])
		if !fill(-1, i) {
			m.Put("%s", name)
		}
		m.Put(`</th>`)
	}
	m.Put(`</tr></thead><tbody>`)
	for r, row := range t.Rows {
		m.Put(`<tr>`)
		for i, c := range row {
			class := t.Align[i:i+1] + " " + c.Tone.class()
			if t.Align[i] == 'l' && strings.HasPrefix(c.Value, " ") {
				class += " sub"
			}
			if len(c.Value) > 40 {
				class += " long"
			}
			m.Put(`<td class="%s">`, class)
			if !fill(r, i) {
				m.Put("%s", c.Value)
			}
			m.Put(`</td>`)
		}
		m.Put(`</tr>`)
	}
	m.Put(`</tbody></table></div>`)
}

func (p Passage) HTML(m *Markup) { m.passage(p, nil) }
func (p Patch) HTML(m *Markup)   { m.passage(p.Passage, map[byte]string{'+': "up", '-': "down"}) }

// passage gives each line the class of its first byte.
func (m *Markup) passage(p Passage, classes map[byte]string) {
	m.Put(`<pre class="card text">`)
	for line := range strings.Lines(string(p)) {
		m.Put("<span class=\"%s\">%s</span>\n", classes[line[0]], strings.TrimSuffix(line, "\n"))
	}
	m.Put(`</pre>`)
}

// Coordinate spells a position in a drawing.
func Coordinate(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

// Ticks marks an axis at its levels if it has a few, and otherwise in quarters.
func Ticks(low, high, step float64) []float64 {
	parts := 4
	if n := math.Round((high - low) / step); n >= 2 && n <= 6 {
		parts = int(n)
	}
	values := make([]float64, parts+1)
	for i := range values {
		values[i] = results.Round(low + (high-low)*float64(i)/float64(parts))
	}
	return values
}

// PolicyHash is how a content security policy allows an inline style or script.
func PolicyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
