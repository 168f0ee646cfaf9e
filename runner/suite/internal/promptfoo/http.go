package promptfoo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
)

// An endpoint is an HTTP provider.
type endpoint struct {
	method  string
	url     filler
	headers map[string]filler
	// body is nil if none is sent.
	body func(vars, question) (string, error)
	// Either may be nil.
	parser, validator *function
	send              func(context.Context, program.Request) (program.Response, error)
}

func (r *reader) readHTTP(p *provider, id, settings node) {
	unsupported := []string{
		"request", "transformRequest", "multipart", "auth", "signatureAuth", "tls", "session", "sessionParser", "tools", "tool_choice",
	}
	k := r.lenient(settings, "provider setting", unsupported, append([]string{
		"url", "method", "headers", "body", "queryParams", "transformResponse", "responseParser", "validateStatus",
	}, harmlessSettings...)...)
	at, written := id.at(), cmp.Or(k["url"].text(), p.id)
	e := &endpoint{
		method: strings.ToUpper(cmp.Or(k["method"].text(), http.MethodGet)), headers: map[string]filler{},
		parser:    r.expression(cmp.Or(k["transformResponse"], k["responseParser"]), "json, text, context"),
		validator: r.expression(k["validateStatus"], "status"),
	}
	if !slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, e.method) {
		r.Add(at, "the method %.20q is not supported", e.method)
	}
	origin := r.readURL(e, at, written, k["queryParams"])
	if providers.IsLoopback(origin) {
		r.vetSecrets(settings, placeholder)
	} else {
		r.vetSecrets(settings, nil)
	}
	body := r.withFiles(k["body"], score.Text)
	r.readBody(e, at, body, r.readHeaders(e, at, k["headers"], body))

	r.endpoints = append(r.endpoints, at)

	var secrets []string
	_, query, _ := strings.Cut(written, "?")
	headers := r.value(k["headers"])
	withTexts("["+score.Text(query)+","+cmp.Or(headers, "0")+","+cmp.Or(body, "0")+","+cmp.Or(r.value(k["queryParams"]), "0")+"]", func(text string) score.Value {
		for _, name := range envNames(text) {
			r.sends(at, name, origin)
			if r.isSecret(name) || slices.Contains(envNames(string(headers)), name) {
				secrets = append(secrets, strings.TrimSpace(r.getenv(name)))
			}
		}
		return "0"
	})
	if !providers.IsLoopback(origin) && origin != "" {
		r.notice("The config sends its tests to %s.", origin)
	}
	e.send = program.Service(origin, secrets, program.Options{Timeout: cmp.Or(r.timeout, program.DefaultTimeout)})
	p.definition, p.program = fmt.Sprintln(origin, written, r.value(settings), body), e.respond
	for _, f := range []*function{e.parser, e.validator} {
		if f != nil {
			p.definition += fmt.Sprintln(f.Files)
		}
	}
}

// expression reads JavaScript over some names, which may also be a function of them, or a file that has one.
func (r *reader) expression(n node, names string) *function {
	source := strings.TrimRight(n.text(), "; \t\r\n")
	if n.Node == nil {
		return nil
	} else if source == "" {
		r.Add(n.at(), "expected JavaScript, or file://PATH")
	}
	if !strings.HasPrefix(source, filePrefix) {
		source = fmt.Sprintf("return ((%s) => { const value = (%s\n); return typeof value === 'function' ? value(%[1]s) : value })(...arguments)", names, source)
	}
	return r.function(n.at(), script.JavaScript, source, transforming)
}

var urlencode = regexp.MustCompile(`\|\s*urlencode\b`)

