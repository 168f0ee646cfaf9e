package labels

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/calibration"
)

// verdicts puts people's scores of a random draw, and the judge's of the same outputs, through the
// comparator. Among many arms it takes the two that were drawn. It is nil until an episode has both.
func (run *judged) verdicts(drawn []*labelled) (*calibration.Verdicts, error) {
	var c results.Contrast
	var people, judge []*results.Trial
	for _, one := range run.contrasts {
		if p, j := run.trials(one, drawn); len(p) > len(people) {
			c, people, judge = one, p, j
		}
	}
	if len(people) == 0 {
		return nil, nil
	}
	var v calibration.Verdicts
	var err error
	if v.People, err = run.compare(c, people); err != nil || v.People.Overall == nil && len(v.People.Dimensions) == 0 {
		return nil, err
	}
	if v.Judge, err = run.compare(c, judge); err != nil {
		return nil, err
	}
	report, err := run.Report()
	if err != nil {
		return nil, err
	}
	for _, whole := range report.Comparisons() {
		if whole.Contrast == c {
			v.Run = whole
		}
	}
	return &v, nil
}

// trials makes the first repeat of each drawn episode anew, once with people's scores and once with the
// judge's. An episode counts when each of its arms is labelled or failed.
func (run *judged) trials(c results.Contrast, drawn []*labelled) (people, judge []*results.Trial) {
	byEpisode, failed := map[string][]*labelled{}, run.failed()
	for _, l := range drawn {
		byEpisode[l.Episode] = append(byEpisode[l.Episode], l)
	}
	for _, id := range slices.Sorted(maps.Keys(byEpisode)) {
		var theirs, its []*results.Trial
		keys := [2]results.Key{{Episode: id, Arm: c.A, Repeat: 1}, {Episode: id, Arm: c.B, Repeat: 1}}
		for i, k := range keys {
			p, j := run.scorings(k, c, byEpisode[id])
			if run.Relative && failed[keys[1-i]] != nil { // any output beats none
				for n := range p.Scores {
					p.Scores[n].Value = 1
				}
				j = p
			}
			switch {
			case failed[k] != nil:
				theirs, its = append(theirs, failed[k]), append(its, failed[k])
			case len(p.Scores) > 0:
				theirs = append(theirs, &results.Trial{Key: k, Scorings: []results.Scoring{p}})
				its = append(its, &results.Trial{Key: k, Scorings: []results.Scoring{j}})
			}
		}
		if len(theirs) == 2 {
			people, judge = append(people, theirs...), append(judge, its...)
		}
	}
	return people, judge
}

// scorings are what people, on average, and the judge gave the labelled outputs of a trial.
func (run *judged) scorings(k results.Key, c results.Contrast, labels []*labelled) (people, judge results.Scoring) {
	if run.Relative && k.Arm == c.A {
		k.Arm = c.B
		people, judge = run.scorings(k, c, labels)
		return people.Mirror(), judge.Mirror()
	}
	people = results.Scoring{Scorer: run.Name, Fingerprint: run.Fingerprint}
	judge = people
	for _, l := range labels {
		u := l.use(k)
		if u == nil {
			continue
		}
		for _, d := range run.Dimensions {
			name, _ := run.asked(d.Name, 0)
			values := l.values(run.grader, name)
			if len(values) == 0 || slices.Contains(u.exempt, d.Name) {
				continue
			}
			_, value := run.asked(d.Name, u.turn(stat.Mean(values, nil)))
			if l.twins { // a choice between them says nothing of the arms
				value = 0.5
			}
			people.Scores = append(people.Scores, results.Score{Dimension: d.Name, Value: value})
			for _, s := range u.scores {
				if s.Dimension == d.Name {
					s.Item = 0
					judge.Scores = append(judge.Scores, s)
				}
			}
		}
	}
	return people, judge
}

func (run *judged) compare(c results.Contrast, trials []*results.Trial) (*results.Comparison, error) {
	scorers := []results.Scorer{run.Scorer}
	tally := results.NewTally(&results.Manifest{
		Seed: run.Manifest.Seed, Repeats: 1, Episodes: new(len(trials) / 2), Contrasts: []results.Contrast{c},
		Arms: []results.Arm{{Name: c.A, Scorers: scorers}, {Name: c.B, Scorers: scorers}},
	})
	for _, t := range trials {
		if err := tally.Add(t); err != nil {
			return nil, err
		}
	}
	return tally.Report().Comparison, nil
}
