package report

import (
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// RunHTML prints a run's report as part of a page: the terminal's document,
// with drawings where a page can do better than characters.
func RunHTML(r *results.Report, t *results.Tally) template.HTML {
	var d document
	d.run(r)
	for _, c := range r.Comparisons() {
		d.drawDeltas(c)
		d.drawMovement(c, t.Changes(c.Contrast, results.Overall))
	}
	d.replace(func(b block) bool {
		t, ok := b.(table)
		return ok && slices.Contains(t.header, "planned")
	}, func(b block) block { return section{b, "Trials, cost and latency", b.(table).html} })
	d.warnEarly()
	return d.html()
}

// A section is a block that a page shows in its own way, under a heading.
type section struct {
	block
	heading string
	draw    func(m *markup)
}

func (s section) html(m *markup) {
	if s.heading != "" {
		heading(s.heading).html(m)
	}
	s.draw(m)
}

// replace swaps the first block that matches.
func (d document) replace(match func(block) bool, with func(block) block) {
	if i := slices.IndexFunc(d, match); i >= 0 {
		d[i] = with(d[i])
	}
}

// drawDeltas gives the tables of a comparison their forest plots and heat map.
func (d document) drawDeltas(c *results.Comparison) {
	d.drawForest(dimensionRows(c), "", nil)
	d.drawForest(groupRows(c), "By group", func(m *markup) { m.heatMap(c) })
}

func (d document) drawForest(rows []labelled, heading string, after func(*markup)) {
	if len(rows) == 0 {
		return
	}
	want := deltaTable("", rows)
	d.replace(func(b block) bool {
		t, ok := b.(table)
		return ok && slices.EqualFunc(t.rows, want.rows, slices.Equal)
	}, func(b block) block {
		return section{b, heading, func(m *markup) {
			if m.forest(b.(table), rows); after != nil {
				after(m)
			}
		}}
	})
}

func (d document) drawMovement(c *results.Comparison, changes []results.Change) {
	if c.Overall == nil || len(changes) == 0 {
		return
	}
	d.replace(func(b block) bool {
		l, ok := b.(lines)
		return ok && len(l) > 0 && strings.HasPrefix(l[0], "Episodes: ")
	}, func(b block) block {
		return section{b, "Each episode, from " + c.Contrast.A + " to " + c.Contrast.B, func(m *markup) {
			m.put(`<div class="card movement">`)
			m.movement(c, changes)
			m.put(`<ul class="lines">`)
			for _, line := range b.(lines) {
				m.linkChanges(line, slices.Concat(c.Gains, c.Regressions))
			}
			m.put(`</ul></div>`)
		}}
	})
}

// linkChanges prints a line with a link on each change that it names.
func (m *markup) linkChanges(line string, changes []results.Change) {
	m.put(`<li>`)
	for i, c := range changes {
		if before, after, found := strings.Cut(line, listChanges(changes[i:i+1])); found {
			m.put(`%s<a href="%s">%s</a>`, before, episodeLink(c.Episode), listChanges(changes[i:i+1]))
			line = after
		}
	}
	m.put(`%s</li>`, line)
}

func episodeLink(id string) string { return "#episode=" + url.QueryEscape(id) }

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
