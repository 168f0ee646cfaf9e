package figures

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// A Score is a line of a run's score table, which is all that older archives have.
type Score struct {
	Episode, Arm, Dimension string
	Repeat                  int
	// Value is a number, or the word for a failed trial.
	Value  string
	Groups []string
}

// EachScore visits the lines of a score table.
func EachScore(path string, groups int, visit func(Score) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := csv.NewReader(f)
	r.FieldsPerRecord = 8 + groups
	_, err = r.Read() // the header
	for err == nil {
		var cells []string
		if cells, err = r.Read(); err != nil {
			break
		}
		s := Score{Episode: plain(cells[0]), Arm: plain(cells[1]), Dimension: plain(cells[2]), Value: cells[5]}
		for _, cell := range cells[8:] {
			s.Groups = append(s.Groups, plain(cell))
		}
		if s.Repeat, err = strconv.Atoi(cells[4]); err == nil {
			err = visit(s)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("%s is damaged: %w", path, err)
}

// plain drops the apostrophe that keeps a spreadsheet from running a formula.
func plain(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && strings.ContainsRune("=+-@", rune(cell[1])) {
		return cell[1:]
	}
	return cell
}
