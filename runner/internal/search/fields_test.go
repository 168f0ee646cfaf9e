package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/prompt"
)

func TestAProposalMustSendEveryFieldThatTheOriginalDoes(t *testing.T) {
	var lines strings.Builder
	for i := range 30 {
		fmt.Fprintf(&lines, `{"id":%d,"topic":"t%[1]d","policy":"Be kind.","lang":%q,"note":%q,"user":{"name":"n%[1]d","age":30},"cell":"[{\"a\": %[1]d, \"b\": true}]"}`+"\n",
			i, []string{"en", "ja"}[i%2], map[int]string{25: "rare"}[i])
	}
	data, err := dataset.Read("d.jsonl", strings.NewReader(lines.String()))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, original, proposal, lost string }{
		{"p.j2", "On {{topic}}", "{% if false %}{{topic}}{% endif %}Go", "topic"},
		{"p.j2", "On {{topic}}", "{% if topic %}Go{% endif %}", "topic"},
		{"p.j2", "On {{topic}}", "{% for x in [] %}{{topic}}{% endfor %}Go", "topic"},
		{"p.j2", "On {{topic}}", "{% set unused = topic %}Go", "topic"},
		{"p.j2", "{{lang}} {{topic}}", "{{lang}} {% if lang == 'en' %}{{topic}}{% endif %}", "topic"},
		{"p.j2", "{{policy}} {{topic}}", "{% if 0 %}{{policy}}{% endif %} {{topic}}", "policy"},
		{"p.j2", "{{user.name}} {{user.age}}", "{{user.name}} {# {{user.age}} #}", "user.age"},
		{"p.j2", "{% for c in cell %}{{c.a}} {{c.b}}{% endfor %}", "{% for c in cell %}{{c.a}}{% endfor %}", "cell.b"},
		{"p.j2", "{{topic}}{% if note %}{{note}}{% endif %}", "{{topic}}{% if note and false %}{{note}}{% endif %}", "note"},
		{"p.tmpl", "On {{.topic}}", "{{if false}}{{.topic}}{{end}}Go", "topic"},

		{"p.j2", "On {{topic}}, {{policy}}", "{{policy|upper}}{% if topic %}{{topic|tojson}}{% endif %}", ""},
		{"p.j2", "In {{lang}}", "In {% if lang == 'ja' %}Japanese{% else %}English{% endif %}", ""},
		{"p.j2", "{{topic}} {{note}}", "{{topic}}{% if note %} Note: {{note}}{% endif %}", ""},
		{"p.j2", "{{topic}}{% if false %}{{policy}}{% endif %}", "On {{topic}}{% if false %}{{policy}}{% endif %}", ""},
		{"p.md", "{{user}} {{cell}}", "{{cell}} for {{user}}", ""},
	} {
		original, err := prompt.Parse(c.file, []byte(c.original), nil)
		if err != nil {
			t.Fatal(err)
		}
		s := Search{Original: original, Tuning: data, record: &results.Search{}}
		s.probes = s.findProbes()
		err = s.vet(c.proposal, &candidate{text: c.original})
		if (err == nil) != (c.lost == "") || err != nil && err.Error() != "it loses the field "+c.lost {
			t.Errorf("%s: %v", c.proposal, err)
		}
	}
}
