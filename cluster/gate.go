package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/catalog"
)

const (
	rosterPath  = "/v1/cluster/roster"
	proofHeader = "Lull-Revocation"

	headerTimeout = 10 * time.Second
	// confirmTimeout is how long a request waits for a roster that has gone stale.
	confirmTimeout = time.Second
)

// A gate decides who is heard on model.AgentPort.
type gate struct {
	member  *Member
	catalog *catalog.Catalog
	members http.Handler
	urgent  []string
}

type connKey struct{}

// Serve answers on model.AgentPort until ctx ends, and passes the requests of current members on.
// While Consul cannot confirm who those are, it passes on only the urgent paths. A copy of a member answers no one.
func (m *Member) Serve(ctx context.Context, listener net.Listener, cat *catalog.Catalog, members http.Handler, urgent ...string) error {
	if m.suspect != nil {
		return listener.Close()
	}
	server := &http.Server{
		Handler:           &gate{member: m, catalog: cat, members: members, urgent: urgent},
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          log.New(serverErrors{}, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(tls.NewListener(listener, m.serverTLS())); ctx.Err() == nil {
		return err
	}
	return nil
}

// serverErrors leaves failed handshakes out of the journal. Anyone can cause one, as each probe of "lull doctor" does.
type serverErrors struct{}

func (serverErrors) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); !strings.HasPrefix(text, "http: TLS handshake error") {
		slog.Warn("cannot answer a member", "error", text)
	}
	return len(line), nil
}

// ServeHTTP goes from what anyone may ask to what only a current member may.
func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, leaf, office := r.Method+" "+r.URL.Path, caller(r), g.member.office
	switch {
	case office != nil && route == "POST "+joinPath:
		answer(w, r, maxMessageBytes, office.join)
	case leaf == nil:
		turnAway(w, http.StatusForbidden, "only members of the cluster may ask this")
	case route == "GET "+hardwarePath && g.member.key.PublicKey.Equal(leaf.PublicKey):
		_ = json.NewEncoder(w).Encode(g.member.machine.hardware())
	case g.member.roster.get().Revokes(keyID(leaf.PublicKey)):
		w.Header().Set(proofHeader, g.member.roster.get().Revoked[keyID(leaf.PublicKey)])
		turnAway(w, errRemoved.status, errRemoved.text)
	case route == "GET "+rosterPath && isServers(leaf):
		_ = json.NewEncoder(w).Encode(g.member.roster.get())
	case office != nil && route == "POST "+checkInPath:
		answer(w, r, maxRosterBytes, office.checkIn)
	case office != nil && route == "POST "+leavePath:
		answer(w, r, maxMessageBytes, office.leave)
	case checkCurrent(leaf) != nil:
		turnAway(w, http.StatusForbidden, "the caller's certificate is not valid by "+g.member.Name+`'s clock; run "lull doctor" on both`)
	default:
		g.serveMember(w, r)
	}
}

func (g *gate) serveMember(w http.ResponseWriter, r *http.Request) {
	if !slices.Contains(g.urgent, r.URL.Path) && !g.knowsTheRoster(r.Context()) {
		turnAway(w, http.StatusServiceUnavailable, g.member.Name+` cannot learn from Consul who is a member; run "lull doctor" there`)
		return
	}
	trusted := g.member.roster.untilRevoked(keyID(caller(r).PublicKey))
	if trusted.Err() != nil {
		turnAway(w, errRemoved.status, errRemoved.text)
		return
	}
	// An image can take minutes to send.
	defer context.AfterFunc(trusted, func() { r.Context().Value(connKey{}).(net.Conn).Close() })()
	switch route, office := r.Method+" "+r.URL.Path, g.member.office; {
	case office != nil && route == "POST "+removePath:
		answer(w, r, maxMessageBytes, office.remove)
	case office != nil && route == "GET "+consulPath:
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadTimeout))
		http.ServeFile(w, r, g.member.machine.path(consulProgram))
	default:
		g.members.ServeHTTP(w, r)
	}
}

func (g *gate) knowsTheRoster(ctx context.Context) bool {
	if g.member.roster.isFresh() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	roster, err := g.catalog.Roster(ctx)
	if err == nil {
		g.member.roster.confirm(roster)
	}
	return err == nil
}

func turnAway(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Connection", "close")
	http.Error(w, text, status)
}

// caller returns the cluster's certificate with which a request came, or nil. It may have expired or been revoked.
func caller(r *http.Request) *x509.Certificate {
	if len(r.TLS.PeerCertificates) == 0 {
		return nil
	}
	return r.TLS.PeerCertificates[0]
}

func isServers(leaf *x509.Certificate) bool { return slices.Contains(leaf.DNSNames, serverName) }
