package dataset

import (
	"fmt"
	"io"
	"iter"
)

// ScoreRow is one row of a score table.
type ScoreRow struct {
	Episode, Arm, Dimension string
	Rater, Repeat           string // empty if the table has no such column
	Score                   float64
	Missing                 bool // the row has no score: count it, but do not use Score
	Line                    int
	Extra                   Row // the whole row, for other columns: Extra.Get("language")
}

// scoreColumns holds column positions, so that no row pays for finding them.
type scoreColumns struct{ episode, arm, dimension, rater, repeat, score int }

// ReadScores streams a table with the columns episode, arm, dimension and score,
// and optionally rater and repeat. It stops after an error; a table without rows
// is one.
func ReadScores(name string, r io.Reader) iter.Seq2[ScoreRow, error] {
	return func(yield func(ScoreRow, error) bool) {
		t, err := ReadTable(name, r, "episode", "arm", "dimension", "score")
		if err != nil {
			yield(ScoreRow{}, err)
			return
		}
		columns := scoreColumns{
			episode: t.column("episode"), arm: t.column("arm"), dimension: t.column("dimension"),
			rater: t.column("rater"), repeat: t.column("repeat"), score: t.column("score"),
		}
		empty := true
		for row, err := range t.Rows() {
			var score ScoreRow
			if err == nil {
				score, err = columns.read(row)
			}
			if !yield(score, err) || err != nil {
				return
			}
			empty = false
		}
		if empty {
			yield(ScoreRow{}, fmt.Errorf("%s: the table has a header but no scores", name))
		}
	}
}

func (c scoreColumns) read(row Row) (s ScoreRow, err error) {
	s = ScoreRow{
		Episode: row.at(c.episode), Arm: row.at(c.arm), Dimension: row.at(c.dimension),
		Rater: row.at(c.rater), Repeat: row.at(c.repeat), Line: row.Line, Extra: row,
	}
	switch cell := row.at(c.score); {
	case s.Episode == "":
		err = row.Errorf("the episode is empty")
	case s.Arm == "":
		err = row.Errorf("the arm is empty")
	case s.Dimension == "":
		err = row.Errorf("the dimension is empty")
	case IsMissing(cell):
		s.Missing = true
	default:
		s.Score, err = row.number("score", cell)
	}
	return s, err
}
