package agent

import (
	"context"

	"lull/agent/planner"
)

func (a *agent) mindPower(context.Context, <-chan planner.Demand) {}
