package cmd_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
)

// A shownRun is what testdata/page.js reads off a run's page.
type shownRun struct {
	*testing.T
	Rows  [][]string
	Lines []string
	Cases []struct{ Episode, Arm string }
	// Tables has the episode table by dimension and filter, and each row by its headings.
	Tables   map[string]map[string][]map[string]string
	Episodes map[string]struct {
		// Repeats has each arm's overall scores, Opened those of the repeat that is shown first, and Arms the outputs shown.
		Repeats map[string][]string
		Opened  map[string]string
		Arms    []string
	}
}

func TestEveryKindOfRunHasAPageThatAgreesWithItsSummary(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, free := chromedp.NewExecAllocator(t.Context(), options...)
	defer free()
	ctx, quit := chromedp.NewContext(ctx)
	defer quit()
	script, err := os.ReadFile(filepath.Join("testdata", "page.js"))
	if err := cmp.Or(err, chromedp.Do(ctx)); err != nil {
		t.Fatal(err)
	}
	for _, kind := range kindsOfRun {
		t.Run(kind.name, func(t *testing.T) {
			dir, summary := runUntilItHas(t, kind.command, kind.has)
			ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
			defer cancel()
			var r results.Report
			if err := json.Unmarshal(summary, &r); err != nil {
				t.Fatal(err)
			}
			if err := chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(dir)+"/report.html")); err != nil {
				t.Fatal(err)
			}
			read, err := chromedp.Run(ctx, chromedp.Evaluate[string](string(script), chromedp.EvalAwaitPromise))
			p := shownRun{T: t}
			if err != nil || json.Unmarshal([]byte(read), &p) != nil {
				t.Fatal(err, read)
			}
			p.holdArms(&r)
			p.holdComparisons(&r)
			p.holdCases(&r)
			p.holdTheRest(&r)
		})
	}
}

// runUntilItHas tries again where chance left a run without the troubles that it is there to show.
func runUntilItHas(t *testing.T, command string, paths []string) (dir string, summary []byte) {
	for range 5 {
		dir = runWithTroubles(t, command)
		summary, _ = os.ReadFile(filepath.Join(dir, results.SummaryFile))
		if !slices.ContainsFunc(paths, func(path string) bool { return !gjson.GetBytes(summary, path).Exists() }) {
			return dir, summary
		}
	}
	t.Fatalf("no run had all of %v:\n%s", paths, summary)
	return
}

func (p shownRun) holdArms(r *results.Report) {
	for _, arm := range r.Arms {
		if arm.Levels == nil {
			continue
		}
		counts := map[string]int{}
		for _, e := range p.Episodes {
			for _, cell := range e.Repeats[arm.Name] {
				counts[cell]++
				counts["all"]++
			}
		}
		if got, want := [3]int{counts["all"], counts["failed"], counts["unscored"]}, [3]int{arm.Planned, arm.Failed, arm.Unscored}; got != want {
			p.Errorf("the episodes show %v trials, failed and unscored in %s, want %v", got, arm.Name, want)
		}
		if r.Kind != results.Audit {
			p.hasRow(arm.Name, arm.Planned, arm.Scored, arm.Failed, arm.Unscored)
		}
		for _, level := range arm.Levels {
			if (r.Findings != nil || r.Cases != nil) && r.Scorecards == nil {
				p.hasRow(level.Name, level.Mean, level.N)
			}
			if level.Scale != results.PassFail {
				p.holdMean(level.Name, arm.Name, level.Mean, level.N)
			}
		}
	}
	for id, e := range p.Episodes {
		troubled := slices.ContainsFunc(r.Arms, func(a results.ArmSummary) bool {
			return slices.Contains(e.Repeats[a.Name], "failed") || slices.Contains(e.Repeats[a.Name], "unscored")
		})
		if troubled && !slices.Contains(p.listed("overall", "with a problem"), id) {
			p.Errorf("%s is not listed with a problem", id)
		}
	}
}

func (p shownRun) holdMean(dimension, column string, mean float64, n int) {
	var sum, count float64
	for _, row := range p.Tables[dimension]["all"] {
		if v, ok := numberIn(row[column]); ok {
			sum, count = sum+v, count+1
		}
	}
	if int(count) != n || math.Abs(sum/count-mean) > 0.0051 {
		p.Errorf("the table has a mean %s of %g in %s, of %g episodes; want %g of %d", dimension, sum/count, column, count, mean, n)
	}
}