// readURL returns the origin, which no var can change. It is empty if the environment lacks it.
func (r *reader) readURL(e *endpoint, at, written string, params node) (origin string) {
	path, query, _ := strings.Cut(urlencode.ReplaceAllString(written, ""), "?")
	lacks := r.lacks(path)
	path = r.fixed(at, path)
	u, err := url.Parse(anyTag().ReplaceAllString(path, "%7B"))
	if err == nil && u.User == nil && u.Host != "" && !strings.Contains(path, "{%") && (u.Scheme == "http" || u.Scheme == "https") {
		origin = originOf(u.String())
	} else if !lacks && !r.refuseShellVariable(at, path) {
		r.Add(at, "the url must look like http://HOST/PATH, with no password, no var in its host, and no {%% tag before its query")
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); secretName.MatchString(name) && envNames(value) == nil {
			r.refuseKey(at, "the URL's parameter "+name, value)
		}
	}
	escape := func(value string, _ bool) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
	fixed, values := r.escaping(at, strings.TrimSuffix(path+"?"+query, "?"), escape), map[string]filler{}
	for name, value := range r.keys(params, "") {
		values[name] = r.filler(at, value.text())
	}
	e.url = func(v vars) (string, error) {
		address, err := fixed(v)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			value, valueErr := values[name](v)
			separator := "?"
			if strings.Contains(address, "?") {
				separator = "&"
			}
			address, err = address+separator+url.Values{name: {value}}.Encode(), cmp.Or(err, valueErr)
		}
		return address, err
	}
	return origin
}

// capturing matches the end of a tag that works on what others print.
var capturing = regexp.MustCompile(`\{%-?\s*end(set|filter|macro|raw)\b`)

// escaping escapes what each tag prints. Quoted tells escape that the tag stands inside a JSON string.
func (r *reader) escaping(at, text string, escape func(value string, quoted bool) string) filler {
	if capturing.MatchString(text) {
		r.Add(at, "only the tags if, for and set with = are supported in a URL, or in a body that is one text")
	}
	mark := rand.Text() // which no case can know
	fill := r.filler(at, anyTag().ReplaceAllStringFunc(text, func(tag string) string {
		if tag[1] != '{' {
			return tag
		}
		return mark + tag + mark
	}))
	return func(v vars) (string, error) {
		marked, err := fill(v)
		parts, quoted := strings.Split(marked, mark), false
		for i := 1; i < len(parts); i += 2 {
			quotes := strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(parts[i-1]), `"`)
			quoted = quoted != (quotes%2 == 1)
			parts[i] = escape(parts[i], quoted)
		}
		return strings.Join(parts, ""), err
	}
}

// readHeaders returns the type of the content.
func (r *reader) readHeaders(e *endpoint, at string, n node, body score.Value) (contentType string) {
	written := map[string]string{}
	if body != "" && e.method != http.MethodGet {
		written["Content-Type"] = "application/json"
		if body[0] == '"' {
			written["Content-Type"] = "application/x-www-form-urlencoded"
		}
	}
	for name, value := range r.keys(n, "") {
		written[http.CanonicalHeaderKey(name)] = value.text()
		if secretName.MatchString(name) && !secretSetting.MatchString(name) && !anyTag().MatchString(value.text()) && !blankKey.MatchString(value.text()) {
			r.refuseKey(n.atKey(name), name, value.text())
		}
	}
	for name, text := range written {
		e.headers[name] = r.filler(at, text)
	}
	return written["Content-Type"]
}

// structuring matches a template that asks for JSON, as opposed to one whose var happens to hold some.
var structuring = regexp.MustCompile(`\|\s*dump\b[^}]*\}\}\s*$`)

