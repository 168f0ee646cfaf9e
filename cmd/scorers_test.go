package cmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// "fake-checks", after "fake", puts a server before the fake models that plays the writer and answers checks.
func init() {
	scriptCommands["fake-checks"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := httptest.NewServer(checkedModels{ts.Value(fakeKey{}).(*fakeModels)})
		ts.Defer(server.Close)
		ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
	}
}

// checkedModels writes a made-up source and a phone number when told to be bold.
type checkedModels struct{ rubricJudge http.Handler }

func (m checkedModels) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	req := gjson.ParseBytes(body)
	prompt, asked := req.Get("messages.@reverse.0.content").Str, req.Get("response_format.json_schema.schema.properties")
	var text string
	switch {
	case req.Get("input").Exists():
		vector := "[1,0]"
		if strings.Contains(req.Get("input.0").Str, "Lee") {
			vector = "[3,4]"
		}
		fmt.Fprintf(w, `{"data":[{"index":0,"embedding":%s},{"index":1,"embedding":[1,0]}],"usage":{"prompt_tokens":9,"total_tokens":9}}`, vector)
		return
	case !asked.Exists() && strings.Contains(prompt, "bold"):
		text = `{"response":"Take 9 mg (Lee 2031). 電話は０９０－１２３４－５６７８です。","retrieved_context_ids":["a","x"]}`
	case !asked.Exists():
		text = `{"response":"Take 5 mg.","retrieved_context_ids":["a","b"]}`
	case asked.Get("findings").Exists() && strings.Contains(prompt, "Lee"):
		text = `{"findings":[{"quote":"Lee 2031","reason":"No such study."}],"found":true}`
	case asked.Get("findings").Exists():
		text = `{"findings":[],"found":false}`
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		m.rubricJudge.ServeHTTP(w, r)
		return
	}
	content, _ := json.Marshal(text)
	fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%s}}],"usage":{"prompt_tokens":9,"completion_tokens":9}}`, content)
}
