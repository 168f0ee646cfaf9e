package sheet

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"html/template"
	"io"
	"strings"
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
		"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hash(css) + "; script-src " + hash(js),
		template.CSS(css), template.JS(js),
	})
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
