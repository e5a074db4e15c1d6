package agent

import "context"

func (a *agent) runEndCommands(context.Context) {}
