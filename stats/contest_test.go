package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestAContestMirrorsAndIgnoresScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var outputs, swapped []Contested
	for i := range 60 {
		truth, episode := float64(rng.IntN(5)), strconv.Itoa(i/2)
		loose, near := truth+float64(rng.IntN(9)), 20*(truth+float64(rng.IntN(2)))
		outputs = append(outputs, Contested{Rating{episode, loose, truth}, near})
		swapped = append(swapped, Contested{Rating{episode, near, truth}, loose})
	}
	slices.Reverse(swapped)
	c, back := Contend(outputs, Options{}), Contend(swapped, Options{})
	if c.Spearman.Low <= 0 || math.Abs(c.Spearman.Low+back.Spearman.High) > 1e-12 || c.Episodes != 30 {
		t.Errorf("%+v\n%+v", c, back)
	}
}

func TestJudgesThatNeverDifferLeaveDoubt(t *testing.T) {
	var outputs []Contested
	for i := range 20 {
		outputs = append(outputs, Contested{Rating{strconv.Itoa(i), float64(i % 3), float64(i % 4)}, float64(i % 3)})
	}
	if c := Contend(outputs, Options{}).Spearman; c.Value != 0 || c.High < 0.1 {
		t.Errorf("%+v", c)
	}
}

// contested holds HANNA's outputs by episode, as two judges and the people scored them on a dimension.
func contested(tab table, judge, rival, dimension string) (episodes [][]Contested) {
	for _, episode := range keys(tab["human"]["Human"]) {
		var outputs []Contested
		for _, arm := range keys(tab["human"]) {
			scores := func(rater string) []float64 { return tab[rater][arm][episode][dimension] }
			if len(scores(judge)) > 0 && len(scores(rival)) > 0 {
				people := math.Round(stat.Mean(scores("human"), nil)*1e6) / 1e6
				outputs = append(outputs, Contested{Rating{episode, scores(judge)[0], people}, scores(rival)[0]})
			}
		}
		episodes = append(episodes, outputs)
	}
	return episodes
}

func drawContested(episodes [][]Contested, n, each int, rng *rand.Rand) (drawn []Contested) {
	for i := range n {
		outputs := episodes[rng.IntN(len(episodes))]
		for _, j := range rng.Perm(len(outputs))[:min(each, len(outputs))] {
			c := outputs[j]
			c.Episode = strconv.Itoa(i)
			drawn = append(drawn, c)
		}
	}
	return drawn
}

func apartAtThree(outputs []Contested) Estimate {
	var ratings []Rating
	for _, c := range outputs {
		ratings = append(ratings, c.Rating)
	}
	return Apart(ratings, func(r Rating) bool { return r.Judge < 3 != (r.Reference < 3) }, Options{})
}

// The truth is the figure of the whole table, for each pair of judges and each dimension.
func TestContestCoverage(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	tab := readTable(t, "hanna")
	judges := slices.DeleteFunc(keys(tab), func(rater string) bool { return rater == "human" })
	sizes, tries := [][2]int{{10, 2}, {30, 1}}, 5
	if *printTable {
		sizes, tries = [][2]int{{6, 2}, {10, 1}, {10, 2}, {30, 1}, {30, 2}, {100, 2}}, 34
	}
	held, runs := make([][3]float64, len(sizes)), 0.0
	rng := rand.New(rand.NewPCG(1, 0))
	for i, judge := range judges {
		for _, rival := range judges[i+1:] {
			for _, dimension := range keys(tab["human"]["Human"]["0"]) {
				episodes := contested(tab, judge, rival, dimension)
				whole := Contend(slices.Concat(episodes...), Options{})
				truths := [3]float64{whole.Spearman.Value, whole.MAE.Value, apartAtThree(slices.Concat(episodes...)).Value}
				for range tries {
					runs++
					for s, size := range sizes {
						drawn := drawContested(episodes, size[0], size[1], rng)
						c := Contend(drawn, Options{Step: 1, Seed: rng.Uint64()})
						for k, e := range [3]Estimate{c.Spearman, c.MAE, apartAtThree(drawn)} {
							if e.Low <= truths[k] && truths[k] <= e.High {
								held[s][k]++
							}
						}
					}
				}
			}
		}
	}
	for s, size := range sizes {
		row := fmt.Sprintf("| %d | %d | %.1f%% | %.1f%% | %.1f%% |", size[0], size[1], 100*held[s][0]/runs, 100*held[s][1]/runs, 100*held[s][2]/runs)
		t.Log(row)
		if slices.Min(held[s][:])/runs < 0.92 {
			t.Errorf("too few of %g intervals hold: %s", runs, row)
		}
	}
}

// A pilot's estimate of the episodes needed should give about the power that it promises.
func TestEpisodesNeededSettleAContest(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	episodes := contested(readTable(t, "hanna"), "Llama-13B", "OrcaPlatypus", "relevance")
	truth := Contend(slices.Concat(episodes...), Options{}).Spearman.Value
	rng, settled := rand.New(rand.NewPCG(2, 0)), 0
	const tries = 100
	for range tries {
		pilot := Contend(drawContested(episodes, 30, 2, rng), Options{}).Spearman
		shift := truth - pilot.Value
		n := NeededToClear(Estimate{Value: truth, Low: pilot.Low + shift, High: pilot.High + shift}, 0, 30, Options{})
		if e := Contend(drawContested(episodes, n, 2, rng), Options{}).Spearman; e.Low > 0 || e.High < 0 {
			settled++
		}
	}
	t.Logf("a gap of %.2f was settled in %d of %d", truth, settled, tries)
	if settled < 65 || settled > 95 {
		t.Fail()
	}
}
