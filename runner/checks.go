package runner

import _ "github.com/exp/exp/runner/checks" // every program that runs experiments has the built-in checks
