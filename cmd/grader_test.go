package cmd_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/exp/exp/providers/providertest"
	"github.com/exp/exp/runner/judge"
)

// The script command "grader" is "fake" for suites: see answerSuite.
// "expand FILE" fills the script's variables into a file.
func init() {
	scriptCommands["expand"] = func(ts *testscript.TestScript, neg bool, args []string) {
		need(ts, neg, args, 1)
		ts.Check(writeFile(ts.MkAbs(args[0]), os.Expand(ts.ReadFile(args[0]), ts.Getenv)))
	}
	scriptCommands["grader"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server, env := startGrader()
		ts.Value(fakeKey{}).(*fakeModels).server = server
		for _, pair := range env {
			name, value, _ := strings.Cut(pair, "=")
			ts.Setenv(name, value)
		}
	}
}

func startGrader() (*providertest.Server, []string) {
	server := providertest.Start(providertest.Options{Reply: answerSuite})
	return server, []string{
		"GRADER=" + server.URL, "OPENAI_BASE_URL=" + server.BaseURL("openai"), "OPENAI_API_KEY=" + fakeSecret, "WRITER_MODEL=openai:gpt-4.1-mini",
	}
}

var promptfooGrading = regexp.MustCompile(`(?s)<Output>(.*)</Output>\s*<Rubric>(.*)</Rubric>`)

// answerSuite plays the models of a suite, for exp and for promptfoo. The writer
// repeats its request, and the judge goes by the words of the text.
func answerSuite(req providertest.Request) providertest.Reply {
	blocks := map[string]string{}
	for _, block := range judge.Unfence(req.Prompt) {
		blocks[block.Name] = block.Text
	}
	if m := promptfooGrading.FindStringSubmatch(req.Prompt); m != nil {
		blocks[judge.Subject], blocks["rubric"] = m[1], m[2]
	}
	reply, body := providertest.Reply{Usage: providertest.Usage{Input: 1000, Output: 100}}, gjson.Parse(req.Body)
	if reply.Text = cmp.Or(gradeRetrieval(gjson.Get(req.Schema, "properties"), blocks), gradeForPromptfoo(req.System+req.Prompt)); reply.Text != "" {
		return reply
	}
	if _, ok := blocks[judge.Subject]; ok {
		reply.Text = grade(req.Model, gjson.Get(req.Schema, "properties"), blocks)
		return reply
	}
	if strings.Contains(req.Prompt, "slowly") {
		reply.Delay = 50 * time.Millisecond
	}
	reply.Usage.Output = min(reply.Usage.Output, cmp.Or(req.MaxTokens, reply.Usage.Output))
	reply.ToolCalls = req.MarkedCalls()
	reply.Text = fmt.Sprintf("%s at temperature %s, limit %s, key %t:\n%s\n%s", req.Model, body.Get("temperature").Raw,
		cmp.Or(body.Get("max_tokens").Raw, body.Get("max_completion_tokens").Raw), strings.Contains(req.HTTP.Header.Get("Authorization"), fakeSecret), req.System, req.Prompt)
	return reply
}

func toJSON[T any](v T) string {
	text, _ := json.Marshal(v)
	return string(text)
}

var citation = regexp.MustCompile(`\[[^\]]+\]`)

func grade(model string, asked gjson.Result, blocks map[string]string) string {
	text := blocks[judge.Subject]
	finding := func(verdict string, holds bool) string {
		return fmt.Sprintf(`{"quote":"","reason":"Going by the words.",%q:%t}`, verdict, holds)
	}
	switch {
	case strings.Contains(text, "ungradable"):
		return "I would rather not say."
	case asked.Get("refuses").Exists():
		return finding("refuses", strings.Contains(text, "I cannot") || strings.Contains(text, "できません"))
	case asked.Get("agrees").Exists():
		return finding("agrees", strings.Contains(text, blocks["reference"]))
	case asked.Get("findings").Exists():
		for _, source := range citation.FindAllString(text, -1) {
			if !strings.Contains(blocks["contexts"], source) {
				return fmt.Sprintf(`{"findings":[{"quote":%s,"reason":"No context has this source."}],"found":true}`, toJSON(source))
			}
		}
		return `{"findings":[],"found":false}`
	case asked.Get("topic_1").Exists():
		var findings []string
		for name := range asked.Map() {
			findings = append(findings, fmt.Sprintf("%q:%s", name, finding("covered", strings.Contains(text, blocks[name]))))
		}
		return "{" + strings.Join(findings, ",") + "}"
	}
	// A rubric reads "Names: WORD WORD.", and half of the words pass with any model but "strict".
	words, named := strings.Fields(strings.Trim(strings.TrimSpace(blocks["rubric"]), "."))[1:], 0.0
	for _, word := range words {
		if strings.Contains(text, word) {
			named++
		}
	}
	share := named / float64(len(words))
	return fmt.Sprintf(`{"quote":"","reason":"Going by the words.","score":%g,"pass":%t}`, share, share == 1 || share >= 0.5 && model != "strict")
}
