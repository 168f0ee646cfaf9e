package otel

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

const captureVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

// The SDK reads the environment itself. These are the parts that it leaves to
// the program, or would get wrong in silence.

func lower(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// setting returns the variable that is in force for traces, and its value.
func setting(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}

// wanted reports whether the environment asks for export that can be done.
func wanted() (bool, error) {
	name, endpoint := setting("ENDPOINT")
	exporters := strings.Split(strings.ReplaceAll(lower("OTEL_TRACES_EXPORTER"), " ", ""), ",")
	if endpoint == "" || lower("OTEL_SDK_DISABLED") == "true" || exporters[0] != "" && !slices.Contains(exporters, "otlp") {
		return false, nil
	}
	// The SDK would send to its default address instead.
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return false, fmt.Errorf("%s must be an http or https URL", name)
	}
	if name, protocol := setting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		return false, fmt.Errorf("%s is %q; exp sends http/protobuf or http/json", name, protocol)
	}
	return true, nil
}

// capturing takes both spellings in use: true, and the modes that name spans.
func capturing() bool {
	return slices.Contains([]string{"true", "span_only", "span_and_event"}, lower(captureVariable))
}

// cause tells why an export failed in words of our own. The SDK's error quotes
// the reply, and a reply may quote a key in any encoding.
func cause(err error) string {
	text := err.Error()
	if status := regexp.MustCompile(`^(?:traces export: )?failed to send to \S+ (\d{3})`).FindStringSubmatch(text); status != nil {
		return "the collector answered HTTP " + status[1]
	}
	for _, known := range [][2]string{
		{"partial success", "the collector rejected part of a batch"},
		{"body: ", "the collector is busy or down"},
		{"refused", "the connection was refused"},
		{"no such host", "the collector's name is unknown"},
		{"certificate", "the collector's certificate was not accepted"},
		{"invalid header", "a header is not valid"},
		{"too large", "a batch is too large"},
		{"timeout", tooSlow},
		{"deadline", tooSlow},
		{"canceled", tooSlow},
	} {
		if strings.Contains(text, known[0]) {
			return known[1]
		}
	}
	return "the collector could not be reached"
}

const tooSlow = "the collector did not take them in time"
