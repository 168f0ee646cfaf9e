package promptfoo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/internal/program"
	"github.com/exp/exp/runner/internal/script"
	"github.com/exp/exp/runner/score"
	"github.com/exp/exp/runner/suite/internal/golden"
)

const (
	beforeAll = "beforeAll"
	afterAll  = "afterAll"
)

// An extender is an extension: a function that is called before and after a run.
type extender struct {
	*function
	at string
	// only is set if the function has a hook's name, and so is for that one.
	only string
}

var (
	hookName = regexp.MustCompile(`\b(before|after)(All|Each)\b`)
	// sharesState finds what promptfoo's other scripts would see, since it runs all JavaScript in one process.
	sharesState = regexp.MustCompile(`\b(process\.env|global|globalThis)(\.\w+|\[[^\]]+\])\s*(\|\||\?\?)?=[^=]`)
	commentLine = regexp.MustCompile(`(?m)^\s*(//|/?\*|#).*`)
)

// readExtensions refuses hooks around each test: trials overlap, are cached, and may be scored much later.
func (r *reader) readExtensions(listed node) {
	for _, n := range listed.items() {
		if script.Of(n.text()) == nil {
			r.Add(n.at(), "an extension is file://PATH:NAME, of JavaScript or Python")
			continue
		}
		e := extender{function: r.function(n.at(), nil, n.text(), hooking), at: n.at()}
		if e.function == nil {
			continue
		}
		e.Timeout = cmp.Or(r.timeout, program.DefaultTimeout)
		source := commentLine.ReplaceAllString(r.read(e.at, e.Path), "")
		hooks := hookName.FindAllString(source, -1)
		if name := n.text()[strings.LastIndex(n.text(), ":")+1:]; hookName.FindString(name) == name {
			e.only, hooks = name, []string{name}
		}
		switch {
		case hooks == nil || slices.ContainsFunc(hooks, func(hook string) bool { return strings.HasSuffix(hook, "Each") }):
			r.Add(e.at, "an extension is supported if its file has beforeAll or afterAll, and neither beforeEach nor afterEach")
		case slices.Contains(hooks, beforeAll) && sharesState.MatchString(source):
			r.Add(e.at, "an extension that sets a global or process.env is not supported: other scripts would not see it")
		}
		if r.dry && slices.Contains(hooks, beforeAll) {
			r.warn("beforeAll may add or change tests, and a dry run executes no script.")
			r.guessed = true
		}
		r.extensions = append(r.extensions, e)
	}
}

// callHook gives each extension what the one before has left, and returns the last of that.
func (r *reader) callHook(ctx context.Context, hook string, about score.Value) (score.Value, error) {
	for _, e := range r.extensions {
		args := [][]byte{[]byte(score.Text(hook)), []byte(about)}
		if e.only == hook {
			args = [][]byte{[]byte(about), []byte(members{"hookName": score.Text(hook)}.json())}
		} else if e.only != "" {
			continue
		}
		result, err := e.Call(ctx, args...)
		if err != nil {
			return about, fmt.Errorf("%s of %s: %s", hook, e.source, mask.Environment(err.Error()))
		}
		if printed := strings.TrimSpace(result.Get("printed").Str); printed != "" {
			r.tell(mask.Environment(printed))
		}
		if suite := result.Get("[returned.suite,context.suite].0"); hook == beforeAll && suite.IsObject() {
			about = members{"suite": score.Value(suite.Raw)}.json()
		}
	}
	return about, nil
}

// canonical gives a value one spelling, whichever language wrote it.
func canonical(raw string) string {
	var v any
	_ = json.Unmarshal([]byte(raw), &v) // what is absent is null
	text, _ := json.Marshal(v)
	return string(text)
}

// forHook is a test as it was written. One from a table is spelt out.
func (r *reader) forHook(t test) score.Value {
	spelt := members{"description": optionalText(t.description), "vars": members(t.vars).json(), "metadata": members(t.metadata).json(),
		"assert": describe(t.assertions), "threshold": optionalNumber(t.threshold),
		"options": members{"prefix": optionalText(t.prefix), "suffix": optionalText(t.suffix)}.json()}
	written := membersOf(r.value(t.written))
	delete(written, "vars") // which may be a file's name
	return merged(spelt, written).json()
}

