package dataset

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func mustParse(t testing.TB, record string) Episode {
	t.Helper()
	e, err := Parse([]byte(record))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestRecordsKeepOrderAndDigitsAndLoseEscapes(t *testing.T) {
	e := mustParse(t, `{ "z": "\u65e5\u672c \ud83d\ude00 \u003cb\u003e\/\u2028\ud83d",
		"id": 12345678901234567890123, "a": [1.50, 1e400] }`)
	want := "{\"z\":\"日本 😀 <b>/\u2028\ufffd\"," + `"id":12345678901234567890123,"a":[1.50,1e400]}`
	if got := string(e.JSON()); got != want || e.ID != "12345678901234567890123" {
		t.Errorf("got id %s and %s, want %s", e.ID, got, want)
	}
}

func TestFieldsAreFoundByNameSpellingOrPath(t *testing.T) {
	e := mustParse(t, `{"Topic":"loose","topic":"exact"," Final Script ":"s","a.b":"dotted","a":{"b":"nested"},
		"inputs":{"User-Question":"q","list":["x",{"k":"\u00e9"}]},"cell":"{\"q\": [\"\\u00e9\"]}","n":0,"a*":true,"none":null}`)
	for field, want := range map[string]string{
		"topic": "exact", "TOPIC": "loose", "final_script": "s", "final-script": "s", "a.b": "dotted", "n": "0", "a*": "true",
		"inputs.user_question": "q", "inputs.list": `["x",{"k":"é"}]`, "Inputs.list.1.k": "é", "cell.q": `["é"]`,
	} {
		if got, err := e.Text(field); got != want || err != nil || !e.Has(field) {
			t.Errorf("Text(%q) = %q, %v; want %q", field, got, err, want)
		}
	}
	for _, field := range []string{"", "top*", "topic.x", "n.", "inputs.list.#", "inputs.list.2", "@this"} {
		if e.Has(field) || e.Raw(field) != nil {
			t.Errorf("found %q", field)
		}
	}
	e.Source = "d.jsonl:4"
	_, err := e.Text("outline")
	wantError(t, err, "d.jsonl:4", `"outline" is missing`, `"inputs"`)
	_, err = e.Text("none")
	wantError(t, err, `"none" is null`)
}

func TestDecodeReadsJSONInsideText(t *testing.T) {
	e := mustParse(t, `{"id":"e","list":["a","b"],"cell":"[\"a\", \"b\"]","prose":"a and b"}`)
	for _, field := range []string{"list", "cell"} {
		var got []string
		if err := e.Decode(field, &got); err != nil || !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("%s: got %q, %v", field, got, err)
		}
	}
	var text string
	if err := e.Decode("cell", &text); err != nil || text != `["a", "b"]` {
		t.Errorf("got %q, %v", text, err)
	}
	wantError(t, e.Decode("prose", new([]string)), `episode "e"`, `"prose"`)
}

func TestChangedCopiesCarryTheirID(t *testing.T) {
	e := New("7", map[string]string{"b": "2", "A": "1"})
	renamed := e
	renamed.ID = "8"
	for want, got := range map[string]Episode{
		`{"id":"7","A":"1","b":"2"}`:              e,
		`{"id":"8","A":"1","b":"2"}`:              renamed,
		`{"id":9,"A":"1","b":"2"}`:                e.With("ID", json.RawMessage(`9`)),
		`{"id":"7","A":["é"],"b":"2"}`:            e.With("a", json.RawMessage("[\n\"\\u00e9\"]")),
		`{"id":"7","A":"1","b":null}`:             e.With("b", nil),
		`{"id":"7","A":"1","b":"2","c":"no\"pe"}`: e.With("c", json.RawMessage(`no"pe`)),
		`{"id":"x"}`: {ID: "x"},
		`{}`:         {},
	} {
		if string(got.JSON()) != want {
			t.Errorf("got %s, want %s", got.JSON(), want)
		}
	}
}
