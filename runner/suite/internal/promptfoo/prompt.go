package promptfoo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/jinja"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

// A prompt is rendered for each case beforehand, into fields of the case.
type prompt struct {
	id, label, text, at string
	config              node
	// function, if set, makes it only when a target is asked, since a dry run executes nothing. Definition has its file's hash.
	function   func(ctx context.Context, about score.Value) (string, error)
	definition string
}

// isNamed reports whether one of the names is the one given, starts with it and a colon, or fits a pattern that ends in a star.
func isNamed(given node, names ...string) bool {
	prefix, open := strings.CutSuffix(given.text(), "*")
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (name == given.text() || strings.HasPrefix(name, prefix+":") || open && strings.HasPrefix(name, prefix))
	})
}

func (p prompt) isNamed(given node) bool {
	return isNamed(given, p.label, p.id, strings.TrimPrefix(p.id, filePrefix), cmp.Or(p.label, p.text))
}

func field(sort string, prompt int) string { return fmt.Sprintf("_%s_%d", sort, prompt+1) }

// template reads those fields back.
func template(prompt int) string {
	return fmt.Sprintf(`{{define "system"}}{{if .%s}}{{.%[1]s}}{{end}}{{end}}{{.%s}}`, field("system", prompt), field("prompt", prompt))
}

const defaultPrompt = `{{ prompt | default("") }}`

// readPrompts takes a list, or labels by file.
func (r *reader) readPrompts(listed node) {
	byFile := listed.is(yaml.MappingNode) && r.keys(listed, "")["raw"].Node == nil && r.keys(listed, "")["id"].Node == nil
	for _, n := range listed.items() {
		switch {
		case byFile:
			for i := 1; i < len(n.Content); i += 2 {
				r.readPrompt(n.child(n.Content[i-1]), prompt{text: n.Content[i-1].Value, label: n.Content[i].Value})
			}
		case n.is(yaml.ScalarNode):
			r.readPrompt(n, prompt{text: n.text()})
		default:
			k := r.lenient(n, "prompt key", []string{"function"}, "id", "raw", "label", "config", "description")
			if cmp.Or(k["raw"], k["id"]).text() == "" {
				r.Add(n.at(), "a prompt needs its text under raw, or its file under id")
			}
			r.readPrompt(n, prompt{text: cmp.Or(k["raw"].text(), k["id"].text()), id: k["id"].text(), label: k["label"].text(), config: k["config"]})
		}
	}
	if len(listed.items()) == 0 {
		r.prompts = []prompt{{text: defaultPrompt, at: r.path}}
	}
}

func (r *reader) readPrompt(n node, p prompt) {
	text := p.text
	p.id = cmp.Or(p.id, text)
	add := func(at, text string) {
		p.at, p.text = at, text
		place := at
		if r.needs[at] != nil { // a line or a file may hold several
			place = fmt.Sprintf("%s (prompt %d)", at, len(r.prompts)+1)
		}
		eachText(text, func(text string) string {
			r.noteNeeds(place, r.template(at, text))
			return text
		})
		r.prompts = append(r.prompts, p)
	}
	switch {
	case regexp.MustCompile(`^(langfuse|portkey|helicone)://`).MatchString(text):
		r.Add(n.at(), "the prompt %.60q is not supported", text)
	case strings.HasPrefix(text, execPrefix), executableFile.MatchString(text):
		p.at = n.at()
		r.prompts = append(r.prompts, r.promptCommand(p))
	case script.Of(scriptRef(text)) != nil && (strings.HasPrefix(text, filePrefix) || !strings.ContainsAny(text, " \n{")):
		p.text, p.at = scriptRef(text), n.at()
		r.prompts = append(r.prompts, r.promptFunction(p))
	case strings.HasPrefix(text, filePrefix) || regexp.MustCompile(`^[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:\w+)?$`).MatchString(text):
		for _, path := range r.paths(n.at(), text, ".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml") {
			for _, text := range r.promptFile(n.at(), path) {
				add(path, text)
			}
		}
	default:
		add(n.at(), text)
	}
}

func (r *reader) promptFunction(p prompt) prompt {
	f := r.function(p.at, nil, p.text, prompting)
	if f == nil {
		return p
	}
	p.definition = fmt.Sprintln(p.text, f.Files)
	p.function = func(ctx context.Context, about score.Value) (string, error) {
		result, err := f.Call(ctx, []byte(about))
		switch {
		case err != nil:
			return "", err
		case result.Get("config").Exists() && result.Get("prompt").Exists():
			return "", &providers.Error{Kind: providers.Halted, Message: p.text + " returns a config, which is not supported; give that to the provider"}
		case result.IsObject() && result.Get("prompt").Exists():
			result = result.Get("prompt")
		}
		if result.Type != gjson.String && result.Type != gjson.JSON {
			return "", errors.New("it returned neither a text nor messages")
		}
		return textOf(score.Value(result.Raw)), nil
	}
	if extension(p.text) != ".py" {
		return p
	}
	// With no function named, the script is run, and prints the prompt.
	p.function = r.printed(p.at, fmt.Sprintf("%q %q", filepath.ToSlash(f.Interpreter()), filepath.ToSlash(f.Path)))
	return p
}

var executableFile = regexp.MustCompile(`^[^\s{]+\.(sh|bash|exe|bat|cmd|ps1|rb|pl)$`)

