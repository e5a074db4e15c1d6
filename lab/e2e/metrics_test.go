//go:build system

package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"lull/api"
	"lull/lab"
	"lull/lab/supplies"
)

// newScraper leaves a token for metrics and the CA in the story's directory.
func (s *story) newScraper() (made api.NewToken) {
	s.must(json.Unmarshal([]byte(s.root("desk1", "lull token create --metrics --json")), &made))
	s.undo(lab.Head, "lull token revoke "+made.ID)
	s.write("lull.token", made.Token+"\n")
	s.run("sh", "-c", "lull token ca >lull-ca.pem")
	return made
}

func (s *story) fromCheckout(path string) string {
	text, err := os.ReadFile("../../" + path)
	s.must(err)
	return string(text)
}

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	s := begin(t)
	unpacked, err := s.lab.Unpack(s.ctx, supplies.Promtool()...)
	s.must(err)
	promtool, alerts := unpacked+"/usr/bin/promtool", s.fromCheckout("packaging/alerts.yaml")
	s.write("alerts.yaml", alerts)
	s.write("alerts_test.yaml", s.fromCheckout("packaging/alerts_test.yaml"))
	s.run(promtool, "test", "rules", "alerts_test.yaml")

	made := s.newScraper()
	curl := `curl -sS --cacert lull-ca.pem -H "Authorization: Bearer $(cat lull.token)" ` + made.URLs[0]
	s.contains(s.run("sh", "-c", curl+`/v1/jobs -d '{"command": ["true"]}'`), "can only read /v1/metrics")
	s.run("sh", "-ec", curl+"/v1/metrics >metrics; "+promtool+" check metrics <metrics")
	metrics := s.Read("metrics")
	s.contains(metrics, "lull_consul_up 1", "lull_planner_elected 1", `lull_hosts{state="free"} 4`, `lull_host_cores{host="desk1"} 2`)
	for _, name := range regexp.MustCompile(`\b(?:lull|process|go)_\w+`).FindAllString(alerts+s.fromCheckout("docs/monitoring.md"), -1) {
		s.contains(metrics, "# TYPE "+name+" ")
	}
}
