package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/transcript"
	"github.com/exp/exp/results/words"
	"github.com/exp/exp/runner/internal/chat"
	"github.com/exp/exp/runner/internal/pyliteral"
	"github.com/exp/exp/runner/score"
)

// An expectedCall is a tool that must be called, with at least these arguments.
type expectedCall struct {
	name      string
	arguments gjson.Result
}

// parseCalls takes a list of names, or of calls. An empty list expects none.
func parseCalls(v gjson.Result) (calls []expectedCall, err error) {
	if text, ok := pyliteral.JSON(v.Str); ok {
		v = gjson.Parse(text)
	}
	if v.Type == gjson.String {
		names, err := splitAtCommas(strings.NewReplacer(";", ",", "|", ",").Replace(v.Str))
		if err != nil || strings.ContainsAny(v.Str, "[{(") {
			return nil, errors.New("the list of tools cannot be read; write it as JSON")
		}
		v = gjson.Parse(string(score.List(names...)))
	}
	// DeepEval's calls have the last three, which say nothing of what is sent.
	known := append([]string{"name", "tool", "function", "id", "type", "description", "reasoning", "output"}, chat.ArgumentKeys...)
	for _, item := range v.Array() {
		name, arguments := chat.ReadCall(item)
		if name = strings.TrimSpace(cmp.Or(name, item.Str)); name == "" {
			return nil, errors.New("each tool is a name, or {name: NAME, args: {...}}")
		}
		for key := range item.Map() {
			if !slices.Contains(known, key) {
				return nil, fmt.Errorf("%s has the key %q; its arguments go under args", name, key)
			}
		}
		if arguments.Exists() && !arguments.IsObject() {
			return nil, fmt.Errorf("the args of %s must be an object", name)
		}
		calls = append(calls, expectedCall{name, arguments})
	}
	return calls, nil
}

var errNoTranscript = errors.New("no transcript was reported, so the tool calls and steps are not known; a program gives it as messages")

var errUnread = errors.New("the tool calls and steps are not known")

// stepsOf fails unless every turn came with its transcript, and all of that could be read.
func stepsOf(in score.Input) ([]results.Message, error) {
	for _, m := range in.Transcript {
		if m.Unread != "" && !m.Given {
			return nil, fmt.Errorf("%w: a message %s; report it in OpenAI's format", errUnread, m.Unread)
		}
	}
	steps := transcript.Steps(in.Transcript)
	if len(steps) == 0 || slices.ContainsFunc(steps, func(m results.Message) bool { return m.Bare }) {
		return steps, errNoTranscript
	}
	return steps, nil
}

// ofTools makes a check of the arm's calls against those that its value, or else the episode, expects.
func ofTools(spec score.Spec, decide func(want []expectedCall, got []transcript.Call, unknown error) ([]results.Score, error)) (score.Scorer, error) {
	if spec.Value == "" && spec.Field == "" {
		spec.Field = ExpectedTools
	}
	scorer, err := check[[]expectedCall]{
		dimension: holds, parse: parseCalls,
		score: func(_ context.Context, s subject, want []expectedCall) ([]results.Score, error) {
			steps, unknown := stepsOf(s.Input)
			if errors.Is(unknown, errUnread) {
				return nil, unknown
			}
			return decide(want, transcript.Calls(steps...), unknown)
		},
	}.build(spec)
	if spec.Field != "" {
		scorer.Expected = []string{spec.Field} // even with not-, it is no secret to be kept
	}
	return scorer, err
}

func expectedTools(inOrder bool) func(score.Spec) (score.Scorer, error) {
	return func(spec score.Spec) (score.Scorer, error) {
		return ofTools(spec, func(want []expectedCall, got []transcript.Call, unknown error) ([]results.Score, error) {
			if len(want) == 0 {
				return onlyExpected(want, got, unknown)
			}
			for i := range got {
				if spec.Negated && isBroken(got[i]) { // a forbidden tool was called all the same
					got[i].Arguments = "{}"
				}
			}
			faults := unmet(want, got)
			switch {
			case spec.Negated && len(faults) < len(want): // with not-, each call is forbidden
				return yesNo(true, "called "+calledNames(want, got, true)), nil
			case spec.Negated && unknown != nil:
				return nil, unknown
			case faults != nil && unknown != nil:
				faults = append(faults, "no transcript was reported")
			case faults != nil && !spec.Negated:
				if others := calledNames(want, got, false); others != "" {
					faults = append(faults, unexpected(others))
				}
			case faults == nil && inOrder:
				faults = outOfOrder(want, got)
			}
			return yesNo(faults == nil, cmp.Or(strings.Join(faults, "; "), "called every expected tool")), nil
		})
	}
}

func noOtherTools(spec score.Spec) (score.Scorer, error) { return ofTools(spec, onlyExpected) }

func onlyExpected(want []expectedCall, got []transcript.Call, unknown error) ([]results.Score, error) {
	if others := calledNames(want, got, false); others != "" {
		return yesNo(false, unexpected(others)), nil
	}
	return yesNo(true, "called no other tool"), unknown
}

func unexpected(names string) string {
	if strings.Contains(names, ", ") {
		return "called " + names + ", which were not expected"
	}
	return "called " + names + ", which was not expected"
}

