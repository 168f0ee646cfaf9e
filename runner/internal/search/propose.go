package search

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/prompt"
)

// propose asks for some rewrites of the parent at once, and returns those that may race.
func (s *Search) propose(parent *candidate, width int) (usable []*candidate, ok bool) {
	tasks := make([]Task, width)
	for i := range tasks {
		tasks[i] = Task{Propose: true, Draw: len(s.record.Proposals) + 1 + i}
		tasks[i].Text, tasks[i].Episode = s.brief(parent, i)
	}
	replies, ok := s.Do(tasks)
	for i, reply := range replies {
		s.Budget.proposals.add(reply)
		p := &results.Proposal{Number: tasks[i].Draw, Round: s.record.Rounds, Parent: parent.number()}
		if err := cmp.Or(s.read(p, reply[0], parent), s.vet(p.Text, parent)); err != nil {
			p.Dropped = err.Error()
		} else {
			usable = append(usable, &candidate{proposal: p, text: p.Text})
		}
		s.record.Proposals = append(s.record.Proposals, p)
	}
	return usable, ok
}

func (s *Search) read(p *results.Proposal, reply *results.Trial, parent *candidate) error {
	if reply.Failure != "" {
		return errors.New("the improver failed: " + reply.Failure)
	}
	var answer struct{ Why, Prompt string }
	if json.Unmarshal([]byte(reply.Output), &answer) != nil || strings.TrimSpace(answer.Prompt) == "" {
		return errors.New("the reply holds no prompt")
	}
	// Models are careless of the file's last line end.
	ending := s.Original.Text[len(strings.TrimRight(s.Original.Text, "\n")):]
	text := unwrap(strings.ReplaceAll(answer.Prompt, "\r\n", "\n"), parent.text)
	p.Why, p.Text = answer.Why, strings.TrimRight(text, "\n")+ending
	return nil
}

// unwrap takes a template out of what a model may put around it, unless its parent has the same.
func unwrap(text, parent string) string {
	blockTag := regexp.MustCompile(`(?m)^</?block-[0-9a-f]+[^>\n]*>\n?`)
	fenced := regexp.MustCompile("(?s)^([^`]{0,200})`{3,}[\\w+-]*\\n(.*\\n)`{3,}([^`]{0,200})$")
	// chatter is what a model says around a text that it hands over.
	chatter := regexp.MustCompile(`(?is)^\s*((sure|certainly|of course)\W+)?(here is|here's|below is)[^\n]{0,80}\b(prompt|template)\b[^\n]{0,40}:\s*|\s*\n(let me know|i hope this)[^\n]*\s*$`)
	text = blockTag.ReplaceAllString(text, "")
	if !chatter.MatchString(parent) {
		text = chatter.ReplaceAllString(text, "")
	}
	// A fence around only a field, or with a field beside it, is part of the template.
	m := fenced.FindStringSubmatch(text)
	if m != nil && !fenced.MatchString(parent) && !strings.Contains(m[1]+m[3], "{") && 5*len(m[2]) >= 4*len(parent) {
		return m[2]
	}
	return text
}

// vetted is how many episodes a proposal is rendered from before it runs.
const vetted = 200

// vet says why a proposal is not worth a call.
func (s *Search) vet(text string, parent *candidate) error {
	triedAlready := slices.ContainsFunc(s.record.Proposals, func(p *results.Proposal) bool { return p.Text == text && p.Round == s.record.Rounds })
	if text == parent.text || triedAlready {
		return errors.New("it is the same as another")
	}
	t, err := s.Original.Rewritten(text)
	if err != nil {
		return err
	}
	if !s.renders(t) {
		return errors.New("it cannot be filled in from every episode")
	}
	if i := slices.IndexFunc(s.probes, func(p probe) bool { return !s.shows(t, p) }); i >= 0 {
		return errors.New("it loses the field " + s.probes[i].path)
	}
	if s.copies(text, parent.text) {
		return errors.New("it copies text of an episode")
	}
	return nil
}

// renders holds a proposal to the episodes that the original can be filled in from.
func (s *Search) renders(t *prompt.Template) bool {
	for i := range min(s.Tuning.Len(), vetted) {
		e, _ := s.Tuning.At(i) // an episode that cannot be read fails the original too
		if _, err := t.Render(e, nil); err != nil {
			if _, err := s.Original.Render(e, nil); err == nil {
				return false
			}
		}
	}
	return true
}

// In bytes of letters and digits, a run is about seven English words or eleven Chinese
// characters. A whole text counts from half of that.
const run = 32

// copies reports whether a proposal adds a run of text from an episode that the improver has seen.
func (s *Search) copies(proposal, parent string) bool {
	text, known := letters(proposal), letters(parent)+" "+letters(s.Rubric)
	added := map[string]bool{}
	for i := 0; i+run <= len(text); i++ {
		added[text[i:i+run]] = true
	}
	for i := 0; i+run <= len(known); i++ {
		delete(added, known[i:i+run])
	}
	for _, field := range s.shownTexts() {
		if len(field) >= run/2 && strings.Contains(text, field) && !strings.Contains(known, field) {
			return true
		}
		for i := 0; i+run <= len(field); i++ {
			if added[field[i:i+run]] {
				return true
			}
		}
	}
	return false
}

// shownTexts lists the letters of each field that a brief has held, and of each string in it if it is JSON.
func (s *Search) shownTexts() (texts []string) {
	var add func(gjson.Result)
	add = func(value gjson.Result) {
		if !value.IsObject() && !value.IsArray() {
			texts = append(texts, letters(clip(value.String())))
			return
		}
		value.ForEach(func(_, member gjson.Result) bool {
			add(member)
			return true
		})
	}
	for index := range maps.Keys(s.shown) {
		e, _ := s.Tuning.At(index) // it was read for the brief
		for _, field := range s.Fields {
			add(gjson.ParseBytes(e.Raw(field)))
		}
	}
	return texts
}

// letters leaves out case, spacing and punctuation, which a copy may change.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
