//go:build system

package scale

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
)

// A purpose is what a request to Consul is for.
type purpose int32

const (
	heartbeats purpose = iota
	roster
	standingWatches
	ownJobs
	writes
	allHosts
	allJobs
	purposes
)

func (p purpose) String() string {
	return [purposes]string{
		heartbeats: "heartbeats", roster: "the roster", standingWatches: "standing watches", ownJobs: "hosts' own jobs",
		writes: "writes", allHosts: "the planner's hosts", allJobs: "the planner's jobs",
	}[p]
}

func purposeOf(method, path string, plans bool) purpose {
	switch {
	case strings.HasPrefix(path, "/v1/session/renew/"), strings.HasPrefix(path, "/v1/agent/check/"):
		return heartbeats
	case method == http.MethodPut:
		return writes
	case strings.HasPrefix(path, "/v1/kv/lull-roster"):
		return roster
	case strings.HasPrefix(path, "/v1/kv/lull/hosts/"):
		return allHosts
	case strings.HasPrefix(path, "/v1/kv/lull/jobs/") && plans:
		return allJobs
	case strings.HasPrefix(path, "/v1/kv/lull/jobs/"):
		return ownJobs
	}
	return standingWatches
}

// A meter counts the requests of all agents, and their sockets' bytes in both directions.
type meter [purposes]struct{ requests, bytes atomic.Int64 }

type traffic struct{ requests, bytes float64 }

// take gives the traffic of each purpose since the last call, and last their sum.
func (m *meter) take() (taken [purposes + 1]traffic) {
	for p := range m {
		taken[p] = traffic{float64(m[p].requests.Swap(0)), float64(m[p].bytes.Swap(0))}
		taken[purposes].requests += taken[p].requests
		taken[purposes].bytes += taken[p].bytes
	}
	return taken
}

// through meters one agent's connections.
func (m *meter) through(host string) func(*http.Transport) http.RoundTripper {
	return func(transport *http.Transport) http.RoundTripper {
		dial := transport.DialContext
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			return &meteredConn{Conn: conn, meter: m, plans: host == head}, err
		}
		return ownService{transport, host}
	}
}

// A meteredConn carries one request at a time, so its bytes belong to the last one that began.
type meteredConn struct {
	net.Conn
	meter   *meter
	plans   bool
	purpose atomic.Int32
}

func (c *meteredConn) Write(data []byte) (int, error) {
	if method, rest, _ := bytes.Cut(data, []byte(" ")); bytes.HasPrefix(rest, []byte("/v1/")) {
		p := purposeOf(string(method), string(rest), c.plans)
		c.purpose.Store(int32(p))
		c.meter[p].requests.Add(1)
	}
	c.meter[c.purpose.Load()].bytes.Add(int64(len(data)))
	return c.Conn.Write(data)
}

func (c *meteredConn) Read(data []byte) (int, error) {
	count, err := c.Conn.Read(data)
	c.meter[c.purpose.Load()].bytes.Add(int64(count))
	return count, err
}

// ownService adds a host's name to the ids of its service and its check. Real hosts each have a
// Consul client, and these would overwrite each other's. A host's second service is stored as a key,
// which is as much traffic, since one Consul cannot keep up with two thousand of its own.
type ownService struct {
	http.RoundTripper
	host string
}

func (o ownService) RoundTrip(request *http.Request) (*http.Response, error) {
	const checkID = "lull-availability"
	switch path := request.URL.Path; {
	case strings.HasSuffix(path, checkID):
		request = request.Clone(request.Context())
		request.URL.Path += "-" + o.host
	case path == "/v1/agent/service/register":
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		text := `{"ID":"` + o.host + `",` + strings.Replace(string(body[1:]), checkID, checkID+"-"+o.host, 1)
		if request = request.Clone(request.Context()); strings.Contains(text, "AliasService") {
			request.URL.Path = "/v1/kv/services/" + o.host
		}
		request.Body, request.ContentLength, request.GetBody = io.NopCloser(strings.NewReader(text)), int64(len(text)), nil
	}
	return o.RoundTripper.RoundTrip(request)
}
