package api

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/model"
)

const (
	// connectTime is less than any call may take, so that the caller hears which server failed and how.
	connectTime = 3 * time.Second
	// headStart is how long a server has to itself before the next is tried as well.
	headStart = 250 * time.Millisecond
	// idleTime is less than a server's, lest a request be sent on a connection that it is closing.
	idleTime = 15 * time.Second
)

var errUntrusted = errors.New("it is not a server that the token names, so the token was not sent")

// NewRemoteClient returns a client of the servers that the token names. Addresses, as HOST:PORT,
// are where to find them instead, such as at the end of a tunnel.
func NewRemoteClient(token Token, addresses ...string) *Client {
	if len(addresses) == 0 {
		for _, server := range token.Servers {
			addresses = append(addresses, server.String())
		}
	}
	// A pin takes the place of a name and a list of CAs, so VerifyConnection does all of the verifying.
	dialer := &tls.Dialer{Config: &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: token.verify}}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialFirst(ctx, dialer, addresses) }
	return &Client{token: token, http: &http.Client{
		Transport:     &http.Transport{DialTLSContext: dial, IdleConnTimeout: idleTime, ExpectContinueTimeout: RequestTime},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (t Token) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates
	if len(chain) != 2 || sha256.Sum256(chain[1].Raw) != t.CA {
		return errUntrusted
	}
	key := sha256.Sum256(chain[0].RawSubjectPublicKeyInfo)
	if !slices.ContainsFunc(t.Servers, func(s TokenServer) bool { return s.Key == [16]byte(key[:]) }) {
		return errUntrusted
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[1])
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: model.HTTPSName})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return errors.New("its certificate is not valid by this machine's clock")
	} else if err != nil {
		return errUntrusted
	}
	return nil
}

// dialFirst returns the first connection to prove a server.
func dialFirst(ctx context.Context, dialer *tls.Dialer, addresses []string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan string, len(addresses))
	for i, address := range addresses {
		attempt := time.AfterFunc(time.Duration(i)*min(headStart, connectTime/time.Duration(2*len(addresses))), func() {
			conn, err := dialer.DialContext(ctx, "tcp", address)
			if err == nil {
				select {
				case connected <- conn:
					return
				case <-ctx.Done():
					_, err = conn.Close(), ctx.Err()
				}
			}
			failed <- fmt.Sprintf("%s: %v", address, plainly(err))
		})
		defer attempt.Stop()
	}
	var failures unreachable
	for range addresses {
		select {
		case conn := <-connected:
			return conn, nil
		case failure := <-failed:
			failures = append(failures, failure)
		}
	}
	slices.Sort(failures)
	return nil, failures
}

// unreachable says what became of each server.
type unreachable []string

func (u unreachable) Error() string { return strings.Join(u, ", ") }

func plainly(err error) error {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return errors.New("it does not answer")
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		if opErr.Op == "remote error" {
			return errors.New("it takes no calls at present")
		}
		return opErr.Err
	}
	return err
}

func unansweredFromAfar(err error) error {
	if failures, ok := errors.AsType[unreachable](err); ok {
		return &Error{Message: fmt.Sprintf("cannot reach the cluster (%v); check this machine's network or VPN, and make a new token if the servers have changed", failures)}
	}
	return &Error{Message: "the cluster's server broke off its answer, or gave none in time; try again, and tell an admin if this lasts"}
}
