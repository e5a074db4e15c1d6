package api

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/netip"

	"lull/model"
)

const (
	tokenPrefix = "lulluser1_"
	// MaxTokenBytes bounds the text of a token, with any white space in it.
	MaxTokenBytes = 2048
)

// A Token is all that a machine outside the cluster needs: where the servers are, how to know them, and a secret.
// Printing one shows only its id.
type Token struct {
	TokenHead
	Servers []TokenServer
}

// A TokenHead is the part of a token that has a fixed size.
type TokenHead struct {
	// CA is the hash of the certificate of the cluster's CA.
	CA     [sha256.Size]byte
	Secret [32]byte
}

// A TokenServer is a server as it was when a token was made.
type TokenServer struct {
	// Address is IPv6 or IPv4-mapped.
	Address [16]byte
	Port    uint16
	// Key begins the hash of its public key. A former server has the CA's key, and so the CA alone proves too little.
	Key [16]byte
}

func (s TokenServer) String() string {
	return netip.AddrPortFrom(netip.AddrFrom16(s.Address).Unmap(), s.Port).String()
}

// Hash is what the cluster stores of the secret.
func (t Token) Hash() string {
	sum := sha256.Sum256(t.Secret[:])
	return hex.EncodeToString(sum[:])
}

// ID names the token in lists and messages.
func (t Token) ID() string { return TokenID(t.Hash()) }

// TokenID gives the id of the token that has the hash.
func TokenID(hash string) string { return hash[:min(len(hash), 12)] }

func (t Token) String() string { return "token " + t.ID() }

// Text is the token as its user holds it.
func (t Token) Text() string { return model.TokenText(tokenPrefix, t.TokenHead, t.Servers) }

// ParseToken reads a token's text, however a mail program has wrapped it or a Windows shell has saved it.
// Its error never repeats the text, which may be a secret with one slip in it.
func ParseToken(text string) (Token, error) {
	if len(text) <= MaxTokenBytes {
		if head, servers, whole := model.ReadTokenText[TokenHead, TokenServer](tokenPrefix, text); whole {
			return Token{head, servers}, nil
		}
	}
	return Token{}, errors.New(`that is not a whole token; copy all that "lull token create" prints in the cluster, from "` + tokenPrefix + `" on`)
}
