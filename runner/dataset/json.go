package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// normalise checks one JSON value and returns it compact, with the fewest
// escapes, and with key order and number spelling untouched.
func normalise(raw []byte) (string, error) {
	if !utf8.Valid(raw) {
		return "", errNotUTF8
	}
	// The option admits half a surrogate pair, which text cut short by
	// JavaScript or Python holds; it becomes U+FFFD.
	out, err := jsontext.AppendFormat(nil, raw, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "", err
	}
	return string(out), nil
}

// explainJSON rewords a parser's error without its byte offsets.
func explainJSON(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, errTooLarge):
		return errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: the text ends too soon")
	case !errors.As(err, &syntax):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("duplicate key %s", brief(syntax.JSONPointer.LastToken()))
	default:
		return fmt.Errorf("invalid JSON: %w", syntax.Err)
	}
}

// addFunc receives each episode of a file.
type addFunc func(Episode) error

// readJSON reads any sequence of objects and arrays of objects, however it is
// laid out on lines.
func readJSON(src *source, add addFunc) error {
	// Parse judges text and keys, one record at a time.
	dec := jsontext.NewDecoder(src, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		kind := dec.PeekKind()
		src.advance(dec.InputOffset())
		src.skip(" \t\n,")

		var record []byte
		var err error
		if kind == ']' || kind == '[' && dec.StackDepth() == 0 {
			_, err = dec.ReadToken()
		} else {
			record, err = dec.ReadValue()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return locateJSON(src, err)
		case record == nil:
			continue
		}
		e, err := Parse(record)
		if err != nil {
			return errorAt(src.name, src.line, "%w", err)
		}
		e.Source = position(src.name, src.line)
		if err := add(e); err != nil {
			return err
		}
	}
}

// locateJSON names the line where the broken record starts, and where the parser
// gave up if that is later.
func locateJSON(src *source, err error) error {
	start, more := src.line, ""
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		src.advance(syntax.ByteOffset)
		if src.line > start {
			more = fmt.Sprintf(" (at line %d)", src.line)
		}
		more += hint(src.pending.Bytes())
	}
	return errorAt(src.name, start, "%w%s", explainJSON(err), more)
}

// hint names the usual ways in which people and Python stray from JSON.
func hint(rest []byte) string {
	next := bytes.TrimLeft(rest, ", \t\n")
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(next, []byte(p)) })
	}
	switch {
	case starts("N", "I"):
		return "; write null in place of NaN, Infinity or None"
	case starts("/", "#"):
		return "; JSON has no comments"
	case starts("'"):
		return "; JSON needs double quotes"
	case starts("}", "]"):
		return "; look for a stray comma or bracket"
	default:
		return ""
	}
}
