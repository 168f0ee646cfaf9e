// Command exp runs experiments on LLM pipelines.
package main

import (
	"github.com/exp/exp/cmd"
)

func main() { cmd.Main() }
