package view_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/archivetest"
	"github.com/exp/exp/results/view"
)

func archive(t *testing.T, root string, day int, episode string) *archivetest.Run {
	m := archivetest.Manifest(day, 1, "f")
	m.Dataset.Name = episode + ".jsonl"
	r := archivetest.Start(t, root, m)
	r.Pair(episode, 2, 3)
	r.End()
	return r
}

// ask calls the handler directly: no request leaves the process.
func ask(root, method, host, path string) (int, string) {
	request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Host = host
	view.Handler(root).ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

func get(root, path string) (int, string) { return ask(root, http.MethodGet, "localhost:7340", path) }

func TestOnlyLoopbackNamesMayRead(t *testing.T) {
	root := filepath.Join(t.TempDir(), "not yet made")
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:1": 200, "127.0.0.1:7340": 200, "[::1]:7340": 200,
		"example.com": 403, "localhost.example.com:7340": 403, "127.0.0.1.example.com": 403, "192.0.2.1": 403, "": 403,
	} {
		for _, path := range []string{"/", "/trend", "/diff"} {
			if got, _ := ask(root, http.MethodGet, host, path); got != want {
				t.Errorf("Host %q, %s: status %d, want %d", host, path, got, want)
			}
		}
	}
	if got, _ := ask(root, http.MethodPost, "localhost", "/"); got != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", got)
	}
}

func TestListenTakesAPortOnLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0", "localhost:0", "127.0.0.1:0"} {
		l, err := view.Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		l.Close()
		if !strings.HasPrefix(l.Addr().String(), "127.0.0.1:") {
			t.Errorf("%q listens on %s", address, l.Addr())
		}
	}
}

func TestNothingOutsideTheResultsFolderIsServed(t *testing.T) {
	base := t.TempDir()
	root := filepath.Join(base, "results")
	secret, inside := archive(t, filepath.Join(base, "other"), 1, "secret"), archive(t, root, 1, "plain").Manifest.ID
	link := func(from, to string) {
		_ = os.Remove(to) // there may be none
		if err := os.Symlink(from, to); err != nil {
			t.Skip(err)
		}
	}
	ids := []string{"2027-01-01/folder", "2027-02-01/" + filepath.Base(secret.Dir), "..%2Fother%2F2027-01-01/" + filepath.Base(secret.Dir)}
	link(secret.Dir, filepath.Join(root, ids[0]))
	link(filepath.Dir(secret.Dir), filepath.Join(root, "2027-02-01"))
	for i, file := range []string{results.ManifestFile, results.JournalFile, results.EpisodesFile, results.SummaryFile} {
		r := archive(t, root, i+2, "plain")
		link(secret.Path(file), r.Path(file))
		ids = append(ids, r.Manifest.ID)
	}
	for _, id := range ids {
		for _, path := range []string{"/runs/" + id, "/runs/" + id + "/texts?episode=secret"} {
			if status, body := get(root, path); status == http.StatusOK || strings.Contains(body, "secret") {
				t.Errorf("%s: status %d", path, status)
			}
		}
		if _, body := get(root, "/diff?before="+inside+"&after="+id); !strings.Contains(body, "cannot be compared") {
			t.Errorf("%s was compared", id)
		}
	}
	for _, path := range []string{"/", "/trend"} {
		if _, body := get(root, path); strings.Contains(body, `href="/runs/`+ids[3]) || strings.Count(body, "is not a file inside the results folder") != 4 {
			t.Errorf("%s does not skip and name the archives with links", path)
		}
	}
}

func TestADamagedArchiveIsNamedAndTheRestAreShown(t *testing.T) {
	root := t.TempDir()
	sound, damaged := archive(t, root, 1, "e").Manifest.ID, archive(t, root, 2, "e")
	if err := os.WriteFile(damaged.Path(results.ManifestFile), []byte(`{"format": 1, "na`), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/", "/trend"} {
		if status, body := get(root, path); status != http.StatusOK || !strings.Contains(body, `href="/runs/`+sound) || !strings.Contains(body, "skipped "+damaged.Manifest.ID) {
			t.Errorf("%s: status %d, or a run is missing", path, status)
		}
	}
	if status, body := get(root, "/runs/"+damaged.Manifest.ID); status == http.StatusOK || !strings.Contains(body, "is damaged") {
		t.Errorf("the damaged run: status %d", status)
	}
	if status, _ := get(root, "/runs/2027-01-01/none"); status != http.StatusNotFound {
		t.Errorf("an unknown run: status %d", status)
	}
}

func TestTextsAreFetchedOneEpisodeAtATime(t *testing.T) {
	root := t.TempDir()
	r := archivetest.Start(t, root, archivetest.Manifest(1, 2, "f"))
	r.Pair("first", 2, 3)
	r.Pair("7", 2, 3)
	// As a dataset may spell an id, and then half a line.
	if err := os.WriteFile(r.Path(results.EpisodesFile), []byte("{\"ID\":7,\"topic\":\"bees\"}\n{\"id\":7,\"torn"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, body := get(root, "/runs/"+r.Manifest.ID); strings.Contains(body, "old first") {
		t.Error("the page holds texts")
	}
	_, body := get(root, "/runs/"+r.Manifest.ID+"/texts?episode=7")
	if strings.Count(body, "\n") != 3 || !strings.Contains(body, "bees") || !strings.Contains(body, "new 7") || strings.Contains(body, "torn") {
		t.Errorf("texts:\n%s", body)
	}
}

func TestTheSmallFilesSayWhereTheTextsAre(t *testing.T) {
	root := t.TempDir()
	r := archive(t, root, 1, "e")
	if err := os.Remove(r.Path(results.JournalFile)); err != nil {
		t.Fatal(err)
	}
	if status, body := get(root, "/runs/"+r.Manifest.ID+"/texts?episode=e"); status == http.StatusOK || !strings.Contains(body, "only the small files") {
		t.Errorf("status %d: %s", status, body)
	}
}
