package runner

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// environmentSecrets finds what looks secret in this process's environment,
// which a user's own code may print when it fails.
var environmentSecrets = sync.OnceValue(func() *strings.Replacer {
	name := regexp.MustCompile(`(?i)(^|_)(api_?key|key|token|secret|password|passwd|webhook|pgpassword)(_|$)`)
	password := regexp.MustCompile(`://[^:/\s]*:([^\s]{4,})@`)
	var pairs []string
	for _, setting := range os.Environ() {
		variable, value, _ := strings.Cut(setting, "=")
		if name.MatchString(variable) && len(value) >= 8 {
			pairs = append(pairs, value, "[redacted]")
		} else if m := password.FindStringSubmatch(value); m != nil {
			pairs = append(pairs, m[1], "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
})

// scrub makes an error's message fit for the archive and the screen.
func (b *bench) scrub(message string) string {
	if message == "" {
		return ""
	}
	return environmentSecrets().Replace(b.pool.Redact(message))
}
