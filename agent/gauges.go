package agent

import "lull/agent/server"

func (a *agent) gauges() server.Gauges { return nil }
