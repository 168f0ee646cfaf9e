// Package production reads archives of traces: traffic over time, live A/B, drift, and search.
package production

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/internal/timeline"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/stats"
)

// Traffic is production over time.
type Traffic struct {
	// Per is "hour" or "day".
	Per string `json:"per"`
	// Since is the first day that was drawn, if older traces were left out unasked.
	Since string `json:"since,omitempty"`
	// Series have an operation as their Name and a measure as their Arm.
	Series []timeline.Line `json:"series"`
	// AtCap counts, by monitor, the traces that the daily cap left unscored.
	AtCap map[string]int `json:"skipped_at_cap,omitempty"`
	// Versions is set if the traces were split by a field.
	*Versions

	where []string
}

// A TrafficFilter says what to follow.
type TrafficFilter struct {
	// Period defaults to all time, of which the last [timeline.MaxPoints] days are drawn.
	results.Period
	Operation string
	Where     []string
	// By names the field whose values are the versions to compare.
	By string
	// Dimension replaces the lead score of each scorer.
	Dimension string
	// Per is "hour", "day", or "" for hours if they all fit.
	Per string
}

// The measures that every operation has, in the order in which they follow its scores.
var trafficMeasures = [...]results.Dimension{
	{Name: "blocked", Scale: results.PassFail, Better: results.Lower},
	{Name: "failed", Scale: results.PassFail, Better: results.Lower},
	{Name: "latency (ms)", Better: results.Lower, NonNegative: true},
	{Name: "cost (USD per 1,000 traces)", Better: results.Lower, NonNegative: true},
	{Name: "cost of scoring (USD per 1,000 traces)", Better: results.Lower, NonNegative: true},
}

const (
	blockedMeasure = iota
	failedMeasure
	latencyMeasure
	costMeasure
	scoringCostMeasure
)

type seriesKey struct {
	operation     string
	version       int // its place among those met, or -1
	rank          int // 0 for scores
	scorer, label string
}

type bucketKey struct {
	start               int64
	fingerprint, served string
}

// A bucket tallies one measure over an hour or a day.
type bucket struct {
	dimension results.Dimension
	first     time.Time
	counts    map[float64]int // NaN is kept apart, in missing
	missing   int
	// atCap is how many of the missing the daily cap ruled out.
	atCap int
}

type series map[bucketKey]*bucket

func (s series) at(key bucketKey, d results.Dimension, first time.Time) *bucket {
	if s[key] == nil {
		s[key] = &bucket{dimension: d, first: first, counts: map[float64]int{}}
	} else if first.Before(s[key].first) {
		s[key].first = first
	}
	return s[key]
}

// ReadTraffic follows each operation's scores, block rate, latency and cost. What cannot be read is passed to skip.
func ReadTraffic(root string, f TrafficFilter, skip func(error)) (*Traffic, error) {
	t := &Traffic{Per: strings.ToLower(f.Per), Series: []timeline.Line{}, AtCap: map[string]int{}, where: f.Where}
	if !slices.Contains([]string{"", "hour", "day"}, t.Per) {
		return nil, fmt.Errorf("a trend goes per hour or per day, not per %q", f.Per)
	}
	archives, _, err := results.TraceArchives(root, f.MayHoldTraces())
	if err != nil || len(archives) == 0 {
		return t, err
	}
	if names := TraceDimensions(archives); f.Dimension != "" && !slices.Contains(names, f.Dimension) {
		return nil, fmt.Errorf("no score is named %q; there are: %s", f.Dimension, strings.Join(names, ", "))
	}
	if f.First == "" {
		t.Since = firstDrawn(archives, f.Period)
	}
	test := newSplit(f.By, f.Dimension)
	if f.By == "" {
		f.First = cmp.Or(f.First, t.Since)
	} else if err := checkField(archives, f.By); err != nil {
		return nil, err
	}
	picks, err := TraceFilter{Period: f.Period, Operation: f.Operation, Where: f.Where}.Picks(root, skip)
	if err != nil {
		return nil, err
	}
	all, first, last := map[seriesKey]series{}, int64(math.MaxInt64), int64(math.MinInt64)
	for p := range picks {
		version, err := test.add(p.Trace)
		if err != nil {
			return nil, err
		}
		for _, s := range p.Scorings {
			if s.Error == results.AtCap {
				t.AtCap[s.Scorer]++
			}
		}
		if t.Since == "" || results.LocalDay(p.Time) >= t.Since {
			hour := tallyTrace(all, p.Trace, version, f.Dimension)
			first, last = min(first, hour), max(last, hour)
		}
	}
	if t.Per == "" {
		t.Per = "day"
		if last-first < timeline.MaxPoints*3600 {
			t.Per = "hour"
		}
	}
	t.Versions = test.compare() // which ranks the versions
	t.addLines(all, test)
	return t, nil
}

