// Package catalog is the cluster's shared state: hosts, jobs, assignments, roles and the planner's lock.
// It keeps them in Consul, and is the only package that speaks to it.
//
// A call that does not watch takes a few seconds at most. A write that ends in ErrUnavailable
// may still have been stored. A watch blocks until its context ends, calls back first with the
// present value and then on changes, from the caller's goroutine, and retries through outages.
package catalog

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	callTimeout = 5 * time.Second
	// farewellTimeout bounds what is done after a context has ended, which holds up a shutdown.
	farewellTimeout = 2 * time.Second
	idleConnections = 16
)

// Config says how to reach this machine's Consul agent.
type Config struct {
	// Socket is Consul's HTTP Unix socket. A port could be taken by a local user, who would get the token.
	Socket string
	// Dial, if set, takes the place of Socket. Its errors are shown as they are.
	Dial  func(context.Context) (net.Conn, error)
	Token string
	// Node is this host's name.
	Node string
	// Through, if set, is put between the catalog and its transport, as to count the traffic.
	Through func(*http.Transport) http.RoundTripper
}

// A Catalog is one host's handle on the shared state. It is safe for concurrent use.
type Catalog struct {
	consul *api.Client
	node   string
	// hangUp closes the connections that are not in use.
	hangUp func()
	// submitting queues this host's submitters, so that they do not race each other for an id.
	submitting chan struct{}
}

// Open prepares a catalog. It does no I/O.
func Open(config Config) (*Catalog, error) {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			if config.Dial != nil {
				conn, err := config.Dial(ctx)
				if err != nil {
					return nil, dialError{err}
				}
				return conn, nil
			}
			return new(net.Dialer).DialContext(ctx, "unix", config.Socket)
		},
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
		// Within one machine, that would only cost both ends time and memory.
		DisableCompression: true,
	}
	client := &http.Client{Transport: transport}
	if config.Through != nil {
		client.Transport = config.Through(transport)
	}
	consul, err := api.NewClient(&api.Config{
		Scheme:     "http",
		Address:    "localhost",
		Token:      config.Token,
		HttpClient: client,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot set up Consul's client: %w", err)
	}
	return &Catalog{consul: consul, node: config.Node, hangUp: transport.CloseIdleConnections, submitting: make(chan struct{}, 1)}, nil
}

// call makes a bounded request to Consul, and puts its failure in Lull's words.
func call(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return explain(request(ctx))
}

// reading asks for a read that a deposed Consul leader cannot answer.
func reading(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
}

func writing(ctx context.Context) *api.WriteOptions {
	return new(api.WriteOptions).WithContext(ctx)
}

// farewell gives a short time for tidying up after ctx has ended.
func farewell(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
}
