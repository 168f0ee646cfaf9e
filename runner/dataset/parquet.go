package dataset

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
)

// A few bytes of Parquet can stand for any number of rows.
const (
	maxParquetRows  = 10_000_000
	maxParquetBytes = 2 << 30
)

var errParquetSize = fmt.Errorf("it holds more than %d million rows or %d GiB; split it, or save a sample",
	maxParquetRows/1_000_000, maxParquetBytes>>30)

// A parquetFile gives its rows as JSON objects.
type parquetFile struct {
	name   string
	schema *parquet.Schema
	rows   parquet.Rows
	line   int
	size   int64
}

func openParquet(name string, c content) (_ *parquetFile, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	defer recoverDamage(&err)
	data, err := c.whole()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged or cut short: %w", err)
	}
	var size, values int64
	for _, group := range file.Metadata().RowGroups {
		size += group.TotalByteSize
		for _, column := range group.Columns {
			values += column.MetaData.NumValues
		}
	}
	if file.NumRows() > maxParquetRows || max(size, valueSize*values) > maxParquetBytes {
		return nil, errParquetSize
	}
	if err := vetPages(file); err != nil {
		return nil, err
	}
	return &parquetFile{name: name, schema: file.Schema(), rows: parquet.NewReader(file)}, nil
}

// next returns io.EOF after the last row.
func (f *parquetFile) next() (string, error) {
	f.line++
	record, err := f.read()
	if err != nil && !errors.Is(err, io.EOF) {
		err = errorAt(f.name, f.line, "%w", err)
	}
	return record, err
}

func (f *parquetFile) read() (_ string, err error) {
	defer recoverDamage(&err)
	rows := make([]parquet.Row, 1)
	if n, err := f.rows.ReadRows(rows); n == 0 {
		return "", err
	}
	var v nested
	size := 0
	for _, column := range rows[0].Range {
		v.columns = append(v.columns, column)
		for _, value := range column {
			if value.Kind() == parquet.ByteArray {
				size += len(value.ByteArray())
			}
		}
	}
	if size > maxRecord {
		return "", fmt.Errorf("the row is larger than %d MiB", maxRecord>>20)
	}
	record := v.object(f.schema)
	f.size += int64(len(record))
	if f.size > maxParquetBytes {
		return "", errParquetSize
	}
	return normalise([]byte(record))
}

func readParquet(name string, c content, add addFunc) error {
	f, err := openParquet(name, c)
	if err != nil {
		return err
	}
	for {
		record, err := f.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		e, err := Parse([]byte(record))
		if err != nil {
			return errorAt(name, f.line, "%w", err)
		}
		e.Source = position(name, f.line)
		if err := add(e); err != nil {
			return err
		}
	}
}

// parquetTable gives every value as text, and null as an empty cell.
func parquetTable(name string, c content, required []string) (*Table, error) {
	f, err := openParquet(name, c)
	if err != nil {
		return nil, err
	}
	t := &Table{name: name}
	t.next = func() (Row, error) {
		record, err := f.next()
		row := Row{Line: f.line, table: t}
		for _, raw := range gjson.Parse(record).AllRaw() {
			if raw == "null" {
				raw = ""
			}
			row.cells = append(row.cells, textOf(raw))
		}
		return row, err
	}
	header := Row{Line: 1, table: t}
	for _, field := range f.schema.Fields() {
		if !isPandasIndex(field.Name()) {
			header.cells = append(header.cells, field.Name())
		}
	}
	return t, t.setHeader(header, required)
}

// isPandasIndex spots the row numbers that pandas saves, as a column without a name would be in a CSV file.
func isPandasIndex(column string) bool { return strings.HasPrefix(column, "__index_level_") }
