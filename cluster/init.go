package cluster

import (
	"cmp"
	"context"
	"crypto/x509"
	"net/netip"
	"time"

	"lull/catalog"
)

// Init makes a cluster with this machine as its server, on the site's Consul or on one of its own.
func Init(ctx context.Context, setup Setup, onSite bool) (*Member, error) {
	member, err := thisMachine().init(ctx, setup, onSite)
	return member, cannot("make a cluster", err)
}

func (m machine) init(ctx context.Context, setup Setup, onSite bool) (*Member, error) {
	address, addressErr := givenAddress(setup.Address)
	site, siteErr := m.site(setup, onSite)
	if err := cmp.Or(addressErr, siteErr); err != nil {
		return nil, err
	}
	return m.enrol(ctx, m.checkNoMember, func(name string) (_ *Member, err error) {
		if !address.IsValid() {
			if address, err = mainAddress(); err != nil {
				return nil, err
			}
		}
		if onSite {
			err = site.checkVacant(ctx, name)
		} else {
			err = m.provideConsul(ctx, setup)
		}
		if err != nil {
			return nil, err
		}
		authority, ca, err := newAuthority(time.Now())
		if err != nil {
			return nil, err
		}
		authority.OnSite = onSite
		server, err := m.found(name, address, authority, ca, site)
		if err != nil {
			return nil, err
		}
		if onSite {
			return server, server.settleOnSite(ctx)
		}
		if err := server.startAlone(ctx, server.roster.get()); err != nil {
			return server, err
		}
		return server, server.open(ctx, server.enrolment())
	})
}

func (m machine) provideConsul(ctx context.Context, setup Setup) error {
	program, err := m.obtainConsul(ctx, setup)
	if err != nil {
		return err
	}
	return m.copyConsul(program)
}

// settleOnSite saves the membership first, so that the next attempt can erase what a killed one has stored.
func (m *Member) settleOnSite(ctx context.Context) error {
	if err := m.save(); err != nil {
		return err
	}
	_, err := m.office.admin.UpdateRoster(ctx, func(roster *catalog.Roster) error {
		if len(roster.Members) > 0 {
			return errOccupied
		}
		*roster = m.roster.get()
		return nil
	})
	return err
}

// found makes, with a new key and in memory only, the first server under an authority.
func (m machine) found(name string, address netip.Addr, authority *authority, caDER []byte, site siteAccess) (*Member, error) {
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
	site.applyTo(&stored)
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
