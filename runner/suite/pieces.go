package suite

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/exp/exp/runner/internal/textfile"
)

// pieceSize is how many bytes of cases are parsed at once. The library takes twenty times as much for them.
func pieceSize(data []byte) int { return max(len(data)/32, 256<<10) }

// decodeInPieces is [textfile.YAML] for a file with a list of cases, which the library is given a piece at a time.
// A piece fails if it ends inside quotes or brackets, or needs another's anchor. The file is then parsed whole.
func decodeInPieces[T any](path string, data []byte, size int, cases func(*T) *[]*writtenCase) (*T, error) {
	var all []*writtenCase
	cuts := cutsOf(data, size)
	for i := 1; i < len(cuts); i++ {
		head, skipped := data[:cuts[0]], data[cuts[0]:cuts[i-1]]
		sameLines := bytes.Repeat([]byte("\n"), bytes.Count(skipped, []byte("\n")))
		piece := new(T)
		if textfile.YAML(path, slices.Concat(head, sameLines, data[cuts[i-1]:cuts[i]]), piece) != nil || *cases(piece) == nil {
			break
		}
		all = append(all, *cases(piece)...)
		if i == len(cuts)-1 { // it has the keys before the list, and those after it
			*cases(piece) = all
			return piece, nil
		}
	}
	whole := new(T)
	return whole, textfile.YAML(path, data, whole)
}

var (
	// listHead matches up to the first dash of a bare list, or of the list under cases.
	listHead = regexp.MustCompile(`(?:\A\x{FEFF}?(?:(?:#.*|---\s*)?\r?\n)*|(?m:^)cases:(?:[ \t]+#.*)?(?:\s*\n *#.*)*\s*\n)( *-)\s`)
	anchor   = regexp.MustCompile(`&([\w-]+|\S)`)
)

// cutsOf gives where the first case starts, where further ones start at least size bytes apart, and the end of the file.
func cutsOf(data []byte, size int) []int {
	if len(data) <= size {
		return nil
	}
	m := listHead.FindSubmatchIndex(data[:size])
	if m == nil {
		return nil
	}
	at, dash := m[2], data[m[2]:m[3]]
	// Later pieces would not see that a case has given an anchor a new meaning.
	if slices.ContainsFunc(anchor.FindAll(data[:at], -1), func(name []byte) bool { return bytes.Contains(data[at:], name) }) {
		return nil
	}
	cuts := []int{at}
	for line := range bytes.Lines(data[at:]) {
		rest, isCase := bytes.CutPrefix(line, dash)
		isCase = isCase && len(rest) > 0 && rest[0] <= ' '
		if !isCase && line[0] > ' ' && line[0] != '#' { // the next key
			break
		}
		if isCase && at-cuts[len(cuts)-1] >= size {
			cuts = append(cuts, at)
		}
		at += len(line)
	}
	return append(cuts, len(data))
}
