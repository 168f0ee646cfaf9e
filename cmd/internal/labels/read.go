package labels

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exp/exp/results/sheet"
	"github.com/exp/exp/runner/dataset"
)

// nameEnd parts a name from the id that the page makes up for a person.
const nameEnd = " / "

// A label is one person's row of a sheet.
type label struct {
	dataset.Row
	// cell is the row key as it is written, and key what it means. That has no text if it is not understood.
	cell string
	key  key
	// person tells people apart, and name is what to call them.
	person, name string
}

func readSheets(paths []string) ([]label, error) {
	var labels []label
	var seen []os.FileInfo
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return nil, fmt.Errorf("--labels %s is given twice, which would count as two people who agree", path)
		}
		rows, err := readSheet(path)
		if err != nil {
			return nil, err
		}
		labels, seen = append(labels, rows...), append(seen, info)
	}
	return withNames(labels), nil
}

// withNames gives what someone saved before they typed their name to that person.
func withNames(labels []label) []label {
	named := map[string]label{}
	for _, l := range slices.Backward(labels) {
		if _, id, ok := strings.Cut(l.person, nameEnd); ok {
			named[id] = l
		}
	}
	for i, l := range labels {
		if later, ok := named[l.person]; ok {
			labels[i].person, labels[i].name = later.person, later.name
		}
	}
	return labels
}

func readSheet(path string) ([]label, error) {
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
		return nil, fmt.Errorf("%s is the page, which holds no labels; give the file that its Save button writes", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := dataset.ReadTable(path, f, sheet.KeyColumn)
	if err != nil {
		return nil, err
	}
	var labels []label
	lines := map[[2]string]int{}
	for row, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		l := newLabel(row, path)
		switch at := [2]string{l.person, l.cell}; {
		case l.cell == sheet.GuideKey:
		case l.cell == "":
			return nil, row.Errorf("the row has no row key; restore it, or delete the row")
		case l.key.text == "" && !legacyForm.MatchString(l.cell):
			return nil, row.Errorf("%.40q is not a row key that this release knows; restore the key, or delete the row", row.Get(sheet.KeyColumn))
		case lines[at] > 0:
			return nil, row.Errorf("the same row key as line %d; give each person's ratings as a sheet of its own", lines[at])
		default:
			labels, lines[at] = append(labels, l), row.Line
		}
	}
	if len(labels) == 0 {
		return nil, fmt.Errorf("%s has no rows to rate", path)
	}
	return labels, nil
}

// newLabel takes a file for one person's, unless its rows say whose they are.
func newLabel(row dataset.Row, path string) label {
	l := label{Row: row, cell: strings.ToLower(row.Get(sheet.KeyColumn))}
	l.key, _ = parseKey(l.cell)
	by := row.Get(sheet.PersonColumn)
	name, _, _ := strings.Cut(by, nameEnd)
	l.person, l.name = cmp.Or(by, path), cmp.Or(name, filepath.Base(path))
	return l
}

// answers reads the row's cells for the questions that it has a column for.
func (l label) answers(questions []sheet.Question) (map[string]float64, error) {
	answers := map[string]float64{}
	for _, q := range questions {
		cell := l.Get(q.Name)
		i := slices.IndexFunc(q.Choices, func(c sheet.Choice) bool {
			return strings.EqualFold(cell, c.Cell) || len(q.Choices) == 2 && strings.EqualFold(cell, c.Text)
		})
		switch {
		case dataset.IsMissing(cell):
		case i >= 0:
			answers[q.Name] = q.Choices[i].Value
		case slices.Equal(q.Choices, pairChoices):
			return nil, l.Errorf("%s: %.40q is not first, second or tie", q.Name, cell)
		default:
			level, err := l.Number(q.Name)
			if err != nil {
				return nil, err
			}
			if low, high := ends(q); level < low || level > high {
				return nil, l.Errorf("%s: %g is not a level from %g to %g", q.Name, level, low, high)
			}
			answers[q.Name] = level
		}
	}
	return answers, nil
}

// chooses reports an answer that only a pair can have.
func (l label) chooses(questions []sheet.Question) bool {
	return slices.ContainsFunc(questions, func(q sheet.Question) bool {
		return slices.ContainsFunc(pairChoices, func(c sheet.Choice) bool { return strings.EqualFold(l.Get(q.Name), c.Cell) })
	})
}

// comment also reads a column that someone added to a spreadsheet.
func (l label) comment(questions []sheet.Question) string {
	for _, column := range []string{sheet.CommentColumn, "comment", "comments", "note", "notes"} {
		if l.Has(column) && !slices.ContainsFunc(questions, func(q sheet.Question) bool { return strings.EqualFold(q.Name, column) }) {
			return l.Get(column)
		}
	}
	return ""
}
