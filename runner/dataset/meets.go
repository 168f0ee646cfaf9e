package dataset

import (
	"slices"
	"strings"
)

// Meets is [Conditions.Match] for an episode on its own.
func (e Episode) Meets(c Conditions) bool {
	return !slices.ContainsFunc(c, func(f *filter) bool {
		value, _ := e.Text(f.field) // a missing field equals the empty value
		return !f.wants(strings.TrimSpace(value))
	})
}
