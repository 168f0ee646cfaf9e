package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// The library holds a page and the dictionary of every column unpacked. Together they may
	// pass maxPages only if they are packed no tighter than real text is.
	maxPages, maxPacking = 128 << 20, 16
	// valueSize is about the least that a value takes as JSON, even if it is null.
	valueSize = 8
)

var (
	errParquetRow = fmt.Errorf("a row is larger than %d MiB", maxRecord>>20)
	errPages      = fmt.Errorf("its pages unpack to more than %d MiB at once; remove any row over %d MiB, and save it with smaller row groups", maxPages>>20, maxRecord>>20)
)

// A page is what its header tells.
type page struct{ packed, unpacked int64 }

// vetPages refuses a file whose rows cannot be read in bounded memory, before any is.
func vetPages(file *parquet.File) error {
	for i, group := range file.Metadata().RowGroups {
		var open page
		var size int64
		for _, column := range group.Columns {
			held, total, err := pagesOf(file, column.MetaData, group.NumRows)
			if err != nil {
				return fmt.Errorf("the Parquet file is damaged: %w", err)
			}
			open = page{open.packed + held.packed, open.unpacked + held.unpacked}
			size += max(total, valueSize*column.MetaData.NumValues)
		}
		switch {
		case size <= maxRecord:
			continue
		case size/max(group.NumRows, 1) > maxRecord:
			return errParquetRow
		case open.unpacked > max(maxPages, maxPacking*open.packed):
			return errPages
		}
		if err := vetLists(file.RowGroups()[i]); err != nil {
			return err
		}
	}
	return nil
}

// pagesOf reads the headers of a column's pages. Held is its dictionary with its largest page, and total all of them unpacked.
func pagesOf(file *parquet.File, column format.ColumnMetaData, rows int64) (held page, total int64, err error) {
	at := column.DataPageOffset
	if column.DictionaryPageOffset != 0 {
		at = column.DictionaryPageOffset
	}
	var largest page
	pages := bufio.NewReader(io.NewSectionReader(file, at, column.TotalCompressedSize))
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages))
	for values := int64(0); values < column.NumValues; {
		var header format.PageHeader
		if err := decoder.Decode(&header); err != nil {
			return held, 0, err
		}
		if _, err := pages.Discard(int(header.CompressedPageSize)); err != nil {
			return held, 0, err
		}
		n := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
		const levels = 2 // bytes for each item of a list, which may take none in the page
		p := page{int64(header.CompressedPageSize), int64(header.UncompressedPageSize) + levels*max(n-rows, 0)}
		values, total = values+n, total+int64(header.UncompressedPageSize)
		if header.Type == format.DictionaryPage {
			held = p
		} else if p.unpacked > largest.unpacked {
			largest = p
		}
	}
	return page{held.packed + largest.packed, held.unpacked + largest.unpacked}, total, nil
}

// vetLists refuses lists that are too long for a row, as if each column's longest were in one.
func vetLists(group parquet.RowGroup) error {
	var size int64
	for _, chunk := range group.ColumnChunks() {
		if chunk.NumValues() <= group.NumRows() {
			continue
		}
		longest, err := longestList(chunk)
		if err != nil {
			return fmt.Errorf("the Parquet file is damaged: %w", err)
		}
		if size += longest; size > maxRecord {
			return errParquetRow
		}
	}
	return nil
}

// longestList is in bytes. A list may run over many pages, and only their levels tell where it ends.
func longestList(chunk parquet.ColumnChunk) (longest int64, err error) {
	pages := chunk.Pages()
	defer pages.Close()
	for size := int64(0); longest <= maxRecord; {
		p, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
		levels := p.RepetitionLevels()
		if bytes.IndexByte(levels, 0) < 0 {
			size += p.Size()
		}
		for _, level := range levels {
			if level == 0 {
				size = 0
			}
			size += valueSize
			longest = max(longest, size)
		}
		parquet.Release(p)
	}
	return longest, nil
}
