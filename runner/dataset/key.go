package dataset

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Numbered reports whether the ids only count the rows, and so shift when one is added.
func (s *Set) Numbered() bool { return s.whole.numbered }

// KeyBy gives an [Episode.Key] to each episode that was read with the set's. It comes from one field, so
// that other rows and other columns may change: the first that tells most rows apart, among
// the fields if any are given. It must not be called while the set is in use.
func (s *Set) KeyBy(fields []string) error {
	// Rows that are alike are counted in the order of their numbers, however the set was shuffled and saved.
	rows := &Set{store: s.store, entries: slices.SortedFunc(slices.Values(s.whole.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	})}
	field, err := rows.tellingField(fields)
	if err != nil {
		return err
	}
	copies := map[[sha256.Size]byte]int{}
	for i, row := range rows.entries {
		e, err := rows.At(i)
		if err != nil {
			return err
		}
		sum := e.digest(fields)
		if field != "" {
			sum = e.digest([]string{field})
		}
		copies[sum]++
		row.key = fmt.Sprintf("%x-%d", sum[:12], copies[sum])
	}
	return nil
}

// tellingField returns "" if there is none.
func (s *Set) tellingField(among []string) (string, error) {
	first, err := s.At(0)
	if err != nil {
		return "", err
	}
	for _, field := range first.chosen(among) {
		distinct := map[[sha256.Size]byte]bool{}
		for e, err := range s.All() {
			if err != nil {
				return "", err
			}
			// A bare number may count the rows too.
			if strings.ContainsFunc(textOf(member(e.record, field)), unicode.IsLetter) {
				distinct[e.digest([]string{field})] = true
			}
		}
		if 2*len(distinct) > s.Len() {
			return field, nil
		}
	}
	return "", nil
}

// chosen lists, in the record's order, the fields that the names or paths lead
// to, or with none given all. The id is left out.
func (e Episode) chosen(names []string) []string {
	return slices.DeleteFunc(e.Fields(), func(field string) bool { return !isChosen(field, names) })
}

func isChosen(field string, names []string) bool {
	field = fold(field)
	named := func(name string) bool { return strings.HasPrefix(fold(name)+".", field+".") }
	return field != idField && (len(names) == 0 || slices.ContainsFunc(names, named))
}

func (e Episode) digest(fields []string) [sha256.Size]byte {
	var values []byte
	for field, raw := range members(e.record) {
		if isChosen(field, fields) {
			values = append(append(values, raw...), '\n')
		}
	}
	return sha256.Sum256(values)
}
