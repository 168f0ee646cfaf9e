// Package textfile reads the prompts, rubrics and settings that users write.
package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode undoes a byte-order mark, UTF-16 and CRLF. Errors start with the name.
func Decode(name string, data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return "", fmt.Errorf("%s: not UTF-8 text; save it as UTF-8", name)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}
