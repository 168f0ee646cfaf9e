package results_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/results"
	"github.com/exp/exp/stats"
)

func grid(episodes, arms int) *results.Manifest {
	m := manifest(episodes, 1)
	judge := m.Arms[0].Scorers
	m.Arms, m.Contrasts, m.Selected = nil, nil, episodes
	for i := range arms {
		m.Arms = append(m.Arms, results.Arm{Name: strconv.Itoa(i), Scorers: judge})
		if i > 0 {
			m.Contrasts = append(m.Contrasts, results.Contrast{A: "0", B: strconv.Itoa(i)})
		}
	}
	return m
}

// race goes through the looks of a run that stops early, as the engine does.
func race(t *testing.T, m *results.Manifest, trialOf func(episode, arm int) *results.Trial) (r *results.Report, trials int) {
	tally, done := results.NewTally(m), 0
	for _, look := range stats.RaceLooks(m.Selected, stats.Options{}) {
		m.Episodes, m.Alpha = new(look.N), look.Alpha
		for ; done < look.N; done++ {
			for i, arm := range m.Arms {
				if arm.Dropped == nil {
					check(t, tally.Add(trialOf(done, i)))
					trials++
				}
			}
		}
		if look.N < m.Selected {
			tally.DropBeaten(tally.Report())
		}
		if r = tally.Report(); r.Settled() {
			break
		}
	}
	if r.Status != results.Complete {
		t.Fatalf("the run ends as %s", r.Status)
	}
	return r, trials
}

// levelled gives each arm its level, with a little noise, and its cost.
func levelled(levels, costs []float64) func(episode, arm int) *results.Trial {
	rng := rand.New(rand.NewPCG(1, 2))
	return func(episode, arm int) *results.Trial {
		t := trial(episode, strconv.Itoa(arm), 1, levels[arm]+0.1*rng.NormFloat64())
		if costs != nil {
			t.Calls = []results.Call{{Role: "writer", Cost: &costs[arm]}}
		}
		return t
	}
}

func TestTheControlStaysUntilEachCandidateHasItsVerdict(t *testing.T) {
	r, _ := race(t, grid(100, 4), levelled([]float64{3, 1.5, 4.5, 4.5}, nil))
	var could []string
	for _, s := range r.Ranking {
		if s.CouldBeBest {
			could = append(could, s.Arm)
		}
	}
	slices.Sort(could)
	if !slices.Equal(could, []string{"2", "3"}) || r.Standing("2").Verdict != results.Better || r.Standing("1").Verdict != results.Worse {
		t.Errorf("the ranking is %+v", r.Ranking)
	}
	if r.Standing("0").DroppedAfter == nil || r.Standing("2").DroppedAfter != nil || r.Contrast.B != r.Pick {
		t.Errorf("the ranking is %+v, and the report leads with %v", r.Ranking, r.Contrast)
	}
}

func TestAWorseArmIsKeptWhileItMayBeTheCheapestWithinTheMargin(t *testing.T) {
	m := grid(200, 4)
	m.Margin = 0.6
	r, _ := race(t, m, levelled([]float64{4, 3.7, 2, 3.7}, []float64{0.01, 0.002, 0.001, 0.02}))
	if pick := r.Standing(r.Pick); pick.Arm != "1" || !pick.WithinMargin || *pick.Cost != 2 || r.Ranking[0].Arm != "0" {
		t.Errorf("the pick is %+v of %+v", pick, r.Ranking)
	}
}

func TestMissingScoresAreNoWayToTheTop(t *testing.T) {
	for name, lose := range map[string]func(*results.Trial) *results.Trial{
		"unscored": unscore,
		"failed":   func(t *results.Trial) *results.Trial { return &results.Trial{Key: t.Key, Failure: "refused"} },
	} {
		scored := levelled([]float64{3, 3.5, 4.2}, nil)
		var trials []*results.Trial
		for i := range 3 * 40 {
			trials = append(trials, scored(i/3, i%3))
			if i%6 == 2 {
				trials[i] = lose(trials[i])
			}
		}
		if r := report(t, grid(40, 3), trials); r.Pick != "1" || !r.Standing("2").Floored {
			t.Errorf("with half of its outputs %s, the ranking is %+v", name, r.Ranking)
		}
	}
}

