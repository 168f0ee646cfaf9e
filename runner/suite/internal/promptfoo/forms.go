package promptfoo

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// A rule says whether an output holds to it, and what it saw.
type rule func(text string, v view) (holds bool, reason string)

// rules make each type's rule from an assertion's value and threshold.
var rules = map[string]func(value gjson.Result, threshold *float64) (rule, error){
	"word-count":    wordCount,
	"levenshtein":   editDistance,
	"finish-reason": finishReason,
	"is-html":       func(gjson.Result, *float64) (rule, error) { return isHTML, nil },
	"contains-html": func(gjson.Result, *float64) (rule, error) { return containsHTML, nil },
	"is-xml":        ofElements(isXML),
	"contains-xml":  ofElements(containsXML),
}

func (r *reader) ruled(a assertion, value score.Value) (score.Scorer, grading) {
	holds, err := rules[a.base()](gjson.Parse(string(value)), a.Threshold)
	if err != nil && !r.guessing {
		r.Add(a.Source, "%s %v", a.Type, err)
	}
	if a.Type == "finish-reason" && r.chats && textOf(value) == "content_filter" {
		r.Add(a.Source, "finish-reason %s is not supported: such a reply fails its case", textOf(value))
	}
	return a.byRule(holds)
}

func (a assertion) byRule(holds rule) (score.Scorer, grading) {
	s := a.passFail()
	return s, func(_ context.Context, v view) ([]results.Score, error) {
		held, reason := holds(textOf(v.output), v)
		return []results.Score{{Dimension: s.Name, Value: oneIf(held != a.negated()), Reason: reason}}, nil
	}
}

func wordCount(value gjson.Result, _ *float64) (rule, error) {
	least, most := value, value
	if value.IsObject() {
		least, most = value.Get("min"), value.Get("max")
	}
	low, lowErr := strconv.ParseFloat(cmp.Or(least.String(), "0"), 64)
	high, highErr := strconv.ParseFloat(cmp.Or(most.String(), "inf"), 64)
	if lowErr != nil || highErr != nil || low > high || least.String() == "" && math.IsInf(high, 1) {
		return nil, errors.New("needs a number as its value, or min and max")
	}
	return func(text string, _ view) (bool, string) {
		n := float64(len(strings.Fields(text)))
		return low <= n && n <= high, fmt.Sprintf("its word count is %g, against %s", n, value.Raw)
	}, nil
}

func editDistance(value gjson.Result, threshold *float64) (rule, error) {
	if value.Type != gjson.String {
		return nil, errors.New("needs a text as its value")
	}
	most := *cmp.Or(threshold, new(5.0))
	return func(text string, _ view) (bool, string) {
		edits := levenshtein.ComputeDistance(text, value.Str)
		return float64(edits) <= most, fmt.Sprintf("its edit distance is %d, against a threshold of %g", edits, most)
	}, nil
}

func finishReason(value gjson.Result, _ *float64) (rule, error) {
	if value.Str == "" {
		return nil, errors.New("needs a text as its value")
	}
	return func(_ string, v view) (bool, string) {
		given := textOf(v.response[finishMember])
		return strings.EqualFold(given, value.Str), fmt.Sprintf("its finish reason is %q", given)
	}, nil
}

// isHTML wants a known element, and no loose text unless a body is written.
func isHTML(text string, _ view) (bool, string) {
	lower := strings.ToLower(strings.TrimSpace(text))
	page, err := html.Parse(strings.NewReader(lower))
	if err != nil || strings.HasPrefix(lower, "<?xml") {
		return false, "it is not HTML"
	}
	var known bool
	for n := range page.Descendants() {
		if n.Type == html.TextNode && n.Parent.DataAtom == atom.Body && strings.TrimSpace(n.Data) != "" && !strings.Contains(lower, "<body") {
			return false, "it has text outside any element"
		}
		known = known || n.Type == html.ElementNode && isElement(n) && strings.Contains(lower, "<"+n.Data)
	}
	if !known {
		return false, "it has no element of HTML"
	}
	return true, "it is HTML"
}

// isElement takes in custom ones. The atoms also name attributes, of which these are common in XML.
func isElement(n *html.Node) bool {
	return strings.Contains(n.Data, "-") || n.DataAtom != 0 && !slices.Contains(strings.Fields("name value content type id text status action class size color"), n.Data)
}

