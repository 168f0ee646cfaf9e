package podcast

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	redirectService = "https://vertexaisearch.cloud.google.com"
	redirectPath    = "/grounding-api-redirect/"
	resolvedKey     = "resolved_url"
	// maxDepth is how far into JSON the package looks.
	maxDepth = 32
)

var (
	// A link is ASCII, because Chinese and Japanese put no space after it.
	link = pattern(`(?i:https?)://[\w.~:/?#@!$&+,;=%-]*[\w/=-]`)
	// resolvedGap is what stands between an opaque link and its resolved link.
	resolvedGap = pattern(`(?i)^[^\pL\pN]{0,8}resolved(?:[ _]url)?[^\pL\pN]{1,8}$`)
	sourceNote  = pattern(`(?i)[(（]?\b(?:source|resolved)\s*[:：]\s*https?://\S+`)
)

func isOpaque(url string) bool { return strings.Contains(url, redirectPath) }

func hasLink(text string) bool { return strings.Contains(text, "://") && link().MatchString(text) }

func withoutLinks(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return strings.TrimSpace(link().ReplaceAllString(sourceNote().ReplaceAllString(text, ""), ""))
}

// A citation is a link, taken together with the resolved link that follows it.
type citation struct {
	start, end int // of the first link
	// readable reports that a reader can tell who published the source.
	readable bool
}

func citations(text string) []citation {
	var all []citation
	for _, at := range link().FindAllStringIndex(text, -1) {
		c := citation{at[0], at[1], !isOpaque(text[at[0]:at[1]])}
		if n := len(all) - 1; n >= 0 && !all[n].readable && resolvedGap().MatchString(text[all[n].end:c.start]) {
			all[n].readable = c.readable
			continue
		}
		all = append(all, c)
	}
	return all
}

func isReadable(c citation) bool { return c.readable }

var fenced = pattern("(?s)^```\\w*\\s*\n(.*)\n```$")

// unwrap undoes what editors and models put around a text: a byte-order mark, CRLF, a code fence.
func unwrap(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	if m := fenced().FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return text
}

func isNested(v gjson.Result) bool { return v.IsObject() || v.IsArray() }

// asJSON reports whether the text is a JSON object or list.
func asJSON(text string) (gjson.Result, bool) {
	v := gjson.Parse(text)
	return v, isNested(v) && json.Valid([]byte(text))
}

// members yields the keys and values of an object or list, in order.
func members(v gjson.Result) iter.Seq2[gjson.Result, gjson.Result] { return v.ForEach }

// member returns the first of the named members that an object has, in any letter case.
func member(v gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		for key, value := range members(v) {
			if strings.EqualFold(key.Str, name) {
				return value
			}
		}
	}
	return gjson.Result{}
}

// flatten joins the strings in a JSON value, and cites links as a Markdown outline does.
func flatten(v gjson.Result, depth int) string {
	if !isNested(v) || depth > maxDepth {
		return v.Str
	}
	var parts []string
	resolved := member(v, resolvedKey).Str
	for key, value := range members(v) {
		text := flatten(value, depth+1)
		if text == "" || strings.EqualFold(key.Str, resolvedKey) {
			continue
		}
		if isBareLink(text) {
			if resolved != "" && isOpaque(text) {
				text, resolved = text+" resolved: "+resolved, ""
			}
			text = "(source: " + text + ")"
		}
		parts = append(parts, text)
	}
	if resolved != "" && !hasLink(strings.Join(parts, " ")) {
		parts = append(parts, "(source: "+resolved+")")
	}
	return strings.Join(parts, " ")
}

func isBareLink(text string) bool { return text != "" && link().FindString(text) == text }

// plain returns the strings of a JSON text, and any other text as it is.
func plain(text string) string {
	if v, ok := asJSON(unwrap(text)); ok {
		return flatten(v, 0)
	}
	return text
}
