package judge

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/score"
)

// A Block is a named piece of data in a judge's prompt.
type Block struct{ Name, Text string }

// Subject names the block that is being judged.
const Subject = "text"

// background is those of the context fields that the episode has, and the history that the arm was given.
func background(in score.Input, context []string, history []results.Message) []Block {
	var blocks []Block
	var conversation *chat.Conversation
	if len(in.Transcript) > 0 {
		conversation = chat.Of(in.Episode)
	}
	for _, field := range context {
		text, err := in.Episode.Text(field)
		switch {
		case err != nil:
		case conversation == nil || !conversation.Holds(field) && field != chat.TurnsField:
			blocks = append(blocks, Block{"background: " + field, text})
		case strings.EqualFold(field, conversation.Field): // which the transcript holds, all but its answer
			if answer, ok := conversation.Answer(); ok && conversation.Turns == nil {
				blocks = append(blocks, Block{"background: reference answer", transcript.Dialogue([]results.Message{answer})})
			}
		}
	}
	if len(history) > 0 && (conversation != nil || blocks == nil) {
		blocks = append(blocks, Block{"background: conversation so far", transcript.Dialogue(history)})
	}
	return blocks
}

// Fence wraps each block in tags that hold a hash of all the text, so that no
// text can close its own block or forge another.
func Fence(blocks ...Block) string { return wrap(tagOf(blocks), blocks) }

// Fenced returns a request that shows some blocks after the background, which the episode's other
// outputs have too. A long background gets a tag of its own, which makes it a prefix that a service can cache.
func Fenced(system string, background []Block, blocks ...Block) providers.Request {
	const long = 1024 // bytes
	all := slices.Concat(background, blocks)
	tag, ownTag := tagOf(all), tagOf(background)
	head, rest := wrap(ownTag, background), wrap(tag, blocks)
	// That tag can be worked out from the background alone, so a text that holds it must not meet it.
	if len(head) < long || strings.Contains(rest, ownTag) {
		return providers.Request{System: system, Prompt: wrap(tag, background) + rest}
	}
	return providers.Request{
		System: system, Prompt: head + rest, Shared: providers.Prefix{Size: len(system) + len(head), Calls: 1},
		FormerPrompt: func() string { return wrap(tag, all) },
	}
}

func tagOf(blocks []Block) string {
	hash := sha256.New()
	for _, block := range blocks {
		_, _ = io.WriteString(hash, block.Text) // a hash never fails
	}
	return fmt.Sprintf("block-%x", hash.Sum(nil)[:6])
}

func wrap(tag string, blocks []Block) string {
	var pieces []string
	for _, block := range blocks {
		pieces = append(pieces, "<", tag, ` name="`, block.Name, "\">\n", block.Text, "\n</", tag, ">\n")
	}
	return strings.Join(pieces, "")
}

// Unfence is the reverse of [Fence] and [Fenced], for stand-in judges.
func Unfence(prompt string) (blocks []Block) {
	for strings.HasPrefix(prompt, "<block-") {
		tag, rest, _ := strings.Cut(prompt[1:], ` name="`)
		name, rest, _ := strings.Cut(rest, "\">\n")
		var text string
		text, prompt, _ = strings.Cut(rest, "\n</"+tag+">\n")
		blocks = append(blocks, Block{name, text})
	}
	return blocks
}
