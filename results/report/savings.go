package report

import (
	"fmt"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/words"
)

// savings says what made a run cheaper than its list price.
func savings(s results.Savings) []string {
	var parts, lines []string
	if s.Caching > 0 {
		parts = append(parts, fmt.Sprintf("%s by prompt caching", words.USD(s.Caching)))
	}
	if s.Tier > 0 {
		parts = append(parts, fmt.Sprintf("%s by the flex tier", words.USD(s.Tier)))
	}
	if s.EarlyStopping > 0 {
		parts = append(parts, fmt.Sprintf("an estimated %s by stopping early", words.USD(s.EarlyStopping)))
	}
	if parts != nil {
		lines = append(lines, "Saved: "+strings.Join(parts, ", "))
	}
	if s.Caching < 0 {
		lines = append(lines, fmt.Sprintf("Prompt caching cost %s more than it saved", words.USD(-s.Caching)))
	}
	return lines
}
