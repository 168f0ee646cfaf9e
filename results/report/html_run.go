package report

import (
	"html/template"
	"net/url"
	"slices"

	"github.com/exp/exp/results"
)

// RunHTML prints a run's report as part of a page: the terminal's document,
// with drawings where a page can do better than characters.
func RunHTML(r *results.Report, t *results.Tally) template.HTML {
	var d document
	d.run(r)
	for _, b := range d {
		if v, ok := b.(*movement); ok {
			v.changes = t.OverallChanges(v.Contrast)
		}
	}
	d.warnEarly()
	return d.html()
}

func (t armTable) html(m *markup) {
	heading("Trials, cost and latency").html(m)
	t.table.html(m)
}

func (f finding) html(m *markup) {
	m.put(`<div class="card finding"><b>%s</b>`, f.lines[0])
	m.put(`<p><a href="%s">%s</a>%s</p>`, armLink(f.Evidence.Episode, f.Arm), f.Evidence.Episode, scored(f.Evidence))
	for _, quote := range f.lines[2:] {
		m.put(`<p class="soft">%s</p>`, quote)
	}
	m.put(`</div>`)
}

func (v *movement) html(m *markup) {
	if v.Overall == nil || len(v.changes) == 0 {
		v.lines.html(m)
		return
	}
	heading("Each episode, from " + v.Contrast.A + " to " + v.Contrast.B).html(m)
	m.put(`<div class="card movement">`)
	m.movement(v.Comparison, v.changes)
	m.put(`<ul class="lines"><li>%s</li>`, v.lines[0])
	m.linkChanges(gainsLabel, v.Gains)
	m.linkChanges(regressionsLabel, v.Regressions)
	m.put(`</ul></div>`)
}

// linkChanges is [listChanges] with a link on each.
func (m *markup) linkChanges(label string, changes []results.Change) {
	if len(changes) == 0 {
		return
	}
	m.put(`<li>%s`, label)
	for i, c := range changes {
		if i > 0 {
			m.put(", ")
		}
		m.put(`<a href="%s">%s</a>`, episodeLink(c.Episode), listChanges(changes[i:i+1]))
	}
	m.put(`</li>`)
}

func episodeLink(id string) string { return "#episode=" + url.QueryEscape(id) }

func armLink(id, arm string) string { return episodeLink(id) + "&arm=" + url.QueryEscape(arm) }

// warnEarly moves the warnings up to the first lead. A terminal is read from
// the bottom, and a page from the top.
func (d *document) warnEarly() {
	from := slices.IndexFunc(*d, func(b block) bool { _, ok := b.(warnings); return ok })
	to := slices.IndexFunc(*d, func(b block) bool {
		switch b.(type) {
		case title, lead:
			return false
		}
		return true
	})
	if from > to {
		w := (*d)[from]
		*d = slices.Insert(slices.Delete(*d, from, from+1), to, w)
	}
}
