package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"lull/catalog"
	"lull/model/clock"
)

// firstUserID is where Debian's system accounts end.
const firstUserID = 1000

// A SiteConsul says how to reach the site's own Consul agent on this machine. What is empty is
// taken from the CONSUL_ variables that Consul's own commands read.
type SiteConsul struct {
	Address, TokenFile string
	catalog.TLSFiles
}

// A siteAgent is a SiteConsul as a member stores it. Its files are read for each connection, so the site can renew them.
type siteAgent struct {
	// Scheme is unix, http or https.
	Scheme   string `json:"scheme"`
	Endpoint string `json:"endpoint"`
	catalog.TLSFiles
}

type siteAccess struct {
	agent *siteAgent
	token string
}

func isNodeName(text string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`).MatchString(text)
}

func (s SiteConsul) resolve(getenv func(string) string) (siteAccess, error) {
	for _, name := range []string{"CONSUL_NAMESPACE", "CONSUL_PARTITION", "CONSUL_HTTP_AUTH"} {
		if getenv(name) != "" {
			return siteAccess{}, badInput("Lull does not support %s; unset it", name)
		}
	}
	if verify, err := strconv.ParseBool(getenv("CONSUL_HTTP_SSL_VERIFY")); err == nil && !verify {
		return siteAccess{}, badInput("with CONSUL_HTTP_SSL_VERIFY off, anyone could pose as Consul; unset it, and give --consul-ca-file")
	}
	useTLS, _ := strconv.ParseBool(getenv("CONSUL_HTTP_SSL"))
	agent, err := parseAgentAddress(cmp.Or(s.Address, getenv("CONSUL_HTTP_ADDR"), "127.0.0.1:8500"), useTLS)
	if err != nil {
		return siteAccess{}, err
	}
	if agent.Scheme == "https" {
		agent.TLSFiles = catalog.TLSFiles{
			CAFile:     absolute(cmp.Or(s.CAFile, getenv("CONSUL_CACERT"))),
			CAPath:     absolute(cmp.Or(s.CAPath, getenv("CONSUL_CAPATH"))),
			CertFile:   absolute(cmp.Or(s.CertFile, getenv("CONSUL_CLIENT_CERT"))),
			KeyFile:    absolute(cmp.Or(s.KeyFile, getenv("CONSUL_CLIENT_KEY"))),
			ServerName: cmp.Or(s.ServerName, getenv("CONSUL_TLS_SERVER_NAME")),
		}
	} else if s.TLSFiles != (catalog.TLSFiles{}) {
		return siteAccess{}, badInput("the options for TLS need an address that begins with https://; give one with --consul-addr")
	}
	token := getenv("CONSUL_HTTP_TOKEN")
	if file := cmp.Or(s.TokenFile, getenv("CONSUL_HTTP_TOKEN_FILE")); file != "" {
		if token, err = readSecret(file); err != nil {
			return siteAccess{}, inputError{err}
		}
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return siteAccess{}, badInput("that is not a Consul token; give its SecretID alone")
	}
	return siteAccess{agent, token}, nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); path != "" && err == nil {
		return whole
	}
	return path
}

func parseAgentAddress(text string, useTLS bool) (*siteAgent, error) {
	scheme, endpoint, found := strings.Cut(text, "://")
	if !found {
		scheme, endpoint = "http", text
	}
	if scheme == "http" && useTLS {
		scheme = "https"
	}
	if scheme == "unix" && filepath.IsAbs(endpoint) {
		return &siteAgent{Scheme: scheme, Endpoint: endpoint}, nil
	}
	endpoint = strings.TrimSuffix(endpoint, "/")
	host, port, err := net.SplitHostPort(endpoint)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || scheme != "http" && scheme != "https" {
		return nil, badInput("%.80q is not the address of a Consul agent; give one like 127.0.0.1:8500, https://localhost:8501 or unix:///run/consul/http.sock", text)
	}
	return &siteAgent{Scheme: scheme, Endpoint: endpoint}, nil
}

func (a *siteAgent) String() string { return a.Scheme + "://" + a.Endpoint }

func (a *siteAgent) access(token, node string) catalog.Config {
	return catalog.Config{Dial: a.dial, Token: token, Node: node}
}

// dial sends nothing before it knows that the other end is no user's.
func (a *siteAgent) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	network := "tcp"
	if a.Scheme == "unix" {
		network = "unix"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, a.Endpoint)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("the site's Consul agent does not answer at %s (%v); start it, or check that address", a, err) //nolint:errorlint // a timeout here is not the caller's
	}
	trusted, err := a.authenticate(ctx, conn)
	if err != nil {
		conn.Close()
	}
	return trusted, err
}

func (a *siteAgent) authenticate(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if a.Scheme == "unix" {
		// Only whoever may write to its directory can replace it.
		return conn, nil
	}
	near, far := endOf(conn.LocalAddr()), endOf(conn.RemoteAddr())
	if !far.Addr().IsLoopback() && !isLocal(far.Addr()) {
		return nil, fmt.Errorf("%s is on another machine, and each member needs a Consul agent of its own; give the address of this machine's", a)
	}
	if a.Scheme == "http" {
		return conn, a.checkOwner(ctx, near, far)
	}
	host, _, _ := net.SplitHostPort(a.Endpoint)
	config, err := a.Config(host)
	if err != nil {
		return nil, fmt.Errorf("cannot use the TLS files for the site's Consul: %w; mend them", err)
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS with the site's Consul at %s failed (%v); check its authority, its server name and the client's certificate", a, err) //nolint:errorlint // as in dial
	}
	return secure, nil
}

func endOf(address net.Addr) netip.AddrPort {
	end := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(end.Addr().Unmap(), end.Port())
}

// checkOwner is for a plain port, which any user can take while Consul is stopped.
func (a *siteAgent) checkOwner(ctx context.Context, near, far netip.AddrPort) error {
	const remedy = "run Consul under a system account, or reach it by https:// or unix://"
	// A connection has no owner until it has been accepted.
	for pause := time.Duration(0); clock.Sleep(ctx, pause); pause += time.Millisecond {
		if uid, found := ownerOf(far, near); found && uid >= firstUserID {
			return fmt.Errorf("%s is held by the user with id %d, who would get Lull's token; %s", a, uid, remedy)
		} else if found {
			return nil
		}
	}
	return fmt.Errorf("cannot tell who holds %s, and a user who did would get Lull's token; %s", a, remedy)
}

func ownerOf(local, remote netip.AddrPort) (uid uint32, found bool) {
	is := func(end netip.AddrPort, ip net.IP, port uint16) bool {
		return end.Port() == port && ip.Equal(end.Addr().AsSlice())
	}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, _ := netlink.SocketDiagTCP(family) // a list that is cut short is tried again
		for _, s := range sockets {
			if s.INode != 0 && is(local, s.ID.Source, s.ID.SourcePort) && is(remote, s.ID.Destination, s.ID.DestinationPort) {
				return s.UID, true
			}
		}
	}
	return 0, false
}
