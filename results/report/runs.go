package report

import (
	"io"
	"strings"
	"time"

	"github.com/exp/exp/results"
)

// WriteRuns prints a listing of archives, each with its headline result.
func WriteRuns(w io.Writer, f Format, entries []results.Entry) error {
	return write(w, f, entries, (*document).runs)
}

// A runTable is a listing, whose ids a page links.
type runTable struct{ table }

func (d *document) runs(entries []results.Entry) {
	if len(entries) == 0 {
		return
	}
	t := table{align: "lllrlrl", header: []string{"run", "", "overall (95% interval)", "n", "verdict", "cost", "status"}}
	for _, e := range entries {
		rows := headline(e)
		rows[0][0].value, rows[0][5].value = e.ID, cost(e.Usage.Cost)
		rows[0][6].value = strings.Join(append([]string{string(e.Status)}, entryMarks(e)...), ", ")
		if e.IsTraces() { // a listing does not read them
			rows[0][2].value, rows[0][5].value = "", ""
		}
		t.rows = append(t.rows, rows...)
	}
	d.add(runTable{t})
}

// headline is the run's main contrast or, without one, a row for each arm.
func headline(e results.Entry) [][]cell {
	if o := e.Overall; o != nil {
		row := cells("", "delta", signed(o.Delta)+" ("+interval(*o)+")", count(o.N), string(o.Verdict), "", "")
		if w := o.WinRate; w != nil {
			row[1].value, row[2].value = "B wins", rate(w.Rate)+" ("+winInterval(w)+")"
		}
		row[4].tone = toneOf(o.Verdict)
		return [][]cell{row}
	}
	var rows [][]cell
	for _, arm := range e.Arms {
		if arm.Level != nil {
			rows = append(rows, cells("", arm.Name, levelText(*arm.Level), count(arm.Level.N), "", "", ""))
		}
	}
	if len(rows) == 0 {
		return [][]cell{cells("", "", "no score", "", "", "", "")}
	}
	return rows
}

func entryMarks(e results.Entry) []string {
	var marks []string
	if e.Offline {
		marks = append(marks, "offline")
	}
	if e.Origin != "" {
		marks = append(marks, "rejudges "+e.Date.Format(time.DateOnly))
	}
	return marks
}
