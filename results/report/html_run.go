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
		for dimension, changes := range t.Changes(c.Contrast) {
			if dimension.Name == results.Overall {
				d.drawMovement(c, changes)
				break
			}
		}
	}
	for _, arm := range r.Arms {
		d.drawLevels(arm)
	}
	for i, f := range r.Findings {
		d.linkFinding(finding(i+1, f), f.Evidence.Episode, f.Arm)
	}
	d.replace(func(b block) bool {
		t, ok := b.(table)
		return ok && slices.Contains(t.header, "latency")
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

// redraw gives the table that has the rows of want a form of its own.
func (d document) redraw(want table, heading string, draw func(*markup, table)) {
	d.replace(func(b block) bool {
		t, ok := b.(table)
		return ok && slices.EqualFunc(t.rows, want.rows, slices.Equal)
	}, func(b block) block { return section{b, heading, func(m *markup) { draw(m, b.(table)) }} })
}

// drawDeltas gives the tables of a comparison their forest plots and heat map.
func (d document) drawDeltas(c *results.Comparison) {
	if rows := winRateRows(c); len(rows) > 0 {
		d.redraw(winRateTable("", rows), "", func(m *markup, t table) { m.forest(t, rows) })
	}
	if rows := slices.DeleteFunc(dimensionRows(c), labelled.isWinRate); len(rows) > 0 {
		d.redraw(deltaTable("", rows), "", func(m *markup, t table) { m.forest(t, rows) })
	}
	if rows := groupRows(c); len(rows) > 0 {
		d.redraw(groupTable(rows), "By group", func(m *markup, t table) {
			m.deltaMap(c)
			m.forest(t, rows)
		})
	}
}

func (d document) drawLevels(arm results.ArmSummary) {
	if len(arm.Levels) > 0 {
		d.redraw(levelTable(arm.Levels), "", func(m *markup, t table) {
			m.levels(t, arm.Name, arm.Levels)
			m.levelMap(arm)
		})
	}
}

// linkFinding links a finding to the episode that is its evidence.
func (d document) linkFinding(want lines, episode, arm string) {
	d.replace(func(b block) bool {
		l, ok := b.(lines)
		return ok && slices.Equal(l, want)
	}, func(b block) block {
		return section{b, "", func(m *markup) {
			m.put(`<div class="card finding"><b>%s</b>`, want[0])
			for _, line := range want[1:] {
				if rest, ok := strings.CutPrefix(strings.TrimSpace(line), episode); ok {
					m.put(`<p><a href="%s">%s</a>%s</p>`, armLink(episode, arm), episode, rest)
				} else {
					m.put(`<p class="soft">%s</p>`, line)
				}
			}
			m.put(`</div>`)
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
