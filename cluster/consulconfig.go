package cluster

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// settings are Consul's configuration, or a stanza of it. Consul refuses a key that it does not
// know, so each version gets the keys of its time.
type settings = map[string]any

// The versions of Consul that renamed a setting, or added one that needs changing.
const (
	uiStanzaSince        = consulVersion(1_09)
	managementTokenSince = consulVersion(1_11)
	tlsStanzaSince       = consulVersion(1_12)
	peeringSince         = consulVersion(1_14)
	rejoinAgeSince       = consulVersion(1_16)
)

const (
	portOff = -1
	// rememberedFor outlasts a summer holiday. By default Consul drops a machine that has been off for three days.
	rememberedFor = "2400h"
)

func (m *Member) consulConfig(version consulVersion, gossipKey string) settings {
	ports := settings{"http": m.machine.uiPort, "dns": portOff, "grpc": portOff, "serf_wan": portOff}
	config := settings{
		"datacenter":         datacenter,
		"primary_datacenter": datacenter,
		"node_name":          m.Name,
		"node_id":            m.nodeID(m.Name),
		"data_dir":           m.machine.path(consulDataDir),
		"log_level":          "warn",

		"addresses":    settings{"http": "unix://" + m.machine.path(consulSocket) + " 127.0.0.1"},
		"unix_sockets": settings{"mode": "0600"},
		"ports":        ports,
		// Each job that someone waits for is a connection, and all come from the agent.
		"limits": settings{"http_max_conns_per_client": 4096},

		"encrypt":                    gossipKey,
		"acl":                        settings{"enabled": true, "default_policy": "deny", "tokens": m.consulTokens(version)},
		"connect":                    settings{"enabled": false},
		"disable_remote_exec":        true,
		"enable_script_checks":       false,
		"enable_local_script_checks": false,
		"disable_update_check":       true,
		"disable_coordinates":        true,

		"retry_interval": "3s",
		// A machine that is switched off stays in the UI, as down.
		"leave_on_terminate": false,
		// Otherwise a new reason under the same status would reach the UI minutes late.
		"check_update_interval": "0s",
	}
	maps.Copy(config, m.consulRole(version))
	maps.Copy(config, m.consulTLS(version))
	if version >= uiStanzaSince {
		config["ui_config"] = settings{"enabled": true}
	} else {
		config["ui"] = true
	}
	if version >= peeringSince {
		config["peering"], ports["grpc_tls"] = settings{"enabled": false}, portOff
	}
	return config
}

// nodeID is not random, or a machine that joins again would find its name reserved for its old self.
func (m *Member) nodeID(name string) string {
	id := sha256.Sum256(slices.Concat(m.stored.CA, []byte(name)))
	return asUUID(id[:])
}

// consulServers lets only a sole server elect itself. One of several that had lost its data would
// otherwise begin a second cluster.
func (m *Member) consulServers() settings {
	var others []string
	for _, server := range m.otherServers() {
		others = append(others, netip.AddrPortFrom(server.Address, consulGossipPort).String())
	}
	config := settings{"retry_join": others}
	if m.isServer() && len(others) == 0 {
		config = settings{"bootstrap_expect": 1}
	}
	if m.isServer() {
		// It is here because a server that is upgraded writes only this file anew.
		config["reconnect_timeout"] = rememberedFor
	}
	return config
}

func (m *Member) consulRole(version consulVersion) settings {
	if !m.isServer() {
		return nil
	}
	role := settings{
		"server":      true,
		"performance": settings{"raft_multiplier": 1, "leave_drain_time": "1s"},
		// A server keeps its vote until an admin removes it, so that Consul and the roster agree.
		"autopilot": settings{"cleanup_dead_servers": false, "server_stabilization_time": "1ms"},
	}
	if version >= rejoinAgeSince {
		// By default a server that was off for a week, as over a holiday, refuses to start.
		role["server_rejoin_age_max"] = fmt.Sprintf("%dh", validYears*365*24)
	}
	return role
}

func (m *Member) consulTokens(version consulVersion) settings {
	if !m.isServer() {
		return settings{"agent": m.stored.ConsulToken}
	}
	// The server starts before any other token can be made.
	token := m.stored.Authority.ManagementToken
	if version >= managementTokenSince {
		return settings{"agent": token, "initial_management": token}
	}
	return settings{"agent": token, "master": token}
}

func (m *Member) consulTLS(version consulVersion) settings {
	common := settings{
		"ca_file":         m.machine.path(consulCAFile),
		"cert_file":       m.machine.path(consulCertFile),
		"key_file":        m.machine.path(consulKeyFile),
		"verify_incoming": true,
		"verify_outgoing": true,
	}
	if version >= tlsStanzaSince {
		return settings{"tls": settings{"defaults": common, "internal_rpc": settings{"verify_server_hostname": true}}}
	}
	common["verify_server_hostname"], common["tls_min_version"] = true, "tls12"
	return common
}
