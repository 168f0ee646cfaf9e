package podcast

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/judge"
)

// chooseByRule measures each of two texts alone, and picks the one with the higher level.
func chooseByRule(blocks map[string]string, asked map[string]gjson.Result) (string, bool) {
	type choice struct {
		Quote  string `json:"quote"`
		Reason string `json:"reason"`
		Winner string `json:"winner"`
	}
	first, second := measure(blocks, judge.First, asked), measure(blocks, judge.Second, asked)
	reply := map[string]choice{}
	for name := range asked {
		x, y := first[name], second[name]
		winner := []string{judge.Second, judge.Tie, judge.First}[cmp.Compare(x.Level, y.Level)+1]
		reply[name] = choice{x.Quote, fmt.Sprintf("First: %s Second: %s", x.Reason, y.Reason), winner}
	}
	encoded, err := json.Marshal(reply)
	return string(encoded), err == nil
}
