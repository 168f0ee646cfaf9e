package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// cellRunes stays under Excel's limit of 32,767 UTF-16 units in a cell.
const cellRunes = 16_000

// notAsked fills the cell of a question that does not apply to its row.
const notAsked = "n/a"

// A column has a header, a cell in the row of anchors, and one for each row.
type column struct {
	name, guide string
	cells       []string
}

// WriteCSV writes the sheet as a table with an empty column for each question.
func (s Sheet) WriteCSV(w io.Writer) error {
	keys := column{name: KeyColumn, guide: GuideKey}
	for _, row := range s.Rows {
		keys.cells = append(keys.cells, row.Key)
	}
	texts := s.columns(func(r Row) []Block { return r.Texts })
	if len(texts) > 0 {
		texts[0].guide = s.Description
	}
	columns := slices.Concat([]column{keys}, s.columns(func(r Row) []Block { return r.Background }), texts)
	for _, q := range s.Questions {
		c := column{q.Name, q.guide(), make([]string, len(s.Rows))}
		for i, row := range s.Rows {
			if !slices.Contains(row.Asks, q.Name) {
				c.cells[i] = notAsked
			}
		}
		columns = append(columns, c)
	}
	records := make([][]string, 2+len(s.Rows))
	for _, c := range columns {
		for i, cell := range append([]string{c.name, c.guide}, c.cells...) {
			records[i] = append(records[i], results.Cell(cell))
		}
	}
	// Without the byte-order mark, Excel reads UTF-8 as the system's code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(records)
}

func (q Question) guide() string {
	lines := []string{q.Text}
	for _, c := range q.Choices {
		if c.Text != "" {
			lines = append(lines, c.Cell+": "+c.Text)
		}
	}
	if len(lines) <= len(q.Choices) {
		lines = append(lines, fmt.Sprintf("Give any level from %s to %s.", q.Choices[0].Cell, q.Choices[len(q.Choices)-1].Cell))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// columns has a column for each name among the rows' blocks.
func (s Sheet) columns(blocks func(Row) []Block) []column {
	var whole, parts []column
	for row, r := range s.Rows {
		for _, b := range blocks(r) {
			i := slices.IndexFunc(whole, func(c column) bool { return c.name == b.Name })
			if i < 0 {
				i, whole = len(whole), append(whole, column{name: b.Name, cells: make([]string, len(s.Rows))})
			}
			whole[i].cells[row] = b.Text
		}
	}
	for _, c := range whole {
		parts = append(parts, c.split()...)
	}
	return parts
}

// split carries text that is too long for a cell over into more columns. A column
// without any text comes to nothing.
func (c column) split() []column {
	var parts []column
	for row, text := range c.cells {
		for i, piece := range slices.Collect(slices.Chunk([]rune(text), cellRunes)) {
			if i == len(parts) {
				parts = append(parts, column{name: fmt.Sprintf("%s (part %d)", c.name, i+1), cells: make([]string, len(c.cells))})
			}
			parts[i].cells[row] = string(piece)
		}
	}
	if len(parts) > 0 {
		parts[0].name = c.name
	}
	return parts
}
