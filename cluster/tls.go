package cluster

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	connectTimeout = 5 * time.Second
	// failoverTimeout is for connecting where another machine can be tried instead.
	failoverTimeout = 2 * time.Second
	// silenceLimit ends a connection to a machine that has lost its power. TCP alone takes a quarter of an hour.
	silenceLimit    = 20 * time.Second
	idleConnections = 8
)

var (
	errOtherCluster = errors.New("it does not belong to the cluster")
	errNotPinned    = errors.New("it is not one of the servers that the token names")
	errClock        = errors.New("its certificate is not valid by this machine's clock")
	errRevoked      = errors.New("it has been removed from the cluster")
	errNoServer     = errors.New("it is not a server")
)

func (m *Member) leaf() *x509.Certificate { return m.certificate.Load().Leaf }

// CertificateExpires is when this member's certificate ends, unless it is renewed.
func (m *Member) CertificateExpires() time.Time { return m.leaf().NotAfter }

// present has every new connection show this certificate.
func (m *Member) present(der []byte) error {
	leaf, err := x509.ParseCertificate(der)
	if err == nil {
		// The chain includes the CA, from which a joining machine learns it.
		m.certificate.Store(&tls.Certificate{Certificate: [][]byte{der, m.stored.CA}, PrivateKey: m.key, Leaf: leaf})
	}
	return err
}

// serverTLS proves only that a caller's certificate is the cluster's, since one that has expired
// may still be renewed. The gate does the rest for each request.
func (m *Member) serverTLS() *tls.Config {
	config := &tls.Config{
		MinVersion:     tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return m.certificate.Load(), nil },
		ClientAuth:     tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return nil
			}
			return checkIssued(state.PeerCertificates[0], m.ca)
		},
	}
	if m.isServer() {
		// A machine that joins has none yet.
		config.ClientAuth = tls.RequestClientCert
	}
	return config
}

func checkIssued(leaf, ca *x509.Certificate) error {
	if leaf.CheckSignatureFrom(ca) != nil {
		return errOtherCluster
	}
	return nil
}

func checkCurrent(leaf *x509.Certificate) error {
	if now := time.Now(); now.Before(leaf.NotBefore) || now.After(leaf.NotAfter) {
		return errClock
	}
	return nil
}

func checkPeer(leaf, ca *x509.Certificate, role string) error {
	if err := checkIssued(leaf, ca); err != nil {
		return err
	}
	if !slices.Contains(leaf.DNSNames, role) {
		return errNoServer
	}
	return checkCurrent(leaf)
}

// Client speaks mutual TLS to any member. Only connecting and silence are bounded: a request's context does the rest.
func (m *Member) Client() *http.Client { return m.client }

// clientFor speaks mutual TLS to those whose certificate has the role.
func (m *Member) clientFor(role string, patience time.Duration) *http.Client {
	return m.clientTrusting(patience, func(leaf *x509.Certificate) error { return checkPeer(leaf, m.ca, role) })
}

// clientTrusting refuses a revoked key whatever check says, and hangs up on one that is revoked later.
func (m *Member) clientTrusting(patience time.Duration, check func(leaf *x509.Certificate) error) *http.Client {
	config := &tls.Config{GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return m.certificate.Load(), nil }}
	return newClient(config, patience, func(chain []*x509.Certificate) (context.Context, error) {
		if m.suspect != nil {
			// This comes before the client shows its own certificate.
			return nil, m.suspect
		}
		if err := check(chain[0]); err != nil {
			return nil, err
		}
		trusted := m.roster.untilRevoked(keyID(chain[0].PublicKey))
		if trusted.Err() != nil {
			return nil, errRevoked
		}
		return trusted, nil
	})
}

// pinnedClient trusts only the servers that an invitation names.
func pinnedClient(invited invitation) *http.Client {
	return newClient(&tls.Config{}, failoverTimeout, func(chain []*x509.Certificate) (context.Context, error) {
		if len(chain) != 2 || sha256.Sum256(chain[1].Raw) != invited.CA {
			return nil, errOtherCluster
		}
		if err := checkPeer(chain[0], chain[1], serverName); err != nil {
			return nil, err
		}
		// A joiner has no roster by which to know a former server.
		if !invited.names(keyID(chain[0].PublicKey)) {
			return nil, errNotPinned
		}
		return context.Background(), nil
	})
}

// newClient has verify judge each server's chain. A connection ends with the context that it returns.
func newClient(base *tls.Config, patience time.Duration, verify func(chain []*x509.Certificate) (context.Context, error)) *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := (&net.Dialer{Timeout: patience, Control: limitSilence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		leashed, config := &leashedConn{Conn: raw, release: func() bool { return false }}, base.Clone()
		// Certificates name no address, so VerifyConnection does all of the verifying.
		config.MinVersion, config.InsecureSkipVerify = tls.VersionTLS13, true
		var trusted context.Context
		config.VerifyConnection = func(state tls.ConnectionState) (err error) {
			trusted, err = verify(state.PeerCertificates)
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		conn := tls.Client(leashed, config)
		if err := conn.HandshakeContext(ctx); err != nil {
			raw.Close()
			return nil, err
		}
		leashed.release = context.AfterFunc(trusted, func() { raw.Close() })
		return conn, nil
	}
	return &http.Client{Transport: &http.Transport{DialTLSContext: dial, MaxIdleConnsPerHost: idleConnections}}
}

func limitSilence(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silenceLimit.Milliseconds()))
	})
	return errors.Join(controlErr, err)
}

// A leashedConn is one that a context would close, and that lets go of the context when it is closed first.
type leashedConn struct {
	net.Conn
	release func() bool
}

func (c *leashedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
