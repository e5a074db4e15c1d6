package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"time"
)

// consulHTTP is where Consul serves its UI on Head.
const consulHTTP = "127.0.0.1:8500"

// Dial opens a TCP connection from inside the host.
func (l *Lab) Dial(ctx context.Context, host string, to netip.AddrPort) (conn net.Conn, err error) {
	pid, err := l.initPID(host)
	if err != nil {
		return nil, err
	}
	// With no name to resolve, the dialler makes its socket on the calling thread.
	err = inNetworkOf(pid, func() error {
		dialer := net.Dialer{Timeout: 10 * time.Second}
		conn, err = dialer.DialContext(ctx, "tcp", to.String())
		return err
	})
	return conn, err
}

// ServeUI passes the listener's requests on to Consul on Head, until ctx ends.
func (l *Lab) ServeUI(ctx context.Context, listener net.Listener) error {
	return l.Relay(ctx, listener, Head, netip.MustParseAddrPort(consulHTTP))
}

// Relay passes the listener's requests on to a web server, as seen from inside the host, until ctx ends.
func (l *Lab) Relay(ctx context.Context, listener net.Listener, host string, to netip.AddrPort) error {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return l.Dial(ctx, host, to)
	}}
	defer transport.CloseIdleConnections()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to.String()})
	proxy.Transport = transport
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, fmt.Sprintf("cannot reach %s on %s: %v", to, host, err), http.StatusBadGateway)
	}
	server := &http.Server{Handler: proxy, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
