package cmd_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/exp/exp/providers/providertest"
)

// A ticket is an episode of about 2 KB.
type ticket struct {
	ID       int      `json:"id" parquet:"id"`
	Question string   `json:"question" parquet:"question"`
	Notes    []string `json:"notes" parquet:"notes,list"`
	Answer   string   `json:"answer" parquet:"answer"`
}

const ticketJinja = `{% macro item(n, text) %}{{ n }}. {{ text|trim|truncate(150)|capitalize }} ({{ text|wordcount }} words){% endmacro %}
{% for note in notes|sort if note %}{{ item(loop.index, note) }}
{% endfor %}{{ {"id": id, "notes": notes|length}|tojson }}
{{ question }}`

const ticketStages = `stages:
  - {name: answer, rubric: r.yaml}
  - {name: draft, rubric: r.yaml, make: {prompt: draft.md}}
  - {name: final, rubric: r.yaml, make: {prompt: final.md}}
`

// BenchmarkFeatures runs each feature at its usual size and at ten times that. Give it -benchtime 1x.
func BenchmarkFeatures(b *testing.B) {
	const (
		judged = " --rubric r.yaml --model openai:gpt-4.1-mini"
		grid   = "run grid --data d.jsonl --prompt arm-*.md" + judged
		pair   = " --prompt-a arm-00.md --prompt-b arm-01.md" + judged
		audit  = "eval --stage answer" + judged + " --data "
	)
	exp := buildExp(b)
	for _, feature := range []struct {
		name  string
		usual int
		// prepare adds to the files that every feature has. In command, SIZE stands for the size.
		prepare func(track, []ticket)
		command string
	}{
		{"plain", 1000, nil, "run prompt_ab --data d.jsonl" + pair},
		{"jinja", 1000, nil, "run prompt_ab --data d.jsonl --prompt-a a.j2 --prompt-b b.j2" + judged},
		{"grid", 100, nil, grid},
		{"grid-stop-early", 100, nil, grid + " --stop-early"},
		{"through", 100, func(t track, _ []ticket) { t.write("exp.yaml", ticketStages) }, "run prompt_ab --data d.jsonl --stage answer --through final" + pair},
		{"improve", 600, nil, "improve arm-00.md --data d.jsonl --max-calls SIZE" + judged},
		{"jsonl", 1000, nil, audit + "d.jsonl"},
		{"workbook", 1000, track.workbook, audit + "d.xlsx"},
		{"parquet", 1000, track.parquet, audit + "d.parquet"},
		{"conversations", 100, track.chats, "run prompt_ab --data chats.jsonl --system-a a.txt --system-b b.txt" + judged},
		{"labels-export", 100, func(t track, _ []ticket) { t.run(exp, strings.Fields(audit+"d.jsonl")...) }, "calibrate latest --export sheet.html --episodes SIZE"},
		{"labels-read", 100, func(t track, all []ticket) {
			t.run(exp, strings.Fields(audit+"d.jsonl")...)
			t.labels(len(all), "one.csv", "two.csv")
		}, "calibrate latest --labels one.csv --labels two.csv"},
	} {
		for _, size := range []int{feature.usual, 10 * feature.usual} {
			b.Run(fmt.Sprint(feature.name, "/", size), func(b *testing.B) {
				t, tickets, calls := newTicketTrack(b, exp, size)
				if feature.prepare != nil {
					feature.prepare(t, tickets)
				}
				calls.Store(0)
				seconds, mib := t.run(exp, strings.Fields(strings.ReplaceAll(feature.command, "SIZE", fmt.Sprint(size)))...)
				t.report("exp", seconds, mib)
				b.ReportMetric(t.measured(1)+t.measured(2), "cpu-s")
				b.ReportMetric(float64(calls.Load()), "calls")
			})
		}
	}
}

// BenchmarkOwnChecks tests 50,000 cases, each with a text and a pattern of its own. Give it -benchtime 1x.
func BenchmarkOwnChecks(b *testing.B) {
	const answer = "The answer is %[1]d and here is a sentence that explains it."
	exp := buildExp(b)
	for _, file := range []struct{ name, head, each string }{
		{"d.jsonl", "", `{"input":"Question %[1]d?","response":"` + answer + `","must_include":["answer is %[1]d"],` +
			`"must_not_include":["sorry"],"assert":[{"type":"regex","value":"is %[1]d\\b"}]}`},
		{"d.csv", "input,response,must_include,must_not_include,assert\n",
			"Question %[1]d?," + answer + `,answer is %[1]d,sorry,"{type: regex, value: 'is %[1]d\b'}"`},
		{"d.yaml", "cases:\n", "- input: Question %[1]d?\n  vars: {response: " + answer + "}\n  must_include: [answer is %[1]d]\n" +
			"  must_not_include: [sorry]\n  assert: [{type: regex, value: 'is %[1]d\\b'}]"},
	} {
		b.Run(file.name, func(b *testing.B) {
			t := newTrack(b, exp, 0, providertest.Options{})
			var cases strings.Builder
			for i := range 50_000 {
				fmt.Fprintf(&cases, file.each+"\n", i)
			}
			t.write(file.name, file.head+cases.String())
			seconds, mib := t.run(exp, "test", file.name)
			t.report("exp", seconds, mib)
			b.ReportMetric(t.measured(1)+t.measured(2), "cpu-s")
		})
	}
}

