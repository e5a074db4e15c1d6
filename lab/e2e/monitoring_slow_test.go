//go:build system && slow

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/textproto"
	"regexp"
	"strings"
	"sync"
	"testing"

	"lull/lab"
	"lull/model"
)

func TestMonitoringByPrometheusAsTheManualSays(t *testing.T) {
	s := begin(t)
	unpacked, err := s.lab.Unpack(s.ctx, "prometheus")
	s.must(err)
	server := strings.TrimPrefix(s.newScraper().URLs[0], "https://")
	settings := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(s.fromCheckout("docs/monitoring.md"))[1]
	s.write("prometheus.yml", "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"+strings.Replace(settings, "192.168.1.10:7713", server, 1))
	s.undo("desk1", "rm -r /etc/prometheus")
	s.root("desk1", "mkdir /etc/prometheus; cd "+s.run("pwd")+"; cp prometheus.yml lull.token lull-ca.pem /etc/prometheus")
	s.inBackground(lab.Root, "desk1", "exec "+unpacked+"/usr/bin/prometheus --config.file /etc/prometheus/prometheus.yml --storage.tsdb.path /etc/prometheus/data --web.listen-address 127.0.0.1:9090")
	awaitTrue := func(query string) {
		s.eventually(query, func() error {
			answer, err := s.lab.Run(s.ctx, "desk1", lab.Root, "curl", "-sS", "--data-urlencode", "query="+query, "http://127.0.0.1:9090/api/v1/query")
			if err == nil && !strings.Contains(answer, `"value"`) {
				err = fmt.Errorf("it says %s", answer)
			}
			return err
		})
	}
	awaitTrue(`lull_hosts{state="free"} == 4`)
	s.submit("--", "sleep", "1").awaitState(model.JobDone)
	// An earlier story's scrape may have started the counters.
	grown := func(counter string) string { return fmt.Sprintf("(%s - min_over_time(%[1]s[1h]))", counter) }
	oneDone := grown(`lull_jobs_ended_total{state="done"}`) + " == 1"
	awaitTrue(grown("lull_core_seconds_total") + " >= 1 and on () " + oneDone)
	restart := s.stopConsul()
	awaitTrue(`ALERTS{alertname="LullConsulUnreachable"} and on () up == 1`)
	restart()
	awaitTrue(`lull_hosts{state="free"} == 4 and on () ` + oneDone)
}

// relayMail plays a site's relay, and sends on each message that it gets.
func relayMail(listener net.Listener, messages chan<- string) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		talk := textproto.NewConn(conn)
		for answer := "220 relay"; talk.PrintfLine("%s", answer) == nil; {
			line, err := talk.ReadLine()
			if answer = "250 ok"; err != nil || line == "QUIT" {
				_ = talk.PrintfLine("221 bye")
				break
			} else if line == "DATA" {
				_ = talk.PrintfLine("354 go on")
				message, _ := talk.ReadDotBytes()
				messages <- string(message)
			}
		}
		talk.Close()
	}
}

func TestMonitoringByMailAsTheManualSays(t *testing.T) {
	s := begin(t)
	unpacked, err := s.lab.Unpack(s.ctx, "s-nail")
	s.must(err)
	s.write("job.sh", "exit 3\n")
	recipes := regexp.MustCompile(`(?m)^lull submit .*smtp\.example\.org.*$`).FindAllString(s.fromCheckout("docs/jobs.md"), -1)
	s.equal("recipes", len(recipes), 2)
	messages, relay := make(chan string, 2), make(chan string, 1)
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	serving.Go(func() {
		defer close(relay)
		err := s.lab.AsStranger(func() error {
			// Dialling UDP sends nothing, and gives this machine's address on the lab's network.
			probe, err := net.Dial("udp4", "10.77.0.100:25")
			if err != nil {
				return err
			}
			defer probe.Close()
			address, _, _ := net.SplitHostPort(probe.LocalAddr().String())
			listener, err := net.Listen("tcp4", address+":25")
			if err == nil {
				context.AfterFunc(ctx, func() { listener.Close() })
				relay <- address
				relayMail(listener, messages)
			}
			return err
		})
		if err != nil {
			s.Error(err)
		}
	})
	address, isUp := <-relay
	if !isUp {
		return
	}
	for _, recipe := range recipes {
		j := job{s, s.run("sh", "-c", "PATH=$PATH:"+unpacked+"/usr/bin; "+strings.Replace(recipe, "smtp.example.org", address, 1))}
		j.awaitCommand(model.JobDone, "")
		s.contains(<-messages, "Subject: Job "+j.id+" is failed")
	}
}

func TestMonitoringCommandsThatAreCutOffNeverRunAgain(t *testing.T) {
	s := begin(t)
	stay := tellEnd + "; sleep 1000"
	late := s.submit("--on-end", stay, "--", "true")
	s.awaitFile("ended-"+late.id, "done")
	// The record is made to say that it began long ago.
	s.root(lab.Head, `systemctl stop lull
		token=$(sed -n 's/.*"consul_token": "\(.*\)".*/\1/p' /var/lib/lull/cluster/member.json)
		record() { curl -sf --unix-socket /run/lull-consul/http.sock -H "X-Consul-Token: $token" "http://consul/v1/kv/lull/ended/$(printf %012d `+late.id+`)?$@"; }
		text=$(record raw | sed -E 's/("on_end":\{[^}]*"started":")[0-9]+/\12001/')
		record flags=1 -X PUT --data-binary "$text"
		systemctl start lull`)
	late.awaitCommand(model.JobFailed, "an hour")
	s.awaitNoTrace(lab.Head)

	s.undo(lab.Head, "lull undrain "+lab.Head)
	s.root(lab.Head, "lull drain "+lab.Head)
	s.login(s.lab.Desks()...)
	crashed := s.submit("--hold", "--on-end", stay, "--", "true")
	s.run("lull", "cancel", crashed.id)
	crashed.awaitCommand(model.JobQueued, "desk1: it is in-use")
	s.logout("desk2")
	s.awaitFile("ended-"+crashed.id, "cancelled")
	s.must(s.lab.Crash("desk2"))
	s.must(s.lab.Boot(s.ctx, "desk2"))
	crashed.awaitCommand(model.JobFailed, "cut off")
	s.equal("the commands that ran", s.run("sh", "-c", "cat ended-* | wc -l"), 2)
}
