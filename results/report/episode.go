package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/layout"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/match"
	"github.com/exp/exp/results/transcript"
)

// WriteEpisode prints one episode: each output with its scores, evidence and calls.
func WriteEpisode(w io.Writer, f Format, e *results.EpisodeDetail) error {
	return Print(w, f, e, addEpisode)
}

func addEpisode(d *doc.Document, e *results.EpisodeDetail) {
	d.Add(doc.Title(fmt.Sprintf("Episode %s of %s", e.Episode, e.ID)))
	if len(e.Trials) == 0 {
		d.Add(doc.Lines{"It has no trial: the run did not select it, or has not come to it."})
		return
	}
	if t := sideBySide(e); len(t.Rows) > 0 {
		d.Add(t)
	}
	for _, t := range e.Trials {
		addTrial(d, e, withOwnQuotes(e, t))
	}
}

// withOwnQuotes gives a pairwise judge's quotation to the side that it is from. The journal has it with B, whichever that is.
func withOwnQuotes(e *results.EpisodeDetail, t *results.Trial) *results.Trial {
	own := *t
	own.Scorings = slices.Clone(t.Scorings)
	for _, c := range e.Manifest.Contrasts {
		a, b := trialOf(e, c.A, t.Repeat), trialOf(e, c.B, t.Repeat)
		for i, s := range own.Scorings {
			relative := func(by results.Scorer) bool { return by.Relative && by.Name == s.Scorer }
			j := slices.IndexFunc(b.Scorings, func(of results.Scoring) bool { return of.Scorer == s.Scorer && len(of.Scores) == len(s.Scores) })
			if t != a && t != b || j < 0 || !slices.ContainsFunc(e.Manifest.Arm(t.Arm).Scorers, relative) {
				continue
			}
			own.Scorings[i].Scores = slices.Clone(s.Scores)
			for k, score := range b.Scorings[j].Scores {
				if says(a, score.Quote) && !says(b, score.Quote) {
					own.Scorings[i].Scores[k].Quote = map[bool]string{true: score.Quote}[t == a]
				}
			}
		}
	}
	return &own
}

// trialOf returns an empty trial for one that is missing.
func trialOf(e *results.EpisodeDetail, arm string, repeat int) *results.Trial {
	if i := slices.IndexFunc(e.Trials, func(t *results.Trial) bool { return t.Arm == arm && t.Repeat == repeat }); i >= 0 {
		return e.Trials[i]
	}
	return &results.Trial{}
}

func says(t *results.Trial, quote string) bool {
	return strings.Contains(match.Text(t.Output+"\n"+transcript.Dialogue(t.Transcript)), match.Text(quote))
}

func trialName(e *results.EpisodeDetail, t *results.Trial) string {
	if slices.ContainsFunc(e.Trials, func(other *results.Trial) bool { return other.Arm == t.Arm && other != t }) {
		return fmt.Sprintf("%s, repeat %d", t.Arm, t.Repeat)
	}
	return t.Arm
}

// sideBySide has a row for each score and a column for each trial.
func sideBySide(e *results.EpisodeDetail) doc.Table {
	t := doc.Table{Align: "l" + strings.Repeat("r", len(e.Trials)), Header: []string{""}}
	rows := map[string][]doc.Cell{}
	for i, trial := range e.Trials {
		t.Header = append(t.Header, trialName(e, trial))
		for _, scoring := range trial.Scorings {
			for _, s := range scoring.Scores {
				name := spell.ScoreName(s)
				if rows[name] == nil {
					rows[name] = append(doc.Cells(name), make([]doc.Cell, len(e.Trials))...)
					t.Rows = append(t.Rows, rows[name])
				}
				rows[name][1+i].Value = spell.Number(s.Value)
			}
		}
	}
	return t
}

func addTrial(d *doc.Document, e *results.EpisodeDetail, t *results.Trial) {
	name := trialName(e, t)
	arm := e.Manifest.Arm(t.Arm)
	if arm != nil && arm == e.Manifest.Selector() {
		name += ": the judging for --below, which no comparison uses"
	} else if arm != nil && arm.Label != "" {
		name += ": " + arm.Label
	}
	d.Add(doc.Heading(name))
	layout.AddOutcome(d, t)
}
