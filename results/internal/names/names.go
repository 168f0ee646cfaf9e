// Package names shortens the ids of episodes for people, and finds them again.
package names

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/exp/exp/results/words"
)

// A Name is what a row calls an episode.
type Name struct {
	// ID is the whole id or, for a long one, enough of it to [Match] no other.
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
}

func (n Name) String() string {
	if n.Title == "" {
		return n.ID
	}
	return n.ID + " “" + words.Clip(n.Title, 32) + "”"
}

// A Book holds the names of a run's episodes. A nil one has only whole ids.
type Book struct {
	once   sync.Once
	titles func() map[string]string
	names  map[string]Name
}

// New returns a book that asks for each episode's title, by id, when it is first used.
func New(titles func() map[string]string) *Book { return &Book{titles: titles} }

// Of returns an episode's name.
func (b *Book) Of(id string) Name {
	if b == nil {
		return Name{ID: id}
	}
	b.once.Do(func() { b.names = name(b.titles()) })
	return cmp.Or(b.names[id], Name{ID: id})
}

// longest is the length of an id that stays whole: one less than an MD5 in hex.
const longest = 31

// A cut keeps so many characters at each end of an id.
type cut struct{ head, tail int }

// cuts are tried in turn. The first is only for ids that begin with no word.
var cuts = []cut{{8, 0}, {20, 0}, {8, 12}, {30, 0}, {8, 22}, {40, 0}, {8, 40}, {60, 0}, {8, 60}}

var hex = regexp.MustCompile(`^[[:xdigit:]]{8}`)

func (c cut) of(id string) string {
	runes := []rune(id)
	if len(runes) < c.head+c.tail {
		return id
	}
	return string(runes[:c.head]) + "…" + string(runes[len(runes)-c.tail:])
}

func name(titles map[string]string) map[string]Name {
	names := make(map[string]Name, len(titles))
	var long []string
	for id, title := range titles {
		names[id] = Name{id, words.Clip(strings.Join(strings.Fields(title), " "), 100)}
		if utf8.RuneCountInString(id) > longest {
			long = append(long, id)
		}
	}
	for i := 0; i < len(cuts) && len(long) > 0; i++ {
		uses := map[string]int{}
		for id := range titles {
			uses[cuts[i].of(id)]++
		}
		long = slices.DeleteFunc(long, func(id string) bool {
			short := cuts[i].of(id)
			fits := uses[short] == 1 && len(short) < len(id) && strings.Count(short, "…") == 1 && (i > 0 || hex.MatchString(id))
			if fits {
				names[id] = Name{short, names[id].Title}
			}
			return fits
		})
	}
	return names
}

// Match reports whether an id begins with typed, or is typed with something in place of its "…" or "...".
func Match(id, typed string) bool {
	if !strings.Contains(typed, "…") {
		if strings.HasPrefix(id, typed) {
			return true
		}
		typed = strings.Replace(typed, "...", "…", 1)
	}
	head, tail, _ := strings.Cut(typed, "…")
	rest, begins := strings.CutPrefix(id, head)
	return begins && strings.HasSuffix(rest, tail)
}
