package podcast

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// writeDialogue has the hosts take turns to read out each segment's heading and
// points. A point that draws on the research gives way to the facts themselves.
func writeDialogue(outline, hosts string, about background) string {
	names := append(each(gjson.Parse(hosts).Array(), gjson.Result.String), "Host", "Guest")
	var segments []string
	spoken := 0
	for _, s := range where(parseOutline(outline).segments, section.valid) {
		lines := []string{s.heading}
		for _, point := range s.points {
			facts, _ := about.used(point)
			if len(facts) == 0 {
				facts = []string{point}
			}
			lines = append(lines, facts...)
		}
		var turns []turn
		for _, line := range where(each(lines, withoutLinks), hasWords) {
			turns = append(turns, newTurn(names[spoken%2], line))
			spoken++
		}
		segments = append(segments, script{turns}.String())
	}
	if len(segments) == 0 {
		return ""
	}
	list, _ := json.Marshal(segments) // strings always encode
	return string(list)
}

// writeDraft joins the segments, after an intro in which the first speaker reads out the topic.
func writeDraft(dialogue, topic string) string {
	s := parseScript(dialogue)
	if len(s) > 0 && topic != "" {
		s = slices.Insert(s, 0, []turn{newTurn(s[0][0].speaker, topic)})
	}
	return s.String()
}
