package results

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// The columns that a run which may stop early adds to its score table. They are about a row's arm.
const (
	AlphaColumn    = "stop_early_alpha"
	DroppedColumn  = "dropped_after"
	BeatenByColumn = "beaten_by"
)

// WriteScores writes the score table that "exp compare" reads. It leaves out
// the scores that selected episodes, so that they cannot become a baseline.
func (t *Tally) WriteScores(w io.Writer) error {
	// Without a byte-order mark, Excel reads the text in the system's code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	record := []string{"episode", "arm", "dimension", "rater", "repeat", "score", "scale", "better"}
	for _, field := range t.Manifest.By {
		record = append(record, label(field))
	}
	if t.Manifest.Alpha > 0 {
		record = append(record, AlphaColumn, DroppedColumn, BeatenByColumn)
	}
	if err := out.Write(record); err != nil {
		return err
	}
	for _, arm := range t.Manifest.VerdictArms() {
		if err := t.writeArm(out, t.arms[arm.Name]); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func (t *Tally) writeArm(out *csv.Writer, arm *armTally) error {
	records := make([][]string, len(arm.columns))
	for i, c := range arm.columns {
		records[i] = []string{"", label(arm.Name), label(c.Name), label(c.scorer.Name + "@" + c.scorer.Fingerprint), "", "", c.Text(), string(c.Better)}
		records[i] = append(records[i], make([]string, len(t.Manifest.By))...)
		records[i] = append(records[i], t.lastLook(arm)...)
	}
	for _, e := range arm.byEpisode() {
		for _, r := range e.rows {
			for i, record := range records {
				switch {
				case r.failure != "":
					record[5] = FailedScore
				case arm.Dropped != nil && r.lacks(i): // without a row, it would pass for an episode after the drop
					record[5] = ""
				case math.IsNaN(r.values[i]):
					continue
				default:
					record[5] = strconv.FormatFloat(Round(r.values[i]), 'f', -1, 64)
				}
				record[0], record[4] = label(e.id), strconv.Itoa(r.Repeat)
				for j, field := range t.Manifest.By {
					record[8+j] = label(t.groups[e.id][field])
				}
				if err := out.Write(record); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// lastLook gives an arm's cells in the columns of a run that may stop early.
func (t *Tally) lastLook(arm *armTally) []string {
	spell := func(alpha float64) string { return strconv.FormatFloat(alpha, 'f', -1, 64) }
	switch d := arm.Dropped; {
	case t.Manifest.Alpha == 0:
		return nil
	case d != nil:
		return []string{spell(d.Alpha), strconv.Itoa(d.After), label(d.BeatenBy)}
	}
	return []string{spell(t.Manifest.Alpha), "", ""}
}

// FailedScore stands in a score table for a trial whose arm gave no output.
const FailedScore = "failed"

// Cell keeps a spreadsheet from running text as a formula.
func Cell(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}

// label is a [Cell] that cannot steer a terminal either. Control characters are spelt out, so that names stay distinct.
func label(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return Cell(b.String())
}
