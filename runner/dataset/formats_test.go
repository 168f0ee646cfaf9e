package dataset_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/exp/exp/runner/dataset"
)

// records gives the episodes as JSONL, or else the error.
func records(set *dataset.Set, err error) string {
	if err != nil {
		return err.Error()
	}
	defer set.Close()
	var out strings.Builder
	if _, err := set.WriteTo(&out); err != nil {
		return err.Error()
	}
	return out.String()
}

// workbook writes rows, with bars between their cells, and then applies the edit.
func workbook(t *testing.T, rows string, edit func(*excelize.File) error) string {
	t.Helper()
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "book.xlsx")
	for i, row := range strings.Split(rows, "\n") {
		cells := strings.Split(row, "|")
		first, _ := excelize.CoordinatesToCellName(1, i+1)
		if err := book.SetSheetRow("Sheet1", first, &cells); err != nil {
			t.Fatal(err)
		}
	}
	if edit != nil {
		if err := edit(book); err != nil {
			t.Fatal(err)
		}
	}
	if err := book.SaveAs(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func merging(ranges ...string) func(*excelize.File) error {
	return func(book *excelize.File) error {
		for _, r := range ranges {
			if err := book.MergeCell("Sheet1", r[:2], r[3:]); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestWorkbookLayouts(t *testing.T) {
	const two = `{"id":"1","q":"a","topic":"x"}` + "\n" + `{"id":"2","q":"b","topic":"x"}` + "\n"
	for name, c := range map[string]struct {
		rows string
		edit func(*excelize.File) error
		want string
	}{
		"titles":       {"Golden set\nExported:|today\n\nq|topic\na|x\n\nb|x", nil, two},
		"pandas index": {"|q|topic\n0|a|x\n1|b|x", nil, two},
		"merged down":  {"Golden set\nq|topic\na|x\nb", merging("A1:B1", "B3:B4"), two},
		"sections":     {"q|topic\nEasy\na|x\nHard\nb|x", merging("A2:B2", "A4:B4"), two},
		"two tiers":    {"id|Case\n|q|topic\n1|a|x\n2|b|x", merging("A1:A2", "B1:C1"), two},
		"merged right": {"q|a|b\nwhy|same", merging("B2:C2"), `{"id":"1","q":"why","a":"same","b":"same"}`},
		"empty cells":  {"q|a|b\nwhy", nil, `{"id":"1","q":"why","a":"","b":""}`},
		"one column":   {"Title\n\nq\na", nil, `{"id":"1","q":"a"}`},
		"stray note":   {"q|topic\na|x\nb|x|check", nil, `:3: column C holds "check"`},
		"total":        {"q|n\na|1\nTotal|1", nil, ":3: the last row is a total"},
		"formula":      {"q|n\na", func(b *excelize.File) error { return b.SetCellFormula("Sheet1", "B2", "1+1") }, `"B2" has a formula, but no stored result`},
	} {
		if got := records(dataset.Open(workbook(t, c.rows, c.edit))); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestWorkbookCellsReadAlikeInEveryCountry(t *testing.T) {
	for format, c := range map[string]struct {
		value float64
		want  string
	}{
		"dd/mm/yy":                 {45323, `"2024-02-01"`},
		`yyyy"年"m"月"d"日"`:          {45323, `"2024-02-01"`},
		"[$-409]m/d/yy h:mm AM/PM": {45323.75, `"2024-02-01 18:00:00"`},
		"h:mm":                     {0.5, `"12:00:00"`},
		`#,##0 "days";[Red]0`:      {1234.56, "1234.56"},
		"0.00E+00":                 {12345678901, "12345678901"},
		"0%":                       {0.15, `"15%"`},
		"000":                      {7, `"007"`},
	} {
		path := workbook(t, "q|v\na", func(book *excelize.File) error {
			style, _ := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			_ = book.SetCellFloat("Sheet1", "B2", c.value, -1, 64)
			return book.SetCellStyle("Sheet1", "B2", "B2", style)
		})
		if got := records(dataset.Open(path)); !strings.Contains(got, `"v":`+c.want+`}`) {
			t.Errorf("%s: %s", format, got)
		}
	}
}

func TestASheetIsNeverGuessed(t *testing.T) {
	path := workbook(t, "q|a\nwhy|so", func(book *excelize.File) error {
		_, _ = book.NewSheet("Empty")
		_, _ = book.NewSheet("Scores")
		_ = book.SetSheetRow("Scores", "A1", &[]string{"episode", "score"})
		return book.SetSheetRow("Scores", "A2", &[]string{"e1", "4"})
	})
	for suffix, want := range map[string]string{"": `sheets "Sheet1", "Scores"; choose`, "#scores": `"episode":"e1"`, "#Other": `no sheet "Other"`} {
		if got := records(dataset.Open(path + suffix)); !strings.Contains(got, want) {
			t.Errorf("%q: %s", suffix, got)
		}
	}
	data, _ := os.ReadFile(path)
	if table, err := dataset.ReadTable("pipe", bytes.NewReader(data), "score"); err != nil || !table.Has("episode") {
		t.Errorf("the sheet with the columns was not found: %v", err)
	}
}

func TestSmallFilesThatUnpackToTooMuch(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	_ = archive.Close()
	if got := records(dataset.Read("big", &packed)); !strings.Contains(got, "more than 128 MiB") {
		t.Error(got)
	}
	wide := workbook(t, strings.Repeat("a\n", 700), func(book *excelize.File) error { return book.SetCellStr("Sheet1", "XFD1", "far") })
	if got := records(dataset.Open(wide)); !strings.Contains(got, "million cells") {
		t.Error(got)
	}
}

// repacked reads a workbook of one cell, with some XML added to one part.
func repacked(t *testing.T, part, before, added string) string {
	t.Helper()
	book, err := zip.OpenReader(workbook(t, "input", nil))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, file := range book.File {
		text, _ := fs.ReadFile(book, file.Name)
		if strings.Contains(file.Name, part) {
			text = bytes.Replace(text, []byte(before), []byte(added+before), 1)
		}
		w, _ := archive.Create(file.Name)
		_, _ = w.Write(text)
	}
	_ = archive.Close()
	return records(dataset.Read("book", &packed))
}

func TestWorkbooksThatCostMoreThanTheirSize(t *testing.T) {
	for _, c := range []struct{ part, before, added, want string }{
		{"sharedStrings", "</sst>", strings.Repeat("<si/>", 2_000_001), "million XML elements"},
		{"sheet1", "</row>", strings.Repeat("<c/>", 2_000_001), "million XML elements"},
		{"sheet1", "</sheetData>", strings.Repeat("<row>"+strings.Repeat("<c/>", 1000)+"</row>", 2001), "no episodes"},
		{"sharedStrings", "</t>", strings.Repeat("a", 65<<20), "a text larger than 64 MiB"},
		{"sheet1", "</row>", "<c><is><t>" + strings.Repeat("a", 65<<20) + "</t></is></c>", "a text larger than 64 MiB"},
		{"sheet1", "</row>", strings.Repeat("<a>", 101), "100 deep"},
		{"sheet1", "</sheetData>", strings.Repeat(`<row><c r="XFD2"><v>1</v></c></row>`, 700), "million cells"},
	} {
		if got := repacked(t, c.part, c.before, c.added); !strings.Contains(got, c.want) {
			t.Errorf("%.20s: %.200s", c.added, got)
		}
	}
	copied := workbook(t, "input\n"+strings.Repeat("x", 30_000)+strings.Repeat("|y", 5000), nil)
	if got := records(dataset.Open(copied)); !strings.Contains(got, "as wide as its widest") {
		t.Errorf("%.200s", got)
	}
	merged := workbook(t, "a|b\n"+strings.Repeat("long ", 6000)+strings.Repeat("|x\n", 20_000), merging("A2:A20001"))
	if got := records(dataset.Open(merged)); !strings.Contains(got, "512 MiB of text") {
		t.Errorf("%.200s", got)
	}
}

func TestAParquetRowIsRefusedBeforeItIsUnpacked(t *testing.T) {
	type row struct {
		Text  string `parquet:",plain"`
		Flags []bool
	}
	text := strings.Repeat("a", 129<<20)
	for _, c := range []struct {
		large    row
		perGroup int64
		want     string
	}{
		{row{Flags: make([]bool, 8<<20+1)}, 100, "d: a row is larger than 64 MiB"},
		{row{Text: text[:65<<20]}, 1, "d: a row is larger than 64 MiB"},
		{row{Text: text}, 100, "d: its pages unpack to more than 128 MiB at once"},
	} {
		rows := make([]row, 10)
		rows[5] = c.large
		var file bytes.Buffer
		err := parquet.Write(&file, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(c.perGroup),
			parquet.SkipPageBounds("Text"), parquet.SkipPageStatistics("Text"), parquet.DataPageStatistics(false))
		if err != nil {
			t.Fatal(err)
		}
		if got := records(dataset.Read("d", &file)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.200s", got)
		}
	}
}

func TestARecordHasALimitedNumberOfFields(t *testing.T) {
	record := `{"id":1`
	for i := range 5000 {
		record += fmt.Sprintf(`,"k%d":1`, i)
	}
	if got := records(dataset.Read("d", strings.NewReader(record+"}"))); got != record+"}\n" {
		t.Errorf("%.200s", got)
	}
	if got := records(dataset.Read("d", strings.NewReader(record+`,"last":1}`))); !strings.Contains(got, "d:1: the record has more than 5000 fields") {
		t.Errorf("%.200s", got)
	}
}

// pyarrow wrote both files. The second has INT96 timestamps, and decimals as integers.
func TestParquetTypes(t *testing.T) {
	const want = `{"id":9007199254740993,"text":"Zoë\n\"x\"","score":0.1,"f32":0.1,"f16":1.5,"ok":true,"day":"2024-02-01",` +
		`"at":"1969-02-01 03:04:05.6","utc":"2024-02-01 03:04:05Z","clock":"01:02:03","price":-1.50,"u":18446744073709551615,"small":-3,` +
		`"tags":["a",null,"b"],"grid":[[1,2],[],null,[3]],"chat":[{"role":"user","content":"Hi"},{"role":"assistant","content":null}],` +
		`"meta":{"z":1,"a":{"b":["x"]}},"m":{"k":1,"j":null},"none":null,"raw":"/wA=","kind":"x"}` + "\n" +
		`{"id":2,"text":null,"score":null,"f32":null,"f16":-2,"ok":false,"day":null,"at":null,"utc":null,"clock":null,"price":12.00,` +
		`"u":0,"small":4,"tags":[],"grid":null,"chat":[null],"meta":null,"m":{},"none":null,"raw":"ab","kind":"y"}` + "\n"
	for file, want := range map[string]string{"kinds": want, "kinds-legacy": strings.Replace(want, "05Z", "05", 1)} {
		if got := records(dataset.Open("testdata/" + file + ".parquet")); got != want {
			t.Errorf("%s: %s", file, got)
		}
	}
}

func TestParquetScores(t *testing.T) {
	type row struct {
		Episode        int
		Arm, Dimension string
		Score          *float64
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{1, "a", "depth", new(3.5)}, {1, "b", "depth", nil}}); err != nil {
		t.Fatal(err)
	}
	var got []dataset.ScoreRow
	for s, err := range dataset.ReadScores("scores", &file) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, s)
	}
	if len(got) != 2 || got[0].Episode != "1" || got[0].Score != 3.5 || !got[1].Missing || got[1].Line != 2 {
		t.Errorf("%+v", got)
	}
}

func TestFilesCutShortAreRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, path := range []string{"testdata/kinds.parquet", workbook(t, "q|a\nwhy|so", nil)} {
		data, _ := os.ReadFile(path)
		for range 50 {
			n := 5 + rng.IntN(len(data)-5)
			if got := records(dataset.Read("cut", bytes.NewReader(data[:n]))); !strings.Contains(got, "cut short") {
				t.Errorf("%d bytes of %s: %s", n, path, got)
			}
		}
	}
}

func TestTextFiles(t *testing.T) {
	dir := t.TempDir()
	for _, step := range []struct{ file, text, want string }{
		{"b.txt", "\ufeffa,b\r\n1,2", `{"id":"b","text":"a,b\n1,2"}` + "\n"},
		{"README.md", "```go", `{"id":"README","text":"` + "```go" + `"}` + "\n" + `{"id":"b","text":"a,b\n1,2"}` + "\n"},
		{"cases.csv", "q\nwhy", dir + `: a folder is read for its JSON or text files; name one of "cases.csv"`},
		{"c.json", `{"q":"why"}`, `{"id":"c","q":"why"}` + "\n"},
	} {
		if err := os.WriteFile(filepath.Join(dir, step.file), []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := records(dataset.Open(dir)); got != step.want {
			t.Errorf("with %s: %s", step.file, got)
		}
	}
}