func (p shownRun) holdComparisons(r *results.Report) {
	all := r.Comparisons()
	if r.Ranking != nil && r.Cases == nil {
		all = all[:1]
	}
	for _, c := range all {
		for _, d := range append([]results.Delta{*c.Overall}, c.Dimensions...) {
			switch {
			case r.Scorecards != nil:
			case d.WinRate != nil:
				p.hasRow(d.Name, d.WinRate.Rate, d.N, d.Verdict)
			default:
				p.hasRow(d.Name, d.A, d.B, d.Delta, d.N, d.Verdict)
			}
			if n := len(slices.Concat(p.moved(r, c, d.Name)...)); n != d.N {
				p.Errorf("the filters have %d pairs of %v on %s, want %d", n, c.Contrast, d.Name, d.N)
			}
		}
		if r.Scorecards == nil {
			p.hasLine("Episodes: %d better, %d tied, %d worse", c.Episodes.Better, c.Episodes.Tied, c.Episodes.Worse)
		}
	}
	for _, s := range r.Stages {
		p.hasRow(s.Name, s.Overall.A, s.Overall.B, s.Overall.Delta, s.Overall.N, s.Overall.Verdict)
		all = append(all, s.Comparison)
	}
	for _, c := range all {
		moved := p.moved(r, c, "overall")
		if got := (results.Movement{Better: len(moved[0]), Tied: len(moved[1]), Worse: len(moved[2])}); got != c.Episodes {
			p.Errorf("the filters have %+v for %v, want %+v", got, c.Contrast, c.Episodes)
		}
	}
}

// moved lists the episodes that the filters call better, tied and worse.
func (p shownRun) moved(r *results.Report, c *results.Comparison, dimension string) (lists [][]string) {
	pair := ", " + c.Contrast.A + " → " + c.Contrast.B
	if c.Contrast == r.Comparisons()[0].Contrast {
		pair = ""
	}
	for _, way := range []string{"better", "tied", "worse"} {
		lists = append(lists, p.listed(dimension, way+pair))
	}
	return lists
}

func (p shownRun) holdCases(r *results.Report) {
	if r.Cases == nil {
		return
	}
	want := map[string][]string{}
	var gated int
	for _, c := range r.Cases.Failures {
		filter := map[results.Outcome]string{results.GateFailed: "failing", results.GateUndecided: "undecided"}[c.Outcome]
		if len(r.Arms) > 1 {
			want[filter+" on "+c.Arm] = append(want[filter+" on "+c.Arm], c.Episode)
		}
		if !r.Cases.Spares(c.Arm) {
			want[filter] = append(want[filter], c.Episode)
			gated++
		}
		if c.Broke {
			want["broke"] = append(want["broke"], c.Episode)
		}
	}
	for _, c := range r.Cases.Fixed {
		want["fixed"] = append(want["fixed"], c.Episode)
	}
	for filter, ids := range want {
		if got := p.listed("overall", filter); !slices.Equal(got, slices.Compact(slices.Sorted(slices.Values(ids)))) {
			p.Errorf("%q lists %v, want %v", filter, got, ids)
		}
	}
	if len(p.Cases) != gated+len(r.Cases.Fixed) {
		p.Errorf("the report lists %d cases, want %d and %d fixed", len(p.Cases), gated, len(r.Cases.Fixed))
	}
	for _, id := range want["failing"] {
		e := p.Episodes[id]
		if !slices.ContainsFunc(e.Arms, func(arm string) bool { return !r.Cases.Spares(arm) && strings.HasPrefix(e.Opened[arm], "fail") }) {
			p.Errorf("%s opens on no failure: %+v", id, e)
		}
	}
	for _, c := range r.Cases.Targets {
		p.hasLine("%d of %d cases passed", c.Passed, c.Passed+c.Failed+c.Undecided)
		got := results.CaseCount{Arm: c.Arm, Spared: c.Spared}
		for _, row := range p.Tables["overall"]["all"] {
			word, _, _ := strings.Cut(row[c.Arm], " ")
			*map[string]*int{"pass": &got.Passed, "fail": &got.Failed, "undecided": &got.Undecided}[word]++
		}
		if got != c {
			p.Errorf("the table has %+v, want %+v", got, c)
		}
		p.holdChecks(r.Arm(c.Arm), len(r.Arms) > 1)
	}
}