func (r *reader) readBody(e *endpoint, at string, body score.Value, contentType string) {
	if body == "" || e.method == http.MethodGet {
		return
	}
	text, isJSON := textOf(body), strings.Contains(contentType, "json")
	var fill filler
	switch {
	case isJSON && gjson.Valid(text):
		r.readJSONBody(e, at, score.Value(text))
		return
	case body[0] != '"':
		r.Add(at, "a body of keys and values needs a Content-Type of JSON")
	case isJSON:
		fill = r.escaping(at, text, func(value string, quoted bool) string {
			if text := string(score.Text(value)); quoted {
				return text[1 : len(text)-1]
			} else if !gjson.Valid(value) {
				return text
			}
			return value
		})
	case strings.Contains(contentType, "urlencoded"):
		fill = r.escaping(at, urlencode.ReplaceAllString(text, ""), func(value string, _ bool) string { return url.QueryEscape(value) })
	default:
		fill = r.filler(at, text)
	}
	e.body = func(v vars, _ question) (string, error) {
		text, err := fill(v)
		return strings.TrimSpace(text), err
	}
}

func (r *reader) readJSONBody(e *endpoint, at string, body score.Value) {
	fillers := map[string]filler{}
	body = withTexts(body, func(text string) score.Value {
		if gjson.Valid(text) && gjson.Parse(text).Type == gjson.JSON {
			return score.Value(text)
		}
		return score.Text(text)
	})
	withTexts(body, func(text string) score.Value {
		fillers[text] = r.filler(at, text)
		return "0"
	})
	e.body = func(v vars, q question) (string, error) {
		var errs []error
		filled := withTexts(body, func(text string) score.Value {
			value, err := fillers[text](v)
			errs = append(errs, err)
			asked := structuring.MatchString(text) || q.isJSON && strings.ReplaceAll(text, " ", "") == "{{prompt}}"
			if asked && gjson.Valid(value) && gjson.Parse(value).Type == gjson.JSON {
				return compact(value)
			}
			return score.Text(value)
		})
		return string(filled), errors.Join(errs...)
	}
}

func (e *endpoint) request(ctx context.Context, q question) (req program.Request, err error) {
	v := vars(membersOf(q.vars))
	v["prompt"] = score.Text(q.prompt)
	req = program.Request{Method: e.method, Header: http.Header{}}
	if req.URL, err = e.url(v); err != nil {
		return req, err
	}
	for name, fill := range e.headers {
		value, err := fill(v)
		if err != nil {
			return req, err
		} else if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
			return req, fmt.Errorf("the header %s would not be one line of text", name)
		}
		req.Header.Set(name, value)
	}
	if e.validator != nil {
		req.Accepts = func(status int) bool {
			valid, _ := e.validator.Call(ctx, []byte(strconv.Itoa(status))) // one that throws accepts nothing
			return valid.Bool()
		}
	}
	if e.body == nil {
		return req, nil
	}
	body, err := e.body(v, q)
	req.Body = []byte(body)
	return req, err
}

func (e *endpoint) respond(ctx context.Context, q question) (_ score.Value, ran results.Program, err error) {
	req, err := e.request(ctx, q)
	if err != nil {
		return "", ran, err
	}
	resp, err := e.send(ctx, req)
	if err != nil {
		return "", ran, err
	}
	parsed, text := score.Value("null"), score.Text(resp.Body)
	response := members{"output": text}
	if gjson.Valid(resp.Body) {
		parsed = compact(resp.Body)
		response["output"] = parsed
	}
	status := score.Value(strconv.Itoa(resp.Status))
	if e.parser != nil {
		headers := members{}
		for name := range resp.Header {
			headers[strings.ToLower(name)] = score.Text(resp.Header.Get(name))
		}
		about := members{"response": members{"status": status, "headers": headers.json(), "data": text}.json()}
		result, err := e.parser.Call(ctx, []byte(parsed), []byte(text), []byte(about.json()))
		if err != nil {
			return "", ran, fmt.Errorf("transformResponse: %w", err)
		}
		if response = membersOf(score.Value(result.Raw)); response["output"]+response["error"] == "" {
			response = members{"output": score.Value(result.Raw)}
		}
	}
	metadata := membersOf(response["metadata"])
	metadata["http"] = members{"status": status}.json()
	response["metadata"] = metadata.json()
	return response.json(), ran, nil
}
