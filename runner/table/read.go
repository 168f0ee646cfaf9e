package table

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/internal/list"
)

// A sheet is the rows that the options keep, with their text replaced by numbers.
type sheet struct {
	Options
	name                              string
	episodes, dimNames, raters, tries names
	armsSeen, ratersSeen              names // with those that are not kept
	// arms are those that are kept, the control first, and armKeys their names in lower case.
	arms       []string
	armKeys    names
	dimensions []results.Dimension
	groups     []map[string]string // by episode
	cells      cellBlocks
	missing    int
	blanks     map[blank]int // how many rows have no score
	// dropped is nil for an arm that saw every episode. alpha is the error rate of such arms, if their run could stop early.
	dropped map[int32]*results.Dropped
	alpha   float64
}

type blank struct {
	episode, dimension string
	arm                int32
}

// names numbers strings in the order that they are first seen.
type names struct {
	list  []string
	index map[string]int32
	last  int32
}

func (n *names) number(name string) int32 {
	if len(n.list) > 0 && n.list[n.last] == name {
		return n.last
	}
	i, ok := n.index[name]
	if !ok {
		if n.index == nil {
			n.index = map[string]int32{}
		}
		name, i = strings.Clone(name), int32(len(n.list))
		n.list, n.index[name] = append(n.list, name), i
	}
	n.last = i
	return i
}

func (n *names) String() string {
	const most = 20
	if len(n.list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(n.list[:most], ", "), len(n.list)-most)
	}
	return strings.Join(n.list, ", ")
}

// read keeps the rows of the arms A and B or, without B, of all.
func read(name string, r io.Reader, o Options) (*sheet, error) {
	s := &sheet{Options: o, name: name, blanks: map[blank]int{}, dropped: map[int32]*results.Dropped{}}
	named := list.Without([]string{o.A, o.B}, "")
	for _, arm := range named {
		s.armNumber(arm)
	}
	where, err := dataset.ParseConditions(o.Where)
	if err != nil {
		return nil, err
	}
	first := true
	for row, err := range dataset.ReadScores(name, r) {
		if err == nil && first {
			first, err = false, requireColumns(name, row.Extra, slices.Concat(o.By, where.Fields()))
		}
		if err == nil && where.Match(row.Extra) {
			err = s.add(row)
		}
		if err != nil {
			return nil, err
		}
	}
	s.episodes.index = nil // no more are numbered, and it is large
	s.cells.sort()
	return s, cmp.Or(s.checkNames(named), s.checkDuplicates())
}

func requireColumns(name string, row dataset.Row, columns []string) error {
	for _, column := range columns {
		if !row.Has(column) {
			return fmt.Errorf("%s has no column %q; it has: %s", name, column, strings.Join(row.Columns(), ", "))
		}
	}
	return nil
}

func among(names []string, name string) int {
	return slices.IndexFunc(names, func(s string) bool { return strings.EqualFold(s, name) })
}

func (s *sheet) armNumber(name string) int32 {
	n := s.armKeys.number(strings.ToLower(name))
	if int(n) == len(s.arms) {
		s.arms = append(s.arms, strings.Clone(name))
	}
	return n
}

func (s *sheet) add(row dataset.ScoreRow) error {
	s.armsSeen.number(row.Arm)
	if s.B != "" && among(s.arms, row.Arm) < 0 {
		return nil
	}
	s.ratersSeen.number(row.Rater)
	if len(s.Raters) > 0 && among(s.Raters, row.Rater) < 0 {
		return nil
	}
	arm := s.armNumber(row.Arm)
	if err := s.noteLook(row.Extra, arm); err != nil {
		return err
	}
	if row.Missing && !row.Failed {
		s.missing++
		s.blanks[blank{strings.Clone(row.Episode), row.Dimension, arm}]++
		return nil
	}
	c := cell{
		episode: s.episodes.number(row.Episode), dimension: s.dimNames.number(row.Dimension), rater: s.raters.number(row.Rater),
		repeat: s.tries.number(row.Repeat), line: int32(row.Line), arm: arm, score: row.Score,
	}
	if int(c.dimension) == len(s.dimensions) {
		if err := s.addDimension(row); err != nil {
			return err
		}
	}
	d := s.dimensions[c.dimension]
	if row.Failed {
		c.score = math.NaN()
	} else if !d.Holds(c.score) {
		return row.Extra.Errorf("the score %g is off the scale of %g to %g; give the right one with --scale, such as --scale 0-10", c.score, d.Min, d.Max)
	}
	if len(s.By) > 0 {
		if err := s.addGroups(c.episode, row); err != nil {
			return err
		}
	}
	s.cells.add(c)
	return nil
}

func (s *sheet) addDimension(row dataset.ScoreRow) (err error) {
	const most = 1000
	if len(s.dimensions) == most {
		return row.Extra.Errorf("the table has more than %d dimensions", most)
	}
	d := results.Dimension{Name: s.dimNames.list[len(s.dimensions)], Better: results.Direction(strings.ToLower(row.Extra.Get("better")))}
	if strings.EqualFold(d.Name, results.Overall) {
		d.Name = results.Overall
	}
	switch d.Better {
	case results.Higher, results.Lower, results.Neither:
	case "higher":
		d.Better = results.Higher
	default:
		return row.Extra.Errorf("better is %q; write higher, lower or neither", d.Better)
	}
	switch own := row.Extra.Get("scale"); {
	case s.Scale != nil:
		d.Scale = *s.Scale
	case own == "":
		d.Scale = results.Scale{Min: 1, Max: 5, Step: 1}
	default:
		if d.Scale, err = results.ParseScale(own); err != nil {
			return row.Extra.Errorf("%v", err)
		}
	}
	s.dimensions = append(s.dimensions, d)
	return nil
}

func (s *sheet) addGroups(episode int32, row dataset.ScoreRow) error {
	if int(episode) == len(s.groups) {
		s.groups = append(s.groups, map[string]string{})
	}
	for _, field := range s.By {
		value := results.GroupName(row.Extra.Get(field))
		if was, ok := s.groups[episode][field]; !ok {
			s.groups[episode][field] = strings.Clone(value)
		} else if was != value {
			return row.Extra.Errorf("--by %s: episode %s has both %q and %q", field, row.Episode, was, value)
		}
	}
	return nil
}

func (s *sheet) checkNames(arms []string) error {
	if len(s.armsSeen.list) == 0 {
		return fmt.Errorf("%s: no row has %s", s.name, strings.Join(s.Where, " and "))
	}
	for _, arm := range arms {
		if among(s.armsSeen.list, arm) < 0 {
			return fmt.Errorf("%s has no arm %q; it has: %s", s.name, arm, &s.armsSeen)
		}
	}
	return s.requireRaters(s.Raters)
}

func (s *sheet) requireRaters(raters []string) error {
	for _, rater := range raters {
		if among(s.ratersSeen.list, rater) < 0 {
			return fmt.Errorf("%s has no rater %q in the rows chosen; it has: %s", s.name, rater, &s.ratersSeen)
		}
	}
	return nil
}

// checkDuplicates lets a table without repeat numbers hold repeats.
func (s *sheet) checkDuplicates() error {
	x := cell{episode: -1}
	for y := range s.cells.all() {
		if x.episode == y.episode && x.dimension == y.dimension && x.rater == y.rater && x.arm == y.arm && x.repeat == y.repeat && s.tries.list[x.repeat] != "" {
			return fmt.Errorf("%s:%d: the same episode, arm, dimension, rater and repeat as line %d", s.name, y.line, x.line)
		}
		x = y
	}
	return nil
}
