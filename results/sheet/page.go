package sheet

import (
	"bytes"
	_ "embed" // for the page
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/exp/exp/results/internal/doc"
)

var (
	//go:embed page.html
	frame string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// WritePage writes the sheet as one file. Its policy allows its own style and script, and no request.
// The name begins that of the file which the page saves.
func (s Sheet) WritePage(w io.Writer, name string) error {
	// A browser hashes after it has made line ends uniform, and a checkout may have changed them.
	css, js := strings.ReplaceAll(style, "\r\n", "\n"), strings.ReplaceAll(script, "\r\n", "\n")
	s.Rows = slices.Clone(s.Rows)
	for i, row := range s.Rows {
		s.Rows[i].Background, s.Rows[i].Texts = indented(row.Background), indented(row.Texts)
	}
	type data struct {
		Sheet
		Name    string   `json:"name"`
		Columns []string `json:"columns"`
	}
	return template.Must(template.New("").Parse(frame)).Execute(w, struct {
		Data   data
		Policy string
		Style  template.CSS
		Script template.JS
	}{
		data{s, name, []string{KeyColumn, PersonColumn, CommentColumn}},
		"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + doc.PolicyHash(css) + "; script-src " + doc.PolicyHash(js),
		template.CSS(css), template.JS(js),
	})
}

// indented gives JSON that is all on one line a line for each member.
func indented(blocks []Block) []Block {
	shown := append([]Block{}, blocks...)
	for i, b := range blocks {
		var text bytes.Buffer
		if !strings.Contains(b.Text, "\n") && json.Indent(&text, []byte(b.Text), "", "  ") == nil {
			shown[i].Text = text.String()
		}
	}
	return shown
}
