package production

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/exp/exp/results"
)

var liveMonths = flag.Int("live-months", 0, "simulate so many `months` of live A/B for each figure in docs/statistics.md, and a fifth as many at 500 a day")

var (
	quality = results.Scorer{Name: "quality", Fingerprint: "one", Dimensions: []results.Dimension{fivePoints}}
	day0    = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
)

// A month is 30 days of conversations, each of 1 to 10 related traces. One in five goes on over days.
type month struct {
	name   string
	perDay int
	// gain is what the version "new" adds to the mean score.
	gain float64
	// share is that of "new" as the month goes from 0 to 1. The default is a half.
	share func(float64) float64
	// drift is how far all scores move over the month.
	drift float64
	// third gives a third of the conversations a third version, and eachTrace draws the version anew for each trace.
	third, eachTrace bool
}

func (m month) traces(r *rand.Rand) (all []*results.Trial) {
	for i := range 30 * m.perDay {
		when := r.Float64()
		draw := func() string {
			switch {
			case m.third && r.IntN(3) == 0:
				return "third"
			case m.share == nil && r.IntN(2) == 0, m.share != nil && r.Float64() < m.share(when):
				return "new"
			}
			return "old"
		}
		version, at, pause := draw(), day0.Add(time.Duration(when*30*24*float64(time.Hour))), time.Minute
		if r.IntN(5) == 0 {
			pause = 12 * time.Hour
		}
		// Turning a conversation's liking into levels this way keeps the mean where it is put.
		liking, size := 2*r.Float64()-1, r.NormFloat64()
		for turn := range 1 + r.IntN(10) {
			if m.eachTrace {
				version = draw()
			}
			mean := 3.2 + 1.2*liking + m.drift*(when-0.5) - 0.02*float64(turn)
			if version == "new" {
				mean += m.gain
			}
			level := 1.0
			for range 4 {
				if r.Float64() < (mean-1)/4 {
					level++
				}
			}
			t := tagged(fmt.Sprint(i, "-", turn), version, at, level)
			t.Conversation, t.Millis = fmt.Sprint(i), 800*math.Exp(size+r.NormFloat64())
			t.Calls = []results.Call{{Cost: new(0.001 * math.Exp(1.5*size+0.5*r.NormFloat64()))}}
			switch luck := r.Float64(); {
			case luck < 0.005:
				t.Output, t.Failure, t.Scorings = "", "timeout", nil
			case luck < 0.015:
				t.Scorings[0].Scores, t.Scorings[0].Error = nil, "unreadable"
			case luck < 0.035:
				t.Scorings = append(t.Scorings, results.Rating(min(math.Floor(r.Float64()*10), 1), ""))
			}
			all, at = append(all, t), at.Add(time.Duration(r.ExpFloat64()*float64(pause)))
		}
	}
	slices.SortFunc(all, func(x, y *results.Trial) int { return x.Time.Compare(y.Time) })
	return all
}

func tagged(id, version string, at time.Time, level float64) *results.Trial {
	return &results.Trial{
		Key: results.TraceKey(id), Time: at, Groups: map[string]string{results.OperationField: "answer"}, Tags: map[string]string{"version": version}, Output: "An answer.",
		Scorings: []results.Scoring{{Scorer: quality.Name, Fingerprint: quality.Fingerprint, Scores: []results.Score{{Dimension: results.Overall, Value: level}}}},
	}
}

// look reads the verdict every day. It returns whether any measure ever had one, and the first day that the score's was right, or 0.
func (m month) look(t *testing.T, r *rand.Rand) (anyVerdict bool, found int) {
	archive := &results.Archive{Manifest: results.Manifest{Arms: []results.Arm{{Scorers: []results.Scorer{quality, results.FeedbackScorer()}}}}}
	s, traces := newSplit("version", ""), m.traces(r)
	for day := 1; day <= 30; day++ {
		for ; len(traces) > 0 && traces[0].Time.Before(day0.AddDate(0, 0, day)); traces = traces[1:] {
			_, err := s.add(results.Trace{Trial: traces[0], Archive: archive})
			check(t, err)
		}
		for _, c := range s.compare().Comparisons {
			for _, d := range c.Measures {
				anyVerdict = anyVerdict || d.Verdict != results.Inconclusive
				if m.gain > 0 && d.Scorer == quality.Name && d.Verdict != results.Inconclusive && (d.Verdict == results.Better) == (c.B.Version == "new") {
					return true, day
				}
			}
		}
	}
	return anyVerdict, 0
}

func TestDailyLooksKeepTheErrorRateAndFindAGain(t *testing.T) {
	ramp := func(when float64) float64 { return 0.05 + 0.9*when }
	overlap := func(when float64) float64 { return min(math.Floor(when*3)/2, 1) }
	for _, m := range []month{
		{name: "equal"},
		{name: "equal, 10% to new", share: func(float64) float64 { return 0.1 }},
		{name: "equal, three versions", third: true},
		{name: "equal, ramp under drift", share: ramp, drift: 1},
		{name: "equal, ten days' overlap under drift", share: overlap, drift: 1},
		{name: "equal, 10% of traces to new", share: func(float64) float64 { return 0.1 }, eachTrace: true},
		{name: "gain 0.2", gain: 0.2},
		{name: "gain 0.5", gain: 0.5},
	} {
		counts := map[int]int{5: 100, 50: 20}
		if *liveMonths > 0 {
			counts = map[int]int{5: *liveMonths, 50: *liveMonths, 500: *liveMonths / 5}
		}
		for perDay, months := range counts {
			t.Run(fmt.Sprint(m.name, "/", perDay), func(t *testing.T) {
				t.Parallel()
				m, r := m, rand.New(rand.NewPCG(uint64(perDay), uint64(len(m.name))))
				m.perDay = perDay
				var verdicts int
				var days []int
				for range months {
					anyVerdict, day := m.look(t, r)
					if day > 0 {
						days = append(days, day)
					} else if anyVerdict {
						verdicts++
					}
				}
				slices.Sort(days)
				t.Logf("of %d months, %d had a false verdict and %d found the gain; median day %v", months, verdicts, len(days), days[len(days)/2:min(len(days)/2+1, len(days))])
				if verdicts > months/20 || m.gain >= 0.5 && perDay >= 50 && len(days) < months*9/10 {
					t.Error("too many false verdicts, or too few true ones")
				}
			})
		}
	}
}
