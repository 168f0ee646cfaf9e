package providers

import (
	"encoding/json"
	"errors"
	"strings"
)

var (
	errEmpty        = errors.New("the reply is empty")
	errOnlyThoughts = errors.New("the reply holds reasoning but no answer")
	errCutOff       = errors.New("the reply was cut off at the limit on output tokens")
	errNoObject     = errors.New("the reply holds no JSON object")
	errBrokenObject = errors.New("the reply's JSON is cut off or not valid")
	errManyObjects  = errors.New("the reply holds more than one JSON object")
)

// clean returns the answer in a model's text: without reasoning and, if an
// object is wanted, without the fence or prose around it.
func clean(text string, wantObject bool) (string, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return "", errEmpty
	case wantObject && trimmed[0] == '{' && json.Valid([]byte(trimmed)):
		return trimmed, nil
	case wantObject:
		return findObject(afterPhrase(trimmed))
	}
	answer := unwrap(withoutReasoning(afterPhrase(trimmed)))
	switch answer {
	case "":
		return "", errOnlyThoughts
	case trimmed:
		return text, nil
	}
	return answer, nil
}

// withoutReasoning drops the blocks that text starts with. Where the chat
// template wrote the opening tag, only the closing one shows.
func withoutReasoning(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "<|start|>assistant") // gpt-oss
	if _, ok := afterBlock(text); !ok {
		text = afterLoneTag(text)
	}
	for ok := true; ok; {
		text, ok = afterBlock(strings.TrimSpace(text))
	}
	return text
}

// afterBlock skips a block at the very start of text. One that is never closed takes it all.
func afterBlock(text string) (string, bool) {
	for _, tag := range reasoningTags {
		if strings.HasPrefix(text, tag.open) {
			_, rest, _ := strings.Cut(text, tag.shut)
			return rest, true
		}
	}
	return text, false
}

func afterLoneTag(text string) string {
	for _, tag := range reasoningTags {
		before, rest, found := strings.Cut(text, tag.shut)
		if !found || strings.Contains(before, tag.open) {
			continue
		}
		// A tag in quotes or in code is being talked about.
		line := strings.ReplaceAll(before[strings.LastIndexByte(before, '\n')+1:], `\"`, "")
		if strings.Count(line, `"`)%2 == 0 && strings.Count(line, "`")%2 == 0 && strings.Count(before, "```")%2 == 0 {
			return rest
		}
	}
	return text
}

// findObject returns the one JSON object that stands outside any reasoning.
// It steps over whole objects, so a tag inside a string is never seen.
func findObject(text string) (string, error) {
	found, err := "", errNoObject
	broken := false // parts of a broken object must not pass for the answer
	for {
		next := strings.IndexAny(text, "{<[◁")
		if next < 0 {
			return found, err
		}
		text = text[next:]
		if rest, ok := afterBlock(text); ok {
			text = rest
			continue
		}
		step := 1 // IndexAny skips the rest of a character
		switch {
		case startsWithClosingTag(text): // all so far was a draft
			found, err, broken = "", errNoObject, false
		case !broken && text[0] == '{' && strings.HasPrefix(strings.TrimLeft(text[1:], " \t\r\n"), `"`):
			var object json.RawMessage
			switch {
			case json.NewDecoder(strings.NewReader(text)).Decode(&object) != nil:
				found, err, broken = "", errBrokenObject, true
			case errors.Is(err, errNoObject) || string(object) == found:
				found, err, step = string(object), nil, len(object)
			default:
				found, err, step = "", errManyObjects, len(object)
			}
		}
		text = text[step:]
	}
}

func startsWithClosingTag(text string) bool {
	for _, tag := range reasoningTags {
		if strings.HasPrefix(text, tag.shut) {
			return true
		}
	}
	return false
}
