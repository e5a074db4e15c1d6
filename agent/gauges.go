package agent

import "lull/agent/server"

func (a *agent) gauges() server.Gauges {
	return func() server.AgentGauges {
		return server.AgentGauges{CertificateExpires: a.member.CertificateExpires(), Jobs: len(a.runner.Working())}
	}
}
