package providers

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	fake "github.com/exp/exp/providers/providertest"
)

func entries(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestTheCacheKeyIsTheWholeRequestAndTheDraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, cfg := newRig(t, options{}), Config{CacheDir: t.TempDir()}
		edits := []func(*Request){
			func(*Request) {},
			func(r *Request) { r.Draw = "repeat 2" },
			func(r *Request) { r.Prompt += "!" },
			func(r *Request) { r.System = "Be brief." },
			func(r *Request) { r.System, r.Prompt = "Hel", "lo." },
			func(r *Request) { r.Messages = []Message{{Role: "user", Content: "Hi."}} },
			func(r *Request) { r.Schema = []byte(schema) },
			func(r *Request) { r.Model.Name = "other" },
			func(r *Request) { r.Model.Temperature = new(0.0) },
			func(r *Request) { r.Model.Effort = "low" },
			func(r *Request) { r.Model.MaxTokens = 9 },
		}
		for pass := range 2 {
			p := r.pool(cfg)
			for i, edit := range edits {
				req := chat("ollama:small")
				edit(&req)
				if must(t, p, req).Calls[0].Cached != (pass == 1) {
					t.Errorf("pass %d, edit %d", pass, i)
				}
			}
		}
		cfg.Getenv = envAt("http://127.0.0.1:2")
		must(t, r.pool(cfg), chat("ollama:small"))
		if r.Counts().Requests != len(edits)+1 {
			t.Errorf("with another endpoint: %+v", r.Counts())
		}
	})
}

func TestAHitIsFreeAndBelongsToTheRunThatPaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dir := newRig(t, failing(fake.Prose, 1)), t.TempDir()
		first := r.pool(Config{CacheDir: dir, Payer: "one"})
		must(t, first, judging("openai"))
		for payer, want := range map[string]bool{"one": false, "two": true, "": true} {
			p := r.pool(Config{CacheDir: dir, Payer: payer})
			calls := must(t, p, judging("openai")).Calls
			if spent(p) != 0 || len(calls) != 2 || calls[0].Rejected == "" || calls[1].Cached != want || *calls[1].Cost == 0 {
				t.Errorf("payer %q spent %v: %+v", payer, spent(p), calls)
			}
		}
	})
}

func TestADamagedOrNoLongerAcceptedEntryIsAMiss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dir, rng := newRig(t, options{}), t.TempDir(), rand.New(rand.NewPCG(1, 1))
		p := r.pool(Config{CacheDir: dir})
		want := must(t, p, chat("openai")).Text
		path := entries(t, dir)[0]
		for i := range 60 {
			data, _ := os.ReadFile(path)
			at := rng.IntN(len(data))
			if i%2 == 0 {
				data = data[:at]
			} else {
				data[at] ^= 1 << rng.IntN(8)
			}
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			if got := must(t, p, chat("openai")); got.Text != want || got.Calls[0].Cached {
				t.Fatalf("%q gave %+v", data, got)
			}
		}
		strict := chat("openai")
		strict.Accept = func(string) error { return errors.New("no") }
		if _, err := p.Call(t.Context(), strict); kind(err) != BadReply {
			t.Error(err)
		}
	})
}

func TestACacheThatCannotBeWrittenIsOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		p := newRig(t, options{}).pool(Config{CacheDir: file})
		if ends := crowd(t, p, 5, chat("openai")); ends[0] != 5 || len(p.Warnings()) != 1 {
			t.Error(ends, p.Warnings())
		}
	})
}

func TestSeveralProcessesShareOneCache(t *testing.T) {
	const prompts = 100
	text := strings.Repeat("長い返事。", 2000)
	askAll := func(cfg Config) {
		p := NewPool(cfg)
		for i := range prompts {
			req := Request{Model: model("openai"), Prompt: strconv.Itoa(i)}
			if must(t, p, req).Text != req.Prompt+text || len(p.Warnings()) > 0 {
				t.Fatalf("reply %d is wrong: %v", i, p.Warnings())
			}
		}
	}
	if dir := os.Getenv("SHARED_CACHE"); dir != "" { // this is a child
		askAll(Config{CacheDir: dir, Getenv: envAt(os.Getenv("SHARED_SERVER"))})
		return
	}
	p, server := onLoopback(t, options{Reply: func(req asked) told { return told{Text: req.Prompt + text} }}, Config{CacheDir: t.TempDir()})
	ended := make(chan error)
	for range 3 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "SHARED_CACHE="+p.cfg.CacheDir, "SHARED_SERVER="+server.URL)
		go func() { ended <- child.Run() }()
	}
	if err := errors.Join(<-ended, <-ended, <-ended); err != nil {
		t.Fatal(err)
	}
	before := server.Counts()
	askAll(p.cfg)
	if server.Counts() != before || len(entries(t, p.cfg.CacheDir)) != prompts {
		t.Errorf("%+v, then %+v", before, server.Counts())
	}
}
