package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"lull/catalog"
)

const noConnection = 0

// streaming answers /stream with a body that never ends, and anything else with no content.
func streaming(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/stream" {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func serve(t *testing.T, member *Member) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = member.Serve(t.Context(), listener, must(catalog.Open(member.Catalog())), http.HandlerFunc(streaming), "/urgent")
	})
	t.Cleanup(serving.Wait)
	return "https://" + listener.Addr().String()
}

func statusOf(t *testing.T, client *http.Client, method, url, body string) int {
	response, err := client.Do(must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))))
	if err != nil {
		return noConnection
	}
	response.Body.Close()
	return response.StatusCode
}

// openStream returns a function that fails the test unless the stream is cut.
func openStream(t *testing.T, client *http.Client, url string) (awaitCut func()) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	response, err := client.Do(must(http.NewRequestWithContext(ctx, "GET", url+"/stream", nil))) //nolint:bodyclose // awaitCut closes it
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("cannot open a stream: %v, %v", response, err)
	}
	return func() {
		t.Helper()
		defer cancel()
		defer response.Body.Close()
		if _, err := io.ReadAll(response.Body); err == nil || ctx.Err() != nil {
			t.Errorf("the stream from %s was not cut: %v", url, err)
		}
	}
}

func credulousClient(certificates ...tls.Certificate) *http.Client {
	return newClient(&tls.Config{Certificates: certificates}, connectTimeout, func([]*x509.Certificate) (context.Context, error) {
		return context.Background(), nil
	})
}

func revokeFor(server, former *Member, told ...*Member) {
	roster := catalog.Roster{Members: server.roster.get().Members}
	server.stored.Authority.revoke(&roster, former.enrolment().Key)
	for _, member := range told {
		member.roster.confirm(roster)
	}
}

func TestWhoReachesWhat(t *testing.T) {
	server, other := newServer(t), newServer(t)
	desk, expired, former := certify(t, server, false, 0), certify(t, server, false, 2*certificateLife), certify(t, server, true, 0)
	revokeFor(server, former, server, desk)
	unsure := certify(t, server, false, 0)
	unsure.roster.confirmed = time.Now().Add(-trustedFor)
	atServer, atDesk, atFormer, atUnsure := serve(t, server), serve(t, desk), serve(t, former), serve(t, unsure)
	joiner := pinnedClient(server.invitation(time.Now(), false))

	for _, c := range []struct {
		name              string
		client            *http.Client
		method, url, body string
		want              int
	}{
		{"a desk asks the server", desk.Client(), "GET", atServer + "/images", "", http.StatusNoContent},
		{"the server asks a desk", server.Client(), "GET", atDesk + "/images", "", http.StatusNoContent},
		{"a stranger asks a desk", credulousClient(), "GET", atDesk + "/images", "", noConnection},
		{"a stranger asks the server", joiner, "GET", atServer + "/images", "", http.StatusForbidden},
		{"a stranger asks for Consul", joiner, "GET", atServer + consulPath, "", http.StatusForbidden},
		{"a stranger leaves", joiner, "POST", atServer + leavePath, "{}", http.StatusForbidden},
		{"a stranger renews", joiner, "POST", atServer + checkInPath, "{}", http.StatusForbidden},
		{"a stranger removes", joiner, "POST", atServer + removePath, "{}", http.StatusForbidden},
		{"a stranger joins with no pass", joiner, "POST", atServer + joinPath, "{}", http.StatusForbidden},
		{"a stranger sends too much", joiner, "POST", atServer + joinPath, strings.Repeat(" ", 2*maxMessageBytes) + "{}", http.StatusBadRequest},
		{"another cluster's member asks", credulousClient(*other.certificate.Load()), "GET", atServer + "/images", "", noConnection},
		{"a member meets another cluster", desk.Client(), "GET", serve(t, other), "", noConnection},
		{"a joiner meets another cluster", joiner, "POST", serve(t, other) + joinPath, "{}", noConnection},
		{"a desk is not taken for a server", server.clientFor(serverName, connectTimeout), "GET", atDesk, "", noConnection},
		{"an expired certificate asks", expired.Client(), "GET", atDesk + "/images", "", http.StatusForbidden},
		{"an expired certificate removes", expired.Client(), "POST", atServer + removePath, "{}", http.StatusForbidden},
		{"an expired certificate answers", desk.Client(), "GET", serve(t, expired), "", noConnection},
		{"a former server asks", former.Client(), "GET", atDesk + "/images", "", http.StatusGone},
		{"a former server is urgent", former.Client(), "GET", atDesk + "/urgent", "", http.StatusGone},
		{"a former server renews", former.Client(), "POST", atServer + checkInPath, "{}", http.StatusGone},
		{"a member meets a former server", desk.Client(), "GET", atFormer, "", noConnection},
		{"a joiner meets a former server", joiner, "POST", atFormer + joinPath, "{}", noConnection},
		{"a member with a stale roster is asked", desk.Client(), "GET", atUnsure + "/images", "", http.StatusServiceUnavailable},
		{"it is asked something urgent", desk.Client(), "GET", atUnsure + "/urgent", "", http.StatusNoContent},
	} {
		if got := statusOf(t, c.client, c.method, c.url, c.body); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestRevocationEndsWhatIsOpenAndIsNeverForgotten(t *testing.T) {
	server := newServer(t)
	desk, former := certify(t, server, false, 0), certify(t, server, false, 0)
	atDesk, atFormer, idle := serve(t, desk), serve(t, former), former.clientFor(memberName, connectTimeout)
	fetching, sending := openStream(t, former.Client(), atDesk), openStream(t, desk.Client(), atFormer)
	if got := statusOf(t, idle, "GET", atDesk, ""); got != http.StatusNoContent {
		t.Fatalf("a member got %d", got)
	}
	revokeFor(server, former, desk)
	fetching()
	sending()
	desk.roster.confirm(server.roster.get())
	if got := statusOf(t, idle, "GET", atDesk, ""); got != http.StatusGone {
		t.Errorf("on a connection that was idle, and after an older roster, it got %d", got)
	}
}

func TestOnlyTheAuthoritysRevocationsAreTakenOver(t *testing.T) {
	authority, other := newServer(t).stored.Authority, newServer(t).stored.Authority
	var roster catalog.Roster
	authority.takeOver(&roster, map[string]string{"a": authority.revocation("a"), "b": authority.revocation("a"), "c": other.revocation("c")})
	if len(roster.Revoked) != 1 || !roster.Revokes("a") {
		t.Errorf("it took over %v", roster.Revoked)
	}
}
