package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
)

const (
	consulDir       = "/var/lib/lull-consul"
	consulBinDir    = consulDir + "/bin"
	consulConfigDir = consulDir + "/config"
	consulDataDir   = consulDir + "/data"
	consulProgram   = consulBinDir + "/consul"
	consulSocket    = "/run/lull-consul/http.sock"

	consulConfigFile = consulConfigDir + "/consul.json"
	// consulServersFile has the settings that change with the roster.
	consulServersFile = consulConfigDir + "/servers.json"
	// consulAddressFile sorts after consulConfigFile, so that Consul lets it win.
	consulAddressFile = consulConfigDir + "/listen.json"
	consulCAFile      = consulConfigDir + "/ca.pem"
	consulCertFile    = consulConfigDir + "/cert.pem"
	consulKeyFile     = consulConfigDir + "/key.pem"

	consulRPCPort    = 8300
	consulGossipPort = 8301
	consulUIPort     = 8500
)

// startConsul configures the installed Consul for this member, and starts it.
func (m *Member) startConsul(ctx context.Context, gossipKey string) error {
	version, err := versionOf(ctx, m.machine.path(consulProgram))
	if err != nil {
		return fmt.Errorf("the cluster's Consul is unusable: %w; all members need the server's architecture", err)
	}
	if err := m.checkPorts(); err != nil {
		return err
	}
	if err := m.writeConsulFiles(m.consulConfig(version, gossipKey)); err != nil {
		return err
	}
	return m.machine.systemctl(ctx, "restart", consulUnit)
}

// checkPorts finds at once what would otherwise show only as a Consul that never comes up.
func (m *Member) checkPorts() error {
	endpoints := []string{netip.AddrPortFrom(m.Address, consulGossipPort).String(), "127.0.0.1:" + strconv.Itoa(m.machine.uiPort)}
	if m.isServer() {
		endpoints = append(endpoints, netip.AddrPortFrom(m.Address, consulRPCPort).String())
	}
	for _, endpoint := range endpoints {
		listener, err := net.Listen("tcp", endpoint)
		if err != nil {
			return fmt.Errorf(`the port %s is in use, perhaps by another Consul; stop what "ss -ltnp" shows there, or have the cluster use that Consul with "lull init --site-consul"`, endpoint)
		}
		listener.Close()
	}
	return nil
}

func (m *Member) writeConsulFiles(config settings) error {
	uid, gid, err := m.machine.consulIDs()
	if err != nil {
		return err
	}
	key, keyErr := keyPEM(m.key)
	text, textErr := json.MarshalIndent(config, "", "  ")
	dataErr := makeDir(m.machine.path(consulDataDir), 0o700, uid, gid)
	configErr := makeDir(m.machine.path(consulConfigDir), 0o750, 0, gid)
	if err := cmp.Or(keyErr, textErr, dataErr, configErr); err != nil {
		return err
	}
	err = cmp.Or(
		m.machine.writeConsulFile(consulCAFile, certificatePEM(m.stored.CA)),
		m.machine.writeConsulFile(consulCertFile, certificatePEM(m.leaf().Raw)),
		m.machine.writeConsulFile(consulKeyFile, key),
		m.machine.writeConsulFile(consulAddressFile, m.consulAddress()),
		m.writeConsulServers(),
	)
	if err != nil {
		return err
	}
	// The configuration comes last, since the unit starts once it exists.
	return m.machine.writeConsulFile(consulConfigFile, text)
}

// writeConsulServers is for Consul's next start. One that runs learns of servers by gossip.
func (m *Member) writeConsulServers() error {
	text, err := json.MarshalIndent(m.consulServers(), "", "  ")
	if err != nil || m.onSite() || holds(m.machine.path(consulServersFile), text) {
		return err
	}
	return m.machine.writeConsulFile(consulServersFile, text)
}

// writeConsulFile never leaves a file that Consul cannot read, even for a moment.
func (m machine) writeConsulFile(name string, data []byte) error {
	_, gid, err := m.consulIDs()
	if err != nil {
		return err
	}
	path := m.path(name)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o640))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Chown(0, gid)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (m machine) consulIDs() (uid, gid int, err error) {
	account, err := m.consulUser()
	if err != nil {
		return 0, 0, fmt.Errorf("%w; install Lull from its Debian package, which makes that user", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return uid, gid, cmp.Or(uidErr, gidErr)
}
