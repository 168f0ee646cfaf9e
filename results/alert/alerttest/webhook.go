// Package alerttest is a Slack webhook on loopback, which refuses a message
// that breaks Slack's documented limits.
package alerttest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Secret is the part of a webhook's URL that must appear nowhere.
const Secret = "s3cr3tT0ken"

// A Post is a message that was accepted.
type Post struct {
	// Text is all of its blocks' text, still escaped.
	Text string
	// Active lists what would ping or link, such as "<!here>".
	Active []string
}

// A Webhook records what it accepts.
type Webhook struct {
	URL    string
	server *httptest.Server

	mu    sync.Mutex
	posts []Post
}

// New starts a webhook. Any other path than its URL's gives 404 no_service.
func New() *Webhook {
	w := &Webhook{}
	w.server = httptest.NewServer(http.HandlerFunc(w.serve))
	w.URL = w.server.URL + "/services/T0/B0/" + Secret
	return w
}

// Close stops the webhook.
func (w *Webhook) Close() { w.server.Close() }

// Take returns the posts since it was last called.
func (w *Webhook) Take() []Post {
	w.mu.Lock()
	defer w.mu.Unlock()
	posts := w.posts
	w.posts = nil
	return posts
}

func (w *Webhook) serve(out http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, Secret) {
		http.Error(out, "no_service", http.StatusNotFound)
		return
	}
	body, _ := io.ReadAll(r.Body) // a cut body is invalid JSON
	post, err := Read(body)
	if err != nil {
		http.Error(out, "invalid_payload", http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.posts = append(w.posts, post)
	fmt.Fprint(out, "ok")
}

var (
	active = regexp.MustCompile(`<[^<>]*>`)
	entity = regexp.MustCompile(`&(amp|lt|gt);`)
)

// Read checks a payload as the webhook does.
func Read(body []byte) (post Post, err error) {
	require := func(ok bool, rule string) {
		if !ok && err == nil {
			err = fmt.Errorf("the payload breaks a rule: %s", rule)
		}
	}
	check := func(text string, markup bool, limit int) {
		n := len(utf16.Encode([]rune(text)))
		require(n <= limit && strings.TrimSpace(text) != "", fmt.Sprintf("1 to %d characters", limit))
		if markup {
			post.Active = append(post.Active, active.FindAllString(text, -1)...)
			text = active.ReplaceAllString(text, "")
		}
		require(!strings.ContainsAny(entity.ReplaceAllString(text, ""), "&<>"), "whole entities for &, < and >")
	}
	object := func(o gjson.Result, limit int) {
		markup := o.Get("type").Str == "mrkdwn"
		require(markup && o.Get("verbatim").Bool() || o.Get("type").Str == "plain_text", "plain or verbatim text")
		check(o.Get("text").Str, markup, limit)
		post.Text += o.Get("text").Str + "\n"
	}
	require(utf8.Valid(body) && gjson.ValidBytes(body), "JSON in UTF-8")
	check(gjson.GetBytes(body, "text").Str, true, 4000)
	blocks := gjson.GetBytes(body, "blocks").Array()
	require(len(blocks) <= 50, "50 blocks")
	for _, b := range blocks {
		fields := b.Get("fields").Array()
		require(len(fields) <= 10, "10 fields")
		if b.Get("type").Str == "header" {
			require(b.Get("text.type").Str == "plain_text", "a plain header")
			object(b.Get("text"), 150)
		} else if len(fields) == 0 {
			object(b.Get("text"), 3000)
		}
		for _, f := range fields {
			object(f, 2000)
		}
	}
	slices.Sort(post.Active)
	post.Active = slices.Compact(post.Active)
	return post, err
}
