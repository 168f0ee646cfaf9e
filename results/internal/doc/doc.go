// Package doc is a document of plain blocks, which prints as text, Markdown or HTML.
package doc

import (
	"slices"
	"strings"
)

// A Document holds plain text only; each format escapes it on the way out.
type Document []block

// A block prints itself in each format. See also [htmlBlock].
type block interface {
	Text(b *strings.Builder, colour bool)
	Markdown(b *strings.Builder)
}

// Add appends blocks.
func (d *Document) Add(blocks ...block) { *d = append(*d, blocks...) }

type (
	// Title names the document.
	Title string
	// Heading names a section.
	Heading string
	// Lead is the sentence that a reader came for.
	Lead Cell
	// Lines are short statements that belong together.
	Lines []string
	// Warnings are what a reader must know before trusting the figures.
	Warnings []string
	// Table has a header and rows of cells.
	Table struct {
		// Align has an 'l' or 'r' for each column, or 'p' for a drawing.
		Align  string
		Header []string
		Rows   [][]Cell
	}
)

// A Cell is text with a tone. The text never relies on the tone.
type Cell struct {
	Value string
	Tone  Tone
}

// Tone is the emphasis of some text.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Strong
	Good
	Bad
)

// Cells makes a row of plain cells.
func Cells(values ...string) []Cell {
	row := make([]Cell, len(values))
	for i, v := range values {
		row[i].Value = v
	}
	return row
}

// A Passage is text whose line breaks matter, such as an output.
type Passage string

// A Patch is the lines of a diff, which a page colours.
type Patch struct{ Passage }

// WarnEarly moves the warnings up to the first lead. A terminal is read from
// the bottom, and a page from the top.
func (d Document) WarnEarly() Document {
	from := slices.IndexFunc(d, func(b block) bool { _, ok := b.(Warnings); return ok })
	to := slices.IndexFunc(d, func(b block) bool {
		switch b.(type) {
		case Title, Lead:
			return false
		}
		return true
	})
	if from > to {
		w := d[from]
		d = slices.Insert(slices.Delete(d, from, from+1), to, w)
	}
	return d
}

// Warn adds warnings, if there are any.
func (d *Document) Warn(warnings []string) {
	if len(warnings) > 0 {
		d.Add(Warnings(warnings))
	}
}

// Of returns the document that layout makes of v.
func Of[T any](v T, layout func(*Document, T)) Document {
	var d Document
	layout(&d, v)
	return d
}
