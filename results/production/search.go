package production

import (
	"cmp"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/width"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/match"
)

// A TraceFilter says which traces to take. Period, Hour, Operation, Where and Text must all hold.
// Of the rest, any one that is set picks a trace; with none set, all are taken.
type TraceFilter struct {
	results.Period
	// Operation is a name in any letter case.
	Operation string
	// Hour, if set, is the start of the one hour that counts.
	Hour time.Time
	// Where has conditions such as "version=2" or "language!=en" on what [fieldOf] finds.
	Where []string
	// Text is searched for in a trace's words and ids, whatever its letter case and Unicode form.
	Text string
	// Below is a limit for the lead score of each scorer on whose scale it lies.
	Below *float64
	// Scores are conditions such as "overall<3" or "tone.warmth>=4".
	Scores  []string
	Blocked bool
	// Rating is "good", "bad" or "any".
	Rating string
	// Bad picks what was blocked, rated bad, failed a check, or scored in the worse half of a scale.
	Bad bool
}

// A Pick is a trace that a filter took, and why.
type Pick struct {
	results.Trace
	Why []string
	// Scorers names those whose scores picked it.
	Scorers []string
}

type condition struct {
	name, test string
	limit      float64
}

func parseCondition(text string, names []string) (c condition, err error) {
	spelt := strings.NewReplacer("≥", ">=", "≤", "<=", "==", "=").Replace(width.Fold.String(text))
	m := regexp.MustCompile(`^\s*(.+?)\s*([<>]=?|=)\s*(-?\d*\.?\d+)\s*$`).FindStringSubmatch(spelt)
	if m == nil {
		return c, fmt.Errorf(`the condition %q: write it like "overall<3"`, text)
	}
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, m[1]) })
	if i < 0 {
		return c, fmt.Errorf("no score is named %q; there are: %s", m[1], strings.Join(names, ", "))
	}
	c.name, c.test = names[i], m[2]
	c.limit, err = strconv.ParseFloat(m[3], 64)
	return c, err
}

func (c condition) holds(scorer, dimension string, v float64) bool {
	return (c.name == dimension || c.name == scorer+"."+dimension) &&
		strings.Contains(c.test, [...]string{"<", "=", ">"}[1+cmp.Compare(v, c.limit)])
}

// A picker is a filter that has been checked against the archives' scorers.
type picker struct {
	TraceFilter
	conditions []condition
	where      []match.Condition
}

func (f TraceFilter) fits(lead results.Dimension) bool {
	return f.Below != nil && isGraded(lead) && lead.Better == results.Higher && *f.Below > lead.Min && *f.Below <= lead.Max
}

