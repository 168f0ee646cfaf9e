package podcast

import "github.com/exp/exp/runner"

func init() { runner.SetExample(runner.Example{Files: Files, StandIn: StandIn{}}) }
