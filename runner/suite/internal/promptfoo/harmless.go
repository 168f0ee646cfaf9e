package promptfoo

import (
	"cmp"
	"slices"
	"time"
)

// These keys say where results go, how they are shown, or how fast they are made.
var (
	harmlessKeys = []string{
		"$schema", "description", "tags", "metadata", "outputPath", "sharing", "writeLatestResults", "derivedMetrics",
		"version", "name", "tracing", "assertionTemplates", "definitions",
	}
	harmlessSettings = []string{
		"timeout", "timeoutMs", "responseTimeout", "maxRetries", "maxConcurrency", "delay", "stream", "apiVersion", "keep_alive", "omitDefaults", "isReasoningModel",
	}
	harmlessOptions = []string{
		"cache", "delay", "maxConcurrency", "maxEvalTimeMs", "showProgressBar", "progressBar", "silent", "verbose", "interactiveProviders",
		"description", "tags", "output", "table", "tableCellMaxLength", "write", "share", "noShare", "watch",
	}
)

// readOptions reads evaluateOptions and commandLineOptions. The later one wins.
func (r *reader) readOptions(sections ...node) {
	for _, n := range sections {
		k := r.keys(n, "option", slices.Concat(harmlessOptions, []string{"repeat", "timeoutMs", "generateSuggestions"})...)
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
