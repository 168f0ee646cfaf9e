package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Scorecard is what one scorer made of one text. It says nothing of other texts, so it has no interval.
type Scorecard struct {
	Episode string `json:"episode"`
	Stage   string `json:"stage,omitempty"`
	Scorer  string `json:"scorer"`
	// Marks has the scorer's lead first, and each item after the dimension that it is part of.
	Marks []Mark `json:"marks"`
}

// A Mark is a text's score on one dimension, averaged over the judgings.
type Mark struct {
	Dimension
	Value float64 `json:"value"`
	// Level is set for what a rubric's judge gives a level, out of TopLevel.
	Level    *float64 `json:"level,omitempty"`
	TopLevel float64  `json:"top_level,omitempty"`
	// Judgings holds the value of each, if there were several.
	Judgings []float64 `json:"judgings,omitempty"`
	// The evidence is that of the judging nearest to Value and, in a list, of its worst item.
	Item          int    `json:"item,omitempty"`
	Reason        string `json:"reason,omitempty"`
	Quote         string `json:"quote,omitempty"`
	QuoteNotFound bool   `json:"quote_not_found,omitempty"`
}

// Scorecard sums up the scorer's own among the scorings of one text, and reports whether they hold its lead score.
func (s Scorer) Scorecard(episode string, scorings ...Scoring) (Scorecard, bool) {
	card, lead := Scorecard{Episode: episode, Scorer: s.Name}, s.Lead()
	for _, d := range s.Dimensions {
		m, ok := s.mark(d, scorings)
		if !ok {
			continue
		}
		isWhole := d == lead || slices.ContainsFunc(s.Dimensions, func(item Dimension) bool { return item.Parent == d.Name })
		if lead.Name == Overall && !isWhole && d.Step > 0 {
			m.Level, m.TopLevel = new(math.Round(100*m.Value/d.Step)/100), math.Round(d.Max/d.Step)
		}
		if d == lead {
			card.Marks = slices.Insert(card.Marks, 0, m)
		} else {
			card.Marks = append(card.Marks, m)
		}
	}
	return card, len(card.Marks) > 0 && card.Total().Dimension == lead
}

func (s Scorer) mark(d Dimension, scorings []Scoring) (Mark, bool) {
	var judgings []float64
	var worst []Score
	for _, scoring := range scorings {
		items := slices.DeleteFunc(slices.Clone(scoring.Scores), func(item Score) bool { return item.Dimension != d.Name })
		if scoring.Scorer == s.Name && len(items) > 0 {
			judgings = append(judgings, average(each(items, func(item Score) float64 { return item.Value })))
			worst = append(worst, slices.MaxFunc(items, func(x, y Score) int { return cmp.Compare(d.Shortfall(x.Value), d.Shortfall(y.Value)) }))
		}
	}
	if len(judgings) == 0 {
		return Mark{}, false
	}
	value := average(judgings)
	off := each(judgings, func(v float64) float64 { return math.Abs(v - value) })
	e := worst[slices.Index(off, slices.Min(off))]
	if len(judgings) == 1 {
		judgings = nil
	}
	return Mark{Dimension: d, Value: value, Judgings: judgings, Item: e.Item, Reason: e.Reason, Quote: e.Quote, QuoteNotFound: e.QuoteNotFound}, true
}

// Total is the mark that speaks for the card.
func (c Scorecard) Total() Mark { return c.Marks[0] }

// Parts lists the marks that make up the total, without their items.
func (c Scorecard) Parts() []Mark {
	return slices.DeleteFunc(slices.Clone(c.Marks[1:]), func(m Mark) bool { return m.Parent != "" })
}

// Weakest names up to three items that are lowest on their scales, with their points. Among equals, the most points lost come first.
func (c Scorecard) Weakest() string {
	const most = 3
	weak := slices.DeleteFunc(slices.Clone(c.Marks), func(m Mark) bool { return m.Level == nil || m.Lost() <= 0 })
	slices.SortStableFunc(weak, func(x, y Mark) int { return cmp.Or(cmp.Compare(y.Lost(), x.Lost()), cmp.Compare(y.Max, x.Max)) })
	return strings.Join(each(weak[:min(most, len(weak))], func(m Mark) string { return m.Name + " " + m.Points() }), ", ")
}

// Lost is the share of its scale by which the mark falls short.
func (m Mark) Lost() float64 { return math.Round(1e6*m.Shortfall(m.Value)) / 1e6 }

// Points spells the mark as "18 / 30", or as a plain number where the top of its scale is no target.
func (m Mark) Points() string {
	if !m.Bounded() || m.Better != Higher {
		return Figure(m.Value)
	}
	return fmt.Sprintf("%s / %s", Figure(m.Value), Figure(m.Max))
}

// Figure spells a score with up to two decimals, or three digits if it is small.
func Figure(v float64) string {
	if math.Abs(v) < 0.1 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return strconv.FormatFloat(math.Round(100*v)/100, 'f', -1, 64)
}

// Scorecards has a card for each of the trace's scorers that has scored it.
func (t Trace) Scorecards() []Scorecard {
	return t.Archive.Manifest.Arms[0].scorecards(t.Episode, "", t.Scorings)
}

func (a Arm) scorecards(episode, stage string, scorings []Scoring) (cards []Scorecard) {
	for _, s := range a.Scorers {
		if card, _ := s.Scorecard(episode, scorings...); len(card.Marks) > 0 {
			card.Stage = stage
			cards = append(cards, card)
		}
	}
	return cards
}

// addScorecards makes the report on an audit of one episode a report on that episode.
func (a *Archive) addScorecards(r *Report) {
	if m := &a.Manifest; !m.Questions.Findings || m.Episodes == nil || *m.Episodes != 1 {
		return
	}
	var trials []*Trial
	for t, err := range a.LatestTrials(nil) {
		if err != nil {
			r.Warnings = append(r.Warnings, "The judge's reasons could not be read: "+err.Error())
			return
		}
		trials = append(trials, t)
	}
	slices.SortStableFunc(trials, func(x, y *Trial) int { return cmp.Compare(x.Repeat, y.Repeat) })
	for _, arm := range a.Manifest.Arms {
		var episode string
		var scorings []Scoring
		for _, t := range trials {
			if t.Arm == arm.Name && t.Unfinished == "" {
				episode, scorings = t.Episode, append(scorings, t.Scorings...)
			}
		}
		r.Scorecards = append(r.Scorecards, arm.scorecards(episode, arm.Name, scorings)...)
	}
	r.Findings = nil
}
