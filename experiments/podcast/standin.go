package podcast

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
)

// standIn answers model calls by rule, with no network and at no cost. It takes
// the model's name as its role. It counts and edits the text that it is given,
// and understands none of it: its results show how a run works, not how good a
// text is.
type standIn struct{}

// Call implements [providers.Client].
func (standIn) Call(ctx context.Context, req providers.Request) (providers.Reply, error) {
	if err := ctx.Err(); err != nil {
		return providers.Reply{}, err
	}
	chat := req.Chat()
	req.Prompt = chat[len(chat)-1].Content // the rules read nothing else
	text, ok := answer(req)
	if !ok {
		return providers.Reply{}, &providers.Error{Kind: providers.Halted, Message: fmt.Sprintf(
			"the offline stand-ins cannot answer that: they judge by rubric and edit text; name a real model with --model %s=PROVIDER:MODEL",
			req.Model.Name)}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s", req.Model.Name, chat))
	call := providers.Call{Served: "offline-rules", Request: fmt.Sprintf("%x", sum[:6]), Cost: new(0.0)}
	if text == "" {
		call.Rejected = "the prompt holds no text to work on"
	} else if req.Accept != nil {
		if err := req.Accept(text); err != nil {
			call.Rejected, call.Text = err.Error(), text
		}
	}
	if call.Rejected != "" {
		return providers.Reply{Calls: []providers.Call{call}}, &providers.Error{Kind: providers.BadReply, Message: call.Rejected}
	}
	return providers.Reply{Text: text, Calls: []providers.Call{call}}, nil
}

func answer(req providers.Request) (string, bool) {
	if len(req.Embed) > 0 {
		return "", false
	}
	if len(req.Schema) > 0 {
		return judgeByRule(req)
	}
	given := func(name string) string { return tagged(req.Prompt, name) }
	about := backgroundFrom(given)
	switch role, outline, script := req.Model.Name, given("outline"), given("script"); {
	case role == "critic" && outline != "":
		return critique(outline, about), true
	case role == "writer" && outline != "":
		return rewrite(outline, given("critique"), about), true
	case role == "scriptwriter" && given("dialogue") != "":
		return writeDraft(given("dialogue"), given("topic")), true
	case role == "scriptwriter" && outline != "":
		return writeDialogue(outline, given("hosts"), about), true
	case role == "review" && script != "":
		return editScript(script, cutRepetition), true
	case role == "challenger" && script != "":
		return editScript(script, about.cutClaimsAndSpeeches), true
	}
	return tidy(mainText(req.Prompt)), true
}

// tagged returns what a prompt holds between <name> and </name>.
func tagged(prompt, name string) string {
	_, rest, _ := strings.Cut(prompt, "<"+name+">")
	return strings.TrimSpace(rest[:max(0, strings.LastIndex(rest, "</"+name+">"))])
}

var openingTag = pattern(`(?m)^<(\w+)>`)

// mainText guesses which part of an unknown prompt is the data: the longest
// tagged block, or else all but a short first paragraph of instructions.
func mainText(prompt string) string {
	const mostTags = 32
	blocks := []string{""}
	for _, m := range openingTag().FindAllStringSubmatch(prompt, mostTags) {
		blocks = append(blocks, tagged(prompt, m[1]))
	}
	if longest := slices.MaxFunc(blocks, func(a, b string) int { return len(a) - len(b) }); longest != "" {
		return longest
	}
	if first, rest, _ := strings.Cut(prompt, "\n\n"); len(rest) > len(first) {
		return rest
	}
	return prompt
}

// tidy drops trailing space, runs of blank lines and a line that doubles the one before.
func tidy(text string) string {
	lines := strings.Split(unwrap(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// background is what the stand-ins are told about an episode.
type background struct {
	language string
	audience terms
	task     terms
	// research has one item for each fact, and figures is nil if there is no such field.
	research []string
	figures  map[string]bool
}

func backgroundFrom(field func(name string) string) background {
	b := background{language: field("language"), audience: termsOf(field("audience"))}
	research := field("research")
	if research == "" {
		return b
	}
	if v, ok := asJSON(research); ok {
		for _, item := range listIn(v, "facts", "research").Array() {
			b.research = addPoint(b.research, flatten(item, 0))
		}
	} else {
		b.research = parseOutline(research).points()
	}
	b.figures = map[string]bool{}
	for _, figure := range figures(strings.Join(append(b.research, field("topic")), "\n")) {
		b.figures[figure] = true
	}
	return b
}

// unsupported lists the figures that the research lacks. Single digits are
// left alone: they are mostly counts and steps, not claims.
func (b background) unsupported(text string) []string {
	return where(figures(text), func(figure string) bool { return b.figures != nil && len(figure) > 1 && !b.figures[figure] })
}

// used splits the research into the facts that a text draws on and the rest.
func (b background) used(text string) (used, unused []string) {
	has := termsOf(withoutLinks(text))
	for _, fact := range b.research {
		own, source := termsOf(withoutLinks(fact)), link().FindString(fact)
		if source != "" && strings.Contains(text, source) || share(own.shared(has), len(own)) >= 0.4 {
			used = append(used, fact)
		} else {
			unused = append(unused, fact)
		}
	}
	return used, unused
}
