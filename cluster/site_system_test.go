//go:build system

package cluster

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"lull/catalog"
	"lull/model"
)

const siteAdminToken = "5173ad31-0000-4000-8000-000000000001"

// A campus is a site that runs its own Consul.
type campus struct {
	*site
	dir string
}

func newCampus(t *testing.T, subnet int) *campus {
	t.Parallel()
	c := &campus{site: &site{t: t, subnet: subnet}, dir: must(os.MkdirTemp("", "campus"))}
	t.Cleanup(func() { check(t, os.RemoveAll(c.dir)) })
	addLink(t, fmt.Sprint("site", subnet), c.address(1)+"/24", c.address(2)+"/24", c.address(3)+"/24")
	authority, ca, err := newAuthority(time.Now())
	check(t, err)
	key := must(newKey())
	certificate := must(authority.issue(must(x509.ParseCertificate(ca)), "consul", &key.PublicKey, false, time.Now()))
	for name, text := range map[string][]byte{"ca.pem": certificatePEM(ca), "cert.pem": certificatePEM(certificate), "key.pem": must(keyPEM(key))} {
		check(t, writeSecret(c.file(name), text))
	}
	return c
}

func (c *campus) file(name string) string { return filepath.Join(c.dir, name) }

// runAgent starts the site's Consul on a host, whose first is the server. Each answers by HTTP, HTTPS and a socket.
func (c *campus) runAgent(host int, acl settings) {
	name, address := fmt.Sprint("node", host), c.address(host)
	config := settings{
		"node_name": name, "data_dir": c.file(name), "bind_addr": address, "acl": acl, "log_level": "warn",
		"addresses": settings{"http": address + " unix://" + c.file(name+".sock"), "https": address},
		"ports":     settings{"https": 8501, "dns": portOff, "serf_wan": portOff},
		"ca_file":   c.file("ca.pem"), "cert_file": c.file("cert.pem"), "key_file": c.file("key.pem"), "verify_incoming_https": true,
		"disable_update_check": true, "retry_join": []string{c.address(1)}, "retry_interval": "1s",
	}
	if host == 1 {
		config["server"], config["bootstrap"], config["performance"], config["retry_join"] = true, true, settings{"raft_multiplier": 1}, nil
	}
	check(c.t, writeSecret(c.file(name+".json"), must(json.Marshal(config))))
	var log bytes.Buffer
	consul := exec.Command("consul", "agent", "-config-file", c.file(name+".json"))
	consul.Stdout, consul.Stderr, consul.SysProcAttr = &log, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(c.t, consul.Start())
	c.t.Cleanup(func() {
		_, _ = consul.Process.Kill(), consul.Wait()
		if c.t.Failed() {
			c.t.Logf("the log of %s:\n%s", name, &log)
		}
	})
	eventually(c.t, name+" is in the site's catalog", func() bool { return strings.Contains(c.ask(host, "GET", "catalog/nodes", nil), `"`+name+`"`) })
}

func closedACLs() settings {
	return settings{"enabled": true, "default_policy": "deny", "tokens": settings{"master": siteAdminToken, "agent": siteAdminToken}}
}

// ask is the site's admin at work. It gives nothing for a failure.
func (c *campus) ask(host int, method, path string, body any) string {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, fmt.Sprintf("http://%s:8500/v1/%s", c.address(host), path), content))
	request.Header.Set("X-Consul-Token", siteAdminToken)
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return string(must(io.ReadAll(response.Body)))
}

func (c *campus) policy(rules string) []settings {
	name := fmt.Sprintf("%x", newSecret()[:8])
	eventually(c.t, "a policy is made", func() bool { return c.ask(1, "PUT", "acl/policy", settings{"Name": name, "Rules": rules}) != "" })
	return []settings{{"Name": name}}
}

func (c *campus) token(rules string) string {
	var made struct{ SecretID string }
	check(c.t, json.Unmarshal([]byte(c.ask(1, "PUT", "acl/token", settings{"Policies": c.policy(rules)})), &made))
	return made.SecretID
}

