package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"time"
)

const (
	connectTimeout  = 5 * time.Second
	idleConnections = 8
)

// ServerTLS is the configuration for model.AgentPort. Serve only Handler behind it, since the
// cluster's server lets machines that have yet to join connect without a certificate.
func (m *Member) ServerTLS() *tls.Config {
	config := &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{m.certificate},
		ClientCAs:    m.roots,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
	if m.isServer() {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return config
}

// Client speaks mutual TLS to any member. Only connecting is bounded: a request's context does the rest.
func (m *Member) Client() *http.Client { return m.client }

// clientFor speaks mutual TLS to those whose certificate has the role.
func (m *Member) clientFor(role string) *http.Client {
	return newClient(&tls.Config{Certificates: []tls.Certificate{m.certificate}, RootCAs: m.roots, ServerName: role})
}

var (
	errOtherCluster = errors.New("it does not belong to the cluster that made the token")
	errClock        = errors.New("its certificate is not valid by this machine's clock")
)

// pinnedClient trusts only the server of the cluster whose CA has the given hash.
func pinnedClient(pin [sha256.Size]byte) *http.Client {
	return newClient(&tls.Config{
		// The CA is not known until the server shows it, so VerifyConnection does the verifying.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) != 2 || sha256.Sum256(chain[1].Raw) != pin {
				return errOtherCluster
			}
			_, err := chain[0].Verify(x509.VerifyOptions{Roots: poolOf(chain[1]), DNSName: serverName})
			if invalid := (x509.CertificateInvalidError{}); errors.As(err, &invalid) && invalid.Reason == x509.Expired {
				return errClock
			}
			return err
		},
	})
}

func newClient(config *tls.Config) *http.Client {
	config.MinVersion = tls.VersionTLS13
	return &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: idleConnections,
	}}
}

func poolOf(ca *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca)
	return pool
}

// caller returns the verified certificate of the member that made a request, or nil.
func caller(r *http.Request) *x509.Certificate {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return nil
	}
	return r.TLS.VerifiedChains[0][0]
}
