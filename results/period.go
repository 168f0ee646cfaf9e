package results

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// A Period is a range of days, both ends included, each spelt 2006-01-02. An empty end is open.
type Period struct{ First, Last string }

func (p Period) holds(day string) bool { return day >= p.First && (p.Last == "" || day <= p.Last) }

var errAmbiguousDate = errors.New("write the year first")

// ParsePeriod reads a day, a month or a year as people type it, "today",
// "yesterday", or a day so long ago, such as "7d" or "2 weeks".
func ParsePeriod(text string, now time.Time) (Period, error) {
	// Whatever separates the parts becomes one space.
	words := strings.Join(strings.FieldsFunc(strings.ToLower(width.Fold.String(text)), func(r rune) bool {
		return strings.ContainsRune(" -/.,年月日", r)
	}), " ")
	if days, ok := daysAgo(words); ok {
		return period(now.AddDate(0, 0, -days), 0, 0, 1), nil
	}
	words = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`).ReplaceAllString(words, "$1")
	var found []Period
	for _, form := range []struct {
		layouts             string
		years, months, days int
	}{
		{"2006 1 2|20060102|2 1 2006|1 2 2006|2 Jan 2006|2 January 2006|Jan 2 2006|January 2 2006", 0, 0, 1},
		{"2006 1|1 2006|Jan 2006|January 2006", 0, 1, 0},
		{"2006", 1, 0, 0},
	} {
		for layout := range strings.SplitSeq(form.layouts, "|") {
			if t, err := time.Parse(layout, words); err == nil {
				found = append(found, period(t, form.years, form.months, form.days))
			}
		}
	}
	switch {
	case len(found) == 0:
		return Period{}, fmt.Errorf("%q is not a date; write it like 2026-12-31, 2026-12 or 7d", text)
	case found[0] != found[len(found)-1]:
		return Period{}, fmt.Errorf("%q may be %s or %s: %w", text, found[0].First, found[len(found)-1].First, errAmbiguousDate)
	}
	return found[0], nil
}

func period(start time.Time, years, months, days int) Period {
	return Period{start.Format(time.DateOnly), start.AddDate(years, months, days-1).Format(time.DateOnly)}
}

func daysAgo(words string) (int, bool) {
	if m := regexp.MustCompile(`^(\d{1,4}) ?(d|days?|w|weeks?)( ago)?$`).FindStringSubmatch(words); m != nil {
		n, err := strconv.Atoi(m[1])
		if m[2][0] == 'w' {
			n *= 7
		}
		return n, err == nil
	}
	days, ok := map[string]int{"today": 0, "yesterday": 1}[words]
	return days, ok
}