// promptCommand looks for the program beside the config first.
func (r *reader) promptCommand(p prompt) prompt {
	line := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(p.text, execPrefix), filePrefix))
	name, _, _ := strings.Cut(line, " ")
	if info, err := os.Stat(filepath.Join(r.dir(), name)); err == nil && !info.IsDir() {
		line = "./" + line
	}
	p.definition = fmt.Sprintln(p.text, program.FilesOf(line, r.dir()))
	p.function = r.printed(p.at, line)
	return p
}

// printed runs a command with one more argument, and takes what it prints for the prompt.
func (r *reader) printed(at, line string) func(context.Context, score.Value) (string, error) {
	run, err := program.Executable(line, program.Options{Dir: r.dir(), Timeout: r.timeout})
	if err = r.onThisMachine(err); err != nil {
		r.Add(at, "%v", err)
	}
	return func(ctx context.Context, about score.Value) (string, error) {
		text, _, err := run(ctx, nil, string(about))
		return text, err
	}
}

func (r *reader) promptFile(at, path string) (prompts []string) {
	text := r.read(at, path)
	if _, isRead := r.files[path]; !isRead {
		return nil
	}
	switch extension(path) {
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
	case ".jsonl":
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	case ".yaml", ".yml":
		if anyTag().MatchString(text) && yaml.Unmarshal([]byte(text), new(any)) != nil { // it is YAML once it is filled in
			return []string{text}
		}
		return []string{string(r.value(r.parse(at, path, text)))}
	default:
		return []string{text}
	}
}

// addPrompts gives a case what each sort of provider is sent, and returns the prompts as rendered.
func (r *reader) addPrompts(c *golden.Case, t test) (rendered []string) {
	for i, p := range r.prompts {
		var text string
		asks := func(c column) bool { return c.index == i && c.takes(t) }
		switch {
		case !slices.ContainsFunc(r.columns, asks):
			text = "(not asked)"
		case p.function != nil: // all that is known of its length
			text = string(members(t.vars).json())
		default:
			text = eachText(t.prefix+p.text+t.suffix, func(text string) string { return r.render(c.Source, text, t.vars) })
		}
		if p.function != nil && t.prefix+t.suffix != "" {
			r.Add(c.Source, "a prefix or suffix is not supported with a prompt that a function makes")
		}
		if strings.TrimSpace(text) == "" && !r.isFilledBy(p, t) && slices.ContainsFunc(r.columns, func(c column) bool { return asks(c) && c.program == nil }) {
			r.refuseEmpty(c.Source, p)
		}
		rendered = append(rendered, text)
		if r.echoes {
			c.Add(field("echo", i), score.Text(text))
		}
		if r.chats {
			r.addChat(c, i, text)
		}
	}
	return rendered
}

func (r *reader) refuseEmpty(at string, p prompt) {
	if p.text == defaultPrompt {
		r.Add(at, `there is nothing to send: the config has no prompts, and no var is named "prompt"`)
	} else {
		r.Add(at, "the prompt at %s is empty, since this test has none of its vars", p.at)
	}
}

// isFilledBy tells a test of an empty input from one that lacks its var.
func (r *reader) isFilledBy(p prompt, t test) bool {
	for name := range cmp.Or(r.templates[p.text], &jinja.Template{}).Uses {
		if t.vars[name] != "" {
			return true
		}
	}
	return false
}

// addChat gives a case the messages that the template can lay out, or else marks its prompt as a chat.
func (r *reader) addChat(c *golden.Case, prompt int, text string) {
	messages, err := messagesOf(text)
	if err != nil {
		r.Add(r.prompts[prompt].at, "%v", err)
		return
	}
	first, last := messages[0], messages[len(messages)-1]
	asks := last.Role == transcript.User && strings.TrimSpace(last.Content) != "" // the template refuses a blank field
	switch {
	case asks && len(messages) == 1:
		c.Add(field("prompt", prompt), score.Text(last.Content))
	case asks && len(messages) == 2 && first.Role == transcript.System:
		c.Add(field("prompt", prompt), score.Text(last.Content))
		if first.Content != "" {
			c.Add(field("system", prompt), score.Text(first.Content))
		}
	default:
		shown := text
		if strings.TrimSpace(text) == "" {
			shown = "(empty)"
		}
		c.Add(field("prompt", prompt), score.Text(shown))
		c.Add(field(echo, prompt), score.Text(text))
		c.Add(field("chat", prompt), "true")
	}
}

// messagesOf takes a chat apart. Any other text is the user's message.
func messagesOf(text string) (messages []providers.Message, err error) {
	list := score.Value(strings.TrimSpace(text))
	if strings.HasPrefix(string(list), "- role:") {
		if err := yaml.Unmarshal([]byte(text), &list); err != nil {
			return nil, fmt.Errorf("the chat: %w", err)
		}
	}
	parsed := chat.Parse(string(list))
	if !strings.HasPrefix(string(list), "[") || !json.Valid([]byte(list)) || !gjson.Get(string(list), "0.role").Exists() || parsed == nil {
		return []providers.Message{{Role: transcript.User, Content: text}}, nil
	}
	if parsed.Unsendable != nil || len(parsed.Messages) == 0 {
		return nil, fmt.Errorf("the chat is not supported: %w", cmp.Or(parsed.Unsendable, errors.New("it has no message")))
	}
	for _, m := range parsed.Messages {
		messages = append(messages, providers.Message{Role: m.Role, Content: m.Content, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID})
	}
	return messages, nil
}