// holdChecks wants every episode that a check's row calls worst among those that fail it.
func (p shownRun) holdChecks(arm results.ArmSummary, several bool) {
	filter := "failing"
	if several {
		filter += " on " + arm.Name
	}
	for _, level := range arm.Levels {
		failing := p.listed(level.Name, filter)
		for _, e := range level.Worst {
			if level.Scale == results.PassFail && !slices.Contains(failing, e.Episode) {
				p.Errorf("%s does not fail %s on %s", e.Episode, level.Name, arm.Name)
			}
		}
		if level.Name != results.Overall && len(level.Worst) < 5 && len(failing) != len(level.Worst) {
			p.Errorf("%v fail %s on %s, want %v", failing, level.Name, arm.Name, level.Worst)
		}
	}
}

func (p shownRun) holdTheRest(r *results.Report) {
	for i, s := range r.Ranking {
		p.hasRow(strconv.Itoa(i+1), s.Arm, *s.Mean)
		if s.DroppedAfter != nil {
			p.hasRow(strconv.Itoa(i+1), s.Verdict, fmt.Sprintf("dropped after %d episodes", *s.DroppedAfter))
		}
	}
	for i, f := range r.Findings {
		if i == 0 {
			p.hasLine("poor in %d of %d episodes", f.Poor, f.N)
		}
		if n := len(p.listed(f.Name, "poor in "+f.Arm)); n != f.Poor {
			p.Errorf("%d episodes are poor on %s in %s, want %d", n, f.Name, f.Arm, f.Poor)
		}
	}
	for _, card := range r.Scorecards {
		for _, mark := range card.Marks {
			p.hasRow(mark.Name, mark.Points())
			p.holdMean(mark.Name, card.Stage, mark.Value, 1)
		}
	}
	if r.Consistency != nil {
		for _, s := range r.Consistency.Judges[0].Dimensions {
			p.hasRow(s.Name, *s.SD, s.N, s.Finding)
		}
	}
	if s := r.Improved; s != nil {
		p.hasLine("%d proposals in %d rounds", len(s.Proposals), s.Rounds)
	}
	for _, warning := range r.Warnings {
		p.hasLine("%s", warning)
	}
}

// listed returns the ids that a filter leaves, in order.
func (p shownRun) listed(dimension, filter string) (ids []string) {
	rows, ok := p.Tables[dimension][filter]
	if !ok {
		p.Errorf("%s has no filter %q", dimension, filter)
	}
	for _, row := range rows {
		ids = append(ids, row["id"])
	}
	slices.Sort(ids)
	return ids
}

func (p shownRun) hasLine(format string, args ...any) {
	p.Helper()
	want := fmt.Sprintf(format, args...)
	if !slices.ContainsFunc(p.Lines, func(line string) bool { return strings.Contains(line, want) }) {
		p.Errorf("the page does not say %q", want)
	}
}

// hasRow wants a row of the report with that label, and those values in that order.
func (p shownRun) hasRow(label string, values ...any) {
	p.Helper()
	for _, row := range p.Rows {
		rest := values
		for _, cell := range row[1:] {
			if row[0] == label && len(rest) > 0 && cellIs(cell, rest[0]) {
				rest = rest[1:]
			}
		}
		if len(rest) == 0 {
			return
		}
	}
	p.Errorf("the page has no row %s with %v", label, values)
}

func cellIs(cell string, value any) bool {
	want, isNumber := value.(float64)
	if got, ok := numberIn(cell); isNumber && ok {
		return math.Abs(got-want) < 0.0051
	}
	return cell == fmt.Sprint(value)
}

func numberIn(cell string) (float64, bool) {
	v, err := strconv.ParseFloat(strings.TrimRight(cell, "%*"), 64)
	if strings.HasSuffix(cell, "%") {
		v /= 100
	}
	return v, err == nil
}