func (c *campus) letAnyone(rules string) {
	if c.ask(1, "PUT", "acl/token/00000000-0000-0000-0000-000000000002", settings{"Description": "the site's", "Policies": c.policy(rules)}) == "" {
		c.t.Fatal("cannot change the anonymous token")
	}
}

// member is a computer that fails the test if Lull starts a Consul on it.
func (c *campus) member(name string, host int, server bool, address string) *computer {
	computer := c.computer(name, host)
	computer.env = map[string]string{"CONSUL_HTTP_ADDR": address, "CONSUL_HTTP_TOKEN": c.token(catalog.SitePolicy(fmt.Sprint("node", host), server))}
	computer.before = func(command string) error {
		if strings.Contains(command, "start "+consulUnit) {
			c.t.Errorf("%s ran %q", name, command)
		}
		return nil
	}
	return computer
}

func (c *campus) tryInit(head *computer) error {
	_, err := head.init(c.t.Context(), Setup{Address: c.address(1)}, true)
	return err
}

// own is all of the site's that Lull must leave alone.
func (c *campus) own() string {
	var members []struct {
		Name   string
		Status int
	}
	check(c.t, json.Unmarshal([]byte(c.ask(1, "GET", "agent/members", nil)), &members))
	alive := map[string]int{}
	for _, member := range members {
		alive[member.Name] = member.Status
	}
	return fmt.Sprint(alive, c.ask(1, "GET", "kv/?keys", nil), c.ask(1, "GET", "acl/tokens", nil), c.ask(1, "GET", "acl/policies", nil),
		c.ask(1, "GET", "session/list", nil), c.ask(1, "GET", "agent/services", nil), c.ask(2, "GET", "agent/services", nil))
}

func TestASiteConsulThatIsOpenIsRefused(t *testing.T) {
	for i, acl := range []settings{{"enabled": false}, {"enabled": true, "default_policy": "allow", "tokens": settings{"master": siteAdminToken}}} {
		t.Run(fmt.Sprint(acl["enabled"]), func(t *testing.T) {
			c := newCampus(t, 22+i)
			c.runAgent(1, acl)
			head := c.computer("head", 1)
			head.env = map[string]string{"CONSUL_HTTP_ADDR": c.address(1) + ":8500", "CONSUL_HTTP_TOKEN": siteAdminToken}
			expectError(t, c.tryInit(head), "any user could forge a job as anyone")
			if i > 0 {
				c.letAnyone(`key_prefix "" { policy = "deny" }`)
				head.env["CONSUL_HTTP_TOKEN"] = c.token(catalog.SitePolicy("", true))
				expectError(t, c.tryInit(head), "any user could forge a job as anyone")
			}
			if keys := c.ask(1, "GET", "kv/?keys", nil); strings.Contains(keys, "lull") {
				t.Errorf("it has stored %s", keys)
			}
		})
	}
}

