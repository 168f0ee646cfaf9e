package pyliteral

import "strings"

// nextToken gives the groups of [token]. It finds punctuation and texts without escapes
// by itself, since they are most of a long list and the pattern is slow.
func nextToken(text string) [5]string {
	if rest := strings.TrimLeft(text, " "); rest != "" {
		space := len(text) - len(rest)
		switch rest[0] {
		case '[', ']', '{', '}', ':':
			return [5]string{0: text[:space+1], 4: rest[:1]}
		case ',':
			if strings.HasPrefix(rest, ", '") || strings.HasPrefix(rest, ", {") { // no dtype follows
				return [5]string{0: text[:space+1], 4: rest[:1]}
			}
		case '\'', '"':
			if inner, _, closed := strings.Cut(rest[1:], rest[:1]); closed && !strings.Contains(inner, `\`) {
				return [5]string{text[:space+len(inner)+2], rest[:len(inner)+2]}
			}
		}
	}
	return [5]string(token().FindStringSubmatch(text))
}
