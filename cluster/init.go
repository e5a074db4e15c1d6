package cluster

import (
	"context"
	"net/netip"
	"time"

	"lull/catalog"
	"lull/model"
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
	return m.enrol(ctx, func(name string) (*Member, error) {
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
		server, err := m.found(name, address)
		if err != nil {
			return nil, err
		}
		return server, server.startServer(ctx)
	})
}

// found makes a cluster's authority and its first member.
func (m machine) found(name string, address netip.Addr) (*Member, error) {
	key, err := m.key()
	if err != nil {
		return nil, err
	}
	authority, ca, err := newAuthority(time.Now())
	if err != nil {
		return nil, err
	}
	certificate, err := authority.issue(ca, name, &key.PublicKey, memberName, serverName)
	if err != nil {
		return nil, err
	}
	server, err := m.member(membership{
		Name:    name,
		Address: address,
		// Every member will keep this address.
		FixedAddress: true,
		Server:       model.Place{Name: name, Address: address},
		CA:           ca,
		Certificate:  certificate,
		Authority:    authority,
	})
	if err != nil {
		return nil, err
	}
	return server, m.roster().add(server.certificate.Leaf)
}

func (m *Member) startServer(ctx context.Context) error {
	if err := m.startConsul(ctx, m.stored.Authority.GossipKey); err != nil {
		return err
	}
	cat, err := catalog.Open(m.Catalog())
	if err != nil {
		return err
	}
	admin := cat.Admin(m.stored.Authority.ManagementToken)
	// For its first seconds, Consul answers anything about ACLs with an error.
	err = await(ctx, func() (err error) {
		if err := admin.OpenToAnonymous(ctx); err != nil {
			return err
		}
		m.stored.ConsulToken, err = admin.Admit(ctx, m.Name)
		return err
	})
	if err != nil {
		return consulNotUp(err)
	}
	return m.machine.save(m.stored)
}
