package dataset

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxCells counts the empty cells between filled ones too, which cost a workbook nothing.
const maxCells = 10_000_000

// maxText bounds what shared strings and merged cells can make of a small file.
const maxText = 512 << 20

var errTooMuchText = fmt.Errorf(`the sheet's cells hold more than %d MiB of text; save it as "CSV UTF-8"`, maxText>>20)

var errTooManyCells = fmt.Errorf(`the sheet spans more than %d million cells; save it as "CSV UTF-8"`, maxCells/1_000_000)

// A sheet is the filled rows of one sheet of a workbook.
type sheet struct {
	rows   []sheetRow
	merges []merge
	width  int
	// lastText holds, by column from 1, the number of the last row that has text in it.
	lastText map[int]int
}

type sheetRow struct {
	number int
	cells  []string
	// spans is the width of its widest merged cell.
	spans int
}

// A merge is a merged cell, by the numbers of its rows and columns.
type merge struct{ left, top, right, bottom int }

func readSheet(book *excelize.File, name string, most int) (*sheet, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	s, spanned, text := &sheet{}, 0, 0
	long := map[string]string{}
	for number := 1; len(s.rows) < most && rows.Next(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		spanned += len(cells)
		for i, cell := range cells {
			text += len(cell)
			if len(cell) > 1<<10 { // the library copies a shared string for each cell
				cells[i] = cmp.Or(long[cell], cell)
				long[cells[i]] = cells[i]
			}
		}
		if text > maxText {
			return nil, errTooMuchText
		}
		if width := filledWidth(cells); width > 0 {
			s.rows = append(s.rows, sheetRow{number: number, cells: slices.Clone(cells[:width])})
			s.width = max(s.width, width)
		}
		if max(len(s.rows)*s.width, spanned) > maxCells || number > excelize.TotalRows {
			return nil, errTooManyCells
		}
	}
	return s, rows.Error()
}

func (r sheetRow) filled() int { return len(slices.DeleteFunc(slices.Clone(r.cells), blank)) }

// count returns how many of the columns the row names.
func (r sheetRow) count(columns []string) int {
	var l layout
	for _, cell := range r.cells {
		l.names = append(l.names, fold(cell))
	}
	return l.count(columns)
}

func (s *sheet) table(name string, required []string) (*Table, error) {
	if len(s.rows) == 0 {
		return nil, fmt.Errorf("%s: the sheet is empty", name)
	}
	for i := range s.rows {
		row := &s.rows[i]
		row.cells = append(row.cells, make([]string, s.width-len(row.cells))...)
	}
	if err := s.eachMerged(func(row *sheetRow, m merge, text string) {
		row.cells[m.left-1] = text
		row.spans = max(row.spans, m.right-m.left+1)
	}); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s.rows = s.rows[s.findHeader(required):]
	header, width := s.rows[0], filledWidth(s.rows[0].cells)
	columns := header.filled()
	// One cell merged across the whole table is the title of a section.
	s.rows = slices.DeleteFunc(s.rows, func(row sheetRow) bool {
		return row.number > header.number && columns > 1 && row.spans >= columns && row.filled() == 1
	})
	_ = s.eachMerged(func(row *sheetRow, m merge, text string) { // it passed with more rows
		for column := m.left; column < min(m.right, width) && row.number > header.number; column++ {
			row.cells[column] = text
		}
	})
	if s.textSize() > maxText {
		return nil, fmt.Errorf("%s: %w", name, errTooMuchText)
	}

	t, rest := &Table{name: name}, s.rows
	t.typed = func(column int) bool { return s.lastText[column+1] == header.number }
	t.next = func() (Row, error) {
		if len(rest) == 0 {
			return Row{}, io.EOF
		}
		row := Row{Line: rest[0].number, table: t, cells: rest[0].cells}
		rest = rest[1:]
		if last := filledWidth(row.cells); last > width {
			column, _ := excelize.ColumnNumberToName(last) // it came from such a name
			return Row{}, row.Errorf("column %s holds %s, but has no name in the header (row %d); name it or clear it", column, brief(row.cells[last-1]), header.number)
		}
		if len(rest) == 0 && isTotal(row.cells) {
			return Row{}, row.Errorf("the last row is a total; delete it")
		}
		for i, cell := range row.cells {
			row.cells[i] = lineBreaks.Replace(cell)
		}
		return row, nil
	}
	return t, t.readHeader(required)
}

// textSize counts each column's name in each row too, as an episode holds it.
func (s *sheet) textSize() (size int64) {
	for _, row := range s.rows {
		for i, cell := range row.cells {
			size += int64(len(cell) + len(s.rows[0].cells[i]))
		}
	}
	return size
}

// isTotal spots the word "Total" followed by nothing but numbers.
func isTotal(cells []string) bool {
	filled := slices.DeleteFunc(slices.Clone(cells), blank)
	return len(filled) > 1 && fold(filled[0]) == "total" && !slices.ContainsFunc(filled[1:], func(cell string) bool {
		_, err := ParseNumber(cell)
		return err != nil
	})
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// eachMerged visits the rows that each merged cell with any text covers.
func (s *sheet) eachMerged(visit func(row *sheetRow, m merge, text string)) error {
	cells := 0
	for _, m := range s.merges {
		first, found := slices.BinarySearchFunc(s.rows, m.top, func(row sheetRow, number int) int { return row.number - number })
		if !found || m.left > s.width || blank(s.rows[first].cells[m.left-1]) {
			continue
		}
		for i := first; i < len(s.rows) && s.rows[i].number <= m.bottom; i++ {
			cells += max(min(m.right, s.width)-m.left, 0) + 1
			visit(&s.rows[i], m, s.rows[first].cells[m.left-1])
		}
		if cells > maxCells { // only cells that overlap get here
			return errTooManyCells
		}
	}
	return nil
}

// findHeader returns the row with the most of the required columns or, with none
// required, the first that is no title.
func (s *sheet) findHeader(required []string) int {
	top := s.rows[:min(len(s.rows), headerLines)]
	if len(required) > 0 {
		best := slices.MaxFunc(top, func(a, b sheetRow) int { return a.count(required) - b.count(required) })
		return slices.IndexFunc(top, func(row sheetRow) bool { return row.number == best.number })
	}
	widest := slices.MaxFunc(top, func(a, b sheetRow) int { return a.filled() - b.filled() }).filled()
	for i, row := range top[:len(top)-1] {
		below, filled := top[i+1], row.filled()
		apart := below.number > row.number+1
		isLabel := slices.ContainsFunc(row.cells, func(cell string) bool { return strings.HasSuffix(strings.TrimSpace(cell), ":") })
		switch {
		case 2*filled <= widest:
		case row.spans > 1 && (filled == 1 || below.filled() > filled): // a title, or names for groups of columns
		case apart && (filled == 1 || filledWidth(below.cells) > filledWidth(row.cells)):
		case isLabel && filled == 2 && (apart || widest > 2):
		default:
			return i
		}
	}
	return 0
}
