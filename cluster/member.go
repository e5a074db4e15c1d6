// Package cluster makes a machine a member of a cluster, keeps it one, and takes it out again: the
// certificate authority, invitations, revocation, Consul's set-up, mutual TLS, and backups.
//
// The servers are equals. Each holds the authority's key and runs a Consul server, and its agent
// answers those who join, renew and leave. They share the roster through Consul.
package cluster

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"lull/catalog"
	"lull/model"
)

// ErrNotMember means that this machine is in no cluster.
var ErrNotMember = errors.New(`this machine is not a member of a cluster; run "sudo lull join", or "sudo lull init" to make one`)

// A Member is this machine as part of a cluster.
type Member struct {
	Name string
	// Address is where the other members reach this one.
	Address netip.Addr

	machine     machine
	stored      membership
	key         *ecdsa.PrivateKey
	ca          *x509.Certificate
	certificate atomic.Pointer[tls.Certificate]
	roster      *rosterCopy
	client      *http.Client
	// refused is a server's reason for the last check-in's failure, or nil.
	refused atomic.Pointer[refusal]
	// rival is the last address that the roster had for this member, other than its own.
	rival atomic.Pointer[netip.Addr]
	// office is nil unless this is a server.
	office *office
	// suspect is set if this machine may be a copy. It then speaks to no one.
	suspect *suspicion
	// direct is the catalog as consulAccess gives it.
	direct   *catalog.Catalog
	siteGate siteGate
}

// A membership is what never changes while a machine is a member.
type membership struct {
	Format  int        `json:"format"`
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	// FixedAddress is false if the address is to be found anew at each start, as DHCP needs.
	FixedAddress bool   `json:"fixed_address"`
	CA           []byte `json:"ca"`
	ConsulToken  string `json:"consul_token"`
	// Site is set if the cluster's Consul is the site's.
	Site *siteAgent `json:"site_consul,omitempty"`
	// Authority is set only on a server.
	Authority *authority `json:"authority,omitempty"`
}

// Load reads this machine's membership, or returns ErrNotMember. On a copy of a member's disk, it
// gives a member that reaches neither the catalog nor its peers, and says why to whoever tries.
func Load() (*Member, error) { return thisMachine().loadVetted(context.Background()) }

func (m machine) load() (*Member, error) {
	const remedy = `run "sudo lull leave --force" and join again`
	if !m.has(membershipFile) {
		return nil, ErrNotMember
	}
	var stored membership
	var roster storedRoster
	for _, file := range []struct {
		path string
		into any
	}{{m.statePath(membershipFile), &stored}, {m.statePath(rosterFile), &roster}} {
		text, err := os.ReadFile(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is missing; %s", file.path, remedy)
		} else if err != nil {
			return nil, fmt.Errorf("cannot read this machine's membership: %w", err)
		}
		if err := model.DecodeStored(file.path, text, model.Format, file.into, remedy); err != nil {
			return nil, err
		}
	}
	member, err := m.withCredentials(stored, roster.Roster)
	if err != nil {
		return nil, fmt.Errorf("cannot use the key and certificate in %s: %w; %s", m.path(stateDir), err, remedy)
	}
	return member, nil
}

// loadServer is for the commands that only root on a server may run.
func (m machine) loadServer(ctx context.Context) (*Member, error) {
	if err := RequireRoot(); err != nil {
		return nil, err
	}
	member, err := m.loadVetted(ctx)
	switch {
	case err != nil:
		return nil, err
	case member.suspect != nil:
		return nil, member.suspect
	case !member.isServer():
		return nil, fmt.Errorf("only a server can; run it on %s", strings.Join(namesOf(member.otherServers()), " or "))
	case m.has(unfinishedFile):
		return nil, errors.New("an init, join or restore has not finished on this machine; run it again")
	}
	return member, nil
}

func (m machine) withCredentials(stored membership, roster catalog.Roster) (*Member, error) {
	pair, err := tls.LoadX509KeyPair(m.statePath(certificateFile), m.statePath(keyFile))
	if err != nil {
		return nil, err
	}
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.New("the key is not ECDSA")
	}
	return m.member(stored, key, pair.Certificate[0], roster)
}

// member writes nothing.
func (m machine) member(stored membership, key *ecdsa.PrivateKey, certificate []byte, roster catalog.Roster) (member *Member, err error) {
	member = &Member{Name: stored.Name, Address: stored.Address, machine: m, stored: stored, key: key, roster: newRosterCopy(roster)}
	if member.ca, err = x509.ParseCertificate(stored.CA); err != nil {
		return nil, err
	}
	if err := member.present(certificate); err != nil {
		return nil, err
	}
	member.client = member.clientFor(memberName, connectTimeout)
	member.Address = member.currentAddress(member.listedAddress())
	if member.direct, err = catalog.Open(member.consulAccess()); err != nil {
		return nil, err
	}
	if member.isServer() {
		member.office, err = newOffice(member)
	}
	return member, err
}

// save writes the membership last, since it is what makes the machine a member.
func (m *Member) save() error {
	stored := m.stored
	stored.Format = model.Format
	text, textErr := json.MarshalIndent(stored, "", "  ")
	key, keyErr := keyPEM(m.key)
	if err := cmp.Or(textErr, keyErr); err != nil {
		return err
	}
	err := cmp.Or(
		writeSecret(m.machine.statePath(keyFile), key),
		writeSecret(m.machine.statePath(certificateFile), certificatePEM(m.leaf().Raw)),
		m.saveRoster(),
	)
	if err != nil {
		return err
	}
	return writeSecret(m.machine.statePath(membershipFile), text)
}

// Catalog says how this member reaches the catalog.
func (m *Member) Catalog() catalog.Config {
	config := m.consulAccess()
	if m.suspect != nil {
		config.Dial = func(context.Context) (net.Conn, error) { return nil, m.suspect }
	} else if m.onSite() {
		config.Dial = m.dialSite
	}
	return config
}

// OwnsConsul reports whether Lull runs the cluster's Consul, whose servers are then the cluster's.
func (m *Member) OwnsConsul() bool { return !m.onSite() }

// Servers lists the cluster's servers, as this member last knew them.
func (m *Member) Servers() []model.Place {
	var places []model.Place
	for _, server := range m.roster.get().Servers() {
		places = append(places, server.Place())
	}
	return places
}

func (m *Member) isServer() bool { return m.stored.Authority != nil }

func (m *Member) otherServers() []catalog.Enrolment { return without(m.roster.get().Servers(), m.Name) }

// enrolment is what the roster should say of this member.
func (m *Member) enrolment() catalog.Enrolment {
	return catalog.Enrolment{Name: m.Name, Key: keyID(&m.key.PublicKey), Address: m.Address, Server: m.isServer()}
}

func without(members []catalog.Enrolment, name string) []catalog.Enrolment {
	return slices.DeleteFunc(members, func(e catalog.Enrolment) bool { return e.Name == name })
}

func namesOf(members []catalog.Enrolment) []string {
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	return names
}
