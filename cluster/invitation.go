package cluster

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"strings"
	"time"
)

const (
	tokenPrefix   = "lull1_"
	maxTokenBytes = 256
	// MaxValidity is the longest that an invitation can last, since it cannot be withdrawn.
	MaxValidity = 90 * 24 * time.Hour
)

// An invitation is what a token holds. The server keeps no list of them, and checks the pass.
type invitation struct {
	// CA is the hash of the CA's certificate, by which the joiner knows the server.
	CA [sha256.Size]byte
	// Server is an IPv6 or IPv4-mapped address.
	Server [16]byte
	Pass   pass
}

// A pass lets its bearer join until it expires.
type pass struct {
	Expires int64    `json:"expires"`
	Proof   [16]byte `json:"proof"`
}

// Invite returns a token with which any number of machines can join for the given time.
func Invite(valid time.Duration) (string, error) {
	token, err := thisMachine().invite(valid)
	return token, cannot("invite", err)
}

func (m machine) invite(valid time.Duration) (string, error) {
	if valid < time.Second || valid > MaxValidity {
		return "", badInput("--valid is out of range; give a time from 1s to %dd", MaxValidity/(24*time.Hour))
	}
	if err := requireRoot(); err != nil {
		return "", err
	}
	member, err := m.load()
	switch {
	case err != nil:
		return "", err
	case !member.isServer():
		return "", fmt.Errorf(`only the cluster's server can; run "sudo lull invite" on %s`, member.stored.Server.Name)
	case m.has(unfinishedFile):
		return "", errors.New(`"lull init" has not finished on this machine; run it again`)
	}
	return member.invitation(time.Now().Add(valid)).token(), nil
}

func (m *Member) invitation(expires time.Time) invitation {
	return invitation{CA: sha256.Sum256(m.stored.CA), Server: m.Address.As16(), Pass: m.stored.Authority.pass(expires.Unix())}
}

func (a *authority) pass(expires int64) pass {
	mac := hmac.New(sha256.New, a.InvitationKey)
	fmt.Fprint(mac, expires)
	return pass{Expires: expires, Proof: [16]byte(mac.Sum(nil))}
}

// honour goes by the server's clock, as a desk's may be hours out.
func (a *authority) honour(p pass, now time.Time) error {
	genuine, expires := a.pass(p.Expires), time.Unix(p.Expires, 0)
	if !hmac.Equal(genuine.Proof[:], p.Proof[:]) {
		return errors.New("the token was not made by this cluster")
	}
	if now.After(expires) {
		return fmt.Errorf("the token expired at %s", expires.Format("2006-01-02 15:04 MST"))
	}
	return nil
}

func (i invitation) server() netip.Addr { return netip.AddrFrom16(i.Server).Unmap() }

// token ends in a checksum, so that a slip in copying is told from a refusal.
func (i invitation) token() string {
	body, _ := binary.Append(nil, binary.BigEndian, i) // it fails only for a type of no fixed size
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// parseToken never repeats the text in an error, since it may be a secret with one slip in it.
func parseToken(text string) (invitation, error) {
	var i invitation
	if len(text) <= maxTokenBytes {
		// Mail and terminals wrap long lines.
		text = strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), "")
		body, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, tokenPrefix))
		if _, err := binary.Decode(body, binary.BigEndian, &i); err == nil && i.token() == text {
			return i, nil
		}
	}
	return invitation{}, badInput(`that is not a whole token; copy all that "sudo lull invite" prints on the cluster's server, from %q on`, tokenPrefix)
}
