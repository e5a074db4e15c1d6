package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

const (
	// tokensPrefix has a key for each user, so that one write keeps to the limit on a user's tokens.
	tokensPrefix     = rootPrefix + "tokens/"
	httpsPortsPrefix = rootPrefix + "https-ports/"
)

// A Token is the record of a user's token. It lacks the secret.
type Token struct {
	Hash string `json:"hash"`
	Name string `json:"name"`
	// The account must still have both its name and its number.
	User    string    `json:"user"`
	UID     uint32    `json:"uid"`
	Admin   bool      `json:"admin,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Void marks one that came out of a backup, and so may have been revoked since.
	Void bool `json:"void,omitempty"`
}

const metricsMark = "/metrics"

// MetricsHash is the Hash of a token that can only read metrics. A release that knows of no such
// tokens then refuses it, where it would overlook a field and grant all of the user's rights.
func MetricsHash(hash string) string { return hash + metricsMark }

// ForMetrics reports whether the token can only read metrics.
func (t Token) ForMetrics() bool { return strings.HasSuffix(t.Hash, metricsMark) }

func tokensKey(uid uint32) string { return fmt.Sprintf("%s%010d", tokensPrefix, uid) }

// Tokens lists everyone's.
func (c *Catalog) Tokens(ctx context.Context) ([]Token, error) {
	lists, err := records[[]Token](ctx, c, tokensPrefix)
	return slices.Concat(lists...), err
}

// WatchTokens watches what Tokens returns.
func (c *Catalog) WatchTokens(ctx context.Context, changed func([]Token)) {
	c.watchPrefix(ctx, tokensPrefix, func(pairs api.KVPairs) { changed(slices.Concat(recordsOf[[]Token](pairs)...)) })
}

// TokensOf lists one user's.
func (c *Catalog) TokensOf(ctx context.Context, uid uint32) ([]Token, error) {
	tokens, _, err := read[[]Token](ctx, c, tokensKey(uid))
	return tokens, err
}

// UpdateTokens applies change to a user's tokens, afresh each time that someone else gets in first.
func (c *Catalog) UpdateTokens(ctx context.Context, uid uint32, change func(*[]Token) error) error {
	_, err := update(ctx, c, tokensKey(uid), change)
	return err
}

func voidTokens(pair *api.KVPair) ([]Token, error) {
	tokens, err := recordOf[[]Token](pair)
	for i := range tokens {
		tokens[i].Void = true
	}
	return tokens, err
}

// AnnounceHTTPSPort stores this server's port for tokens, or 0 for none. It keeps trying until ctx ends.
func (c *Catalog) AnnounceHTTPSPort(ctx context.Context, port uint16) {
	trouble := outage{task: "announce the HTTPS port"}
	for ; ctx.Err() == nil; pause(ctx, retryPause) {
		err := c.set(ctx, httpsPortsPrefix+c.node, port)
		if trouble.note(err); err == nil {
			return
		}
	}
}

// HTTPSServers lists the servers that take tokens, each with its port.
func (c *Catalog) HTTPSServers(ctx context.Context) ([]HTTPSServer, error) {
	roster, err := c.Roster(ctx)
	if err != nil {
		return nil, err
	}
	var servers []HTTPSServer
	for _, server := range roster.Servers() {
		port, index, err := read[uint16](ctx, c, httpsPortsPrefix+server.Name)
		if err != nil {
			return nil, err
		} else if index == 0 {
			// Its agent has yet to start.
			port = model.HTTPSPort
		}
		if port != 0 {
			servers = append(servers, HTTPSServer{server, port})
		}
	}
	return servers, nil
}

// An HTTPSServer is a server that takes tokens.
type HTTPSServer struct {
	Enrolment
	Port uint16
}
