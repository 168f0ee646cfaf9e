package dataset

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/results/match"
)

// Pick returns a view of the episodes at the indexes, in that order.
func (s *Set) Pick(indexes []int) *Set {
	view := &Set{name: s.name, store: s.store, whole: s.whole, entries: make([]*entry, len(indexes))}
	for i, index := range indexes {
		view.entries[i] = s.entries[index]
	}
	return view
}

// Shuffle returns a view in an order that depends on the seed and the keys or ids alone.
// Its first n episodes are a random sample, and a larger sample holds a smaller one.
func (s *Set) Shuffle(seed uint64) *Set {
	keys := make([][sha256.Size]byte, s.Len())
	order := make([]int, s.Len())
	for i, e := range s.entries {
		keys[i] = sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, seed), cmp.Or(e.key, e.id)...))
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(keys[a][:], keys[b][:]) })
	return s.Pick(order)
}

// filter is the values wanted and barred of one field, and those met so far.
type filter struct {
	match.Condition
	known  bool // some episode has the field
	values seen
}

// Conditions are the filters of [Set.Where], for rows of a table.
type Conditions []*filter

// Fields lists the fields that the conditions name.
func (c Conditions) Fields() []string {
	var fields []string
	for _, f := range c {
		fields = append(fields, f.Field)
	}
	return fields
}

// Match reports whether the row meets the conditions.
func (c Conditions) Match(row Row) bool {
	return !slices.ContainsFunc(c, func(f *filter) bool { return !f.Wants(row.Get(f.Field)) })
}

// ParseConditions reads conditions of the form FIELD=VALUE or FIELD!=VALUE.
func ParseConditions(conditions []string) (Conditions, error) {
	parsed, err := match.Parse(conditions)
	var filters Conditions
	for _, c := range parsed {
		filters = append(filters, &filter{Condition: c})
	}
	return filters, err
}

func (f *filter) matches(e Episode) bool {
	raw, value := lookup(e.record, f.Field), ""
	if present(raw) {
		value = strings.TrimSpace(textOf(raw))
	}
	f.known = f.known || raw != ""
	f.values.add(value)
	return f.Wants(value)
}

// Where returns a view of the episodes that meet conditions of the form
// FIELD=VALUE or FIELD!=VALUE. Values wanted of one field are alternatives; all else must
// hold together. Values compare ignoring letter case, spacing and Unicode form, and a missing
// or null field equals the empty value. It is an error if nothing matches.
func (s *Set) Where(conditions []string) (*Set, error) {
	if len(conditions) == 0 {
		return s, nil
	}
	filters, err := ParseConditions(conditions)
	if err != nil {
		return nil, err
	}
	var kept []int
	for i := range s.entries {
		e, err := s.At(i)
		if err != nil {
			return nil, err
		}
		keep := true
		for _, f := range filters {
			keep = f.matches(e) && keep
		}
		if keep {
			kept = append(kept, i)
		}
	}
	var values []string
	for _, f := range filters {
		if !f.known {
			return nil, s.unknownField(f.Field)
		}
		values = append(values, fmt.Sprintf("values of %q seen: %s", f.Field, list(f.values)))
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("%s: no episode matches %s; %s", s.name, list(conditions), strings.Join(values, "; "))
	}
	return s.Pick(kept), nil
}

// Require checks that every episode has each field, and that it is neither null
// nor blank text. The error names the first few episodes that fail.
func (s *Set) Require(fields ...string) error {
	if len(fields) == 0 {
		return nil
	}
	gaps := make([]gap, len(fields))
	for e, err := range s.All() {
		if err != nil {
			return err
		}
		for i, field := range fields {
			gaps[i].check(e, field)
		}
	}
	var errs []error
	for i, g := range gaps {
		switch {
		case g.count == 0 || slices.Contains(fields[:i], fields[i]):
		case !g.known:
			errs = append(errs, s.unknownField(fields[i]))
		default:
			errs = append(errs, fmt.Errorf("%s: %d of %d episodes have no %q: %s; fields seen: %s",
				s.name, g.count, s.Len(), fields[i], strings.Join(g.places, ", "), list(g.fields)))
		}
	}
	return errors.Join(errs...)
}

// gap records the episodes that lack one field.
type gap struct {
	count  int
	known  bool // some episode has the field
	places []string
	fields seen // of the episodes in places
}

func (g *gap) check(e Episode, field string) {
	const shown = 5
	raw := lookup(e.record, field)
	g.known = g.known || raw != ""
	why := lack(raw)
	if why == "" {
		return
	}
	g.count++
	if g.count <= shown {
		g.places = append(g.places, fmt.Sprintf("%s (%s)", e.Source, why))
		g.fields.add(e.Fields()...)
	} else if g.count == shown+1 {
		g.places = append(g.places, "and more")
	}
}

func (s *Set) unknownField(field string) error {
	place := s.name
	if s.Len() > 0 {
		place = s.entries[0].source
	}
	var fields seen
	for e, err := range s.All() {
		if err != nil {
			return err
		}
		fields.add(e.Fields()...)
	}
	return fmt.Errorf("%s: no field %q, here or in any of the %d episodes; fields seen: %s", place, field, s.Len(), list(fields))
}

// Meets is [Conditions.Match] for an episode on its own.
func (e Episode) Meets(c Conditions) bool {
	return !slices.ContainsFunc(c, func(f *filter) bool {
		value, _ := e.Text(f.Field) // a missing field equals the empty value
		return !f.Wants(strings.TrimSpace(value))
	})
}
