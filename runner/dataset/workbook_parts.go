package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
)

// The library takes hundreds of bytes for each open element, each cell of a row, and each element outside the sheets.
const maxNesting, maxElements = 100, 2_000_000

// An extent is the most cells with a value in a row, and the most bytes in a shared text.
type extent struct{ cells, text int64 }

// vetParts refuses a workbook that would cost the library far more than its size.
func vetParts(archive *zip.Reader) error {
	var most extent
	for _, part := range archive.File {
		if err := most.vet(part); err != nil {
			return err
		}
	}
	// The library copies a shared text for each cell of a row that has it.
	if most.cells*most.text > maxUnpacked {
		return fmt.Errorf(`a row as wide as its widest, of texts as long as its longest, is over %d MiB; save the sheet as "CSV UTF-8"`, maxUnpacked>>20)
	}
	return nil
}

// vet counts a part's tags, in a fraction of the time that parsing them takes.
func (most *extent) vet(part *zip.File) error {
	name := strings.ToLower(part.Name)
	if ext := path.Ext(name); ext != ".xml" && ext != ".rels" {
		return nil
	}
	r, err := part.Open()
	if err != nil {
		return fmt.Errorf("the workbook is damaged: %w", err)
	}
	defer r.Close()
	isSheet, isShared := strings.Contains(name, "worksheets/"), strings.Contains(name, "sharedstrings")
	var depth, elements int
	var cells, size int64 // of the row, or of the shared text
	pieces := bufio.NewReaderSize(r, 1<<16)
	_, _ = pieces.ReadSlice('<') // so that each piece starts with a tag; the loop meets any error again
	for {
		piece, err := pieces.ReadSlice('<')
		tag, _, _ := bytes.Cut(piece, []byte(">"))
		switch {
		case len(tag) == 0 || tag[0] == '?' || tag[0] == '!':
		case tag[0] == '/':
			depth = max(depth-1, 0)
			if isSheet && depth == 3 {
				cells++
			}
		case tag[len(tag)-1] != '/':
			depth++
			fallthrough
		default:
			elements++
		}
		size += int64(len(piece))
		for errors.Is(err, bufio.ErrBufferFull) { // a long text
			piece, err = pieces.ReadSlice('<')
			size += int64(len(piece))
		}
		most.cells = max(most.cells, cells)
		switch {
		case depth > maxNesting || elements > maxElements:
			return fmt.Errorf(`%s has more than %d million XML elements, or nests them over %d deep; save the sheet as "CSV UTF-8"`, brief(part.Name), maxElements/1_000_000, maxNesting)
		case size > maxRecord:
			return fmt.Errorf("%s has a row or a text larger than %d MiB", brief(part.Name), maxRecord>>20)
		case err != nil:
			return nil //nolint:nilerr // the end, or damage that the library will name
		case isSheet && depth <= 2: // between rows
			elements, cells, size = 0, 0, 0
		case isShared && depth <= 1:
			most.text, size = max(most.text, size), 0
		}
	}
}
