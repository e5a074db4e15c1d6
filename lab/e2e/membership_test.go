//go:build system

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/lab"
	"lull/model"
)

const (
	clusterDir    = "/var/lib/lull/cluster"
	listRevisions = "ls /var/lib/lull/roles/revisions"
	// counting shows that a job is never started again, and when it is running.
	counting = "for i in $(seq 99999); do echo $i; sleep 0.1; done"
)

// onEach has root run a script on the hosts at once.
func (s *story) onEach(script string, hosts ...string) {
	s.Helper()
	var running errgroup.Group
	for _, host := range hosts {
		running.Go(func() error {
			_, err := s.lab.Run(s.ctx, host, lab.Root, "sh", "-ec", script)
			return err
		})
	}
	s.must(running.Wait())
}

// awaitSuccess repeats a script as root until it succeeds.
func (s *story) awaitSuccess(host, script string) {
	s.Helper()
	s.must(lab.Poll(s.ctx, patience, func(ctx context.Context) error {
		_, err := s.lab.Run(ctx, host, lab.Root, "sh", "-ec", script)
		return err
	}))
}

// awaitCounting sees a job go on counting, from 1 and without a gap.
func (j job) awaitCounting() {
	j.Helper()
	j.awaitOutput(fmt.Sprintf("\n%d\n", len(strings.Fields(j.output()))+3))
	for i, number := range strings.Fields(j.output()) {
		if number != fmt.Sprint(i+1) {
			j.Fatalf("line %d of the output is %s", i+1, number)
		}
	}
}

// expireCertificate gives a host, and its Consul, the certificate that it would have after months off.
func (s *story) expireCertificate(host string) {
	s.Helper()
	var server struct {
		CA        []byte
		Authority struct{ Key []byte }
	}
	s.must(json.Unmarshal([]byte(s.root(lab.Head, "cat "+clusterDir+"/member.json")), &server))
	keyBlock, _ := pem.Decode(server.Authority.Key)
	leafBlock, _ := pem.Decode([]byte(s.root(host, "cat "+clusterDir+"/cert.pem")))
	key, keyErr := x509.ParseECPrivateKey(keyBlock.Bytes)
	ca, caErr := x509.ParseCertificate(server.CA)
	leaf, leafErr := x509.ParseCertificate(leafBlock.Bytes)
	s.must(errors.Join(keyErr, caErr, leafErr))
	leaf.NotBefore, leaf.NotAfter = time.Now().AddDate(0, -4, 0), time.Now().AddDate(0, -3, 0)
	der, err := x509.CreateCertificate(rand.Reader, leaf, ca, leaf.PublicKey, key)
	s.must(err)
	s.write("expired.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	s.root(host, "tee "+clusterDir+"/cert.pem /var/lib/lull-consul/config/cert.pem <"+s.Path()+"/expired.pem")
}

func TestAnExpiredCertificateIsRenewedAndARemovedDeskIsShutOut(t *testing.T) {
	s := begin(t)
	counter := s.script(counting)
	desk := counter.hosts()[0]
	s.refused(lab.Modeller, lab.Head, "lull remove "+desk, 1, "admins")
	s.refused(lab.Root, lab.Head, "lull remove desk9", 2, "no host")
	s.refused(lab.Root, lab.Head, "lull remove "+desk, 1, "it is up", "--force")
	s.undo(desk, "systemctl start lull")
	s.root(desk, "systemctl stop lull")
	s.refused(lab.Root, lab.Head, "lull remove "+desk, 1, "job "+counter.id, "--force")

	s.expireCertificate(desk)
	s.root(desk, "systemctl restart lull-consul")
	s.awaitSuccess(desk, "curl -s http://127.0.0.1:8500/ui/")
	const consulPID = "systemctl show --property MainPID lull-consul"
	before := s.root(desk, consulPID)
	s.root(desk, "systemctl start lull")
	s.awaitHost(desk, model.HostWorking, "")
	counter.awaitCounting()
	s.equal("Consul's process", s.root(desk, consulPID), before)

	s.root(desk, "cp "+clusterDir+"/*.pem /tmp")
	const ask = "curl -sk --cert /tmp/cert.pem --key /tmp/key.pem -o /dev/null -w '%{http_code}' https://10.77.0.100:7711/"
	s.equal("a member's status", s.root(desk, ask), 404)
	s.root(lab.Head, "lull remove --force "+desk)
	s.equal("a former member's status", s.root(desk, ask), 410)
	s.awaitSuccess(desk, "test ! -e "+clusterDir+"/key.pem; ! systemctl -q is-active lull-leave")
	s.awaitNoTrace(desk)
	s.root(desk, "rm /tmp/*.pem; lull join "+s.root(lab.Head, "lull invite"))
	counter.awaitState(model.JobFailed)
}

func TestAWipedServerIsRestoredUnderARunningJob(t *testing.T) {
	s := beginRollout(t)
	s.push("- {exec: nothing, command: 'true', unless: 'true'}")
	counter := s.script(counting)
	desk, file := counter.hosts()[0], s.Path()+"/backup"
	s.root(lab.Head, "lull backup "+file)
	s.equal("mode", s.root(lab.Head, "stat -c %a "+file), 600)
	history := s.root(lab.Head, "lull roles history --json")

	s.root(lab.Head, "systemctl stop lull lull-consul; rm -r /var/lib/lull /var/lib/lull-consul; systemctl start lull")
	counter.awaitCounting()
	s.root(lab.Head, "head -c -1 "+file+" >"+file+".cut")
	s.refused(lab.Root, lab.Head, "lull restore "+file+".cut", 2, "damaged")
	s.root(lab.Head, "lull restore "+file)
	s.equal("revisions", s.root(lab.Head, "lull roles history --json"), history)
	s.awaitHost(desk, model.HostWorking, "")
	counter.evict(0)
	counter.awaitCounting()
}
