package results

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/exp/exp/stats"
)

// An ArmSummary accounts for each trial that an arm planned.
type ArmSummary struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	// Phase and After are as in the manifest's [Arm].
	Phase string `json:"-"`
	After string `json:"-"`
	// Roles are those that make the arm's output.
	Roles []string `json:"roles,omitempty"`
	// Planned is the sum of Scored, Failed, Unscored and Unfinished.
	Planned int `json:"planned"`
	Scored  int `json:"scored"`
	// Failed trials gave no output, by the arm's own fault.
	Failed int `json:"failed"`
	// Unscored trials gave an output that no scorer could score.
	Unscored   int `json:"unscored"`
	Unfinished int `json:"unfinished"`

	// Failures, ScoringErrors and Interruptions list causes, the commonest first.
	Failures      []Cause `json:"failures,omitempty"`
	ScoringErrors []Cause `json:"scoring_errors,omitempty"`
	Interruptions []Cause `json:"interruptions,omitempty"`
	// Outages counts the unfinished trials whose own request failed.
	Outages int `json:"outages,omitempty"`
	// Redrawn counts the outputs that took the place of a try that may have been the arm's failure.
	Redrawn int `json:"redrawn,omitempty"`
	// CutOff counts the outputs that were checked although the model's reply was cut off.
	CutOff int `json:"cut_off,omitempty"`
	// Capped counts the replies, a judge's too, that the budget's limit cut. They cost CappedCost, in US dollars.
	Capped     int     `json:"capped_replies,omitempty"`
	CappedCost float64 `json:"capped_usd,omitempty"`
	// BadReplies counts the judge's replies that were turned down.
	BadReplies     int `json:"bad_replies,omitempty"`
	Quotes         int `json:"quotes,omitempty"`
	QuotesNotFound int `json:"quotes_not_found,omitempty"`

	// Usage is what the finished trials took to make their outputs, at full price: no judging, no cache.
	Usage Usage `json:"usage"`
	// Millis is the median time to make an output.
	Millis float64 `json:"median_ms"`
	// Levels gives the mean of each dimension over all scored episodes.
	Levels []Level      `json:"levels,omitempty"`
	Groups []GroupLevel `json:"groups,omitempty"`
}

// A Cause is a reason for trials to go wrong, with an example.
type Cause struct {
	Cause   string `json:"cause"`
	Count   int    `json:"count"`
	Episode string `json:"episode"`
}

// A Level is one arm's mean on a dimension, with its 95% interval.
type Level struct {
	Dimension
	Scorer      string  `json:"scorer"`
	Fingerprint string  `json:"fingerprint"`
	Mean        float64 `json:"mean"`
	Low         float64 `json:"low"`
	High        float64 `json:"high"`
	N           int     `json:"n"`
	// Worst lists the episodes that fall shortest, in an audit or a suite.
	Worst []EpisodeScore `json:"worst,omitempty"`
}

func (t *Tally) summarise(arm *armTally, paid *meter) ArmSummary {
	s := ArmSummary{Name: arm.Name, Label: arm.Label, Phase: arm.Phase, After: arm.After, Roles: arm.Roles, Planned: len(arm.rows)}
	m := t.Manifest
	inVerdict := arm.Phase == "" && !m.Questions.Imported
	if inVerdict && m.Episodes != nil {
		s.Planned = max(s.Planned, cmp.Or(arm.Dropped, &Dropped{After: *m.Episodes}).After*m.Repeats-len(arm.untested))
	}
	var making meter
	var millis []float64
	failures, scoringErrors, interruptions := causes{}, causes{}, causes{}
	for _, e := range arm.byEpisode() {
		for _, r := range e.rows {
			paid.add(r.paid)
			s.BadReplies += r.rejected
			s.Capped += r.capped
			s.CappedCost = Round(s.CappedCost + r.cappedCost)
			if r.redrawn {
				s.Redrawn++
			}
			if r.cutOff {
				s.CutOff++
			}
			s.Quotes += r.quotes
			s.QuotesNotFound += r.notFound
			switch {
			case r.unfinished != "":
				making.unpriced += r.making.unpriced // only what is made counts, but an unknown cost stays so
				interruptions.add(r.unfinished, e.id)
				if r.outage {
					s.Outages++
				}
				continue
			case r.failure != "":
				s.Failed++
				failures.add(r.failure, e.id)
			case arm.scored(r):
				s.Scored++
			default:
				s.Unscored++
			}
			making.add(r.making)
			for _, cause := range r.unscored {
				scoringErrors.add(cause, e.id)
			}
			if r.millis > 0 || m.Kind != Traces { // an app need not report it
				millis = append(millis, r.millis)
			}
		}
	}
	for _, r := range arm.untested {
		paid.add(r.paid)
	}
	s.Unfinished = s.Planned - s.Scored - s.Failed - s.Unscored
	s.Failures, s.ScoringErrors, s.Interruptions = failures.list(), scoringErrors.list(), interruptions.list()
	s.Usage, s.Millis = making.usage(), Round(median(millis))
	if inVerdict {
		s.Levels = t.asOfDrop(arm.Name).levels(arm)
	}
	if m.Questions.aboutEachArm() {
		s.Groups = t.groupLevels(arm)
		for i, level := range s.Levels {
			s.Levels[i].Worst = arm.worstEpisodes(arm.column(level.Name))
		}
	}
	return s
}

