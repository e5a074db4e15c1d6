package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lull/api"
	"lull/catalog"
)

// answerOn serves on the loopback, and gives the address and a count of the requests that arrived.
func answerOn(t *testing.T, config *tls.Config, handler http.HandlerFunc) (string, *atomic.Int32) {
	l, requests := must(net.Listen("tcp", "127.0.0.1:0")), new(atomic.Int32)
	web := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	})}
	go func() { _ = web.Serve(tls.NewListener(l, config)) }()
	t.Cleanup(func() { _ = web.Close() })
	return l.Addr().String(), requests
}

func TestATokenGoesOnlyToAServerThatItNames(t *testing.T) {
	server := newServer(t)
	token := api.Token{
		TokenHead: api.TokenHead{CA: sha256.Sum256(server.CA())},
		Servers:   []api.TokenServer{{Key: [idBytes]byte(must(hex.DecodeString(server.enrolment().Key)))}},
	}
	status := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"host": "head"}`) }
	desk := certify(t, server, false, 0)
	if desk.HTTPS() != nil {
		t.Error("a desk would take tokens")
	}
	var wrong []string
	for name, config := range map[string]*tls.Config{
		"a desk": desk.serverTLS(), "the server's port for members": server.serverTLS(),
		"a former server": certify(t, server, true, 0).HTTPS(), "another cluster": newServer(t).HTTPS(),
	} {
		config.ClientAuth = tls.NoClientCert
		address, requests := answerOn(t, config, status)
		_, err := api.NewRemoteClient(token, address).Status(t.Context())
		if expectError(t, err, "the token was not sent"); requests.Load() != 0 {
			t.Errorf("%s got the token", name)
		}
		wrong = append(wrong, address)
	}

	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	right, _ := answerOn(t, server.HTTPS(), status)
	if got, err := api.NewRemoteClient(token, silent.Addr().String(), wrong[0], right).Status(t.Context()); err != nil || got.Host != "head" {
		t.Errorf("with two servers out of order, got %v, %v", got, err)
	}

	cutOff := newServer(t)
	cutOff.roster = newRosterCopy(catalog.Roster{Members: []catalog.Enrolment{cutOff.enrolment(), {Name: "second", Server: true}}})
	address, _ := answerOn(t, cutOff.HTTPS(), status)
	_, err := api.NewRemoteClient(token, address).Status(t.Context())
	expectError(t, err, "it takes no calls at present")

	redirecting, requests := answerOn(t, server.HTTPS(), func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) })
	_, err = api.NewRemoteClient(token, redirecting).Status(t.Context())
	if expectError(t, err, "302 Found"); requests.Load() != 1 {
		t.Errorf("a redirect led to %d requests", requests.Load())
	}
}

func TestTheHTTPSCertificateNamesTheAddressAndOutlivesAnyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(t)
		config, roots := server.HTTPS(), x509.NewCertPool()
		roots.AddCert(server.ca)
		for range 3 {
			leaf := must(x509.ParseCertificate(must(config.GetCertificate(nil)).Certificate[0]))
			_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: server.Address.String()})
			check(t, err)
			time.Sleep(certificateLife + time.Hour)
		}
	})
}
