// Package search looks for a better prompt. Each round, a model proposes rewrites of the
// best prompt so far, and they race against it on a few episodes.
//
// Every choice follows from the trials alone, so a search that is run again over its journal takes the same path.
package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/prompt"
)

const (
	// firstEpisodes is how many the original is tried on, to find its faults.
	firstEpisodes = 6
	// patience is how many rounds in a row may bring no gain, and barren how many no usable proposal.
	patience, barren = 12, 3
	maxRounds        = 100
)

// NoRoom is why a search ends that has used its budget.
const NoRoom = "the rest of the budget is for the verdict"

// A Task is one trial of a search.
type Task struct {
	// Propose marks a question to the improver, with Text as its brief. Otherwise Text is a template to try.
	Propose bool
	Text    string
	// Draw is the trial's repeat. No two texts share one.
	Draw int
	// Episode is an index into the tuning episodes.
	Episode int
}

// A Search is what one works from.
type Search struct {
	Original *prompt.Template
	// Tuning holds the only episodes that it may see, and Fields what the improver is shown of them.
	Tuning *dataset.Set
	Fields []string
	// Rubric is the text of the one that gives Dimensions, the overall score among them.
	Rubric     string
	Dimensions []results.Dimension
	Budget     Budget
	// Do carries out tasks side by side, and gives each one's trials, a stage after
	// another. It reports false if the run has stopped.
	Do func([]Task) ([][]*results.Trial, bool)

	record *results.Search
	draws  int
	// next is the index of the episode that was tried longest ago.
	next   int
	shown  map[int]bool
	probes []probe
}

// A candidate is a prompt and the outputs that it has given.
type candidate struct {
	// proposal is nil for the original.
	proposal *results.Proposal
	text     string
	outputs  []output
	// race holds those of the current round.
	race []output
}

func (c *candidate) number() int {
	if c.proposal == nil {
		return 0
	}
	return c.proposal.Number
}

// Run searches, and writes into the record what it tried and ended on. It reports false if the run stopped first.
func (s *Search) Run(record *results.Search) bool {
	s.record, s.shown, s.probes = record, map[int]bool{}, s.findProbes()
	record.Rounds, record.Proposals, record.Text = 0, nil, s.Original.Text
	original := &candidate{text: s.Original.Text}
	if !s.try([]*candidate{original}, firstEpisodes) {
		return false
	}
	best, lastGain, lastUsable := original, 0, 0
	for {
		record.Faults = s.faults(original.outputs)
		width := s.Budget.width()
		if record.Ended = s.whyEnd(best, width, record.Rounds-lastGain, record.Rounds-lastUsable); record.Ended != "" {
			return true
		}
		record.Rounds++
		proposals, ok := s.propose(best, width)
		if !ok {
			return false
		}
		if len(proposals) == 0 {
			continue
		}
		lastUsable = record.Rounds
		winner, ok := s.race(best, proposals)
		if !ok {
			return false
		}
		if winner != best {
			best, lastGain, record.Text = winner, record.Rounds, winner.text
		}
	}
}

// CutShort ends a search that stopped within a round, for want of calls. The best prompt so far stands.
func (s *Search) CutShort() {
	s.record.Ended = NoRoom
	for _, p := range s.record.Proposals {
		if p.Episodes == 0 {
			p.Dropped = cmp.Or(p.Dropped, NoRoom)
		}
	}
}

// whyEnd is empty while there is reason and room for another round.
func (s *Search) whyEnd(best *candidate, width, sinceGain, sinceUsable int) string {
	switch {
	case !slices.ContainsFunc(best.outputs, output.counts):
		return "the judge scored none of the outputs"
	case len(s.poorest(best, results.Overall)) == 0 && s.record.Rounds > 0:
		return "every output had the top score"
	case len(s.poorest(best, results.Overall)) == 0:
		return fmt.Sprintf("all %d outputs that were tried had the top score", len(best.outputs))
	case sinceUsable == barren:
		return fmt.Sprintf("%d rounds in a row brought no usable proposal", barren)
	case sinceGain == patience:
		return fmt.Sprintf("%d rounds in a row brought no gain", patience)
	case s.record.Rounds == maxRounds:
		return fmt.Sprintf("a search takes at most %d rounds", maxRounds)
	case width == 0:
		return NoRoom
	}
	return ""
}

// try takes the candidates through the next few episodes, each with a fresh draw.
func (s *Search) try(candidates []*candidate, episodes int) bool {
	episodes = min(episodes, s.Tuning.Len())
	var tasks []Task
	for i := range episodes {
		for j, c := range candidates {
			tasks = append(tasks, Task{Text: c.text, Draw: s.draws + 1 + j, Episode: (s.next + i) % s.Tuning.Len()})
		}
	}
	for _, c := range candidates {
		s.draws++
		if c.proposal != nil {
			c.proposal.Repeats = append(c.proposal.Repeats, s.draws)
		}
	}
	s.next += episodes
	trials, ok := s.Do(tasks)
	for i, stages := range trials {
		c, out := candidates[i%len(candidates)], s.output(tasks[i].Episode, stages)
		c.outputs, c.race = append(c.outputs, out), append(c.race, out)
		s.Budget.trials.add(stages)
	}
	return ok
}
