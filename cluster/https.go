package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"sync"
	"time"

	"lull/model"
)

// CA is the certificate of the cluster's authority.
func (m *Member) CA() []byte { return m.stored.CA }

// HTTPS gives the TLS of the port for users outside the cluster, or nil unless this is a server.
// Its certificate names this machine's address, so that any program can verify it, and is made anew each day.
func (m *Member) HTTPS() *tls.Config {
	if !m.isServer() || m.suspect != nil {
		return nil
	}
	var (
		mutex   sync.Mutex
		current *tls.Certificate
		made    time.Time
	)
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if !m.roster.isFresh() && len(m.otherServers()) > 0 {
			// A failed handshake sends the client on to a server that can answer.
			return nil, errors.New("this server is out of touch with Consul")
		}
		mutex.Lock()
		defer mutex.Unlock()
		// Only the wall clock counts, as it does for those who verify.
		if now := time.Now().Round(0); now.Sub(made).Abs() > 24*time.Hour {
			der, err := m.stored.Authority.sign(m.ca, &m.key.PublicKey, now, &x509.Certificate{
				Subject:     pkix.Name{CommonName: m.Name},
				DNSNames:    []string{model.HTTPSName, m.Name},
				IPAddresses: []net.IP{m.Address.AsSlice()},
				ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			})
			if err != nil {
				return nil, err
			}
			current, made = &tls.Certificate{Certificate: [][]byte{der, m.stored.CA}, PrivateKey: m.key}, now
		}
		return current, nil
	}}
}
