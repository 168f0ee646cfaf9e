// Package page makes the HTML pages of results: the report.html of an archive,
// and the frame of every page of the viewer.
//
// A page is one file. Its style and script are inline, and its content security
// policy allows those two by their hashes and nothing else.
package page

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
)

//go:embed assets templates
var files embed.FS

// A Page is the frame around some content.
type Page struct {
	Title string
	// Links lead to the viewer's other pages. A file on disk has none.
	Links []Link
	// State, if set, makes a served page ask for itself again and swap in what changed. A
	// new State is shown even while the reader has text selected. Live says so in the bar.
	State string
	Live  bool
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
		Policy: "default-src 'none'; base-uri 'none'; img-src data:; style-src " + doc.PolicyHash(style) + "; script-src " + doc.PolicyHash(script),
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

// File is the name of the page in an archive.
const File = "report.html"

// A report.html holds at most this many bytes of texts, of this many episodes.
const textLimit, episodeLimit = 20 << 20, 10_000

// runData is what the script knows of a run before it asks for any text.
type runData struct {
	*episodeTable
	Arms      []results.Arm      `json:"arms"`
	Contrasts []results.Contrast `json:"contrasts"`
	Repeats   int                `json:"repeats"`
	// Ranked lists the arms, the best first, if there are more than two.
	Ranked []string `json:"ranked,omitempty"`
	// Texts is the address that an episode's id is added to, to fetch its texts.
	Texts string `json:"texts,omitempty"`
}

// write streams the data, which a template would hold in memory several times.
func (d *runData) write(w io.Writer) error {
	fmt.Fprint(w, `<script id="run" type="application/json" data-refresh>`)
	err := json.MarshalWrite(w, d, jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
	fmt.Fprint(w, "</script>")
	return err
}

// Run returns the viewer's page of a run. It fetches an episode's
// texts, as [WriteTexts] gives them, from textsURL with the id added.
func Run(t *results.Tally, r *results.Report, textsURL string) (Page, error) {
	return run(t, r, newEpisodeTable(t, r), textsURL, "")
}

func run(t *results.Tally, r *results.Report, sheet *episodeTable, textsURL, notice string) (Page, error) {
	m := t.Manifest
	var body strings.Builder
	err := loadAssets().templates.ExecuteTemplate(&body, "run.html", struct {
		*results.Manifest
		Summary template.HTML
		Notice  string
		Typed   string
	}{m, report.RunHTML(r, t), notice, words.Command(m.Command)})
	data := &runData{episodeTable: sheet, Arms: m.Arms, Contrasts: shownContrasts(m, r), Repeats: m.Repeats, Texts: textsURL}
	for _, s := range r.Ranking {
		data.Ranked = append(data.Ranked, s.Arm)
	}
	return Page{Title: m.ID, Body: template.HTML(body.String()), run: data}, err
}

// Save writes an archive's report.md and report.html, unless the run has ended and has them.
func Save(a *results.Archive, t *results.Tally, r *results.Report) (err error) {
	if a.Lacks(results.MarkdownFile) {
		err = a.WriteFile(results.MarkdownFile, func(w io.Writer) error { return report.Write(w, report.Markdown, r) })
	}
	if err == nil && a.Lacks(File) {
		err = a.WriteFile(File, func(w io.Writer) error { return write(w, a.Dir, t, r, textRoom(a)) })
	}
	return err
}

// textRoom keeps an archive of large episodes within three times their size, if the journal leaves room for that.
func textRoom(a *results.Archive) int {
	const large, least, otherFiles = 32 << 10, 2 << 20, 1 << 20
	episodes, errEpisodes := os.Stat(a.Path(results.EpisodesFile))
	journal, errJournal := os.Stat(a.Path(results.JournalFile))
	if errEpisodes != nil || errJournal != nil || a.Manifest.Episodes == nil || episodes.Size() < large*int64(*a.Manifest.Episodes) {
		return textLimit
	}
	return int(min(max(2*episodes.Size()-journal.Size()-otherFiles, least), textLimit))
}

func write(w io.Writer, dir string, t *results.Tally, r *results.Report, limit int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	sheet, notice := newEpisodeTable(t, r), ""
	ids := sheet.byInterest()[:min(len(sheet.Episodes), episodeLimit)]
	texts, err := newIndex(root, ids...)
	if err != nil {
		return err
	}
	if ids = texts.fit(ids, limit); len(ids) < len(sheet.Episodes) {
		notice = fmt.Sprintf("To stay quick, this file holds the texts of %s out of %d: failures, the largest movements and the lowest scores. exp view has them all.",
			words.Plural(len(ids), "episode", "episodes"), len(sheet.Episodes))
	}
	p, err := run(t, r, sheet, "", notice)
	if err == nil {
		err = p.Write(w)
	}
	if err != nil {
		return err
	}
	return texts.embed(w, root, ids)
}
