package cluster

import (
	"context"
	"crypto/x509"
	"net/netip"
	"time"

	"lull/catalog"
)

// Init makes a cluster with this machine as its server. Both arguments may be empty: Consul is
// then the one on PATH, and the address that of the default route.
func Init(ctx context.Context, consulFile, address string) (*Member, error) {
	member, err := thisMachine().init(ctx, consulFile, address)
	return member, cannot("make a cluster", err)
}

func (m machine) init(ctx context.Context, consulFile, addressText string) (*Member, error) {
	address, err := givenAddress(addressText)
	if err != nil {
		return nil, err
	}
	return m.enrol(ctx, m.checkNoMember, func(name string) (*Member, error) {
		program, err := findConsul(ctx, consulFile)
		if err == nil && !address.IsValid() {
			address, err = mainAddress()
		}
		if err != nil {
			return nil, err
		}
		if err := m.copyConsul(program); err != nil {
			return nil, err
		}
		authority, ca, err := newAuthority(time.Now())
		if err != nil {
			return nil, err
		}
		server, err := m.found(name, address, authority, ca)
		if err != nil {
			return nil, err
		}
		if err := server.startAlone(ctx, server.roster.get()); err != nil {
			return server, err
		}
		return server, server.open(ctx, server.enrolment())
	})
}

// found makes, with a new key and in memory only, the first server under an authority.
func (m machine) found(name string, address netip.Addr, authority *authority, caDER []byte) (*Member, error) {
	ca, err := x509.ParseCertificate(caDER)
	if err != nil {
		return nil, err
	}
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	certificate, err := authority.issue(ca, name, &key.PublicKey, true, time.Now())
	if err != nil {
		return nil, err
	}
	self := catalog.Enrolment{Name: name, Key: keyID(&key.PublicKey), Address: address, Server: true}
	stored := membership{Name: name, Address: address, FixedAddress: true, CA: caDER, ConsulToken: authority.consulToken(self.Key), Authority: authority}
	return m.member(stored, key, certificate, catalog.Roster{Members: []catalog.Enrolment{self}})
}

// startAlone starts a Consul that has nothing but the roster, and in which only the management token works.
func (m *Member) startAlone(ctx context.Context, first catalog.Roster) error {
	if err := m.startConsul(ctx, m.stored.Authority.GossipKey); err != nil {
		return err
	}
	// For its first seconds, Consul answers anything about ACLs with an error.
	if err := await(ctx, func() error { return m.office.admin.OpenToAnonymous(ctx) }); err != nil {
		return consulNotUp(err)
	}
	_, err := m.office.admin.UpdateRoster(ctx, func(roster *catalog.Roster) error {
		*roster = first
		return nil
	})
	return err
}

// open lets the first members in, and makes this machine one.
func (m *Member) open(ctx context.Context, members ...catalog.Enrolment) error {
	for _, member := range members {
		roster, err := m.office.admit(ctx, member)
		if err != nil {
			return err
		}
		m.roster.confirm(roster)
	}
	return m.save()
}
