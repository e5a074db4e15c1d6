package server

import (
	"context"
	"net/http"
	"runtime"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/procfs"

	"lull/api"
)

const metricsPattern = "GET /v1/metrics"

// Gauges are what only this agent knows.
type Gauges func() AgentGauges

// AgentGauges describe a member at one moment.
type AgentGauges struct {
	CertificateExpires time.Time
	// Jobs counts those that have a part here.
	Jobs int
}

func (s *server) metricsRoutes() []route {
	totals := newTotals()
	return []route{{metricsPattern, anyone, api.RequestTime, func(r *http.Request) (any, error) { return s.metrics(r.Context(), totals), nil }}}
}

// metrics answers without the lab's if Consul does not.
func (s *server) metrics(ctx context.Context, totals *totals) stream {
	var m families
	s.addOwnMetrics(&m)
	lab, err := s.readLab(ctx, totals)
	m.gauge("lull_consul_up", "Whether Consul answered this scrape. If not, the metrics of the lab are left out.").add(oneIf(err == nil))
	if err == nil {
		lab.addTo(&m, time.Now())
	}
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", string(expfmt.FmtText))
		for _, family := range m {
			// It refuses a family that is empty, and a caller who has gone cannot be told.
			_, _ = expfmt.MetricFamilyToText(w, family.MetricFamily)
		}
	}
}

func (s *server) addOwnMetrics(m *families) {
	m.gauge("lull_agent_info", "The agent that answered.").add(1, "host", s.Host, "version", s.Version)
	if s.Gauges != nil {
		own := s.Gauges()
		m.gauge("lull_agent_certificate_expiry_timestamp_seconds", "When this member's certificate ends, unless it is renewed.").add(float64(own.CertificateExpires.Unix()))
		m.gauge("lull_agent_jobs", "Jobs that have a part on this host.").add(float64(own.Jobs))
	}
	m.gauge("go_goroutines", "Goroutines of the agent.").add(float64(runtime.NumGoroutine()))
	self, err := procfs.Self()
	if err != nil {
		return
	}
	if stat, err := self.Stat(); err == nil {
		m.gauge("process_resident_memory_bytes", "Resident memory of the agent.").add(float64(stat.ResidentMemory()))
		m.counter("process_cpu_seconds_total", "CPU time of the agent.").add(stat.CPUTime())
		if started, err := stat.StartTime(); err == nil {
			m.gauge("process_start_time_seconds", "When the agent started.").add(started)
		}
	}
}

// families are built anew for each scrape. A registry and its collectors would add to every agent's memory.
type families []family

type family struct{ *dto.MetricFamily }

func (m *families) gauge(name, help string) family { return m.begin(name, help, dto.MetricType_GAUGE) }

func (m *families) counter(name, help string) family {
	return m.begin(name, help, dto.MetricType_COUNTER)
}

func (m *families) begin(name, help string, kind dto.MetricType) family {
	f := family{&dto.MetricFamily{Name: &name, Help: &help, Type: &kind}}
	*m = append(*m, f)
	return f
}

// add takes each label as its name and then its value.
func (f family) add(value float64, labels ...string) {
	metric := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	if f.GetType() == dto.MetricType_COUNTER {
		metric = &dto.Metric{Counter: &dto.Counter{Value: &value}}
	}
	for i := 0; i < len(labels); i += 2 {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: &labels[i], Value: &labels[i+1]})
	}
	f.Metric = append(f.Metric, metric)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
