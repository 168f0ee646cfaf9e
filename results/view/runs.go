package view

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/history"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/results/report"
)

func (s *server) index(r *http.Request) (page.Page, error) {
	const perPage = 100
	all, err := s.list(history.Filter{})
	if err != nil {
		return page.Page{}, err
	}
	name := r.FormValue("name")
	entries := all.named(name)
	from, _ := strconv.Atoi(r.FormValue("from")) // anything else is the start
	from = min(max(from, 0), len(entries))
	to := min(from+perPage, len(entries))
	p, err := render("Runs", "index.html", struct {
		listing
		Dir, Name              string
		Newer, From, To, Total int
		Table                  template.HTML
	}{all, s.dir, name, max(from-perPage, 0), from, to, len(entries), history.ListHTML(entries[from:to])})
	p.Live = true // a run may start at any time
	return p, err
}

func (s *server) trend(r *http.Request) (page.Page, error) {
	f := history.Filter{Dimension: cmp.Or(r.FormValue("dimension"), results.Overall), Admit: s.admit}
	if until := r.FormValue("until"); until != "" {
		period, err := results.ParsePeriod(until, time.Now())
		if err != nil {
			return page.Page{}, err
		}
		f.Last = period.Last
	}
	all, err := s.list(f)
	if err != nil {
		return page.Page{}, err
	}
	all.Entries = slices.DeleteFunc(all.Entries, history.Entry.IsTraces)
	if f.Name = r.FormValue("name"); f.Name == "" && len(all.Entries) > 0 {
		f.Name = all.Entries[0].Name
	}
	f.Label = r.FormValue("label")
	trend, _, err := history.ReadTrend(s.dir, f)
	if err != nil {
		return page.Page{}, err
	}
	return render("Trends", "trend.html", struct {
		listing
		history.Filter
		Dimensions []string
		Charts     template.HTML
	}{all, f, s.dimensions(all.named(f.Name)), trend.HTML()})
}

// dimensions names what the newest of the runs scored.
func (s *server) dimensions(entries []history.Entry) []string {
	names := []string{results.Overall}
	if len(entries) == 0 {
		return names
	}
	a, err := s.open(entries[0].ID)
	if err != nil {
		return names
	}
	for _, arm := range a.Manifest.Arms {
		for _, scorer := range arm.Scorers {
			for _, d := range scorer.Dimensions {
				if !slices.Contains(names, d.Name) {
					names = append(names, d.Name)
				}
			}
		}
	}
	return names
}

func (s *server) diff(r *http.Request) (page.Page, error) {
	all, err := s.list(history.Filter{})
	if err != nil {
		return page.Page{}, err
	}
	data := struct {
		listing
		Before, After string
		Result        template.HTML
		Refusal       error
	}{listing: all, Before: r.FormValue("before"), After: r.FormValue("after")}
	if before, after := history.LastTwo(all.Entries); data.Before == "" && data.After == "" && before != nil {
		data.Before, data.After = before.ID, after.ID
	}
	if data.Before != "" && data.After != "" {
		data.Result, data.Refusal = s.compare(data.Before, data.After)
	}
	return render("Diff", "diff.html", data)
}

func (s *server) compare(beforeID, afterID string) (template.HTML, error) {
	before, beforeErr := s.open(beforeID)
	after, afterErr := s.open(afterID)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return "", err
	}
	d, err := results.Diff(before, after)
	if err != nil {
		return "", err
	}
	return report.DiffHTML(d), nil
}

// finished is the page of the run that was shown last, kept because a large
// journal takes seconds to read.
type finished struct {
	id    string
	ended time.Time
	page  page.Page
}

func runID(r *http.Request) string { return r.PathValue("day") + "/" + r.PathValue("run") }

func (s *server) run(r *http.Request) (page.Page, error) {
	id := runID(r)
	a, err := s.open(id)
	if err != nil {
		return page.Page{}, err
	}
	summary, unended := os.Stat(a.Path(results.SummaryFile))
	if last := s.last.Load(); unended == nil && last != nil && last.id == id && last.ended.Equal(summary.ModTime()) {
		return last.page, nil
	}
	tally, result, err := a.Snapshot()
	if err != nil {
		return page.Page{}, err
	}
	p, err := page.Run(tally, result, layout.RunPath(id)+"/texts?episode=")
	if err == nil && unended == nil {
		s.last.Store(&finished{id, summary.ModTime(), p})
	}
	return p, err
}

func (s *server) texts(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	dir, err := s.enter(runID(r))
	if err == nil {
		defer dir.Close()
		err = page.WriteTexts(w, dir, r.FormValue("episode"))
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

// A listing is the runs that can be shown, and why the others cannot.
type listing struct {
	Entries []history.Entry
	Skipped []error
}

// Names lists the runs' names, that of the newest first.
func (l listing) Names() []string {
	var names []string
	for _, e := range l.Entries {
		if !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// named keeps the runs with a name, or all for "".
func (l listing) named(name string) []history.Entry {
	return slices.DeleteFunc(slices.Clone(l.Entries), func(e history.Entry) bool { return name != "" && e.Name != name })
}

func (s *server) list(f history.Filter) (listing, error) {
	f.Admit = s.admit
	entries, skipped, err := history.List(s.dir, f)
	return listing{entries, skipped}, err
}
