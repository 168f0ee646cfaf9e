package score

import (
	"context"
	"slices"

	"github.com/exp/exp/results"
)

// Recast returns the scorer with another role in place of one that it calls.
func (s Scorer) Recast(role, as string) Scorer {
	recast := s
	recast.Roles = slices.Clone(s.Roles)
	for i := range recast.Roles {
		if recast.Roles[i] == role {
			recast.Roles[i] = as
		}
	}
	recast.Score = func(ctx context.Context, in Input) ([]results.Score, error) {
		in.Models.recast.Store(&[2]string{role, as})
		return s.Score(ctx, in)
	}
	if s.Pairwise != nil {
		recast.Pairwise = func() Scorer { return s.Pairwise().Recast(role, as) }
	}
	return recast
}

// cast gives the role that a call to one is made as.
func (c *Caller) cast(role string) string {
	if swap := c.recast.Load(); swap != nil && swap[0] == role {
		return swap[1]
	}
	return role
}
