package cluster

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"errors"
	"net/netip"
	"os"
	"slices"
)

// Join makes this machine a member of the cluster that made the token, and a server if both say
// so. Without an address, the machine is known by whichever of its addresses leads to the servers.
func Join(ctx context.Context, token string, setup Setup, asServer bool) (*Member, error) {
	member, err := thisMachine().join(ctx, token, setup, asServer)
	return member, cannot("join", err)
}

func (m machine) join(ctx context.Context, token string, setup Setup, asServer bool) (*Member, error) {
	invited, err := parseToken(token)
	switch {
	case err != nil:
		return nil, err
	case asServer && !invited.Pass.Server:
		return nil, badInput(`that token is not for a server; get one with "sudo lull invite --server"`)
	case !asServer && invited.Pass.Server:
		return nil, badInput(`that token is for a server; add --server, or get another with "sudo lull invite"`)
	}
	address, addressErr := givenAddress(setup.Address)
	site, siteErr := m.site(setup, invited.OnSite)
	if err := cmp.Or(addressErr, siteErr); err != nil {
		return nil, err
	}
	return m.enrol(ctx, func() error { return m.checkMayJoin(ctx) }, func(name string) (*Member, error) {
		if invited.OnSite {
			if err := site.checkHolds(ctx, invited, name); err != nil {
				return nil, err
			}
		}
		stored := membership{Name: name, Address: address, FixedAddress: address.IsValid() || asServer}
		if !address.IsValid() {
			if stored.Address, err = addressTowards(invited.addresses()[0]); err != nil {
				return nil, err
			}
		}
		key, granted, err := m.apply(ctx, invited, stored)
		if err != nil {
			return nil, err
		}
		stored.CA, stored.ConsulToken, stored.Authority = granted.CA, granted.ConsulToken, granted.Authority
		site.applyTo(&stored)
		member, err := m.member(stored, key, granted.Certificate, granted.Roster)
		if err != nil {
			return nil, err
		}
		return member, member.start(ctx, granted)
	})
}

// apply goes on with a new key if the one that an earlier attempt left has been revoked.
func (m machine) apply(ctx context.Context, invited invitation, as membership) (key *ecdsa.PrivateKey, granted grant, err error) {
	for range 2 {
		if key, err = m.key(); err != nil {
			break
		}
		if granted, err = apply(ctx, invited, as.Name, as.Address, key); !isRemoved(err) {
			break
		}
		if err := os.Remove(m.statePath(keyFile)); err != nil {
			return nil, granted, err
		}
	}
	return key, granted, err
}

// apply asks the invitation's servers to admit a machine.
func apply(ctx context.Context, invited invitation, name string, address netip.Addr, key *ecdsa.PrivateKey) (grant, error) {
	csr, err := signingRequest(name, key)
	if err != nil {
		return grant{}, err
	}
	return askAny[grant](ctx, pinnedClient(invited), invited.addresses(), joinPath, application{Pass: invited.Pass, CSR: csr, Address: address})
}

func (m *Member) start(ctx context.Context, granted grant) error {
	if m.onSite() {
		return m.save()
	}
	if err := m.fetchConsul(ctx, granted.ConsulHash); err != nil {
		return err
	}
	if err := m.startConsul(ctx, granted.GossipKey); err != nil {
		return err
	}
	if err := m.save(); err != nil || !m.isServer() {
		return err
	}
	// Until it has a vote, the cluster does not survive the loss of another.
	return await(ctx, func() error {
		voters, err := m.office.admin.Voters(ctx)
		if err != nil {
			return consulNotUp(err)
		}
		if !slices.Contains(voters, m.Name) {
			return errors.New(`this server has got no vote in Consul; see "journalctl -u lull-consul" here and on the other servers`)
		}
		return nil
	})
}

// fetchConsul installs the servers' own Consul, so that a cluster runs one version throughout.
func (m *Member) fetchConsul(ctx context.Context, hash string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	return withAny(addressesOf(m.otherServers()), func(server netip.Addr) error {
		program, err := request(ctx, m.clientFor(serverName, failoverTimeout), server, consulPath, nil)
		if err != nil {
			return err
		}
		defer program.Close()
		return m.machine.installConsul(program, hash)
	})
}
