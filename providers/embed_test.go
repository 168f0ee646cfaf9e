package providers

import (
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"testing/synctest"

	fake "github.com/exp/exp/providers/providertest"
)

func TestEmbeddingsComeInOrderAcrossBatchesAndFromTheCache(t *testing.T) {
	for _, name := range []string{"openai:text-embedding-3-small", "gemini:gemini-embedding-2"} {
		simulate(t, name, func(t *testing.T) {
			req, want := Request{Model: model(name)}, [][]float32{}
			for i := range 250 {
				req.Embed = append(req.Embed, fmt.Sprint("text ", i, i*i))
				want = append(want, fake.Vector(req.Embed[i]))
			}
			r := newRig(t, failing(fake.Status503, 1))
			p := r.pool(Config{CacheDir: t.TempDir()})
			for range 2 {
				if got := must(t, p, req); !reflect.DeepEqual(got.Vectors, want) || len(got.Calls) != 3 || *got.Calls[0].Cost == 0 || r.Counts().Requests != 4 {
					t.Errorf("%d vectors, %+v, %+v", len(got.Vectors), got.Calls, r.Counts())
				}
			}
		})
	}
}

func TestVectorsAreSortedByIndexAndNeverMisaligned(t *testing.T) {
	for data, want := range map[string][][]float32{
		`{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}`: {{1}, {2}},
		`{"embedding":[1]}`:                     nil,
		`{"embedding":[1]},{"embedding":[1,2]}`: nil,
	} {
		simulate(t, "", func(t *testing.T) {
			r := newRig(t, options{})
			r.refuse(always, http.StatusOK, `{"data":[`+data+`]}`)
			got, err := r.pool(Config{}).Call(t.Context(), Request{Model: model("ollama:small"), Embed: []string{"a", "b"}})
			if !reflect.DeepEqual(got.Vectors, want) || (err != nil) != (want == nil) {
				t.Error(data, got.Vectors, err)
			}
		})
	}
}

func TestWhatCannotBeEmbeddedIsRefusedWithoutACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, options{})
		for name, text := range map[string]string{"openai": " ", "deepseek": "text"} {
			if _, err := r.pool(Config{}).Call(t.Context(), Request{Model: model(name), Embed: []string{text}}); kind(err) != BadRequest || r.Counts().Requests > 0 {
				t.Error(name, err)
			}
		}
	})
}
