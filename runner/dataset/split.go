package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// Split returns views of the episodes to tune on and of the share that is held out. An episode's side
// depends on its id alone or, without ids, on what it asks, so it stays there when the dataset grows.
func (s *Set) Split(holdout float64) (tune, heldOut *Set, err error) {
	var sides [2][]int
	for i := range s.entries {
		name, err := s.splitName(i)
		if err != nil {
			return nil, nil, err
		}
		sum := sha256.Sum256([]byte("split\n" + name))
		side := 0
		if float64(binary.BigEndian.Uint32(sum[:]))/(1<<32) < holdout {
			side = 1
		}
		sides[side] = append(sides[side], i)
	}
	return s.Pick(sides[0]), s.Pick(sides[1]), nil
}

// askedFields are the usual names of what an episode asks.
var askedFields = []string{"question", "query", "user_input", "input", "inputs", "prompt", "instruction", "task", "topic", "turns"}

func (s *Set) splitName(i int) (string, error) {
	if !s.Numbered() {
		return s.ID(i), nil
	}
	e, err := s.At(i)
	var asked []string
	for _, field := range askedFields {
		if text, err := e.Text(field); err == nil {
			asked = append(asked, text)
		}
	}
	return cmp.Or(strings.Join(asked, "\n"), e.Key, e.ID), err
}

// Join returns a view of the set's episodes, and then those of another view of the same dataset.
func (s *Set) Join(other *Set) *Set {
	view := s.Pick(nil)
	view.entries = append(append(view.entries, s.entries...), other.entries...)
	return view
}

// Within returns a view of the set's episodes that another view has too.
func (s *Set) Within(other *Set) *Set {
	has := map[*entry]bool{}
	for _, e := range other.entries {
		has[e] = true
	}
	view := s.Pick(nil)
	for _, e := range s.entries {
		if has[e] {
			view.entries = append(view.entries, e)
		}
	}
	return view
}
