package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"sync"
	"time"

	"lull/api"
	"lull/model/clock"
)

// Anyone who can reach the port may connect, so what a stranger can hold is bounded more tightly than a user's.
const (
	// An address may stand for a whole network, or for a program with requestsPerUser under way.
	connectionsPerAddress = 128
	remoteConnections     = 1024
	remoteIdleTime        = 30 * time.Second
	listenPause           = 5 * time.Second
)

// HTTPS says how a server answers machines outside the cluster.
type HTTPS struct {
	// Listen is tried until it works, so that a port that is taken stops nothing else.
	Listen func() (net.Listener, error)
	TLS    *tls.Config
}

// serveHTTPS answers with the same handler as the socket, and so within the same quotas, until ctx ends.
func (s *server) serveHTTPS(ctx context.Context, routes http.Handler) {
	index := newTokenIndex()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { s.Catalog.WatchTokens(ctx, index.set) })
	for ctx.Err() == nil {
		l, err := s.HTTPS.Listen()
		if err == nil {
			// ReadHeaderTimeout also bounds the handshake. Without HTTP/2, a connection carries one request at a time.
			web := newWebServer(s.forScrapers(index, routes, s.forBearers(index, routes)))
			web.IdleTimeout = remoteIdleTime
			// A stranger could fill the journal with failed handshakes.
			web.ErrorLog = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)
			err = serveUntil(ctx, web, tls.NewListener(newRemoteListener(l, connectionsPerAddress, remoteConnections), s.HTTPS.TLS))
		}
		if err != nil {
			slog.Error("cannot answer machines outside the cluster; free the port, or change https_port", "error", err)
		}
		clock.Sleep(ctx, listenPause)
	}
}

// forBearers lets in those who have a token, for as long as they have it.
func (s *server) forBearers(index *tokenIndex, routes http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", routes)
	for pattern, why := range map[string]string{
		"POST /v1/doctor": `cannot check a host from outside the cluster; run "lull doctor" on that host`,
		"POST /v1/tokens": `a token cannot make tokens; run "lull token create" on one of the cluster's machines`,
		syncPattern:       "only a farm's workers may call this, from within the cluster",
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { turnAway(w, r, refuse(http.StatusForbidden, "%s", why)) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, exists, err := s.authenticate(r, index)
		ctx := context.WithValue(r.Context(), callerKey{}, who)
		if err != nil {
			turnAway(w, r.WithContext(ctx), err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(exists, cancel)()
		defer time.AfterFunc(time.Until(who.token.Expires), cancel).Stop()
		mux.ServeHTTP(w, r.WithContext(ctx))
	})
}

func turnAway(w http.ResponseWriter, r *http.Request, err error) {
	refusal := fromAfar(asRefusal(r, err))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close")
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(refusal) // If the caller has gone, there is no one to tell.
}

// onTheMachine matches a remedy that takes a login on the machine that gave it.
var onTheMachine = regexp.MustCompile(`; [^;]*(?:systemctl|journalctl|"sudo lull restore|this machine's)[^;]*`)

// fromAfar gives a refusal a remedy that someone outside the cluster can follow.
func fromAfar(refusal *api.Error) *api.Error {
	adapted := *refusal
	remedy := "; try again, and tell an admin if this lasts"
	if refusal.Status == http.StatusNotFound {
		remedy = "; check the path, and use the lull command of the cluster's own version"
	}
	adapted.Message = onTheMachine.ReplaceAllLiteralString(refusal.Message, remedy)
	return &adapted
}

// A remoteListener yields only so many connections from each address, and in all.
type remoteListener struct {
	net.Listener
	byAddress *quotaBy[netip.Prefix]
	inAll     *quotaBy[struct{}]
}

func newRemoteListener(l net.Listener, perAddress, inAll int) *remoteListener {
	return &remoteListener{l, newQuotaBy[netip.Prefix](perAddress), newQuotaBy[struct{}](inAll)}
}

func (l *remoteListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		remote, ok := conn.RemoteAddr().(*net.TCPAddr)
		if !ok {
			return nil, errors.Join(errors.New("the listener is not for TCP"), conn.Close())
		}
		// With IPv6, one machine has a whole network of addresses.
		address := remote.AddrPort().Addr().Unmap()
		from, _ := address.Prefix(min(address.BitLen(), 64))
		if l.byAddress.take(from) {
			if l.inAll.take(struct{}{}) {
				return &peerConn{Conn: conn, release: sync.OnceFunc(func() { l.byAddress.release(from); l.inAll.release(struct{}{}) })}, nil
			}
			l.byAddress.release(from)
		}
		_ = conn.Close()
	}
}
