package dataset

import (
	"archive/zip"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxUnpacked bounds a workbook, which is a zip file and is held in memory.
const maxUnpacked = 128 << 20

// readWorkbook returns the sheet that the name asks for, or else the only one that could be meant.
func readWorkbook(name string, c content, required []string) (*Table, error) {
	file, wanted := splitSheet(name)
	s, err := loadSheet(c, wanted, required)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s.table(name, required)
}

func loadSheet(c content, wanted string, required []string) (_ *sheet, err error) {
	defer recoverDamage(&err)
	book, err := openWorkbook(c)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	name, err := chooseSheet(book, wanted, required)
	if err != nil {
		return nil, err
	}
	if err := plainFormats(book); err != nil {
		return nil, err
	}
	s, err := readSheet(book, name, excelize.TotalRows)
	if err != nil {
		return nil, err
	}
	return s, s.inspect(book, name)
}

func openWorkbook(c content) (*excelize.File, error) {
	data, err := c.whole()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged or cut short: %w", err)
	}
	// The zip reader holds each part to the size that it declares.
	var size uint64
	for _, part := range archive.File {
		size += min(part.UncompressedSize64, maxUnpacked+1)
	}
	if max(size, uint64(data.Size())) > maxUnpacked {
		return nil, fmt.Errorf(`it unpacks to more than %d MiB; save the sheet as "CSV UTF-8"`, maxUnpacked>>20)
	}
	if err := vetParts(archive); err != nil {
		return nil, err
	}
	book, err := excelize.OpenReader(data, excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked})
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged: %w", err)
	}
	if len(book.GetSheetList()) == 0 {
		return nil, errors.New(`it is a zip file, but no .xlsx workbook; unpack it, or save it as .xlsx or "CSV UTF-8"`)
	}
	return book, nil
}

func chooseSheet(book *excelize.File, wanted string, required []string) (string, error) {
	all := book.GetSheetList()
	if wanted != "" {
		i := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, wanted) })
		if i < 0 {
			return "", fmt.Errorf("no sheet %s; sheets seen: %s", brief(wanted), list(all))
		}
		return all[i], nil
	}
	var filled, fitting []string
	for _, name := range all {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		top, err := readSheet(book, name, headerLines)
		if err != nil {
			return "", err
		}
		if len(top.rows) > 0 {
			filled = append(filled, name)
		}
		if slices.ContainsFunc(top.rows, func(row sheetRow) bool { return row.count(required) == len(required) }) {
			fitting = append(fitting, name)
		}
	}
	switch {
	case len(filled) == 0:
		return "", errors.New("the workbook is empty")
	case len(filled) == 1:
		return filled[0], nil
	case len(fitting) == 1:
		return fitting[0], nil
	}
	return "", fmt.Errorf("the workbook has the sheets %s; choose one by ending the file's name with %q", list(filled), "#"+filled[0])
}

// plainFormats makes cells read the same in every country: dates in ISO form, and
// numbers without rounding or grouping. Other formats carry meaning, and stay.
func plainFormats(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	for i := range len(book.Styles.CellXfs.Xf) {
		id := book.Styles.CellXfs.Xf[i].NumFmtID
		if id == nil {
			continue
		}
		code := builtInFormat(*id)
		if custom := book.Styles.NumFmts; custom != nil {
			for _, format := range custom.NumFmt {
				if format.NumFmtID == *id {
					code = format.FormatCode
				}
			}
		}
		plain := plainFormat(code)
		if plain == "" {
			book.Styles.CellXfs.Xf[i].NumFmtID = nil
			continue
		}
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &plain})
		if err != nil {
			return err
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = book.Styles.CellXfs.Xf[style].NumFmtID
	}
	return nil
}

// builtInFormat gives the gist of a format that a workbook only numbers.
func builtInFormat(id int) string {
	switch {
	case id == 9:
		return "0%"
	case id == 10:
		return "0.00%"
	case id == 22:
		return "yyyy hh"
	case id == 46:
		return "[h]:mm:ss"
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return "hh"
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return "yyyy"
	}
	return ""
}

// formatText matches what a number format prints as it is, and its colours and locales.
var formatText = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^]]*]|general|e[+-]`)

// plainFormat is empty for a plain number.
func plainFormat(code string) string {
	lower := strings.ToLower(code)
	letters := formatText.ReplaceAllString(lower, "")
	hasTime := strings.ContainsAny(letters, "hs")
	hasDate := strings.ContainsAny(letters, "yd") || !hasTime && strings.Contains(letters, "m")
	switch {
	case strings.HasPrefix(lower, "[h") || strings.HasPrefix(lower, "[m]") || strings.HasPrefix(lower, "[mm]"):
		return "[h]:mm:ss"
	case hasDate && hasTime:
		return "yyyy-mm-dd hh:mm:ss"
	case hasDate:
		return "yyyy-mm-dd"
	case hasTime:
		return "hh:mm:ss"
	case strings.Contains(letters, "%"), strings.HasPrefix(letters, "00"): // 15%, and codes such as 007
		return code
	}
	return ""
}
