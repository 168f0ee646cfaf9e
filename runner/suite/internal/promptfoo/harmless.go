package promptfoo

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// These keys say where results go, how they are shown, or how fast they are made.
var (
	harmlessKeys = []string{
		"$schema", "description", "tags", "metadata", "outputPath", "sharing", "writeLatestResults", "derivedMetrics",
		"tracing", "assertionTemplates", "definitions",
	}
	harmlessSettings = []string{
		"timeout", "timeoutMs", "responseTimeout", "maxRetries", "maxConcurrency", "delay", "stream", "apiVersion", "keep_alive", "omitDefaults", "isReasoningModel",
		"num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap", "organization",
	}
	harmlessOptions = []string{
		"cache", "delay", "maxConcurrency", "maxEvalTimeMs", "showProgressBar", "progressBar", "silent", "verbose", "interactiveProviders",
		"description", "tags", "output", "table", "tableCellMaxLength", "write", "share", "noShare", "watch",
	}
)

// unsupportedFlags choose or change the tests.
var unsupportedFlags = []string{
	"prompts", "providers", "vars", "var", "assertions", "modelOutputs", "promptPrefix", "promptSuffix", "extension", "filterErrorsOnly", "filterFailing", "filterFailingOnly",
	"filterFirstN", "filterMetadata", "filterPattern", "filterPrompts", "filterProviders", "filterRange", "filterSample", "filterTargets",
}

// readOptions reads evaluateOptions and commandLineOptions. The later one wins.
func (r *reader) readOptions(sections ...node) {
	for _, n := range sections {
		k := r.lenient(n, "option", unsupportedFlags, slices.Concat(harmlessOptions, []string{"repeat", "timeoutMs", "generateSuggestions", "grader", "envPath"})...)
		if k["envPath"].Node != nil {
			r.notice("envPath is not read; set its variables in the environment.")
		}
		r.onlyOff(k, "generateSuggestions")
		if repeats := scalar[int](r, k["repeat"], "a whole number"); repeats != nil {
			if r.suite.Repeats = *repeats; *repeats < 1 || *repeats > maxRepeats {
				r.Add(k["repeat"].at(), "repeat must be from 1 to %d", maxRepeats)
			}
		}
		if millis := scalar[int](r, k["timeoutMs"], "a whole number"); millis != nil {
			r.timeout = time.Duration(max(*millis, 0)) * time.Millisecond
		}
	}
}

// onlyOff accepts a switch that is off.
func (r *reader) onlyOff(k map[string]node, key string) {
	if *cmp.Or(scalar[bool](r, k[key], "true or false"), new(false)) {
		r.Add(k[key].at(), "%s is supported only when it is false", key)
	}
}

// checkLike matches the name of a key that was surely meant to check something.
var checkLike = regexp.MustCompile(`(?i)^_*(as+ert|expect|checks?$|rubric|criteria|must_|default_?test|test_?cases?$|tests?$)`)

// lenient is keys for a mapping of which all is known that promptfoo reads: the known keys, and the unsupported ones.
// Any other changes no result there, and the run says so. One that was meant to check something is refused.
func (r *reader) lenient(n node, what string, unsupported []string, known ...string) map[string]node {
	written := r.keys(n.ifMapping(), "")
	for key, value := range written {
		// Beside a test's own assertions, what is expected is a note for people.
		isNote := written["assert"].Node != nil && strings.HasPrefix(key, "expected")
		if slices.Contains(known, key) || slices.Contains(unsupported, key) || checkLike.MatchString(key) && !isNote || key == "$ref" {
			continue
		}
		held := gjson.Parse(string(r.value(value)))
		if !isType(strings.TrimPrefix(held.Get("0.type").Str, "not-")) && !holdsAssertions(held) {
			known = append(slices.Clip(known), key)
			r.notice("promptfoo ignores the %s %q, and so does exp.", what, key)
		}
	}
	return r.keys(n, what, known...)
}
