package cluster

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"lull/catalog"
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
	// certificateLife bounds how long Consul, which knows no revocation, takes a former member's certificate.
	certificateLife = 30 * 24 * time.Hour
	renewAfter      = certificateLife / 3
	// clockSlack allows for a desk whose clock another system has set to local time.
	clockSlack  = 48 * time.Hour
	secretBytes = 32
	idBytes     = 16
)

// An authority is the secrets that only servers have, and those that they hand to new members.
type authority struct {
	Key []byte `json:"key"`
	// Secret is the key of invitations, revocations and the members' Consul tokens.
	Secret          []byte `json:"secret"`
	GossipKey       string `json:"gossip_key"`
	ManagementToken string `json:"management_token"`
	// OnSite is set if the cluster's Consul is the site's, which has no use for the last two.
	OnSite bool `json:"on_site,omitempty"`
}

// newAuthority returns a new cluster's secrets and its CA's certificate.
func newAuthority(now time.Time) (*authority, []byte, error) {
	key, err := newKey()
	if err != nil {
		return nil, nil, err
	}
	keyText, err := keyPEM(key)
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
		Secret:          newSecret(),
		GossipKey:       base64.StdEncoding.EncodeToString(newSecret()),
		ManagementToken: asUUID(newSecret()),
	}, ca, nil
}

// issue certifies a member's key from now on. A member keeps its key, by which the roster knows it.
func (a *authority) issue(ca *x509.Certificate, name string, key *ecdsa.PublicKey, server bool, now time.Time) ([]byte, error) {
	roles := []string{memberName}
	if server {
		roles = append(roles, serverName)
	}
	return a.sign(ca, key, now, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    roles,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
}

func (a *authority) sign(ca *x509.Certificate, key *ecdsa.PublicKey, now time.Time, template *x509.Certificate) ([]byte, error) {
	caKey, err := parseKey(a.Key)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter, template.KeyUsage = now.Add(-clockSlack), now.Add(certificateLife), x509.KeyUsageDigitalSignature
	return x509.CreateCertificate(rand.Reader, template, ca, key, caKey)
}

// prove gives what only a holder of the authority can work out for a statement.
func (a *authority) prove(format string, args ...any) [idBytes]byte {
	mac := hmac.New(sha256.New, a.Secret)
	fmt.Fprintf(mac, format, args...)
	return [idBytes]byte(mac.Sum(nil))
}

// consulToken follows from the member's key, so a restored server can make it again, even for a
// member that its backup lacks.
func (a *authority) consulToken(key string) string {
	proof := a.prove("consul token %s", key)
	return asUUID(proof[:])
}

func (a *authority) revocation(key string) string {
	return fmt.Sprintf("%x", a.prove("revoked %s", key))
}

func (a *authority) revoke(roster *catalog.Roster, key string) { roster.Revoke(key, a.revocation(key)) }

// takeOver adds the genuine ones among the revocations that a member remembers.
func (a *authority) takeOver(roster *catalog.Roster, revoked map[string]string) {
	for key, proof := range revoked {
		if hmac.Equal([]byte(proof), []byte(a.revocation(key))) {
			roster.Revoke(key, proof)
		}
	}
}

// keyID is the name of a public key in the roster.
func keyID(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // it fails only for a kind of key that the authority does not certify
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:idBytes])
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
	if !isName(request.Subject.CommonName) {
		return "", nil, errors.New("its name is not a short host name")
	}
	return request.Subject.CommonName, key, request.CheckSignature()
}

// key returns this machine's key, made on first use. It outlives a failed join, so that the
// servers know the next attempt for the same machine.
func (m machine) key() (*ecdsa.PrivateKey, error) {
	text, err := os.ReadFile(m.statePath(keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		key, err := newKey()
		if err == nil {
			text, err = keyPEM(key)
		}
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

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

func keyPEM(key *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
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