func (f TraceFilter) picker(archives []*results.Archive) (*picker, error) {
	if f.Rating = strings.ToLower(f.Rating); !slices.Contains([]string{"", "good", "bad", "any"}, f.Rating) {
		return nil, fmt.Errorf("the rating %q: choose good, bad or any", f.Rating)
	}
	p, names, fits := &picker{TraceFilter: f}, map[string]bool{}, f.Below == nil
	p.Text = match.Text(f.Text)
	var err error
	if p.where, err = match.Parse(f.Where); err != nil || len(archives) == 0 {
		return p, err
	}
	for _, c := range p.where {
		if err := checkField(archives, c.Field); err != nil {
			return nil, err
		}
	}
	for _, a := range archives {
		for _, s := range a.Manifest.Arms[0].Scorers {
			fits = fits || f.fits(s.Lead())
			for _, d := range s.Dimensions {
				names[d.Name], names[s.Name+"."+d.Name] = true, true
			}
		}
	}
	if !fits {
		return nil, fmt.Errorf("no graded score has %g on its scale; give a condition on one of: %s", *f.Below, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	}
	for _, text := range f.Scores {
		c, err := parseCondition(text, slices.Sorted(maps.Keys(names)))
		if err != nil {
			return nil, err
		}
		p.conditions = append(p.conditions, c)
	}
	return p, nil
}

func (p *picker) admits(t *results.Trial) bool {
	fails := func(c match.Condition) bool {
		value, _ := fieldOf(t, c.Field)
		return !c.Wants(value)
	}
	return (p.Operation == "" || strings.EqualFold(p.Operation, t.Operation())) &&
		(p.Hour.IsZero() || !t.Time.Before(p.Hour) && t.Time.Sub(p.Hour) < time.Hour) &&
		!slices.ContainsFunc(p.where, fails) && (p.Text == "" || mentions(t, p.Text))
}

func (p *picker) pick(t results.Trace) (Pick, bool) {
	pick := Pick{Trace: t}
	if !p.admits(t.Trial) {
		return pick, false
	}
	for _, i := range t.Guardrails {
		if (p.Blocked || p.Bad) && (i.Action == results.Block || i.Action == results.Template) {
			pick.Why, pick.Scorers = append(pick.Why, "blocked by "+i.Guardrail), append(pick.Scorers, i.Guardrail)
		}
	}
	for i := range t.Scorings {
		if scorer := scorerOf(t.Archive, &t.Scorings[i]); scorer != nil {
			p.pickScores(&pick, scorer, &t.Scorings[i])
		}
	}
	return pick, len(pick.Why) > 0 || p.Below == nil && len(p.Scores) == 0 && !p.Blocked && p.Rating == "" && !p.Bad
}

func (p *picker) pickScores(pick *Pick, scorer *results.Scorer, s *results.Scoring) {
	lead := scorer.Lead()
	for _, d := range scorer.Dimensions {
		v := meanScore(s, d.Name)
		if math.IsNaN(v) {
			continue
		}
		poor := (d == lead || d.Scale == results.PassFail) && d.Bounded() && d.Better != results.Neither && d.Shortfall(v) > 0.5
		if s.Scorer == results.Feedback && (p.Rating == "any" || p.Rating == RatingWord(v)) || p.Bad && poor || d == lead && p.fits(d) && v < *p.Below ||
			slices.ContainsFunc(p.conditions, func(c condition) bool { return c.holds(s.Scorer, d.Name, v) }) {
			why := fmt.Sprintf("%s %.3g", scoreLabel(s.Scorer, d.Name), v)
			if s.Scorer == results.Feedback {
				why = "rated " + RatingWord(v)
			}
			pick.Why, pick.Scorers = append(pick.Why, why), append(pick.Scorers, s.Scorer)
		}
	}
}

// RatingWord is "bad" for a person's rating under a half, and else "good".
func RatingWord(rating float64) string {
	if rating < 0.5 {
		return "bad"
	}
	return "good"
}

// scoreLabel names a dimension as a condition would.
func scoreLabel(scorer, dimension string) string {
	if scorer == dimension || scorer == "" {
		return dimension
	}
	return scorer + "." + dimension
}

// Picks checks the filter, and streams the traces that it takes. What cannot be read is passed to skip.
func (f TraceFilter) Picks(root string, skip func(error)) (iter.Seq[Pick], error) {
	archives, _, err := results.TraceArchives(root, f.MayHoldTraces())
	if err != nil {
		return nil, err
	}
	p, err := f.picker(archives)
	return func(yield func(Pick) bool) {
		for t, err := range results.ReadTraces(root, f.Period) {
			if err != nil {
				skip(err)
			} else if pick, ok := p.pick(t); ok && !yield(pick) {
				return
			}
		}
	}, err
}

// A TracePage is some of the traces that a filter took, the newest first.
type TracePage struct {
	Total int `json:"total"`
	// From is how many come before this page.
	From   int        `json:"from"`
	Traces []traceRow `json:"traces"`
}

// A traceRow is the little that a listing knows of a trace.
type traceRow struct {
	ID           string            `json:"id"`
	Time         time.Time         `json:"time"`
	Day          string            `json:"day"`
	Operation    string            `json:"operation"`
	Conversation string            `json:"conversation,omitempty"`
	Tags         map[string]string `json:"tags,omitempty"`
	// Scores holds each scorer's lead score, by [scoreLabel].
	Scores  map[string]float64 `json:"scores"`
	Actions []results.Action   `json:"actions,omitempty"`
	Failed  bool               `json:"failed,omitempty"`
	// Millis is nil where the app did not report it.
	Millis *float64 `json:"ms"`
	// Input is the start of the inputs' text.
	Input string   `json:"input"`
	Why   []string `json:"why,omitempty"`
}

// SearchTraces returns up to limit traces after the newest from.
func SearchTraces(root string, f TraceFilter, from, limit int, skip func(error)) (*TracePage, error) {
	picks, err := f.Picks(root, skip)
	if err != nil {
		return nil, err
	}
	page, keep := &TracePage{From: from, Traces: []traceRow{}}, from+limit
	trim := func() {
		slices.SortFunc(page.Traces, func(x, y traceRow) int { return cmp.Or(y.Time.Compare(x.Time), cmp.Compare(y.ID, x.ID)) })
		page.Traces = page.Traces[:min(keep, len(page.Traces))]
	}
	for p := range picks {
		page.Total++
		page.Traces = append(page.Traces, p.row())
		if len(page.Traces)/2 > keep {
			trim()
		}
	}
	trim()
	page.Traces = page.Traces[min(from, len(page.Traces)):]
	return page, nil
}

func (p Pick) row() traceRow {
	r := traceRow{
		ID: p.Episode, Time: p.Time, Day: results.LocalDay(p.Time), Operation: p.Operation(), Scores: map[string]float64{},
		Failed: p.Failure != "", Millis: knownMillis(p.Trial), Why: p.Why, Conversation: p.Conversation, Tags: p.Tags,
	}
	for _, i := range p.Guardrails {
		if !slices.Contains(r.Actions, i.Action) {
			r.Actions = append(r.Actions, i.Action)
		}
	}
	for i, s := range p.Scorings {
		if scorer := scorerOf(p.Archive, &p.Scorings[i]); scorer != nil {
			if lead := scorer.Lead().Name; !math.IsNaN(meanScore(&s, lead)) {
				r.Scores[scoreLabel(s.Scorer, lead)] = meanScore(&s, lead)
			}
		}
	}
	const longest = 160 // bytes
	eachText(gjson.ParseBytes(p.Inputs), func(text string) {
		if len(r.Input) < longest {
			r.Input += strings.ToValidUTF8(text[:min(len(text), longest)], "") + " "
		}
	})
	r.Input = strings.TrimSpace(r.Input)
	return r
}

func knownMillis(t *results.Trial) *float64 {
	if t.Millis == 0 {
		return nil
	}
	return new(t.Millis)
}

// FindTrace returns the trace with an id, or the only one whose id begins so.
func FindTrace(root string, p results.Period, id string, skip func(error)) (results.Trace, error) {
	var found results.Trace
	var matches int
	for t, err := range results.FindTraces(root, p, id) {
		switch {
		case err != nil:
			skip(err)
		case t.Episode == id:
			return t, nil
		default:
			found, matches = t, matches+1
		}
	}
	if matches == 0 {
		return results.Trace{}, fmt.Errorf("no trace has the id %q: %w", id, fs.ErrNotExist)
	} else if matches > 1 {
		return results.Trace{}, fmt.Errorf("%d traces have an id that begins with %q", matches, id)
	}
	return found, nil
}