// scored goes by the overall score, or by any score where there is none.
func (a *armTally) scored(r *row) bool {
	if col := a.column(Overall); col >= 0 {
		return !math.IsNaN(r.values[col])
	}
	return slices.ContainsFunc(r.values, func(v float64) bool { return !math.IsNaN(v) })
}

func (t *Tally) levels(arm *armTally) []Level {
	var levels []Level
	for i, c := range arm.columns {
		o := t.Manifest.options(c.Dimension, len(arm.columns)-1)
		if level := c.level(values(arm.byEpisode(), i), o); level != nil {
			levels = append(levels, *level)
		}
	}
	return levels
}

// Summarise gives the mean of values with its interval, or nil where they give none.
func (d Dimension) Summarise(values []float64, by *Scorer, o stats.Options) *Level {
	if len(values) == 0 || len(values) == 1 && !d.Bounded() {
		return nil
	}
	in := d.interval(values, d.forLevel(o))
	if d.NonNegative {
		in.Low = max(in.Low, min(in.Mean, 0))
	}
	return &Level{
		Dimension: d, Scorer: by.Name, Fingerprint: by.Fingerprint,
		Mean: Round(in.Mean), Low: Round(in.Low), High: Round(in.High), N: in.N,
	}
}

func (c column) level(values []float64, o stats.Options) *Level {
	return c.Summarise(values, c.scorer, o)
}

// forLevel gives a rate the same interval wherever it is shown: its own, however many stand beside it.
func (s Scale) forLevel(o stats.Options) stats.Options {
	if s == PassFail {
		o.Family = 1
	}
	return o
}

// interval is that of the mean of values on this scale.
func (s Scale) interval(values []float64, o stats.Options) stats.Interval {
	if s == PassFail && !slices.ContainsFunc(values, func(v float64) bool { return v != 0 && v != 1 }) {
		var passes int
		for _, v := range values {
			passes += int(v)
		}
		return stats.Wilson(passes, len(values), o)
	}
	return withinScale(stats.Mean(values, o), s.Min, s.Max)
}

// difference gives the way to compare samples of different episodes on this scale. Those of
// a pass/fail check are rates, and so are those of a share that is only ever none or all.
func (s Scale) difference(samples ...[]float64) stats.Difference {
	between := func(v float64) bool { return v != 0 && v != 1 }
	if s == PassFail || s == (Scale{Max: 1}) && !slices.ContainsFunc(slices.Concat(samples...), between) {
		return stats.TwoRates
	}
	return stats.TwoSample
}

// withinScale keeps an interval within what is possible, which is all that one value rules out.
func withinScale(in stats.Interval, low, high float64) stats.Interval {
	switch {
	case high <= low:
	case in.N < 2:
		in.Low, in.High = low, high
	default:
		in.Low, in.High = max(in.Low, low), min(in.High, high)
	}
	return in
}

type causes map[string]Cause

func (c causes) add(cause, episode string) {
	c[cause] = Cause{cause, c[cause].Count + 1, cmp.Or(c[cause].Episode, episode)}
}

// list folds the rare causes into one, since each may hold an id of its own.
func (c causes) list() []Cause {
	const most = 8
	list := slices.SortedFunc(maps.Values(c), func(x, y Cause) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Cause, y.Cause))
	})
	if len(list) > most {
		list[most-1] = Cause{"other causes", countTrials(list[most-1:]), list[most-1].Episode}
		list = list[:most]
	}
	return list
}

// countTrials adds up the trials behind some causes.
func countTrials(causes []Cause) int {
	var n int
	for _, c := range causes {
		n += c.Count
	}
	return n
}