// prepared lets beforeAll change the tests, and the default one.
func (r *reader) prepared(base test, tests []test) (test, []test) {
	if r.extensions == nil || r.dry || r.Err() != nil {
		return base, tests
	}
	known := map[string][]test{}
	var listed, prompts []score.Value
	for _, t := range tests {
		listed = append(listed, r.forHook(t))
		key := canonical(string(listed[len(listed)-1]))
		known[key] = append(known[key], t)
	}
	for _, p := range r.prompts {
		prompts = append(prompts, members{"raw": score.Text(p.text), "label": score.Text(cmp.Or(p.label, p.text))}.json())
	}
	before := members{"description": r.value(r.keys(r.root, "")["description"]), "prompts": listOf(prompts), "tests": listOf(listed), "defaultTest": r.forHook(base)}
	at := r.extensions[0].at
	about, err := r.callHook(context.Background(), beforeAll, members{"suite": before.json()}.json())
	if err != nil {
		r.Add(at, "%v", err)
	}
	r.hooked = score.Value(gjson.Get(string(about), "suite").Raw)
	after := membersOf(r.hooked)
	reread := func(raw string) test {
		n := r.parse(at, r.path, raw)
		if n.Node != nil {
			moveTo(n.Node, r.root.Line)
		}
		return r.test(n)
	}
	for name := range merged(before, after) {
		switch {
		case name == "tests", name == "description", canonical(string(before[name])) == canonical(string(after[name])):
		case name == "defaultTest":
			base = reread(string(after[name]))
		default:
			r.Add(at, "beforeAll changes the suite's %s; it may change only tests and defaultTest", name)
		}
	}
	tests = nil
	for _, item := range gjson.Parse(string(after["tests"])).Array() {
		if key := canonical(item.Raw); len(known[key]) > 0 {
			tests, known[key] = append(tests, known[key][0]), known[key][1:]
		} else {
			tests = append(tests, reread(item.Raw))
		}
	}
	return base, tests
}

// finish gives afterAll a result for each trial that ended.
func (r *reader) finish(ctx context.Context, a *results.Archive) error {
	cases := map[string]*golden.Case{}
	for i, c := range r.suite.Cases {
		cases[c.ID] = &r.suite.Cases[i]
	}
	var all []score.Value
	for t, err := range a.LatestTrials(nil) {
		if err != nil {
			return err
		}
		target := slices.IndexFunc(a.Manifest.Arms, func(arm results.Arm) bool { return arm.Name == t.Arm })
		if t.Unfinished == "" && t.Untested != results.Skipped {
			all = append(all, r.columns[target].result(cases[t.Episode], t, target))
		}
	}
	_, err := r.callHook(ctx, afterAll, members{"results": listOf(all), "suite": r.hooked, "config": r.value(r.root), "evalId": score.Text(a.Manifest.ID)}.json())
	return err
}

// result has the main members of promptfoo's. Its score is 1 for a pass, and otherwise 0.
func (a asker) result(c *golden.Case, t *results.Trial, target int) score.Value {
	passed, reason, named := t.Failure == "" && c.Unchecked, t.Failure, members{}
	for _, scoring := range t.Scorings {
		reason = cmp.Or(reason, scoring.Error)
		for _, s := range scoring.Scores {
			if s.Dimension == results.Overall {
				passed, reason = s.Value == 1, s.Reason
			} else {
				named[s.Dimension] = optionalNumber(&s.Value)
			}
		}
	}
	got := a.answer(score.Input{Output: t.Output, Transcript: t.Transcript})
	got.response["output"] = got.provided
	pass, grade := score.Value(fmt.Sprint(passed)), optionalNumber(new(oneIf(passed)))
	test := merged(membersOf(c.Get(testField)), members{"vars": c.Get("vars")})
	result := members{
		"success": pass, "score": grade, "namedScores": named.json(), "gradingResult": members{"pass": pass, "score": grade, "reason": score.Text(reason)}.json(),
		"response": got.response.json(), "vars": c.Get("vars"), "testCase": test.json(), "metadata": merged(membersOf(test["metadata"]), membersOf(got.response["metadata"])).json(),
		"provider": a.about().json(), "promptIdx": score.Value(fmt.Sprint(target)), "latencyMs": optionalNumber(&t.Millis), "cost": optionalNumber(new(t.Paid())),
		"prompt": members{"raw": cmp.Or(optionalText(got.made), c.Get(field(echo, a.index))), "label": score.Text(cmp.Or(a.prompt.label, a.prompt.text))}.json(),
	}
	if !passed {
		result["error"] = score.Text(reason)
	}
	return result.json()
}
