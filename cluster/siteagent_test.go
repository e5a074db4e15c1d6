package cluster

import (
	"os"
	"strings"
	"testing"

	"lull/catalog"
)

func TestTheSitesConsulIsFoundAsItsOwnCommandsFindIt(t *testing.T) {
	m := machine{root: t.TempDir()}
	m.write(t, "token", "\ufefffrom-file\r\n")
	m.write(t, "open", "secret")
	check(t, os.Chmod(m.path("open"), 0o644))
	type env = map[string]string
	resolve := func(options SiteConsul, variables env) (siteAccess, error) {
		return options.resolve(func(name string) string { return variables[name] })
	}
	for _, c := range []struct {
		options SiteConsul
		env     env
		want    string
	}{
		{SiteConsul{}, nil, "http://127.0.0.1:8500  "},
		{SiteConsul{}, env{"CONSUL_HTTP_ADDR": "unix:///run/c.sock", "CONSUL_HTTP_TOKEN": "t", "CONSUL_CACERT": "/ca"}, "unix:///run/c.sock t "},
		{SiteConsul{}, env{"CONSUL_HTTP_ADDR": "localhost:8501", "CONSUL_HTTP_SSL": "true", "CONSUL_CACERT": "/ca"}, "https://localhost:8501  /ca"},
		{SiteConsul{Address: "https://[::1]:1/", TokenFile: m.path("token")}, env{"CONSUL_HTTP_ADDR": "x", "CONSUL_HTTP_TOKEN": "t"}, "https://[::1]:1 from-file "},
	} {
		if got := must(resolve(c.options, c.env)); got.agent.String()+" "+got.token+" "+got.agent.CAFile != c.want {
			t.Errorf("got %+v and %q, want %s", got.agent, got.token, c.want)
		}
	}
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"not the address":  errorOf(resolve(SiteConsul{Address: "consul"}, nil)),
		"chmod 600":        errorOf(resolve(SiteConsul{TokenFile: m.path("open")}, nil)),
		"no such file":     errorOf(resolve(SiteConsul{TokenFile: m.path("missing")}, nil)),
		"https://":         errorOf(resolve(SiteConsul{TLSFiles: catalog.TLSFiles{CAFile: "ca"}}, nil)),
		"SecretID":         errorOf(resolve(SiteConsul{}, env{"CONSUL_HTTP_TOKEN": "AccessorID: a\nSecretID: b"})),
		"pose as Consul":   errorOf(resolve(SiteConsul{}, env{"CONSUL_HTTP_SSL_VERIFY": "false"})),
		"CONSUL_NAMESPACE": errorOf(resolve(SiteConsul{}, env{"CONSUL_NAMESPACE": "lab"})),
		"Consul node":      errorOf(SitePolicy(`a" {}`, false)),
		"--site-consul":    errorOf(m.site(Setup{Site: SiteConsul{Address: "localhost:1"}}, false)),
	} {
		if expectError(t, err, want); !isBadInput(err) {
			t.Errorf("%v is not put down to the input", err)
		}
	}
}

func TestTheManualHasThePolicy(t *testing.T) {
	if policy := must(SitePolicy("", false)); !strings.Contains(string(must(os.ReadFile("../docs/site-consul.md"))), policy) {
		t.Errorf("it lacks:\n%s", policy)
	}
}

func FuzzParseAgentAddress(f *testing.F) {
	for _, text := range []string{"127.0.0.1:8500", "https://[::1]:8501/", "unix:///run/consul.sock", "ftp://x:1"} {
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, useTLS bool) {
		agent, err := parseAgentAddress(text, useTLS)
		if err != nil {
			expectError(t, err, "not the address")
		} else if again, err := parseAgentAddress(agent.String(), false); err != nil || *again != *agent || useTLS && agent.Scheme == "http" {
			t.Fatalf("%q read as %v, then as %v, %v", text, agent, again, err)
		}
	})
}
