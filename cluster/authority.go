package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// Certificates name a role and no address, since desks get their addresses by DHCP.
const (
	datacenter = "lull"
	memberName = "member.lull.internal"
	// serverName is what Consul requires of a server. A member that had it could read all of Consul's data.
	serverName = "server." + datacenter + ".consul"
)

const (
	validYears = 20
	// clockSlack allows for a desk whose clock another system has set to local time.
	clockSlack  = 48 * time.Hour
	secretBytes = 32
)

// An authority is the secrets that only the server has, and those that it hands to new members.
type authority struct {
	Key             []byte `json:"key"`
	InvitationKey   []byte `json:"invitation_key"`
	GossipKey       string `json:"gossip_key"`
	ManagementToken string `json:"management_token"`
}

// newAuthority returns a new cluster's secrets and its CA's certificate.
func newAuthority(now time.Time) (*authority, []byte, error) {
	key, keyText, err := newKey()
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Lull cluster CA"},
		NotBefore:             now.Add(-clockSlack),
		NotAfter:              now.AddDate(validYears, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	ca, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	return &authority{
		Key:             keyText,
		InvitationKey:   newSecret(),
		GossipKey:       base64.StdEncoding.EncodeToString(newSecret()),
		ManagementToken: asUUID(newSecret()),
	}, ca, nil
}

// issue certifies a member's key in the given roles, for as long as the CA lasts.
func (a *authority) issue(caDER []byte, name string, key *ecdsa.PublicKey, roles ...string) ([]byte, error) {
	ca, err := x509.ParseCertificate(caDER)
	if err != nil {
		return nil, err
	}
	caKey, err := parseKey(a.Key)
	if err != nil {
		return nil, err
	}
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    roles,
		NotBefore:   ca.NotBefore,
		NotAfter:    ca.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca, key, caKey)
}

// signingRequest asks for a certificate in the given name, and proves that the asker has the key.
func signingRequest(name string, key *ecdsa.PrivateKey) ([]byte, error) {
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: name}}, key)
}

// parseSigningRequest takes the name and the key, and nothing else that the request may ask for.
func parseSigningRequest(der []byte) (string, *ecdsa.PublicKey, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err != nil {
		return "", nil, err
	}
	key, ok := request.PublicKey.(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() {
		return "", nil, errors.New("its key is not ECDSA on P-256")
	}
	if !namePattern.MatchString(request.Subject.CommonName) {
		return "", nil, errors.New("its name is not a short host name")
	}
	return request.Subject.CommonName, key, request.CheckSignature()
}

// key returns this machine's key, made on first use. It outlives a failed join, so that the
// server knows the next attempt for the same machine.
func (m machine) key() (*ecdsa.PrivateKey, error) {
	text, err := os.ReadFile(m.statePath(keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		key, text, err := newKey()
		if err != nil {
			return nil, err
		}
		return key, writeSecret(m.statePath(keyFile), text)
	}
	if err != nil {
		return nil, err
	}
	key, err := parseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; delete it", m.statePath(keyFile), err)
	}
	return key, nil
}

// newKey returns a key and its PEM text.
func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

func parseKey(text []byte) (*ecdsa.PrivateKey, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it holds no key")
	}
	return x509.ParseECPrivateKey(block.Bytes)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func newSecret() []byte {
	secret := make([]byte, secretBytes)
	rand.Read(secret)
	return secret
}

// asUUID writes the first 16 bytes in the form that Consul requires of tokens and node ids.
func asUUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}
