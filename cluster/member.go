// Package cluster makes a machine a member of a cluster and takes it out again: the certificate
// authority, invitations, Consul's set-up, and mutual TLS between members.
//
// The machine on which Init ran is the cluster's server. It holds the authority's key and runs
// the Consul server, and its agent answers those who join and leave.
package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"os"

	"lull/catalog"
	"lull/model"
)

// ErrNotMember means that this machine is in no cluster.
var ErrNotMember = errors.New(`this machine is not a member of a cluster; run "sudo lull join TOKEN", or "sudo lull init" to make one`)

// A Member is this machine as part of a cluster.
type Member struct {
	Name string
	// Address is where the other members reach this one.
	Address netip.Addr

	machine     machine
	stored      membership
	certificate tls.Certificate
	roots       *x509.CertPool
	client      *http.Client
}

// A membership is what a member keeps on disk, besides its key.
type membership struct {
	Format  int        `json:"format"`
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	// FixedAddress is false if the address is to be found anew at each start, as DHCP needs.
	FixedAddress bool        `json:"fixed_address"`
	Server       model.Place `json:"server"`
	CA           []byte      `json:"ca"`
	Certificate  []byte      `json:"certificate"`
	ConsulToken  string      `json:"consul_token"`
	// Authority is set only on the server.
	Authority *authority `json:"authority,omitempty"`
}

// Load reads this machine's membership, or returns ErrNotMember.
func Load() (*Member, error) { return thisMachine().load() }

func (m machine) load() (*Member, error) {
	path := m.statePath(membershipFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotMember
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read this machine's membership: %w", err)
	}
	var stored membership
	err = json.Unmarshal(data, &stored)
	if stored.Format > model.Format {
		return nil, fmt.Errorf("cannot read %s: it has format %d and this release knows up to %d; upgrade Lull", path, stored.Format, model.Format)
	}
	var member *Member
	if err == nil {
		member, err = m.member(stored)
	}
	if err != nil {
		return nil, fmt.Errorf(`cannot read %s: %w; restore it, or run "sudo lull leave --force" and join again`, path, err)
	}
	return member, nil
}

func (m machine) member(stored membership) (*Member, error) {
	key, err := os.ReadFile(m.statePath(keyFile))
	if err != nil {
		return nil, err
	}
	// The chain includes the CA, from which a joining machine learns it.
	chain := append(certificatePEM(stored.Certificate), certificatePEM(stored.CA)...)
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	ca, err := x509.ParseCertificate(stored.CA)
	if err != nil {
		return nil, err
	}
	member := &Member{Name: stored.Name, Address: stored.Address, machine: m, stored: stored, certificate: certificate, roots: poolOf(ca)}
	member.client = member.clientFor(memberName)
	if !stored.FixedAddress {
		// With no route yet, as early in a boot, the last known address is the best guess.
		if address, err := addressTowards(stored.Server.Address); err == nil {
			member.Address = address
		}
	}
	return member, nil
}

func (m machine) save(stored membership) error {
	stored.Format = model.Format
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	return writeSecret(m.statePath(membershipFile), data)
}

// Catalog says how this member reaches the catalog.
func (m *Member) Catalog() catalog.Config {
	return catalog.Config{Socket: m.machine.path(consulSocket), Token: m.stored.ConsulToken, Node: m.Name}
}

// Server is the machine on which "lull init" ran.
func (m *Member) Server() model.Place { return m.stored.Server }

func (m *Member) isServer() bool { return m.stored.Authority != nil }
