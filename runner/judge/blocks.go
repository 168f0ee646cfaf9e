package judge

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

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
func Fence(blocks ...Block) string {
	hash, size := sha256.New(), 0
	for _, block := range blocks {
		_, _ = io.WriteString(hash, block.Text) // a hash never fails
		size += len(block.Text) + 80
	}
	tag := fmt.Sprintf("block-%x", hash.Sum(nil)[:6])
	var b strings.Builder
	b.Grow(size)
	for _, block := range blocks {
		fmt.Fprintf(&b, "<%s name=\"%s\">\n%s\n</%[1]s>\n", tag, block.Name, block.Text)
	}
	return b.String()
}

// Unfence is the reverse of [Fence], for stand-in judges.
func Unfence(prompt string) []Block {
	tag, _, _ := strings.Cut(strings.TrimPrefix(prompt, "<"), " ")
	var blocks []Block
	for piece := range strings.SplitSeq(prompt, "\n</"+tag+">\n") {
		head, text, _ := strings.Cut(piece, "\">\n")
		if name, ok := strings.CutPrefix(head, "<"+tag+" name=\""); ok {
			blocks = append(blocks, Block{name, text})
		}
	}
	return blocks
}
