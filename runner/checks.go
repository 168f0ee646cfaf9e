package runner

// Every program that runs experiments has the built-in types of check.
import _ "github.com/exp/exp/runner/checks"