// calledNames lists the tools that were called and are, or are not, among the expected ones.
func calledNames(want []expectedCall, got []transcript.Call, expected bool) string {
	var names []string
	for _, call := range got {
		if slices.ContainsFunc(want, func(w expectedCall) bool { return w.name == call.Name }) == expected && !slices.Contains(names, call.Name) {
			names = append(names, call.Name)
		}
	}
	return words.Clip(strings.Join(names, ", "), 300)
}

// unmet gives each expected call a call of its own, as far as any assignment can, and describes the rest.
func unmet(want []expectedCall, got []transcript.Call) (faults []string) {
	serves := map[int]int{} // by call
	var assign func(w int, tried map[int]bool) bool
	assign = func(w int, tried map[int]bool) bool {
		for i, call := range got {
			if tried[i] || !want[w].accepts(call) {
				continue
			}
			tried[i] = true
			if other, taken := serves[i]; !taken || assign(other, tried) {
				serves[i] = w
				return true
			}
		}
		return false
	}
	var left []expectedCall
	for w := range want {
		if !assign(w, map[int]bool{}) {
			left = append(left, want[w])
		}
	}
	for _, w := range left {
		fault := "did not call " + w.name
		for i, call := range got {
			if call.Name != w.name {
				continue
			}
			if _, taken := serves[i]; !taken {
				fault = "called " + w.name + " " + w.difference(call)
				break
			}
			fault = strings.TrimSpace("did not also call " + w.name + " " + words.Clip(w.arguments.Raw, 200))
		}
		faults = append(faults, fault)
	}
	return faults
}

// outOfOrder is nil if the expected calls come in their order, whatever lies between them.
func outOfOrder(want []expectedCall, got []transcript.Call) []string {
	for i, w := range want {
		at := slices.IndexFunc(got, w.accepts)
		if at < 0 {
			return []string{fmt.Sprintf("called %s before %s, and not after it", w.name, want[i-1].name)}
		}
		got = got[at+1:]
	}
	return nil
}

func (w expectedCall) accepts(call transcript.Call) bool {
	return call.Name == w.name && w.difference(call) == ""
}

// isBroken reports arguments that no tool could be given.
func isBroken(call transcript.Call) bool {
	return strings.TrimSpace(call.Arguments) != "" && !validJSON(call.Arguments)
}

// difference says how a call's arguments fall short, and is empty if they do not.
func (w expectedCall) difference(call transcript.Call) string {
	switch {
	case len(w.arguments.Map()) == 0 && !isBroken(call):
		return ""
	case !validJSON(call.Arguments) || !gjson.Parse(call.Arguments).IsObject():
		return "with arguments that are no JSON object"
	}
	return difference("", w.arguments, gjson.Parse(call.Arguments))
}

// difference lets an object have further members at any depth. A list must have the same items in order.
func difference(path string, want, got gjson.Result) string {
	switch {
	case !got.Exists():
		return "without " + path
	case want.IsObject() && got.IsObject():
		wanted, given := want.Map(), got.Map()
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if d := difference(strings.TrimPrefix(path+"."+key, "."), wanted[key], given[key]); d != "" {
				return d
			}
		}
		return ""
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		given := got.Array()
		for i, item := range want.Array() {
			if d := difference(path+"."+strconv.Itoa(i), item, given[i]); d != "" {
				return d
			}
		}
		return ""
	case want.Type == got.Type && want.Type != gjson.JSON && want.Str == got.Str && (want.Type != gjson.Number || sameNumber(want.Raw, got.Raw)):
		return ""
	}
	return fmt.Sprintf("with %s = %s, not %s", path, words.Clip(got.Raw, 80), words.Clip(want.Raw, 80))
}

// sameNumber tells long ids apart, as float64 would not.
func sameNumber(a, b string) bool {
	x, _, errX := big.ParseFloat(a, 10, 256, big.ToNearestEven)
	y, _, errY := big.ParseFloat(b, 10, 256, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

var maxSteps = check[int]{
	dimension: holds,
	parse: func(v gjson.Result) (int, error) {
		n, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
		if err != nil || n < 1 || n != float64(int(n)) {
			return 0, errors.New("the limit must be a whole number above 0")
		}
		return int(n), nil
	},
	score: func(_ context.Context, s subject, limit int) ([]results.Score, error) {
		steps, unknown := stepsOf(s.Input)
		return yesNo(len(steps) <= limit, fmt.Sprintf("took %s, and the limit is %d", words.Plural(len(steps), "step", "steps"), limit)), unknown
	},
}

// stepCount has no good direction, or one more step would fail a gate that nobody set on it.
var stepCount = check[none]{
	dimension: results.Dimension{Better: results.Neither, NonNegative: true},
	score: func(_ context.Context, s subject, _ none) ([]results.Score, error) {
		steps, unknown := stepsOf(s.Input)
		if unknown != nil {
			return nil, nil
		}
		return []results.Score{{Value: float64(len(steps))}}, nil
	},
}

// steps only measures, and so may leave out what it cannot count. With a threshold that would be a pass.
func steps(spec score.Spec) (score.Scorer, error) {
	if spec.Threshold != nil {
		return score.Scorer{}, errors.New("it takes no threshold; use max-steps")
	}
	return stepCount.build(spec)
}
