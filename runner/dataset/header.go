package dataset

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"
)

const (
	separators  = "\t;|," // the rarer in prose, the earlier: it wins a tie
	headerLines = 30      // lines searched for the header
	sampleRows  = 20      // rows that must fit under a header
)

// layout is one guess at where a table's header is and how its cells are separated.
type layout struct {
	offset    int
	separator rune
	padded    bool     // a space follows each separator
	names     []string // the header's filled cells, folded
	fits      bool     // the rows below have a cell for each column, and no more
}

func (l layout) reader(r io.Reader) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = l.separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = l.padded
	return rows
}

// count returns how many of the columns the header has.
func (l layout) count(columns []string) (n int) {
	for _, column := range columns {
		if slices.Contains(l.names, fold(column)) {
			n++
		}
	}
	return n
}

// findLayout returns the first line that has the required columns. With none
// required, it is the first line that has an id column or that the rows below
// fit under, provided that it is wider than the title lines above it. Failing
// that, it is the closest match, so that the error speaks of the likely header.
func findLayout(head []byte, required []string) layout {
	var closest layout
	candidates, offset, lines := separators, 0, 0
	widest := map[rune]int{}
	for line := range bytes.Lines(head) {
		start := offset
		offset += len(line)
		if declared := declaredSeparator(string(line)); declared != "" && lines == 0 {
			candidates = declared
			continue
		}
		if len(bytes.Trim(line, candidates+" \"\n")) == 0 {
			continue
		}
		l := bestLayout(head, start, candidates, required)
		if lines == 0 || l.count(required) > closest.count(required) {
			closest = l
		}
		if len(required) > 0 && l.count(required) == len(required) {
			return l
		}
		plausible := l.fits || l.count([]string{idField}) > 0
		if len(required) == 0 && plausible && len(l.names) > max(1, widest[l.separator]) {
			return l
		}
		widest[l.separator] = max(widest[l.separator], len(l.names))
		if lines++; lines == headerLines {
			break
		}
	}
	if lines == 0 {
		return layout{offset: offset, separator: rune(candidates[0])}
	}
	return closest
}

// declaredSeparator reads the "sep=;" line that Excel understands.
func declaredSeparator(line string) string {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.TrimPrefix(line, `"`)), "sep=")
	if ok && rest != "" && strings.Contains(separators, rest[:1]) {
		return rest[:1]
	}
	return ""
}

// bestLayout picks the separator that makes the best header of the line at offset.
func bestLayout(head []byte, offset int, candidates string, required []string) layout {
	var best layout
	var bestRank []int
	for _, separator := range candidates {
		l := tryLayout(head, offset, separator)
		rank := []int{l.count(required), 0, len(l.names), 0}
		if l.fits && len(l.names) > 1 {
			rank[1] = 1
		}
		if l.fits {
			rank[3] = 1
		}
		if slices.Compare(rank, bestRank) > 0 {
			best, bestRank = l, rank
		}
	}
	return best
}

func tryLayout(head []byte, offset int, separator rune) layout {
	first, _, _ := bytes.Cut(head[offset:], []byte{'\n'})
	// Trimming would swallow the tab after an empty cell.
	padded := separator != '\t' && bytes.Count(first, []byte{byte(separator), ' '}) >= max(1, bytes.Count(first, []byte{byte(separator)}))
	l := layout{offset: offset, separator: separator, padded: padded}

	rows := l.reader(bytes.NewReader(head[offset:]))
	rows.LazyQuotes = true
	header, _ := rows.Read()
	for _, cell := range header {
		if !blank(cell) {
			l.names = append(l.names, fold(cell))
		}
	}
	width := filledWidth(header)
	for range sampleRows {
		cells, err := rows.Read()
		if err != nil {
			break
		}
		if offset+int(rows.InputOffset()) == headSize { // cut short: it proves nothing
			l.fits = true
			break
		}
		if filled := filledWidth(cells); filled > 0 {
			if l.fits = filled <= width && len(cells) >= width; !l.fits {
				break
			}
		}
	}
	return l
}

// filledWidth counts cells up to the last one that is not blank.
func filledWidth(cells []string) int {
	n := len(cells)
	for n > 0 && blank(cells[n-1]) {
		n--
	}
	return n
}