// commonElements are each enough to show HTML.
var commonElements = strings.Fields("a body br button div form h1 h2 h3 h4 h5 h6 head hr html img input li link meta ol p script span style table td th tr ul")

var entity = regexp.MustCompile(`&#?\w+;`)

// containsHTML wants a common element, a doctype, or two sorts of markup.
func containsHTML(text string, _ view) (bool, string) {
	sorts, sure := map[string]bool{}, false
	tokens := html.NewTokenizer(strings.NewReader(text))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if entity.Match(tokens.Raw()) {
			sorts["entity"] = true
		}
		token := tokens.Token()
		if kind != html.TextToken && !strings.HasPrefix(token.Data, "?") {
			sorts[kind.String()] = true
		}
		if slices.ContainsFunc(token.Attr, func(a html.Attribute) bool { return a.Val != "" }) {
			sorts["attribute"] = true
		}
		opens := kind == html.StartTagToken || kind == html.SelfClosingTagToken
		sure = sure || kind == html.DoctypeToken || opens && slices.Contains(commonElements, token.Data)
	}
	if sure || len(sorts) > 1 {
		return true, "it holds HTML"
	}
	return false, "it holds no HTML"
}

// ofElements gives a rule the paths, such as a.b, that XML must have.
func ofElements(with func(required []string) rule) func(gjson.Result, *float64) (rule, error) {
	return func(value gjson.Result, _ *float64) (rule, error) {
		if value.IsObject() && len(value.Map()) > 0 && !value.Get("requiredElements").IsArray() {
			return nil, errors.New("needs a list of elements as its value, or requiredElements")
		} else if value.IsObject() {
			value = value.Get("requiredElements")
		}
		var paths []string
		for _, item := range value.Array() {
			paths = append(paths, strings.Fields(strings.ReplaceAll(item.String(), ",", " "))...)
		}
		return with(paths), nil
	}
}

// readElement reads to the end of the first element, and adds the paths in it. Loose means that text came before it.
func readElement(d *xml.Decoder, paths map[string]bool) (loose bool, err error) {
	var open []string
	for {
		token, err := d.Token()
		if err != nil {
			return loose, err
		}
		switch t := token.(type) {
		case xml.CharData:
			loose = loose || len(open) == 0 && strings.TrimSpace(string(t)) != ""
		case xml.StartElement:
			open = append(open, t.Name.Local)
			paths[strings.Join(open[:min(len(open), 32)], ".")] = true
		case xml.EndElement:
			if open = open[:len(open)-1]; len(open) == 0 {
				return loose, nil
			}
		}
	}
}

func xmlDecoder(text string) *xml.Decoder {
	d := xml.NewDecoder(strings.NewReader(text))
	d.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil } // it is text already
	return d
}

func hasElements(paths map[string]bool, required []string) (bool, string) {
	if i := slices.IndexFunc(required, func(path string) bool { return !paths[path] }); i >= 0 {
		return false, "its XML lacks " + required[i]
	}
	return true, "it has such XML"
}

func isXML(required []string) rule {
	return func(text string, _ view) (bool, string) {
		d, paths, more := xmlDecoder(text), map[string]bool{}, map[string]bool{}
		before, err := readElement(d, paths)
		if err != nil {
			return false, "it is not XML: " + err.Error()
		}
		if after, err := readElement(d, more); before || after || len(more) > 0 || !errors.Is(err, io.EOF) {
			return false, "it has more than one element of XML"
		}
		return hasElements(paths, required)
	}
}

var openingTag = regexp.MustCompile(`<[\pL_]`)

func containsXML(required []string) rule {
	return func(text string, _ view) (bool, string) {
		text = strings.ReplaceAll(text, "&", " ") // a bare one is let pass
		found, end := map[string]bool{}, 0
		for _, at := range openingTag.FindAllStringIndex(text, 1000) {
			if at[0] < end {
				continue
			}
			d, paths := xmlDecoder(text[at[0]:]), map[string]bool{}
			if _, err := readElement(d, paths); err == nil {
				found, end = merged(found, paths), at[0]+int(d.InputOffset())
			}
		}
		if len(found) == 0 {
			return false, "it holds no XML"
		}
		return hasElements(found, required)
	}
}