// firstDrawn is the first of the last days that a chart holds, or "" if no trace is older.
func firstDrawn(archives []*results.Archive, p results.Period) string {
	var oldest, from string
	for _, a := range slices.Backward(archives) {
		if from != "" && dayOf(a) < (results.Period{First: from}).MayHoldTraces().First {
			return from
		}
		days, _ := a.TraceDays() // what cannot be read is reported with the traces
		for _, day := range days {
			if at, err := time.Parse(time.DateOnly, day); err == nil && p.Holds(day) {
				oldest, from = min(cmp.Or(oldest, day), day), max(from, at.AddDate(0, 0, 1-timeline.MaxPoints).Format(time.DateOnly))
			}
		}
	}
	if oldest >= from {
		return ""
	}
	return from
}

func (t *Traffic) addLines(all map[seriesKey]series, test *split) {
	for _, key := range slices.SortedFunc(maps.Keys(all), func(x, y seriesKey) int {
		return cmp.Or(cmp.Compare(x.operation, y.operation), cmp.Compare(x.rank, y.rank), cmp.Compare(x.label, y.label), test.order(x.version, y.version))
	}) {
		line := timeline.Line{Name: key.operation, Arm: key.label}
		if key.version >= 0 {
			line.Label, line.Where = test.label(key.version), []string{test.by + "=" + test.versions[key.version].name}
		} else if test.by != "" {
			line.Label, line.Where = "no "+test.by, []string{test.by + "="}
		}
		traffic := all[seriesKey{operation: key.operation, version: key.version, rank: 1 + blockedMeasure, label: trafficMeasures[blockedMeasure].Name}]
		line.Points, line.Gaps = all[key].points(key.scorer, t.Per, traffic)
		seen := slices.ContainsFunc(line.Points, func(p timeline.Point) bool { return p.Mean > 0 })
		if optional := key.rank-1 == failedMeasure || key.rank-1 == scoringCostMeasure; key.rank == 0 || len(line.Points) > 0 && (seen || !optional) {
			t.Series = append(t.Series, line)
		}
	}
}

