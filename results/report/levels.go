package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// levelText spells a mean with its interval; a rate becomes a percentage.
func levelText(l results.Level) string {
	return fmt.Sprintf("%s (%s)", value(l.Scale, l.Mean), levelInterval(l))
}

func levelInterval(l results.Level) string {
	return value(l.Scale, l.Low) + " to " + value(l.Scale, l.High)
}

func overallOf(a results.ArmSummary) (results.Level, bool) {
	i := slices.IndexFunc(a.Levels, func(l results.Level) bool { return l.Name == results.Overall })
	if i < 0 {
		return results.Level{}, false
	}
	return a.Levels[i], true
}

// A levelTable has a row for each of an arm's levels.
type levelTable struct {
	table
	arm results.ArmSummary
}

func newLevelTable(a results.ArmSummary) levelTable {
	t := table{align: "lrlrpl", header: []string{"", "mean", "95% interval", "n", "", "worst episodes"}}
	for _, l := range a.Levels {
		var worst []string
		for _, e := range l.Worst {
			worst = append(worst, e.Episode)
		}
		row := cells(rowLabel(l.Dimension), value(l.Scale, l.Mean), levelInterval(l), count(l.N), bar(l), strings.Join(worst, ", "))
		if l.Name == results.Overall {
			row[0].tone = strong
		}
		t.rows = append(t.rows, row)
	}
	return levelTable{t, a}
}

// bar draws a mean and its interval on the whole scale.
func bar(l results.Level) string {
	const size = 16
	if !l.Bounded() {
		return ""
	}
	at := func(v float64) int { return int(math.Round(min(max((v-l.Min)/(l.Max-l.Min), 0), 1) * size)) }
	line := slices.Repeat([]rune{'·'}, size+1)
	for i := at(l.Low); i <= at(l.High); i++ {
		line[i] = '─'
	}
	line[at(l.Mean)] = '●'
	return string(line)
}