// newTicketTrack writes tickets and 12 prompts that are a tenth of a level apart. The models write 2 KB a reply.
func newTicketTrack(b *testing.B, exp string, size int) (track, []ticket, *atomic.Int64) {
	rng, calls := rand.New(rand.NewPCG(8, 8)), new(atomic.Int64)
	w := &world{noise: 1, helpful: 0.25, asked: map[string]int{}}
	padding := " " + prose(rng, 2048)
	t := newTrack(b, exp, 0, providertest.Options{Reply: func(req providertest.Request) providertest.Reply {
		calls.Add(1)
		reply := w.reply(req)
		if req.Schema == "" {
			reply.Text += padding
		}
		return reply
	}})
	for arm := range 12 {
		w.effects = append(w.effects, float64(arm)/10)
		t.write(fmt.Sprintf("arm-%02d.md", arm), fmt.Sprintf("{{notes}}\n{{question}}\nFollow rule %d.\n", arm))
	}
	t.write("a.j2", ticketJinja)
	t.write("b.j2", ticketJinja+" Follow rule 1.")
	t.write("a.txt", "Follow rule 0.")
	t.write("b.txt", "Follow rule 1.")
	t.write("draft.md", "{{question}} Expand: {{answer}}")
	t.write("final.md", "{{question}} Polish: {{draft}}")
	tickets := make([]ticket, size)
	var data strings.Builder
	for i := range tickets {
		w.levels = append(w.levels, 2.5+0.35*rng.NormFloat64())
		tickets[i] = ticket{ID: i, Question: fmt.Sprintf("What of question %d? %s", i, prose(rng, 200)), Answer: fmt.Sprintf("Of level %.3f %s", w.levels[i], prose(rng, 800))}
		for range 10 {
			tickets[i].Notes = append(tickets[i].Notes, prose(rng, 100))
		}
		t.must(json.NewEncoder(&data).Encode(tickets[i]))
	}
	t.write("d.jsonl", data.String())
	return t, tickets, calls
}

func (t track) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t track) workbook(tickets []ticket) {
	book := excelize.NewFile()
	t.must(book.SetSheetRow("Sheet1", "A1", &[]string{"id", "question", "notes", "answer"}))
	for i, row := range tickets {
		t.must(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]any{row.ID, row.Question, strings.Join(row.Notes, "\n"), row.Answer}))
	}
	t.must(book.SaveAs(filepath.Join(t.dir, "d.xlsx")))
}

func (t track) parquet(tickets []ticket) {
	t.must(parquet.WriteFile(filepath.Join(t.dir, "d.parquet"), tickets, parquet.Compression(&parquet.Snappy)))
}

func (t track) chats(tickets []ticket) {
	var data strings.Builder
	for _, row := range tickets {
		fmt.Fprintf(&data, `{"id":%d,"turns":[%[2]q,"Again: %[3]s","Once more: %[3]s"]}`+"\n", row.ID, row.Question, row.Question)
	}
	t.write("chats.jsonl", data.String())
}

// labels exports a table of the latest run, and fills in a copy at random under each name.
func (t track) labels(outputs int, names ...string) {
	t.run(t.exp, "calibrate", "latest", "--export", "sheet.csv", "--episodes", fmt.Sprint(outputs))
	text, err := os.ReadFile(filepath.Join(t.dir, "sheet.csv"))
	t.must(err)
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\ufeff"))).ReadAll()
	t.must(err)
	column, rng := slices.Index(rows[0], "useful"), rand.New(rand.NewPCG(10, 10))
	for _, name := range names {
		for _, row := range rows[2:] {
			row[column] = fmt.Sprint(1 + rng.IntN(5))
		}
		var filled strings.Builder
		t.must(csv.NewWriter(&filled).WriteAll(rows))
		t.write(name, filled.String())
	}
}
