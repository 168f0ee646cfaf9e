package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// IDs lists the archives under root by their folders alone, the oldest day first.
func IDs(root string) ([]string, error) {
	days, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, day := range days {
		if !isDate(day.Name()) || !day.IsDir() {
			continue
		}
		runs, err := os.ReadDir(filepath.Join(root, day.Name()))
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			if run.IsDir() {
				ids = append(ids, day.Name()+"/"+run.Name())
			}
		}
	}
	return ids, nil
}

// Ref names the run in a command that works without --results: by its id, or else its folder.
func (r *Report) Ref() string { return ref(r.ID, r.Archive) }

// Ref is as [Report.Ref].
func (a *Archive) Ref() string { return ref(a.Manifest.ID, a.Dir) }

func ref(id, dir string) string {
	if dir == "" || dir == filepath.Join("results", id) {
		return id
	}
	return dir
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

// Find opens the archive that ref names: an id, a unique prefix of an id or of a
// folder's name, a day or a month (its newest run), "latest", or a folder's path.
func Find(root, ref string) (*Archive, error) {
	if hasManifest(ref) {
		return Open(ref)
	}
	ids, err := IDs(root)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("there are no runs in %s", root)
	}
	ref = strings.TrimSuffix(ref, "/")
	if ref == "latest" {
		return latest(root, ids)
	}
	matches := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id != ref && path.Base(id) != ref })
	p, notADate := ParsePeriod(ref, time.Now())
	if len(matches) == 0 && notADate == nil {
		if within := lastDay(root, ids, p); len(within) > 0 {
			return newest(root, within, (*Archive).Source)
		}
	}
	if len(matches) == 0 {
		matches = slices.DeleteFunc(ids, func(id string) bool {
			return !strings.HasPrefix(id, ref) && !strings.HasPrefix(path.Base(id), ref)
		})
	}
	switch {
	case len(matches) == 0 && errors.Is(notADate, errAmbiguousDate):
		return nil, notADate
	case len(matches) == 0:
		return nil, fmt.Errorf("no run in %s matches %q", root, ref)
	case len(matches) == 1:
		return Open(filepath.Join(root, matches[0]))
	}
	return nil, fmt.Errorf("%q matches %d runs, such as %s", ref, len(matches), strings.Join(matches[max(0, len(matches)-5):], ", "))
}

// PeriodOf reports whether [Find] takes ref for a date, and which.
func PeriodOf(ref string) (Period, bool) {
	p, err := ParsePeriod(ref, time.Now())
	return p, err == nil && !hasManifest(ref)
}

// lastDay lists the runs of the period's last day that has any. A run that
// judged another again counts on that one's day.
func lastDay(root string, ids []string, p Period) []string {
	var last string
	var runs []string
	for _, id := range ids {
		day := path.Dir(id)
		if day < p.First {
			continue
		}
		var origin Manifest
		if ReadJSON(filepath.Join(root, id, originFile), &origin) == nil {
			day = path.Dir(origin.ID)
		}
		if !p.Holds(day) || day < last || !isRun(root, id) {
			continue
		}
		if day > last {
			last, runs = day, nil
		}
		runs = append(runs, id)
	}
	return runs
}

// isRun passes over traces, which are never what "latest" or a date means.
func isRun(root, id string) bool {
	_, err := os.Stat(filepath.Join(root, id, AmendmentsFile))
	return err != nil && hasManifest(filepath.Join(root, id))
}

func hasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ManifestFile))
	return err == nil
}

// latest is the run that started last, even if it only judged an old one again.
func latest(root string, ids []string) (*Archive, error) {
	var runs []string
	for _, id := range slices.Backward(ids) {
		if len(runs) > 0 && path.Dir(id) != path.Dir(runs[0]) {
			break
		}
		if isRun(root, id) {
			runs = append(runs, id)
		}
	}
	return newest(root, runs, func(a *Archive) *Manifest { return &a.Manifest })
}

// newest goes by the start of each run's dated manifest. It does not pass over a
// damaged run: the one before it is not what was asked for.
func newest(root string, ids []string, dated func(*Archive) *Manifest) (*Archive, error) {
	var best *Archive
	var damage error
	var damaged time.Time
	for _, id := range ids {
		dir := filepath.Join(root, id)
		a, err := Open(dir)
		if err != nil {
			if info, statErr := os.Stat(dir); statErr == nil && info.ModTime().After(damaged) {
				damage, damaged = err, info.ModTime()
			}
		} else if best == nil || cmp.Or(dated(a).Started.Compare(dated(best).Started), a.Manifest.Started.Compare(best.Manifest.Started)) > 0 {
			best = a
		}
	}
	if best == nil || damaged.After(best.Manifest.Started) {
		return nil, cmp.Or(damage, fmt.Errorf("there are no runs in %s", root))
	}
	return best, nil
}

// A Period is a range of days, both ends included, each spelt 2006-01-02. An empty end is open.
type Period struct{ First, Last string }

// Holds reports whether a day is in the period.
func (p Period) Holds(day string) bool { return day >= p.First && (p.Last == "" || day <= p.Last) }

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
