package cluster

import (
	"context"

	"lull/model"
)

// Join makes this machine a member of the cluster that made the token. If address is empty, the
// machine is known by whichever of its addresses leads to the server.
func Join(ctx context.Context, token, address string) (*Member, error) {
	member, err := thisMachine().join(ctx, token, address)
	return member, cannot("join", err)
}

func (m machine) join(ctx context.Context, token, addressText string) (*Member, error) {
	invited, err := parseToken(token)
	if err != nil {
		return nil, err
	}
	address, err := givenAddress(addressText)
	if err != nil {
		return nil, err
	}
	return m.enrol(ctx, func(name string) (*Member, error) {
		stored := membership{Name: name, Address: address, FixedAddress: address.IsValid()}
		if !stored.FixedAddress {
			if stored.Address, err = addressTowards(invited.server()); err != nil {
				return nil, err
			}
		}
		key, err := m.key()
		if err != nil {
			return nil, err
		}
		granted, err := apply(ctx, invited, name, key)
		if err != nil {
			return nil, err
		}
		stored.Server = model.Place{Name: granted.ServerName, Address: invited.server()}
		stored.CA, stored.Certificate, stored.ConsulToken = granted.CA, granted.Certificate, granted.ConsulToken
		member, err := m.member(stored)
		if err != nil {
			return nil, err
		}
		return member, member.startClient(ctx, granted)
	})
}

func (m *Member) startClient(ctx context.Context, granted grant) error {
	if err := m.fetchConsul(ctx, granted.ConsulHash); err != nil {
		return err
	}
	if err := m.startConsul(ctx, granted.GossipKey); err != nil {
		return err
	}
	return m.machine.save(m.stored)
}
