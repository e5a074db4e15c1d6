package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"lull/model"
)

const (
	tokenPrefix = "lull1_"
	// siteTokenPrefix is for a cluster whose Consul is the site's.
	siteTokenPrefix = "lull1site_"
	maxTokenBytes   = 1024
	// MaxValidity is the longest that an invitation can last, since it cannot be withdrawn.
	MaxValidity = 90 * 24 * time.Hour
)

// An invitation is what a token holds. The servers keep no list of them, and check the pass.
type invitation struct {
	invitationHead
	Servers []invitingServer
	OnSite  bool
}

type invitationHead struct {
	// CA is the hash of the CA's certificate.
	CA   [sha256.Size]byte
	Pass pass
}

type invitingServer struct {
	// Address is IPv6 or IPv4-mapped.
	Address [16]byte
	Key     [idBytes]byte
}

// A pass lets its bearer join until it expires.
type pass struct {
	Expires int64         `json:"expires"`
	Server  bool          `json:"server"`
	Proof   [idBytes]byte `json:"proof"`
}

// Invite returns a token with which any number of machines can join for the given time.
func Invite(valid time.Duration, asServer bool) (string, error) {
	token, err := thisMachine().invite(valid, asServer)
	return token, cannot("invite", err)
}

func (m machine) invite(valid time.Duration, asServer bool) (string, error) {
	if valid < time.Second || valid > MaxValidity {
		return "", badInput("--valid is out of range; give a time from 1s to %dd", MaxValidity/(24*time.Hour))
	}
	server, err := m.loadServer(context.Background())
	if err != nil {
		return "", err
	}
	return server.invitation(time.Now().Add(valid), asServer).token(), nil
}

// invitation names this server first, since it is known to be up.
func (m *Member) invitation(expires time.Time, asServer bool) invitation {
	invited := invitation{invitationHead: invitationHead{CA: sha256.Sum256(m.stored.CA), Pass: m.stored.Authority.pass(expires.Unix(), asServer)}}
	invited.OnSite = m.onSite()
	for _, server := range slices.Insert(m.otherServers(), 0, m.enrolment()) {
		if key, _ := hex.DecodeString(server.Key); len(key) == idBytes {
			invited.Servers = append(invited.Servers, invitingServer{Address: server.Address.As16(), Key: [idBytes]byte(key)})
		}
	}
	return invited
}

func (a *authority) pass(expires int64, server bool) pass {
	return pass{Expires: expires, Server: server, Proof: a.prove("pass %d %t", expires, server)}
}

// honour goes by the server's clock, as a desk's may be hours out.
func (a *authority) honour(p pass, now time.Time) error {
	genuine, expires := a.pass(p.Expires, p.Server), time.Unix(p.Expires, 0)
	if !hmac.Equal(genuine.Proof[:], p.Proof[:]) {
		return errors.New("the token was not made by this cluster")
	}
	if now.After(expires) {
		return fmt.Errorf("the token expired at %s", expires.Format("2006-01-02 15:04 MST"))
	}
	return nil
}

func (i invitation) addresses() []netip.Addr {
	var addresses []netip.Addr
	for _, server := range i.Servers {
		addresses = append(addresses, netip.AddrFrom16(server.Address).Unmap())
	}
	return addresses
}

func (i invitation) names(key string) bool {
	return slices.ContainsFunc(i.Servers, func(s invitingServer) bool { return hex.EncodeToString(s.Key[:]) == key })
}

func (i invitation) token() string {
	if i.OnSite {
		return model.TokenText(siteTokenPrefix, i.invitationHead, i.Servers)
	}
	return model.TokenText(tokenPrefix, i.invitationHead, i.Servers)
}

// IsPartOfToken reports whether the text begins as a token does, and is not a whole one.
func IsPartOfToken(text string) bool {
	_, err := parseToken(text)
	return err != nil && len(text) < maxTokenBytes && (strings.Contains(text, tokenPrefix) || strings.Contains(text, siteTokenPrefix))
}

// parseToken never repeats the text in an error, since it may be a secret with one slip in it.
func parseToken(text string) (invitation, error) {
	if len(text) <= maxTokenBytes {
		for _, prefix := range []string{tokenPrefix, siteTokenPrefix} {
			if head, servers, whole := model.ReadTokenText[invitationHead, invitingServer](prefix, text); whole {
				return invitation{head, servers, prefix == siteTokenPrefix}, nil
			}
		}
	}
	return invitation{}, badInput(`that is not a whole token; copy all that "sudo lull invite" prints on a server, from "lull1" on`)
}
