package view

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"io"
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
	p.Live, p.State = true, "running:" // a run may start at any time
	for _, e := range entries {
		if e.Status == results.Running {
			p.State += " " + e.ID
		}
	}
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
	var lacking string
	if err == nil && len(trend.Series) == 0 && f.Dimension != results.Overall {
		lacking, f.Dimension = f.Dimension, results.Overall
		trend, _, err = history.ReadTrend(s.dir, f)
	}
	if err != nil {
		return page.Page{}, err
	}
	return render("Trends", "trend.html", struct {
		listing
		history.Filter
		Dimensions []string
		Lacking    string
		Trend      *history.Trend
	}{all, f, s.dimensions(all.named(f.Name), f.Dimension), lacking, trend})
}

// dimensions names the chosen one, and what the newest of the runs scored.
func (s *server) dimensions(entries []history.Entry, chosen string) []string {
	names := slices.Compact([]string{results.Overall, chosen})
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

// A comparison is two runs by their ids, and their diff or why there is none.
type comparison struct {
	Before, After string
	Result        template.HTML
	Refusal       error
}

func (s *server) diff(r *http.Request) (page.Page, error) {
	all, err := s.list(history.Filter{})
	if err != nil {
		return page.Page{}, err
	}
	asked := comparison{Before: r.FormValue("before"), After: r.FormValue("after")}
	shown := asked
	switch before, after := all.find(asked.Before), all.find(asked.After); {
	case before != nil && after != nil:
		x, y := history.LikeJudgings(all.Entries, *before, *after)
		shown = s.compare(x.ID, y.ID)
	case asked.Before != "" && asked.After != "":
		shown = s.compare(asked.Before, asked.After)
	case asked.Before == "" && asked.After == "":
		shown = s.compareNewest(all.Entries)
	}
	return render("Diff", "diff.html", struct {
		listing
		comparison
		Asked comparison
	}{all, shown, asked})
}

// compareNewest gives a refusal only if no two runs compare.
func (s *server) compareNewest(entries []history.Entry) comparison {
	for before, after := range history.Pairs(entries) {
		if c := s.compare(before.ID, after.ID); c.Refusal == nil {
			return c
		}
	}
	before, after := history.LastTwo(entries)
	if before == nil {
		return comparison{}
	}
	x, y := history.LikeJudgings(entries, *before, *after)
	return s.compare(x.ID, y.ID)
}

func (s *server) compare(beforeID, afterID string) comparison {
	c := comparison{Before: beforeID, After: afterID}
	before, beforeErr := s.open(beforeID)
	after, afterErr := s.open(afterID)
	if c.Refusal = errors.Join(beforeErr, afterErr); c.Refusal != nil {
		return c
	}
	var d *results.Difference
	if d, c.Refusal = results.Diff(before, after); c.Refusal == nil {
		c.Result = report.DiffHTML(d)
	}
	return c
}

// A keptPage is that of the run that was shown last, since a large journal takes seconds to read.
type keptPage struct {
	stamp string
	page  page.Page
}

// stampOf changes whenever the run's page may.
func stampOf(a *results.Archive) string {
	stamp := fmt.Sprint(a.Dir, a.Running())
	for _, file := range []string{results.ManifestFile, results.JournalFile, results.AmendmentsFile, results.SummaryFile} {
		if info, err := os.Stat(a.Path(file)); err == nil {
			stamp += fmt.Sprintln(file, info.Size(), info.ModTime())
		}
	}
	return stamp
}

func runID(r *http.Request) string { return r.PathValue("day") + "/" + r.PathValue("run") }

func (s *server) run(r *http.Request) (page.Page, error) {
	id := runID(r)
	a, err := s.open(id)
	if err != nil {
		return page.Page{}, err
	}
	stamp := stampOf(a)
	if last := s.last.Load(); last != nil && last.stamp == stamp {
		return last.page, nil
	}
	tally, result, err := a.Snapshot()
	if err != nil {
		return page.Page{}, err
	}
	p, err := page.Run(tally, result, layout.RunPath(id)+"/texts?episode=")
	if err != nil {
		return page.Page{}, err
	}
	p.Live = result.Status == results.Running
	// A resume may come at any time, even to a run that was killed as it wrote its results.
	if result.Status != results.Complete || a.Manifest.Kind != results.Traces && !a.Has(results.SummaryFile) {
		p.State = string(result.Status)
	}
	s.last.Store(&keptPage{stamp, p})
	return p, nil
}

func (s *server) texts(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := s.writeTexts(w, runID(r), r.FormValue("episode")); err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

func (s *server) writeTexts(w io.Writer, id, episode string) error {
	if a, err := s.open(id); err == nil && a.Small() {
		return a.NeedTexts()
	}
	dir, err := s.enter(id)
	if err != nil {
		return err
	}
	defer dir.Close()
	return page.WriteTexts(w, dir, episode)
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

func (l listing) find(id string) *history.Entry {
	if i := slices.IndexFunc(l.Entries, func(e history.Entry) bool { return e.ID == id }); i >= 0 {
		return &l.Entries[i]
	}
	return nil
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