func TestUnfinishedTrialsLowerNoMean(t *testing.T) {
	scored := levelled([]float64{3, 3.5, 4.2}, nil)
	var trials []*results.Trial
	for i := range 3 * 40 {
		trials = append(trials, scored(i/3, i%3))
		if i%6 == 2 {
			trials[i] = &results.Trial{Key: trials[i].Key, Unfinished: "an outage"}
		}
	}
	if s := report(t, grid(40, 3), trials).Standing("2"); s.Floored || *s.Mean < 4 || s.Episodes != 20 {
		t.Errorf("the standing is %+v", s)
	}
}

// scoreTable gives a rater's overall scores by arm and episode, for the arms that have all episodes.
func scoreTable(t *testing.T, name, rater string) (arms [][]float64) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	f, err := os.Open("../../shared/data/" + name + ".csv")
	if os.IsNotExist(err) && os.Getenv("EXP_CI") == "" {
		t.Skip("needs the score tables in ../shared/data")
	}
	check(t, err)
	defer f.Close()
	scores, episodes := map[string]map[string][]float64{}, 0
	for _, row := range must(csv.NewReader(f).ReadAll()) {
		episode, arm := row[0], row[1]
		if row[3] != rater {
			continue
		}
		if scores[arm] == nil {
			scores[arm] = map[string][]float64{}
		}
		scores[arm][episode] = append(scores[arm][episode], must(strconv.ParseFloat(row[5], 64)))
		episodes = max(episodes, len(scores[arm]))
	}
	for _, arm := range slices.Sorted(maps.Keys(scores)) {
		var means []float64
		for _, episode := range slices.Sorted(maps.Keys(scores[arm])) {
			means = append(means, stat.Mean(scores[arm][episode], nil))
		}
		if len(means) == episodes {
			arms = append(arms, means)
		}
	}
	return arms
}

func TestSimulatedGridsStopEarlyAndKeepTheBest(t *testing.T) {
	const arms, episodes = 8, 100
	for _, c := range []struct {
		table, rater string
		saving       float64
	}{{"elyza_shaberi", "gpt-4.1-2025-04-14", 2}, {"hanna", "human", 4}} {
		table, rng := scoreTable(t, c.table, c.rater), rand.New(rand.NewPCG(3, 4))
		var trials, kept, crowned, lost int
		for range *simulated {
			rng.Shuffle(len(table), func(i, j int) { table[i], table[j] = table[j], table[i] })
			drawn := make([]int, episodes)
			for i := range drawn {
				drawn[i] = rng.IntN(len(table[0]))
			}
			r, n := race(t, grid(episodes, arms), func(episode, arm int) *results.Trial {
				return trial(episode, strconv.Itoa(arm), 1, table[arm][drawn[episode]])
			})
			trials += n
			best := 0
			for arm := range arms {
				if stat.Mean(table[arm], nil) > stat.Mean(table[best], nil) {
					best = arm
				}
			}
			if r.Standing(strconv.Itoa(best)).CouldBeBest {
				kept++
			}
			// Arms that each draw from all eight are equal.
			r, _ = race(t, grid(episodes, arms), func(episode, arm int) *results.Trial {
				return trial(episode, strconv.Itoa(arm), 1, table[rng.IntN(arms)][drawn[episode]])
			})
			if slices.ContainsFunc(r.Ranking, func(s results.Standing) bool { return s.Verdict == results.Better }) {
				crowned++
			}
			lost += len(slices.DeleteFunc(r.Ranking, func(s results.Standing) bool { return s.CouldBeBest }))
		}
		runs := float64(*simulated)
		saving := arms * episodes * runs / float64(trials)
		found := fmt.Sprintf("%s by %s: %.2f times fewer trials, the best kept in %.1f%%, an equal arm called better in %.1f%%, %.1f%% of equal arms ruled out",
			c.table, c.rater, saving, 100*float64(kept)/runs, 100*float64(crowned)/runs, 100*float64(lost)/arms/runs)
		t.Log(found)
		chance := 1 / math.Sqrt(runs) // what few runs may be off by
		if saving < c.saving*(1-chance) || float64(kept) < (0.98-chance/5)*runs || float64(crowned) > 0.05*runs {
			t.Error(found)
		}
	}
}
