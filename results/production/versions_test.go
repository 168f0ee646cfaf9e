package production

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
)

// store writes traces as a server would whose clock shows each one's time.
func store(t *testing.T, root string, scorers []results.Scorer, traces ...*results.Trial) {
	var now time.Time
	w := &results.TraceWriter{Root: root, Now: func() time.Time { return now }, Scorers: scorers}
	for _, trace := range traces {
		now = trace.Time
		check(t, w.Append(trace))
	}
	check(t, w.Close())
}

func trend(t *testing.T, root string, f TrafficFilter) (*Traffic, string) {
	traffic, err := ReadTraffic(root, f, func(err error) { t.Error(err) })
	check(t, err)
	var text strings.Builder
	check(t, traffic.Write(&text, report.JSON))
	text.Reset()
	check(t, traffic.Write(&text, report.Markdown))
	return traffic, strings.ReplaceAll(text.String(), `\`, "")
}

func TestVerdictsBetweenVersions(t *testing.T) {
	const n = 1200
	set := func(t *results.Trial, version string, level float64) {
		t.Tags["version"], t.Scorings[0].Scores[0].Value = version, level
	}
	gain := func(t *results.Trial, by float64) (isNew bool) {
		if t.Tags["version"] == "v2" {
			t.Scorings[0].Scores[0].Value += by
		}
		return t.Tags["version"] == "v2"
	}
	for name, c := range map[string]struct {
		edit func(i int, t *results.Trial)
		want []string
	}{
		"equal": {func(int, *results.Trial) {}, []string{"Inconclusive: nothing shows yet", "would settle one of"}},
		"a gain that costs": {func(_ int, t *results.Trial) {
			if gain(t, 1) {
				t.Calls[0].Cost, t.Tags["version"] = new(0.002), "ｖ2 "
			}
		}, []string{"v2 is better than v1 on quality.overall, and worse on cost"}},
		"the newer got the first trace": {func(i int, t *results.Trial) {
			if gain(t, 1); i == 0 {
				set(t, "v2", 4)
			}
		}, []string{"v2 is better than v1"}},
		"one after the other": {func(i int, t *results.Trial) { set(t, fmt.Sprint("v", 1+2*i/n), float64(2+2*i/n)) }, []string{"did not run side by side", "+1.00"}},
		"by turns":            {func(i int, t *results.Trial) { set(t, fmt.Sprint("v", 1+i/60%2), float64(2+i/60%2)) }, []string{"did not run side by side"}},
		"drift outside the overlap": {func(i int, t *results.Trial) {
			if part := 3 * i / n; part != 1 {
				set(t, fmt.Sprint("v", 1+part/2), float64(1+2*part))
			}
		}, []string{"Inconclusive: nothing shows yet", "Left out: 40"}},
		"a retired control": {func(i int, t *results.Trial) {
			if gain(t, -1); i < 100 {
				set(t, "v0", 3)
			}
		}, []string{"v0 and v1 did not run", "v2 is worse than v1 on quality.overall."}},
		"a few long conversations": {func(i int, t *results.Trial) {
			set(t, fmt.Sprint("v", 1+i%2), float64(2+i%2))
			t.Conversation = fmt.Sprint(i % 6)
		}, []string{"Inconclusive"}},
		"conversations that cross over": {func(i int, t *results.Trial) { t.Conversation = fmt.Sprint(i / 20) }, []string{"60 conversations saw more than one version"}},
		"bad answers fail": {func(_ int, t *results.Trial) {
			if gain(t, 0) && t.Scorings[0].Scores[0].Value < 4 {
				t.Failure, t.Output, t.Scorings, t.Millis = "crash", "", nil, 1
			}
		}, []string{"v2 is worse than v1 on failed or blocked. No verdict on quality.overall, latency (ms)"}},
		"bad answers break the judge": {func(_ int, t *results.Trial) {
			if gain(t, 0) && t.Scorings[0].Scores[0].Value < 4 {
				t.Scorings[0].Scores, t.Scorings[0].Error = nil, "unreadable"
			}
		}, []string{"Inconclusive. No verdict on quality.overall"}},
		"bad answers are skipped": {func(_ int, t *results.Trial) {
			if gain(t, 0) && t.Scorings[0].Scores[0].Value < 4 {
				t.Scorings = nil
			}
		}, []string{"Inconclusive. No verdict on quality.overall"}},
		"a sample and a few failures": {func(i int, t *results.Trial) {
			if gain(t, 1); i%25 == 1 {
				t.Failure, t.Output = "crash", ""
			}
			if i%5 != 0 {
				t.Scorings = nil
			}
		}, []string{"v2 is better than v1 on quality.overall."}},
		"the judge fails on all": {func(_ int, t *results.Trial) {
			t.Scorings[0].Scores, t.Scorings[0].Error = nil, "unreadable"
		}, []string{"neither has a value in the time compared (the scorer failed on 1,"}},
		"the cap skips one version": {func(_ int, t *results.Trial) {
			if gain(t, 0) {
				t.Scorings[0].Scores, t.Scorings[0].Error = nil, results.AtCap
			}
		}, []string{"v2 has no value in the time compared (the daily cap skipped 5", "traces at max_daily_cost"}},
		"nothing is scored yet": {func(_ int, t *results.Trial) { t.Scorings, t.Monitors = nil, []string{quality.Name} },
			[]string{"neither has a value in the time compared: quality.overall.", "counted as independent: 1,200 traces", "traces of v1"}},
		"another judge": {func(_ int, t *results.Trial) {
			if gain(t, 1) {
				t.Scorings[0].Calls = []results.Call{{Served: "kinder"}}
			}
		}, []string{"different judges gave them: quality.overall.", "Inconclusive"}},
	} {
		r, root := rand.New(rand.NewPCG(1, 1)), t.TempDir()
		var traces []*results.Trial
		for i := range n {
			trace := tagged(fmt.Sprint(i), fmt.Sprint("v", 1+min(i%100, r.IntN(2))), day0.Add(time.Duration(i)*10*time.Minute), float64(2+r.IntN(3)))
			trace.Millis, trace.Calls = float64(100+r.IntN(100)), []results.Call{{Cost: new(0.001)}}
			c.edit(i, trace)
			traces = append(traces, trace)
		}
		store(t, root, []results.Scorer{quality}, traces...)
		_, text := trend(t, root, TrafficFilter{By: "Version"})
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: it lacks %q:\n%s", name, want, text[strings.LastIndex(text, "cost (USD per 1,000 traces) ("):])
			}
		}
	}
}

func TestTooFewOrTooManyVersions(t *testing.T) {
	root := t.TempDir()
	var traces []*results.Trial
	for i := range 31 {
		traces = append(traces, tagged(fmt.Sprint(i), fmt.Sprint("v", 1+i%2), day0.Add(time.Duration(i)*time.Minute), 3))
	}
	traces[2].Conversation, traces[0].Conversation = "A", "A"
	store(t, root, []results.Scorer{quality}, traces...)
	if _, text := trend(t, root, TrafficFilter{By: "version", Where: []string{"id=0", "id=1", "id=2", "id=4"}}); strings.Contains(text, "Not compared") || !strings.Contains(text, "too few conversations") {
		t.Error(text)
	}
	if _, err := ReadTraffic(root, TrafficFilter{By: "id"}, nil); err == nil || !strings.Contains(err.Error(), "over 30 values") {
		t.Error(err)
	}
}

func TestTracesAreFoundByFieldsAndText(t *testing.T) {
	root, a, b := t.TempDir(), tagged("t-a", "V1", day0, 3), tagged("t-b", "2", day0, 3)
	a.Conversation, a.Inputs, a.Output = "c7", []byte(`{"User Name":"Zoë","order":{"ids":[4711]}}`), "Die STRASSE ist\n gesperrt."
	b.Inputs, b.Transcript = []byte(`{"version":"x","q":"ﾊﾟｽﾜｰﾄﾞ"}`), []results.Message{{ToolCalls: []byte(`[{"function":{"name":"reset_password"}}]`)}}
	store(t, root, nil, a, b)
	for query, want := range map[string]string{
		"version=v1": "t-a", "Version != ｖ1": "t-b", "version=2.0": "t-b", "version=v1&version=2": "t-b t-a", "inputs.version=x": "t-b",
		"conversation=C7": "t-a", "conversation=": "t-b", "operation=answer&user-name=ZOE\u0308": "t-a", "order.ids.0=4711": "t-a",
		"straße ist gesperrt": "t-a", "zoe\u0308": "t-a", "パスワード": "t-b", "4711": "t-a", "reset_pass": "t-b", "T-B": "t-b", "order": "",
		"versio!=v1": `no trace has a tag or field "versio"; there are: operation, version, User Name, order, q, version`,
	} {
		f := TraceFilter{Text: query}
		if strings.Contains(query, "=") {
			f = TraceFilter{Where: strings.Split(query, "&")}
		}
		if got := found(t, root, f); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func found(t *testing.T, root string, f TraceFilter) string {
	page, err := SearchTraces(root, f, 0, 10, func(err error) { t.Error(err) })
	if err != nil {
		return err.Error()
	}
	var ids []string
	for _, row := range page.Traces {
		ids = append(ids, row.ID)
	}
	return strings.Join(ids, " ")
}

func TestAGuardrailThatTheAppReportsChartsItsPassesToo(t *testing.T) {
	var traces []*results.Trial
	for i := range 400 {
		trace := tagged(fmt.Sprint(i), "", day0.Add(time.Duration(i)*time.Second), 0)
		trace.Scorings = nil
		if i%20 == 19 {
			trace.Guardrails = []results.Intervention{{Guardrail: "tone", On: "output", Action: results.Block}}
			trace.Scorings = []results.Scoring{{Scorer: "tone", Scores: []results.Score{{Dimension: "tone"}}}}
		}
		traces = append(traces, trace)
	}
	root := t.TempDir()
	store(t, root, []results.Scorer{{Name: "tone", Dimensions: []results.Dimension{{Name: "tone", Scale: results.PassFail}}}}, traces...)
	if traffic, text := trend(t, root, TrafficFilter{}); traffic.Series[0].Arm != "tone" || traffic.Series[0].Points[0].Mean != 0.95 {
		t.Error(text)
	}
	d, err := CheckDrift(t.Context(), root, DriftOptions{})
	check(t, err)
	if s := d.Measures[0].Shift; s == nil || s.Baseline < 0.9 {
		t.Errorf("drift has %+v", d.Measures)
	}
}

func TestDaysWithoutScoresOrTracesAreNamed(t *testing.T) {
	var traces []*results.Trial
	for i, day := range []int{0, 0, 1, 1, 2, 2, 6} {
		traces = append(traces, tagged(fmt.Sprint(i), "", time.Date(2025, 3, 1+day, 12, 0, 0, 0, time.Local), 4))
		traces[i].Millis = 120
		if s := &traces[i].Scorings[0]; day == 1 {
			s.Scores, s.Error = nil, "down"
		} else if day == 2 {
			traces[i].Scorings = nil
		}
	}
	root := t.TempDir()
	store(t, root, []results.Scorer{quality}, traces...)
	traffic, text := trend(t, root, TrafficFilter{})
	for _, want := range []string{"the scorer failed on 2 traces", "no score for 2 traces", "no traces for 3 days", "120.00, from one trace"} {
		if !strings.Contains(text, want) || !strings.Contains(string(traffic.HTML()), want) {
			t.Errorf("it lacks %q:\n%s", want, text)
		}
	}
}

func TestLateTracesAreNotTheLatestOnes(t *testing.T) {
	p := newService(t)
	p.serve(1000, 4)
	w := &results.TraceWriter{Root: p.root, Now: func() time.Time { return p.now }, Scorers: []results.Scorer{quality}}
	for i := range 200 {
		trace := tagged(fmt.Sprint("late", i), "", p.now.AddDate(0, -2, 0), 1)
		later := results.Amendment(trace.Episode, p.now, trace.Scorings...)
		later.Groups, later.Began, trace.Scorings = trace.Groups, trace.Time, nil
		check(t, w.Append(trace))
		check(t, w.Amend(later))
	}
	check(t, w.Close())
	p.expect(false, "")
	if traffic, text := trend(t, p.root, TrafficFilter{}); traffic.Since == "" || len(traffic.Series[0].Points) != 17 {
		t.Error(text)
	}
}
