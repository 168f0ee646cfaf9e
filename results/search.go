package results

import "slices"

// A Search is the record of looking for a better prompt. Its scores only chose, and are no part of the verdict.
type Search struct {
	// File is where the prompt was written, and empty unless it proved better.
	File string `json:"file"`
	// Text is the prompt that the search ended on: the original, if nothing beat it.
	Text string `json:"text"`
	// Prompt is the original's path, as it was typed.
	Prompt   string `json:"prompt"`
	Original string `json:"original"`
	// Tuning and HeldOut count the episodes of the two parts.
	Tuning  int `json:"tuning_episodes"`
	HeldOut int `json:"held_out_episodes"`
	// Marks are the lowest few hashes of held-out episodes. Searches that share one share their holdout.
	Marks []string `json:"holdout_marks,omitempty"`
	// Uses counts the searches that took a verdict from this holdout, this one included.
	Uses   int `json:"holdout_uses"`
	Rounds int `json:"rounds"`
	// Ended says why the search did, and is empty until then. Pairs is how many held-out episodes the budget had room for.
	Ended string `json:"ended,omitempty"`
	Pairs int    `json:"affordable_pairs,omitempty"`
	// Budget is as it stood before the first call, so that a resumed search takes the same path.
	Budget SearchBudget `json:"budget"`
	// Faults are the original's, on the tuning episodes.
	Faults    []Fault     `json:"faults,omitempty"`
	Proposals []*Proposal `json:"proposals,omitempty"`
}

// An Amount is so many calls, and their cost in US dollars.
type Amount struct {
	Calls float64 `json:"calls"`
	Cost  float64 `json:"cost_usd"`
}

// Plus adds a multiple of another amount.
func (a Amount) Plus(times float64, b Amount) Amount {
	return Amount{a.Calls + times*b.Calls, a.Cost + times*b.Cost}
}

// A SearchBudget is a run's limits, and what its parts are forecast to take.
type SearchBudget struct {
	// Limit has 0 for what is not limited. Used is what goes before the search.
	Limit Amount `json:"limit"`
	Used  Amount `json:"used"`
	// A Pair is a held-out episode through both arms, with its repeats.
	Trial    Amount `json:"trial"`
	Proposal Amount `json:"proposal"`
	Pair     Amount `json:"pair"`
}

// A Fault is a dimension on which Count of so many Outputs scored Level or less, with the judge's reason for the lowest.
type Fault struct {
	Dimension string  `json:"dimension"`
	Count     int     `json:"count"`
	Outputs   int     `json:"outputs"`
	Level     float64 `json:"level"`
	Episode   string  `json:"episode"`
	Reason    string  `json:"reason"`
}

// A Proposal is one rewrite of a prompt. Numbers count from 1, and the original is 0.
type Proposal struct {
	Number int    `json:"number"`
	Round  int    `json:"round"`
	Parent int    `json:"parent"`
	Why    string `json:"why,omitempty"`
	Text   string `json:"text,omitempty"`
	// Dropped says why it was never tried.
	Dropped string `json:"dropped,omitempty"`
	// Gain is its lead over its parent on so many Episodes. A winner's is flattered by the choice.
	Gain     float64 `json:"gain"`
	Episodes int     `json:"episodes"`
	Won      bool    `json:"won,omitempty"`
	// Repeats are those of its trials in the journal.
	Repeats []int `json:"repeats,omitempty"`
}

// Descent lists the proposals that led from the original to the result.
func (s *Search) Descent() []*Proposal {
	return slices.DeleteFunc(slices.Clone(s.Proposals), func(p *Proposal) bool { return !p.Won })
}

// Changed reports whether the search has a prompt other than the original.
func (s *Search) Changed() bool { return s.Text != s.Original }

// A SearchEstimate is the most that a search would do. MaxCalls is 0 where only the cost is limited.
type SearchEstimate struct {
	Tuning    int `json:"tuning_episodes"`
	Proposals int `json:"proposals"`
	MaxCalls  int `json:"max_calls"`
}
