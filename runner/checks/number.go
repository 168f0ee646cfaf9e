package checks

import (
	"slices"
	"strings"
)

// No phone or card number has more digits, or more groups of them.
const (
	maxDigits = 19
	maxGroups = 7
)

// A number is digits in groups, such as +81 (3) 1234-5678.
type number struct {
	start, end int
	plus       bool
	digits     [maxDigits]byte
	length     int
	sizes      [maxGroups]int
	// joints[i] comes before group i: one of " -.", or ")" for any with a bracket.
	joints [maxGroups]byte
	groups int
}

// numbers notes the longest phone or card number that starts with the digit at
// the offset, if there is one, and returns where to go on.
func (p *personal) numbers(text string, at int) int {
	n := number{start: at}
	next, _ := n.readGroup(text, at, 0)
	if n.groups == 0 || !n.readLead(text) {
		return next
	}
	kind, start, end := "", 0, 0
	for more := true; more; {
		if k := n.kind(text); k != "" {
			kind, start, end = k, n.opening(text), n.end
		}
		joint, after := readJoint(text, n.end)
		if more = joint != 0; more {
			_, more = n.readGroup(text, after, joint)
		}
	}
	if kind == "" {
		return next
	}
	p.add(kind, start, end)
	return end
}

// readGroup reports false if the number has no room for the digits.
func (n *number) readGroup(text string, at int, joint byte) (end int, ok bool) {
	length := n.length
	for c, size := charAt(text, at); isDigit(c); c, size = charAt(text, at) {
		if length < maxDigits {
			n.digits[length] = c
		}
		length, at = length+1, at+size
	}
	if length > maxDigits || n.groups == maxGroups {
		return at, false
	}
	n.sizes[n.groups], n.joints[n.groups] = length-n.length, joint
	n.groups, n.length, n.end = n.groups+1, length, at
	return at, true
}

// readJoint returns 0 unless a separator and then a digit come next.
func readJoint(text string, at int) (joint byte, after int) {
	var seen [3]byte
	for i := 0; ; i++ {
		c, size := charAt(text, at)
		if isDigit(c) {
			switch string(seen[:i]) {
			case " ", "-", ".":
				return seen[0], at
			case " - ":
				return '-', at
			case "(", ")", " (", ") ", ")-", "-(":
				return ')', at
			}
		}
		if i == len(seen) || strings.IndexByte(" -.()", c) < 0 {
			return 0, at
		}
		seen[i], at = c, at+size
	}
}

// readLead reports false if the digits go on from a code, a decimal or a price.
func (n *number) readLead(text string) bool {
	c, size := charBefore(text, n.start)
	earlier, _ := charBefore(text, n.start-size)
	switch {
	case c == '(' && earlier == '+', c == '+':
		n.plus = true
	case earlier == '\\' && (c == 'n' || c == 'r' || c == 't'): // an escape, not a letter
	case isLetter(c):
		return n.labelled(text, phoneLabels)
	case c == '.' || c == '-':
		return !isAlnum(earlier) || isLetter(earlier) && (c == '.' || n.labelled(text, phoneLabels))
	case c == '/':
		return !strings.HasPrefix(text[max(0, n.start-len("10.1136/")):], "10.") // a DOI
	case c == '$' || c == '_' || strings.HasSuffix(text[:n.start], "¥") || strings.HasSuffix(text[:n.start], "￥"):
		return false
	}
	return true
}

// opening is the start, with any plus sign and any bracket that closes within the number.
func (n *number) opening(text string) int {
	start := n.start
	if c, size := charBefore(text, start); c == '(' && n.groups > 1 && n.joints[1] == ')' {
		start -= size
	}
	if c, size := charBefore(text, start); c == '+' {
		start -= size
	}
	return start
}

// ends reports whether the digits stop here, and do not go on into a code or a decimal.
func (n *number) ends(text string) bool {
	c, size := charAt(text, n.end)
	next, _ := charAt(text, n.end+size)
	if c == '-' || c == '.' {
		return !isDigit(next)
	}
	return c != '_' && (!isLetter(c) || c == 'x' && isDigit(next)) // x12 is an extension
}

// Words shortly before a number that say what it is.
const (
	phoneLabels = "tel phone call fax mobile telephone 電話 携帯 連絡 ｔｅｌ"
	codeLabels  = "isbn issn doi pmid imei ndc"
)