func TestAClusterLivesInTheSitesConsulAndLeavesNoTrace(t *testing.T) {
	c := newCampus(t, 24)
	c.runAgent(1, closedACLs())
	c.runAgent(2, closedACLs())
	c.ask(1, "PUT", "kv/lullaby", "the site's")
	head, spare := c.member("head", 1, true, "unix://"+c.file("node1.sock")), c.member("spare", 1, true, c.address(1)+":8500")
	desk := c.member("desk1", 2, false, "https://"+c.address(2)+":8501")

	c.letAnyone(`key_prefix "" { policy = "read" }`)
	expectError(t, c.tryInit(head), "read every job's script")
	c.letAnyone(`node_prefix "" { policy = "read" }`)
	weak := c.member("head", 1, false, c.address(1)+":8500")
	expectError(t, c.tryInit(weak), `write the key lull-roster; give one with the policy that "lull consul-policy --server" prints`)
	delete(weak.env, "CONSUL_HTTP_TOKEN")
	expectError(t, c.tryInit(weak), "there is no token")
	c.letAnyone(`key_prefix "lull/" { policy = "write" }`)
	expectError(t, c.tryInit(head), "forge a job")
	c.letAnyone(`node_prefix "" { policy = "read" }`)
	before := c.own()

	check(t, c.tryInit(head))
	expectError(t, c.tryInit(spare), "already holds a cluster")
	token := head.token(false)
	expectError(t, desk.joinWith(token, c.address(2)), "TLS with the site's Consul")
	for name, value := range map[string]string{
		"CONSUL_CACERT": c.file("ca.pem"), "CONSUL_CLIENT_CERT": c.file("cert.pem"), "CONSUL_CLIENT_KEY": c.file("key.pem"), "CONSUL_TLS_SERVER_NAME": memberName,
	} {
		desk.env[name] = value
	}
	check(t, desk.joinWith(token, c.address(2)))
	eventually(t, "the doctor is content", func() bool {
		return desk.finding("planner").Result == model.CheckPassed && strings.Contains(desk.finding("consul").Detail, "the site's, at https://")
	})
	job := func() model.JobID {
		return must(desk.catalog().CreateJob(t.Context(), func(model.JobID) model.Job { return model.Job{} }, model.Launch{})).ID
	}
	saved, backup := job(), c.file("backup")
	must(head.backUp(t.Context(), backup))
	later := job()

	// The server is lost, and the records are not.
	restore := func(onto *computer, force bool) (Restored, error) {
		return onto.restore(t.Context(), backup, RestoreOptions{Setup: Setup{Address: c.address(3)}, Force: force})
	}
	_, err := restore(spare, false)
	expectError(t, err, "head is still a server")
	head.stopAgent()
	if !must(restore(spare, false)).Kept {
		t.Error("the records were not kept")
	}
	must(desk.catalog().Job(t.Context(), later))
	desk.awaitServers("spare")
	check(t, head.startAgent())
	head.awaitLeaving()
	_, err = head.catalog().Hosts(t.Context())
	expectError(t, err, "has been removed")
	must(head.leave(t.Context(), Parting{Force: true}))

	// The records are lost too.
	c.ask(1, "DELETE", "kv/lull/?recurse", nil)
	c.ask(1, "DELETE", "kv/lull-roster", nil)
	_, err = restore(spare, true)
	expectError(t, err, `"sudo systemctl stop lull" on desk1`)
	desk.stopAgent()
	must(restore(spare, true))
	must(desk.catalog().Job(t.Context(), saved))
	check(t, desk.startAgent())
	desk.awaitSeenBy(spare, c.address(2))

	check(t, spare.remove("desk1"))
	desk.awaitLeaving()
	if warning := must(desk.leave(t.Context(), Parting{Force: true})); !strings.Contains(warning, "token") || spare.hostNames() != "spare" {
		t.Errorf("the desk was told %q, and the hosts are %s", warning, spare.hostNames())
	}
	check(t, spare.leaveGently())
	eventually(t, "Lull's sessions have ended", func() bool { return !strings.Contains(c.ask(1, "GET", "session/list", nil), "lull") })
	if after := c.own(); after != before {
		t.Errorf("the site had\n%s\nand has\n%s", before, after)
	}
}

func TestAUserWhoTakesTheSitesPortGetsNoToken(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	agent := must(parseAgentAddress(listener.Addr().String(), false))
	for owner, want := range map[int]string{0: "", firstUserID: "held by the user with id 1000"} {
		// A socket belongs to whoever accepts it. The thread ends with the goroutine.
		accepted := make(chan net.Conn, 1)
		go func() {
			runtime.LockOSThread()
			_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, uintptr(owner), 0, 0)
			accepted <- must(listener.Accept())
		}()
		conn, err := agent.dial(t.Context())
		if want == "" {
			check(t, err)
			conn.Close()
		} else {
			expectError(t, err, want)
		}
		(<-accepted).Close()
	}
}
