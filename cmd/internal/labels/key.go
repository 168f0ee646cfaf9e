package labels

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A key names what a person labelled. It is made of digests of what they saw, so it tells
// nothing of the arm or the score, and holds in any run that has the same output.
//
// It is spelt "row-2", then its parts in order. The 2 is the version of the form. A key
// of version 1 is "row-" and 14 digits: see [legacyKey].
type key struct {
	// random marks a draw of episodes with both arms, which can give a verdict.
	random bool
	// scale stands for the levels that the person chose from.
	scale string
	// episode only tells apart outputs that are otherwise alike.
	episode string
	// text stands for the output, and asked for each thing that it answered.
	text  string
	asked []string
}

// The lengths of the digests, in hexadecimal digits.
const scaleDigits, textDigits, partDigits = 4, 12, 6

// mostAsked keeps a key short enough to show.
const mostAsked = 8

var keyForm = regexp.MustCompile(`^row-2([01])([0-9a-f]{4})([0-9a-f]{6})([0-9a-f]{12})((?:[0-9a-f]{6})*)$`)

func digest(digits int, parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))[:digits]
}

// part is the digest of an episode's id, or of one thing that an output answered.
func part(text string) string { return digest(partDigits, strings.TrimSpace(text)) }

func (k key) String() string {
	draw := "0"
	if k.random {
		draw = "1"
	}
	return "row-2" + draw + k.scale + k.episode + k.text + strings.Join(k.asked, "")
}

func parseKey(text string) (key, bool) {
	m := keyForm.FindStringSubmatch(text)
	if m == nil {
		return key{}, false
	}
	k := key{random: m[1] == "1", scale: m[2], episode: m[3], text: m[4]}
	for asked := range slices.Chunk([]byte(m[5]), partDigits) {
		k.asked = append(k.asked, string(asked))
	}
	return k, true
}

// find returns the output that a key names, or nil. Its episode may have gained fields, or another id.
func (all outputs) find(k key) *output {
	var found *output
	for _, o := range all[k.text] {
		switch {
		case slices.ContainsFunc(k.asked, func(asked string) bool { return !slices.Contains(o.known, asked) }):
		case part(o.Episode) == k.episode:
			return o
		case found == nil || o.Episode < found.Episode:
			found = o
		}
	}
	return found
}
