package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"sync"
	"time"

	"lull/catalog"
)

const canvassTimeout = 5 * time.Second

// A report is a member's copy of the roster.
type report struct {
	// speaker is taken from its certificate, since the address may have passed to another machine.
	speaker catalog.Enrolment
	roster  catalog.Roster
}

// canvass asks at all of the members' addresses at once, and needs no Consul. It hears those whose
// certificates have expired too, as they do while there is no server.
func (m *Member) canvass(ctx context.Context, members []catalog.Enrolment) (reports []report, failures []error) {
	ctx, cancel := context.WithTimeout(ctx, canvassTimeout)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, member := range members {
		asking.Go(func() {
			var speaker catalog.Enrolment
			client := m.clientTrusting(failoverTimeout, func(leaf *x509.Certificate) error {
				speaker = enrolmentOf(leaf)
				speaker.Address = member.Address
				return checkIssued(leaf, m.ca)
			})
			roster, err := ask[catalog.Roster](ctx, client, member.Address, rosterPath, nil)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures = append(failures, err)
			} else {
				reports = append(reports, report{speaker, roster})
			}
		})
	}
	asking.Wait()
	return reports, failures
}

// consulsCertificate fails unless one of the cluster's Consul servers runs at the address.
func (m *Member) consulsCertificate(ctx context.Context, address netip.Addr) (*x509.Certificate, error) {
	// Consul's RPC port takes the first byte for the protocol.
	const switchToTLS = 3
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(address, consulRPCPort).String())
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	if _, err := raw.Write([]byte{switchToTLS}); err != nil {
		return nil, err
	}
	// Certificates name no address, so checkIssued does the verifying.
	conn := tls.Client(raw, &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{*m.certificate.Load()}})
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	leaf := conn.ConnectionState().PeerCertificates[0]
	return leaf, checkIssued(leaf, m.ca)
}
