package server

// prometheusText is a body in Prometheus's text format.
type prometheusText struct{}

func metricsOperations() []operation {
	return []operation{{
		pattern: metricsPattern, method: "Metrics", summary: "Give metrics for Prometheus", answer: prometheusText{},
		details: "It answers even while Consul is away, with lull_consul_up 0. docs/monitoring.md lists the metrics.",
	}}
}