func (n *number) labelled(text, labels string) bool {
	const reach = 24
	before := strings.ToLower(text[max(0, n.start-reach):n.start])
	for label := range strings.FieldsSeq(labels) {
		if i := strings.LastIndex(before, label); i >= 0 {
			earlier, _ := charBefore(before, i)
			later, _ := charAt(before, i+len(label))
			// A label is a word of its own, and belongs to the first number after it.
			isWord := !isLetter(label[0]) || !isLetter(earlier) && !isLetter(later)
			if isWord && !strings.ContainsAny(strings.TrimPrefix(before[i+len(label):], "-10"), "0123456789") {
				return true
			}
		}
	}
	return false
}

func (n *number) kind(text string) string {
	kind := ""
	switch {
	case n.length < 8 || !n.ends(text):
		return ""
	case n.isCard():
		kind = "card number"
	case n.isInternational(), n.isDomestic(), n.isAmerican(), n.isLabelledPhone(text):
		kind = "phone number"
	}
	if kind == "" || n.labelled(text, codeLabels) {
		return ""
	}
	return kind
}

func (n *number) grouped(sizes ...int) bool { return slices.Equal(n.sizes[:n.groups], sizes) }

func (n *number) joinedBy(joints string) bool {
	return !slices.ContainsFunc(n.joints[1:n.groups], func(j byte) bool { return strings.IndexByte(joints, j) < 0 })
}

func (n *number) isCard() bool {
	shaped := n.groups == 1 || n.grouped(4, 4, 4, 4) || n.grouped(4, 6, 5) || n.grouped(4, 6, 4) || n.grouped(4, 4, 4, 3) || n.grouped(4, 4, 4, 4, 3)
	if !shaped || n.plus || n.length < 13 || !n.joinedBy(" -") {
		return false
	}
	// One number in ten passes the check digit, so the issuer's prefix and length must fit too.
	var issued bool
	switch prefix := string(n.digits[:2]); {
	case prefix[0] == '4':
		issued = n.length == 16 || n.length == 19
	case prefix == "34" || prefix == "37":
		issued = n.length == 15
	case prefix == "30" || prefix == "36" || prefix == "38":
		issued = n.length == 14 || n.length == 16
	case prefix == "35" || prefix[0] == '6':
		issued = n.length >= 16
	case prefix[0] == '5' || prefix >= "22" && prefix <= "27":
		issued = n.length == 16
	}
	return issued && luhn(n.digits[:n.length])
}

func luhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		d := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

func (n *number) isInternational() bool {
	isDecimal := n.groups == 2 && n.joints[1] == '.'
	return n.plus && n.digits[0] != '0' && n.length >= 10 && n.length <= 15 && !isDecimal
}

// isDomestic covers Japan, and other countries that dial 0 first.
func (n *number) isDomestic() bool {
	if n.digits[0] != '0' || n.digits[1] == '0' || n.length < 10 || n.length > 11 {
		return false
	}
	if n.groups == 1 {
		return true
	}
	if n.grouped(2, 2, 2, 2, 2) {
		return n.joinedBy(".")
	}
	isDate := n.groups == 3 && n.sizes[0] == 2 && n.sizes[1] == 2 // 01-02-202701
	return n.groups <= 3 && n.sizes[0] >= 2 && n.sizes[0] <= 5 && n.sizes[n.groups-1] >= 3 && !isDate &&
		(n.joinedBy(" -)") || n.groups == 3 && n.joinedBy("."))
}

// isAmerican leaves out groups with only spaces between them, which are often a row of figures.
func (n *number) isAmerican() bool {
	area := 0
	if n.grouped(1, 3, 3, 4) && n.digits[0] == '1' {
		area = 1
	} else if !n.grouped(3, 3, 4) {
		return false
	}
	isSeries := string(n.digits[n.length-2:n.length]) == "00" && n.digits[area+2] == '0' && n.digits[area+5] == '0' && n.joinedBy("-") // 250-500-1000
	return n.digits[area] >= '2' && !n.joinedBy(" ") && (area == 1 || !isSeries)
}

// isLabelledPhone takes any shape after a word such as "phone".
func (n *number) isLabelledPhone(text string) bool {
	isDate := n.groups >= 3 && (n.sizes[0] == 4 && n.sizes[1] <= 2 || n.sizes[0] <= 2 && n.sizes[1] <= 2 && n.sizes[2] == 4)
	return n.length >= 10 && n.length <= 11 && !isDate && n.joinedBy(" -)") && n.labelled(text, phoneLabels)
}
