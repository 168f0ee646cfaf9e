// Package view serves a results folder to a browser on the same machine. It
// only reads.
//
// To add a page, write a method that returns it, and give it a row in routes.
package view

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/page"
)

type server struct {
	dir  string
	last atomic.Pointer[keptPage]
}

// A route is a page. One with a name is in the navigation.
type route struct {
	name, path string
	page       func(*http.Request) (page.Page, error)
}

func (s *server) routes() []route {
	return []route{
		{"Runs", "/{$}", s.index},
		{"Trends", "/trend", s.trend},
		{"Diff", "/diff", s.diff},
		{"Production", "/production", s.production},
		{"Traces", "/traces", s.traces},
		{"", "/trace", s.trace},
		{"", "/runs/{day}/{run}", s.run},
	}
}

// Handler serves the archives in dir, which need not exist yet.
func Handler(dir string) http.Handler {
	s, mux := &server{dir: dir}, http.NewServeMux()
	for _, r := range s.routes() {
		mux.HandleFunc("GET "+r.path, s.frame(r))
	}
	mux.HandleFunc("GET /runs/{day}/{run}/texts", s.texts)
	return guard(mux)
}

// guard keeps other sites out: by a name of theirs that points at loopback, or by embedding.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "exp view answers only to localhost", http.StatusForbidden)
			return
		}
		h := w.Header()
		h.Set("Content-Security-Policy", "frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// frame serves a page, or its error, under the navigation.
func (s *server) frame(current route) http.HandlerFunc {
	var links []page.Link
	for _, r := range s.routes() {
		if r.name != "" {
			links = append(links, page.Link{Name: r.name, URL: strings.TrimSuffix(r.path, "{$}"), Current: r.path == current.path})
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		p, err := current.page(r)
		if err != nil {
			w.WriteHeader(statusOf(err))
			p, _ = render("Cannot be shown", "error.html", err.Error()) // a string always renders
		}
		p.Links = links
		_ = p.Write(w) // it fails only if the browser has gone
	}
}

func statusOf(err error) int {
	if errors.Is(err, fs.ErrNotExist) {
		return http.StatusNotFound
	}
	return http.StatusUnprocessableEntity
}

//go:embed templates
var files embed.FS

var templates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(files, "templates/*.html")) })

func render[T any](title, file string, data T) (page.Page, error) {
	var body strings.Builder
	err := templates().ExecuteTemplate(&body, file, data)
	return page.Page{Title: title, Body: template.HTML(body.String())}, err
}

// usualPort keeps bookmarks working from one day to the next.
const usualPort = "7340"

// Listen opens HOST:PORT, or PORT alone, if it is on loopback. With no address
// it takes the usual port or, if that is busy, any other.
func Listen(address string) (net.Listener, error) {
	if address == "" {
		if l, err := Listen(usualPort); err == nil {
			return l, nil
		}
		return Listen("0")
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if !IsLoopback(cmp.Or(host, "localhost")) {
		return nil, fmt.Errorf("%s is not a loopback address, and the viewer has no password; from another machine, use ssh -L", host)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// Serve shows the archives in dir until the context ends. On Linux it refuses the machine's other users.
func Serve(ctx context.Context, l net.Listener, dir string) error {
	server := &http.Server{Handler: ownerOnly(l, dir, Handler(dir)), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// enter opens an archive's folder. It refuses one that lies, or has a link that
// leads, outside the results folder, so its files are then safe to read by path.
func (s *server) enter(id string) (*os.Root, error) {
	if !fs.ValidPath(id) || strings.Count(id, "/") != 1 {
		return nil, fmt.Errorf("%q is not a run's id: %w", id, fs.ErrNotExist)
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), id)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.Type().IsRegular() || e.IsDir() {
			continue
		}
		if info, err := root.Stat(id + "/" + e.Name()); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file inside the results folder", e.Name())
		}
	}
	return root.OpenRoot(id)
}

// admit refuses what enter refuses.
func (s *server) admit(id string) error {
	dir, err := s.enter(id)
	if err != nil {
		return err
	}
	return dir.Close()
}

func (s *server) open(id string) (*results.Archive, error) {
	dir, err := s.enter(id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	defer dir.Close()
	return results.Open(dir.Name())
}

// IsLoopback reports whether a host is this machine. The viewer and the server
// both go by it to keep what is stored from other machines.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
