package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// GroupName folds the spellings of a field's value into one name.
func GroupName(value string) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(value)), "(none)")
}

// A GroupLimit refuses to break a report down by a field that is nearly an id.
type GroupLimit map[string]map[string]bool

// Add notes one episode's groups.
func (l GroupLimit) Add(groups map[string]string) error {
	const most = 100
	for field, value := range groups {
		if l[field] == nil {
			l[field] = map[string]bool{}
		}
		if l[field][value] = true; len(l[field]) > most {
			return fmt.Errorf("--by %s: the field has more than %d values; group by one with few, such as a language", field, most)
		}
	}
	return nil
}

type group[T any] struct {
	field, value string
	members      []T
}

// groupBy sorts items into the run's groups, by their episodes' ids.
func groupBy[T any](t *Tally, items []T, id func(T) string) []group[T] {
	var groups []group[T]
	for _, field := range t.Manifest.By {
		members := map[string][]T{}
		for _, item := range items {
			value := t.groups[id(item)][field]
			members[value] = append(members[value], item)
		}
		for _, value := range slices.Sorted(maps.Keys(members)) {
			groups = append(groups, group[T]{field, value, members[value]})
		}
	}
	return groups
}
