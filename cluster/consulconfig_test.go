package cluster

import (
	"strings"
	"testing"
)

func lookUp(config settings, path string) any {
	key, rest, nested := strings.Cut(path, ".")
	if stanza, ok := config[key].(settings); nested && ok {
		return lookUp(stanza, rest)
	} else if nested {
		return nil
	}
	return config[key]
}

func TestEachConsulGetsTheKeysOfItsTime(t *testing.T) {
	server := newServer(t)
	token := server.stored.Authority.ManagementToken
	old := settings{"ui": true, "acl.tokens.master": token, "verify_incoming": true, "verify_outgoing": true, "verify_server_hostname": true}
	current := settings{
		"ui_config.enabled": true, "acl.tokens.initial_management": token, "ports.grpc_tls": -1, "peering.enabled": false,
		"tls.defaults.verify_incoming": true, "tls.defaults.verify_outgoing": true, "tls.internal_rpc.verify_server_hostname": true,
	}
	for _, c := range []struct {
		says       string
		has, lacks settings
	}{
		{"Consul v1.7.3\nProtocol 2 spoken by default", old, current},
		{"Consul v1.8.7", old, current},
		{"Consul v1.21.5+ent", current, old},
		{"Consul v2.0.0", current, old},
	} {
		config := server.consulConfig(must(parseVersion(c.says)), "key")
		for path, want := range c.has {
			if got := lookUp(config, path); got != want {
				t.Errorf("%.14s: %s is %v, want %v", c.says, path, got, want)
			}
		}
		for path := range c.lacks {
			if lookUp(config, path) != nil {
				t.Errorf("%.14s: %s is set", c.says, path)
			}
		}
	}
	_, err := parseVersion("Consul v1.5.2")
	expectError(t, err, "1.7 or later")
}
