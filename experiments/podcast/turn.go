package podcast

import "strings"

// A turn is one speaker's line, with what most measures need of it worked out once.
type turn struct {
	speaker string
	text    string // as written, with its audio tags
	// speech is what a voice would say.
	speech    string
	words     []string
	audioTags int
}

// Square brackets always hold a direction. Other brackets also hold speech or
// markup, so there it takes a known cue.
const cue = `(?:laugh|chuckl|giggl|sigh|pause|break\b|gasp|whisper|cough|clears throat|risa|ríe|suspir|pausa|rire|rit\b|soupir|` +
	`cười|thở dài|[苦大微轻]?笑|ため息|叹|停顿|웃|한숨)`

var (
	audioTag = pattern(`(?i)\[\pL[^\[\]]{0,40}\]|【\pL[^【】]{0,20}】|[(（<*]` + cue + `[^()（）<>*]{0,20}[)）>*]`)
	markup   = pattern(`</?[a-zA-Z][^<>]*>`)
	linkText = pattern(`\[([^\[\]]*)\]\(https?://[^)]*\)`)
)

func newTurn(speaker, text string) turn {
	t := turn{speaker: speaker, text: text, speech: text}
	if strings.ContainsAny(text, "[【(（<*") { // which spares most turns the patterns
		parts := audioTag().Split(linkText().ReplaceAllString(text, "$1"), -1)
		t.audioTags = len(parts) - 1
		t.speech = markup().ReplaceAllString(strings.Join(parts, " "), " ")
	}
	t.speech = strings.TrimSpace(t.speech)
	t.words = tokens(t.speech)
	return t
}

func (t turn) length() float64 { return lengthOf(t.words) }

func (t turn) asks() bool { return strings.ContainsAny(t.text, "?？") }
