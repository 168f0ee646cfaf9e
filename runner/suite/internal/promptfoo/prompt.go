package promptfoo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A prompt is rendered for each case beforehand, into fields of the case.
type prompt struct{ label, text, at string }

func field(sort string, prompt int) string { return fmt.Sprintf("_%s_%d", sort, prompt+1) }

// template reads those fields back.
func template(prompt int) string {
	return fmt.Sprintf(`{{define "system"}}{{if .%s}}{{.%[1]s}}{{end}}{{end}}{{.%s}}`, field("system", prompt), field("prompt", prompt))
}

func (r *reader) readPrompt(n node) {
	text, label := n.text(), ""
	if !n.is(yaml.ScalarNode) {
		k := r.keys(n, "prompt key", "id", "raw", "label")
		text, label = cmp.Or(k["raw"].text(), k["id"].text()), k["label"].text()
	}
	add := func(at, text string) {
		eachText(text, func(text string) string {
			r.vet(at, text)
			return text
		})
		r.prompts = append(r.prompts, prompt{label, text, at})
	}
	switch {
	case regexp.MustCompile(`^(exec:|(langfuse|portkey|helicone)://)`).MatchString(text):
		r.Add(n.at(), "the prompt %.60q is not supported", text)
	case strings.HasPrefix(text, filePrefix) || regexp.MustCompile(`^[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s|sh|rb)(:\w+)?$`).MatchString(text):
		for _, path := range r.paths(n.at(), text, ".txt", ".md", ".j2", ".json", ".yaml", ".yml") {
			for _, text := range r.promptFile(n.at(), path) {
				add(path, text)
			}
		}
	default:
		add(n.at(), text)
	}
}

func (r *reader) promptFile(at, path string) (prompts []string) {
	switch text := r.read(at, path); extension(path) {
	case ".txt":
		for _, part := range regexp.MustCompile(`(?m)^[ \t]*---[ \t]*$`).Split(text, -1) {
			if part = strings.TrimSpace(part); part != "" {
				prompts = append(prompts, part)
			}
		}
		if prompts == nil {
			r.Add(at, "%s holds no prompt", path)
		}
		return prompts
	case ".yaml", ".yml":
		return []string{string(r.value(r.parse(at, path, text)))}
	default:
		return []string{text}
	}
}

// addPrompts gives a case what each sort of provider is sent, and returns the prompts as rendered.
func (r *reader) addPrompts(c *golden.Case, v vars) (rendered []string) {
	for i, p := range r.prompts {
		text := eachText(p.text, func(text string) string { return r.render(c.Source, text, v) })
		if strings.TrimSpace(text) == "" {
			r.Add(c.Source, "the prompt at %s is empty for this test", p.at)
		}
		rendered = append(rendered, text)
		if r.echoes {
			c.Add(field("echo", i), score.Text(text))
		}
		if r.chats {
			system, user := r.messages(p.at, text)
			c.Add(field("prompt", i), score.Text(user))
			if system != "" {
				c.Add(field("system", i), score.Text(system))
			}
		}
	}
	return rendered
}

// messages takes a chat apart. Any other text is the user's message.
func (r *reader) messages(at, text string) (system, user string) {
	chat := score.Value(strings.TrimSpace(text))
	if strings.HasPrefix(string(chat), "- role:") {
		chat = r.value(r.parse(at, "the chat", text))
	}
	if !strings.HasPrefix(string(chat), "[") || !json.Valid([]byte(chat)) || !gjson.Get(string(chat), "0.role").Exists() {
		return "", text
	}
	var roles []string
	for _, m := range gjson.Parse(string(chat)).Array() {
		roles = append(roles, m.Get("role").Str)
		if m.Get("content").Type != gjson.String || len(m.Map()) != 2 {
			r.Add(at, "a chat message with more than a role and a text is not supported")
		}
		system, user = user, m.Get("content").Str
	}
	if order := strings.Join(roles, ", "); order != "user" && order != "system, user" {
		r.Add(at, "a chat of the turns %.100s is not supported; one of system, user is", order)
	}
	return system, user
}
