package labels

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/calibration"
	"github.com/exp/exp/results/words"
)

const stratified = "The sheets hold %d of the run's %d outputs, drawn evenly across the judge's scores. " +
	"That favours the extremes, so correlations tend to be higher than in a random sample, and the bias and error are this sample's, not the run's."

// A labelled output has what people said of it.
type labelled struct {
	*output
	key key
	// answers are by person, then question.
	answers  map[string]map[string]float64
	comments []calibration.Comment
}

// Agree sets a run's judge against people's labels.
func Agree(a *results.Archive, paths []string, o Options) (*calibration.Agreement, error) {
	labels, err := readSheets(paths)
	if err == nil {
		err = cmp.Or(upgrade(labels, a), upgrade(labels, o.Rival))
	}
	if err != nil {
		return nil, err
	}
	run, rival, err := contenders(a, labels, o)
	if err != nil {
		return nil, err
	}
	all, warnings, err := run.attach(labels)
	if err != nil {
		return nil, err
	}
	agreement := &calibration.Agreement{
		Source: run.Manifest.ID, Rater: "the judge of " + run.Name, Reference: words.Plural(len(paths), "label sheet", "label sheets"),
		Warnings: slices.Concat(run.Manifest.Notices, warnings),
	}
	if report, err := run.Report(); err == nil { // whole ids are always right
		agreement.Names = report.Names
	}
	if rival != nil {
		agreement.Rater, agreement.Rival = run.title(), rival.title()
	}
	strays := slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return run.outputs.find(l.key) != nil })
	random := slices.DeleteFunc(slices.Clone(all), func(l *labelled) bool { return !l.key.random })
	if total := len(run.outputs.list()); len(random) < len(all) && len(all) < total {
		agreement.Warnings = append(agreement.Warnings, fmt.Sprintf(stratified, len(all), total))
	}
	if len(strays) > 0 {
		agreement.Warnings = append(agreement.Warnings, fmt.Sprintf("Rows left out: %d. The first is %v.", len(strays), strays[0].Errorf("the judge of %s has no such output in this run", run.Name)))
	}
	switch {
	case len(run.contrasts) == 0:
	case len(strays) > 0 || len(random) == 0:
		agreement.Warnings = append(agreement.Warnings, "People's own verdict needs a whole random draw of this run's episodes, which these sheets are not. Export one from this run.")
	default:
		if agreement.Verdicts, err = run.verdicts(random); err != nil {
			return nil, err
		}
	}
	return agreement, agreement.Measure(run.ratings(all, rival), cmp.Or(o.Threshold, run.threshold()), o.Seed)
}

func (run *judged) title() string {
	var models []string
	for _, role := range run.Roles {
		models = append(models, run.Manifest.Models[role].String())
	}
	return fmt.Sprintf("%s by %s (%s)", run.Name, strings.Join(slices.Compact(models), " and "), run.Manifest.ID)
}

// threshold is the one that selected the run's episodes, if it was on this overall score.
func (run *judged) threshold() *float64 {
	m := &run.Manifest
	if m.Below == nil || m.BelowOn != "" || !run.Like(m.Selector().Primary()) || !run.Lead().Holds(*m.Below) {
		return nil
	}
	return m.Below
}

// attach reads each label that has its output in the run. Of a person's two answers to one question, the later counts.
func (run *judged) attach(labels []label) (all []*labelled, warnings []string, err error) {
	byOutput, lacking := map[*output]*labelled{}, map[string]bool{}
	var again, given, blank int
	for _, l := range labels {
		o := run.outputs.find(l.key)
		if o == nil {
			continue
		}
		answers, err := l.answers(run.questions)
		if err != nil {
			return nil, nil, err
		}
		one := byOutput[o]
		if one == nil {
			one = &labelled{output: o, key: l.key, answers: map[string]map[string]float64{}}
			byOutput[o], all, o.Row = one, append(all, one), l.cell
		}
		one.key.random = one.key.random || l.key.random
		if one.answers[l.person] == nil {
			one.answers[l.person] = map[string]float64{}
		} else {
			again++
		}
		for _, name := range o.asks {
			value, ok := answers[name]
			switch {
			case ok:
				one.answers[l.person][name] = value
				given++
			case l.Has(name):
				blank++
			default:
				lacking[name] = true
			}
		}
		if c := (calibration.Comment{By: l.name, Text: l.comment(run.questions)}); c.Text != "" && !slices.Contains(one.comments, c) {
			one.comments = append(one.comments, c)
		}
	}
	if given == 0 {
		return nil, nil, fmt.Errorf("no level is filled in; answer on the page and save its file, or put a number from %s in the last columns and save as CSV", run.levels())
	}
	if blank > 0 {
		warnings = append(warnings, fmt.Sprintf("Cells left blank: %d. A roll-up such as overall counts only rows that have all of its levels.", blank))
	}
	if len(lacking) > 0 {
		warnings = append(warnings, fmt.Sprintf("A sheet has no column for: %s. Its rows count neither there nor in the roll-ups of these.", strings.Join(slices.Sorted(maps.Keys(lacking)), ", ")))
	}
	if again > 0 {
		warnings = append(warnings, fmt.Sprintf("Rows that one person labelled twice: %d. They count once, with the answers of the later file.", again))
	}
	return all, warnings, nil
}

// values lists each person's score on a question or roll-up.
func (l *labelled) values(j *grader, name string) (values []float64) {
	for _, person := range slices.Sorted(maps.Keys(l.answers)) {
		if v, ok := j.rollUp(l.answers[person])[name]; ok {
			values = append(values, v)
		}
	}
	return values
}

// ratings puts people's scores beside the judge's and any rival's. Those of a pair are arm B's share.
func (run *judged) ratings(all []*labelled, rival *judged) (ratings []calibration.Ratings) {
	for _, d := range run.rated() {
		r := calibration.Ratings{Dimension: d, Relative: run.Relative}
		if rival != nil {
			r.RivalScale = rival.scaleOf(d.Name)
		}
		for _, l := range all {
			rated := calibration.Rated{
				Output: l.Output, Reason: l.reasons[d.Name], Comments: l.comments,
				Judge: l.turned(l.scores[d.Name]), Reference: l.turned(l.values(run.grader, d.Name)),
			}
			if rival != nil {
				if o := rival.outputs.find(l.key); o != nil {
					rated.Rival = l.turned(o.scores[d.Name])
				}
			}
			if len(rated.Reference) > 0 {
				r.Outputs = append(r.Outputs, rated)
			}
		}
		ratings = append(ratings, r)
	}
	return ratings
}

func (j *grader) scaleOf(name string) results.Scale {
	for _, d := range j.rated() {
		if d.Name == name {
			return d.Scale
		}
	}
	return results.Scale{}
}

func (o *output) turned(shares []float64) (turned []float64) {
	for _, share := range shares {
		turned = append(turned, o.uses[0].turn(share))
	}
	return turned
}
