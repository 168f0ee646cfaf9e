// Package report lays out results for people: as terminal text, Markdown, HTML or JSON.
// Each view is built once, as a document, and each format only prints documents.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exp/exp/results"
)

// A Format is a way to print.
type Format string

// The formats. Terminal is Text with colour.
const (
	Text     Format = "text"
	Terminal Format = "terminal"
	Markdown Format = "markdown"
	JSON     Format = "json"
)

// ParseFormat reads the value of --format.
func ParseFormat(name string) (Format, error) {
	f := Format(strings.ToLower(name))
	if f == "md" {
		f = Markdown
	}
	if !slices.Contains([]Format{Text, Markdown, JSON}, f) {
		return "", fmt.Errorf("--format %q: choose text, json or markdown", name)
	}
	return f, nil
}

// write prints a value as JSON, or the document that layout makes of it.
func write[T any](w io.Writer, f Format, v T, layout func(*document, T)) error {
	if f == JSON {
		return results.WriteJSON(w, v)
	}
	var d document
	layout(&d, v)
	var b strings.Builder
	for i, block := range d {
		if i > 0 {
			b.WriteByte('\n')
		}
		if f == Markdown {
			block.markdown(&b)
		} else {
			block.text(&b, f == Terminal)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// A document holds plain text only; each format escapes it on the way out.
type document []block

type block interface {
	text(b *strings.Builder, colour bool)
	markdown(b *strings.Builder)
}

func (d *document) add(blocks ...block) { *d = append(*d, blocks...) }

type (
	title   string
	heading string
	// lead is the sentence that a reader came for.
	lead cell
	// lines are short statements that belong together.
	lines    []string
	warnings []string
	table    struct {
		// align has an 'l' or 'r' for each column, or 'p' for a drawing.
		align  string
		header []string
		rows   [][]cell
	}
)

// A cell is text with a tone. The text never relies on the tone.
type cell struct {
	value string
	tone  tone
}

type tone int

const (
	plain tone = iota
	strong
	good
	bad
)

func cells(values ...string) []cell {
	row := make([]cell, len(values))
	for i, v := range values {
		row[i].value = v
	}
	return row
}