// TraceDimensions names what the archives' scorers give.
func TraceDimensions(archives []*results.Archive) []string {
	names := map[string]bool{}
	for _, a := range archives {
		for _, s := range a.Manifest.Arms[0].Scorers {
			for _, d := range s.Dimensions {
				names[d.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// tallyTrace adds a trace to the buckets of its hour, and returns that hour.
func tallyTrace(all map[seriesKey]series, t results.Trace, version int, dimension string) int64 {
	at := t.Time.Local()
	hour := at.Unix() - int64(at.Minute()*60+at.Second())
	add := func(key seriesKey, b bucketKey, d results.Dimension, v float64) *bucket {
		key.operation, key.version, b.start = t.Operation(), version, hour
		if all[key] == nil {
			all[key] = series{}
		}
		into := all[key].at(b, d, at)
		if math.IsNaN(v) {
			into.missing++
		} else {
			into.counts[v]++
		}
		return into
	}
	var judging []results.Call
	for i := range t.Scorings {
		s := &t.Scorings[i]
		judging = append(judging, s.Calls...)
		if scorer := scorerOf(t.Archive, s); scorer != nil {
			for _, d := range scorer.Dimensions {
				if v := meanScore(s, d.Name); d.Name == cmp.Or(dimension, scorer.Lead().Name) && (s.Error != "" || !math.IsNaN(v)) {
					into := add(seriesKey{scorer: s.Scorer, label: scoreLabel(s.Scorer, d.Name)}, bucketKey{0, s.Fingerprint, servedModel(s)}, d, math.Round(v*1e4)/1e4)
					if s.Error == results.AtCap {
						into.atCap++
					}
				}
			}
		}
	}
	values := [len(trafficMeasures)]float64{latencyMeasure: math.NaN(), costMeasure: math.NaN(), scoringCostMeasure: perThousand(judging)}
	if t.Blocked() {
		values[blockedMeasure] = 1
	} else if t.Failure != "" {
		values[failedMeasure] = 1
	}
	if t.Millis > 0 {
		values[latencyMeasure] = coarse(t.Millis, 10)
	}
	if len(t.Calls) > 0 {
		values[costMeasure] = perThousand(t.Calls)
	}
	for i, d := range trafficMeasures {
		add(seriesKey{rank: i + 1, label: d.Name}, bucketKey{}, d, values[i])
	}
	return hour
}

func perThousand(calls []results.Call) float64 {
	cost := results.PaidFor(calls).Cost
	if cost == nil {
		return math.NaN()
	}
	return coarse(1000**cost, 10)
}

// regroup joins hours into days if asked. Failed scorings have no served model, and join the judge that has one.
func (s series) regroup(per string) series {
	served := map[bucketKey]string{}
	start := func(key bucketKey) int64 {
		if per == "hour" {
			return key.start
		}
		y, m, d := time.Unix(key.start, 0).Date()
		return time.Date(y, m, d, 0, 0, 0, 0, time.Local).Unix()
	}
	for key := range s {
		like := bucketKey{start(key), key.fingerprint, ""}
		served[like] = max(served[like], key.served)
	}
	joined := series{}
	for key, b := range s {
		key.start = start(key)
		into := joined.at(bucketKey{key.start, key.fingerprint, cmp.Or(key.served, served[key])}, b.dimension, b.first)
		into.missing += b.missing
		into.atCap += b.atCap
		for v, n := range b.counts {
			into.counts[v] += n
		}
	}
	return joined
}

// points gives a level for each hour or day that has one, and a gap for each later one in which traffic has traces.
func (s series) points(scorer, per string, traffic series) (points []timeline.Point, gaps []timeline.Gap) {
	s = s.regroup(per)
	layout := time.DateOnly
	if per == "hour" {
		layout += " 15:04"
	}
	why := map[int64]string{}
	began := int64(math.MaxInt64)
	for key := range s {
		began = min(began, key.start)
	}
	for key, b := range traffic.regroup(per) {
		if key.start < began || scorer == results.Feedback { // the scorer may be new, and nobody has to rate
			continue
		}
		why[key.start] = "no score for " + words.Plural(b.counts[0]+b.counts[1], "trace", "traces")
		if scorer == "" {
			why[key.start] = "unknown"
		}
	}
	points = []timeline.Point{}
	for _, key := range slices.SortedFunc(maps.Keys(s), func(x, y bucketKey) int {
		return cmp.Or(cmp.Compare(x.start, y.start), s[x].first.Compare(s[y].first), cmp.Compare(x.fingerprint, y.fingerprint))
	}) {
		b := s[key]
		var values []float64
		for v, n := range b.counts {
			values = append(values, slices.Repeat([]float64{v}, n)...)
		}
		level := b.dimension.Summarise(values, &results.Scorer{Name: scorer, Fingerprint: key.fingerprint}, stats.Options{Step: b.dimension.Step})
		if level == nil {
			if len(values) == 1 {
				why[key.start] = spell.Number(values[0]) + ", from one trace"
			} else if scorer != "" {
				why[key.start] = whyUnscored(b.missing, b.atCap)
			}
			continue
		}
		start := time.Unix(key.start, 0)
		p := timeline.Point{ID: start.Format(layout), Date: start, Level: *level, Status: results.Complete, Judge: key.served, Missing: b.missing}
		if len(points) > 0 {
			p.Break = p.BreakFrom(points[len(points)-1])
		}
		points = append(points, p)
	}
	for _, p := range points {
		delete(why, p.Date.Unix())
	}
	for _, unix := range slices.Sorted(maps.Keys(why)) {
		start := time.Unix(unix, 0)
		gaps = append(gaps, timeline.Gap{ID: start.Format(layout), Date: start, Why: why[unix]})
	}
	return points, gaps
}

// whyUnscored tells the traces that a scorer failed on from those that it skipped.
func whyUnscored(unscored, atCap int) string {
	var causes []string
	if unscored > atCap {
		causes = append(causes, "the scorer failed on "+words.Plural(unscored-atCap, "trace", "traces"))
	}
	if atCap > 0 {
		causes = append(causes, "the daily cap skipped "+words.Plural(atCap, "trace", "traces"))
	}
	return strings.Join(causes, ", and ")
}
