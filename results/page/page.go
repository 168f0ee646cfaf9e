// Package page makes the HTML pages of results: the report.html of an archive,
// and the frame of every page of the viewer.
//
// A page is one file. Its style and script are inline, and its content security
// policy allows those two by their hashes and nothing else.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"
)

//go:embed assets templates
var files embed.FS

// A Page is the frame around some content.
type Page struct {
	Title string
	// Links lead to the viewer's other pages. A file on disk has none.
	Links []Link
	// Live makes a served page ask for itself again, and swap in what changed.
	Live bool
	// Body is markup made by html/template or by the report package.
	Body template.HTML

	run *runData
}

// A Link is an entry of a page's navigation.
type Link struct {
	Name, URL string
	Current   bool
}

type assets struct {
	templates *template.Template
	Style     template.CSS
	Script    template.JS
	Policy    string
}

var loadAssets = sync.OnceValue(func() *assets {
	style, script := join("assets/*.css"), `"use strict";`+"\n"+join("assets/*.js")
	return &assets{
		templates: template.Must(template.ParseFS(files, "templates/*.html")),
		Style:     template.CSS(style), Script: template.JS(script),
		Policy: "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hash(style) + "; script-src " + hash(script),
	}
})

func join(pattern string) string {
	var all strings.Builder
	names, _ := fs.Glob(files, pattern) // embedded files cannot fail
	for _, name := range names {
		text, _ := files.ReadFile(name)
		all.Write(text)
	}
	// A browser hashes after it has made line ends uniform, and a checkout may have changed them.
	return strings.ReplaceAll(all.String(), "\r\n", "\n")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Write prints the page.
func (p Page) Write(w io.Writer) error {
	a := loadAssets()
	err := a.templates.ExecuteTemplate(w, "frame.html", struct {
		Page
		Policy string
		Style  template.CSS
	}{p, a.Policy, a.Style})
	if err == nil && p.run != nil {
		err = p.run.write(w)
	}
	if err != nil {
		return err
	}
	return a.templates.ExecuteTemplate(w, "script", a)
}
