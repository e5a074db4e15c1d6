package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lull/catalog"
)

func serve(t *testing.T, member *Member) string {
	members := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	server := httptest.NewUnstartedServer(member.Handler(must(catalog.Open(member.Catalog())), members))
	server.TLS, server.Config.ErrorLog = member.ServerTLS(), log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhoReachesWhat(t *testing.T) {
	const noConnection = 0
	server, other := newServer(t), newServer(t)
	desk := newDesk(t, server)
	atServer, atDesk := serve(t, server), serve(t, desk)
	joiner := pinnedClient(sha256.Sum256(server.stored.CA))
	noCertificate := newClient(&tls.Config{RootCAs: server.roots, ServerName: memberName})
	otherCertificate := newClient(&tls.Config{RootCAs: server.roots, ServerName: memberName, Certificates: []tls.Certificate{other.certificate}})

	for _, c := range []struct {
		name              string
		client            *http.Client
		method, url, body string
		want              int
	}{
		{"a desk asks the server", desk.Client(), "GET", atServer + "/images", "", http.StatusNoContent},
		{"the server asks a desk", server.Client(), "GET", atDesk + "/images", "", http.StatusNoContent},
		{"a stranger asks a desk", noCertificate, "GET", atDesk + "/images", "", noConnection},
		{"a stranger asks the server", joiner, "GET", atServer + "/images", "", http.StatusForbidden},
		{"a stranger asks for Consul", joiner, "GET", atServer + consulPath, "", http.StatusForbidden},
		{"a stranger leaves", joiner, "POST", atServer + leavePath, "", http.StatusForbidden},
		{"a stranger joins with no pass", joiner, "POST", atServer + joinPath, "{}", http.StatusForbidden},
		{"a stranger sends too much", joiner, "POST", atServer + joinPath, strings.Repeat(" ", 2*maxMessageBytes) + "{}", http.StatusBadRequest},
		{"another cluster's member asks", otherCertificate, "GET", atServer + "/images", "", noConnection},
		{"a member meets another cluster", desk.Client(), "GET", serve(t, other), "", noConnection},
		{"a joiner meets another cluster", joiner, "POST", serve(t, other) + joinPath, "{}", noConnection},
		{"a desk is not taken for the server", server.clientFor(serverName), "GET", atDesk, "", noConnection},
	} {
		got := noConnection
		response, err := c.client.Do(must(http.NewRequestWithContext(t.Context(), c.method, c.url, strings.NewReader(c.body))))
		if err == nil {
			got = response.StatusCode
			response.Body.Close()
		}
		if got != c.want {
			t.Errorf("%s: got %d (%v), want %d", c.name, got, err, c.want)
		}
	}
}

func TestJoinerTrustsOnlyTheServersOwnCertificate(t *testing.T) {
	server := newServer(t)
	verify := pinnedClient(sha256.Sum256(server.stored.CA)).Transport.(*http.Transport).TLSClientConfig.VerifyConnection
	shown := func(member *Member) (state tls.ConnectionState) {
		state.PeerCertificates = append(state.PeerCertificates, member.certificate.Leaf, must(x509.ParseCertificate(server.stored.CA)))
		return state
	}
	check(t, verify(shown(server)))
	expectError(t, verify(shown(newDesk(t, server))), serverName)
	expectError(t, verify(shown(newServer(t))), "unknown authority")
}
