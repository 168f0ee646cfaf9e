package cmd_test

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["label"], scriptCommands["answer"] = labelCommand, answerCommand }

// labelCommand is "label SHEET COPY N": it fills a copy's last column with each text's quality plus N.
func labelCommand(ts *testscript.TestScript, neg bool, args []string) {
	need(ts, neg, args, 3)
	offset, err := strconv.Atoi(args[2])
	ts.Check(err)
	records, err := csv.NewReader(strings.NewReader(ts.ReadFile(args[0]))).ReadAll()
	ts.Check(err)
	for _, row := range records[2:] {
		if !regexp.MustCompile(`^row-[0-9a-f]+$`).MatchString(row[0]) {
			ts.Fatalf("the key %q", row[0])
		}
		row[len(row)-1] = strconv.Itoa(quality(row[len(row)-2]) + offset)
	}
	var b strings.Builder
	ts.Check(csv.NewWriter(&b).WriteAll(records))
	ts.Check(writeFile(ts.MkAbs(args[1]), b.String()))
}

// answerCommand is "answer SHEET COPY COLUMN=CELL...": it fills a copy's empty cells, adding any column that is new.
func answerCommand(ts *testscript.TestScript, _ bool, args []string) {
	records, err := csv.NewReader(strings.NewReader(ts.ReadFile(args[0]))).ReadAll()
	ts.Check(err)
	for _, arg := range args[2:] {
		name, cell, _ := strings.Cut(arg, "=")
		if !slices.Contains(records[0], name) {
			for i := range records {
				records[i] = append(records[i], "")
			}
			records[0][len(records[0])-1] = name
		}
		column := slices.Index(records[0], name)
		for _, row := range records[2:] {
			row[column] = cmp.Or(row[column], cell)
		}
	}
	var b strings.Builder
	ts.Check(csv.NewWriter(&b).WriteAll(records))
	ts.Check(writeFile(ts.MkAbs(args[1]), b.String()))
}
