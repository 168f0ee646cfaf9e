package view

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/page"
	"github.com/exp/exp/results/production"
)

// A search is what the pages of production share.
type search struct {
	results.Period
	Form    url.Values
	Where   []string
	Stored  bool // whether there are any traces at all
	Skipped []error
	Problem error
	Body    template.HTML
}

func (q *search) skip(err error) {
	if len(q.Skipped) < 10 {
		q.Skipped = append(q.Skipped, err)
	}
}

// search refuses to read traces if any archive of them leads outside the results
// folder, since a reader joins each with all the others.
func (s *server) search(r *http.Request) (*search, error) {
	ids, err := results.IDs(s.dir)
	if err != nil {
		return nil, err
	}
	q := &search{Form: r.URL.Query()}
	for _, id := range ids {
		if strings.HasPrefix(path.Base(id), string(results.Traces)+"-") {
			q.Stored = true
			if err := s.admit(id); err != nil {
				return nil, fmt.Errorf("%s: %w", id, err)
			}
		}
	}
	for _, condition := range q.Form["where"] {
		if strings.TrimSpace(condition) != "" {
			q.Where = append(q.Where, condition)
		}
	}
	var since, until results.Period
	for name, p := range map[string]*results.Period{"since": &since, "until": &until} {
		if text := cmp.Or(q.Form.Get(name), q.Form.Get("day")); text != "" {
			if *p, err = results.ParsePeriod(text, time.Now()); err != nil {
				return nil, err
			}
		}
	}
	q.Period = results.Period{First: since.First, Last: until.Last}
	return q, nil
}

func (s *server) production(r *http.Request) (page.Page, error) {
	q, err := s.search(r)
	if err != nil {
		return page.Page{}, err
	}
	f := production.TrafficFilter{Period: q.Period, Operation: q.Form.Get("operation"), Dimension: q.Form.Get("dimension"), Per: q.Form.Get("per")}
	f.Where, f.By = q.Where, strings.TrimSpace(q.Form.Get("by"))
	var traffic *production.Traffic
	if traffic, q.Problem = production.ReadTraffic(s.dir, f, q.skip); q.Problem == nil {
		q.Body = traffic.HTML()
	}
	archives, _, err := results.TraceArchives(s.dir, q.MayHoldTraces())
	if err != nil {
		return page.Page{}, err
	}
	return render("Production", "production.html", struct {
		*search
		Dimensions []string
	}{q, production.TraceDimensions(archives)})
}

func (s *server) traces(r *http.Request) (page.Page, error) {
	const perPage, furthest = 100, 1_000_000
	q, err := s.search(r)
	if err != nil {
		return page.Page{}, err
	}
	show := q.Form.Get("show")
	f := production.TraceFilter{Period: q.Period, Operation: q.Form.Get("operation"), Blocked: show == "blocked", Bad: show == "bad"}
	f.Where, f.Text = q.Where, strings.TrimSpace(q.Form.Get("search"))
	if hour := q.Form.Get("hour"); hour != "" {
		if f.Hour, err = time.Parse(time.RFC3339, hour); err != nil {
			return page.Page{}, fmt.Errorf("%q is not the start of an hour", hour)
		}
	}
	if rating, ok := strings.CutPrefix(show, "rated "); ok {
		f.Rating = rating
	}
	score := strings.TrimSpace(q.Form.Get("score"))
	if below, err := strconv.ParseFloat(score, 64); err == nil {
		f.Below = &below
	} else if score != "" {
		f.Scores = []string{score}
	}
	from, _ := strconv.Atoi(q.Form.Get("from")) // anything else is the start
	from = min(max(from, 0), furthest)
	data := struct {
		*search
		Shows        []string
		Total        int
		Hour         time.Time
		Newer, Older string
	}{search: q, Hour: f.Hour.Local(), Shows: []string{"all", "bad", "blocked", "rated bad", "rated good"}}
	var found *production.TracePage
	if found, q.Problem = production.SearchTraces(s.dir, f, from, perPage, q.skip); q.Problem == nil && found.Total > 0 {
		q.Body, data.Total = found.HTML(), found.Total
	}
	link := func(from int) string {
		form := maps.Clone(q.Form)
		form.Set("from", strconv.Itoa(from))
		return "/traces?" + form.Encode()
	}
	if from > 0 {
		data.Newer = link(from - perPage)
	}
	if from+perPage < data.Total {
		data.Older = link(from + perPage)
	}
	return render("Traces", "traces.html", data)
}

func (s *server) trace(r *http.Request) (page.Page, error) {
	q, err := s.search(r)
	if err != nil {
		return page.Page{}, err
	}
	t, err := production.FindTrace(s.dir, q.Period, q.Form.Get("id"), q.skip)
	if err != nil {
		return page.Page{}, err
	}
	return page.Page{Title: "Trace " + t.Episode, Body: production.TraceHTML(t)}, nil
}
