// Package server answers the API on the agent's Unix socket, and on a server also over HTTPS.
// The kernel or a token says who is calling, and each route says who may.
package server

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
	_ "time/tzdata" // for calendars, on a host that has no zone files

	"golang.org/x/sync/singleflight"

	"lull/catalog"
	"lull/model"
)

// Any local user may call, so all that a call can hold is bounded.
const (
	maxHeaderBytes     = 8 << 10
	maxBodyBytes       = 1 << 20
	headerTime         = 5 * time.Second
	transferTime       = 10 * time.Second
	requestsPerUser    = 64
	connectionsPerUser = 512
	// maxWatches is for all users together: each watch holds a connection to Consul,
	// which allows the whole agent only so many.
	maxWatches = 32
	// maxDrawings of the web page are under way at once, for all users together.
	maxDrawings = 2
	// stopTime is how long a stopping agent lets requests finish.
	stopTime = 2 * time.Second
)

// Config is what the server needs from the rest of the agent.
type Config struct {
	Host, Version string
	// Catalog is nil while the machine is no member. Then only status and doctor work.
	Catalog    *catalog.Catalog
	SharedDirs []string
	// Locate looks at a working directory with its owner's rights, and asks the given hosts
	// whether they have the very same one. An error is the user's.
	Locate func(ctx context.Context, owner model.Owner, path string, others []model.Host) (dir model.Directory, shared bool, err error)
	Roles  Roles
	Power  Power
	Farms  Farms
	Desk   Desk
	Gauges Gauges
	// ReadFile gives a stretch of a regular file, which it reads with the owner's rights.
	ReadFile func(ctx context.Context, owner model.Owner, path string, offset, limit int64) ([]byte, fs.FileInfo, error)
	// Explain works out in full why a job waits.
	Explain func(context.Context, model.JobID) (model.Explanation, error)
	// Remove revokes a member. An error that has a Status is a refusal.
	Remove func(ctx context.Context, host string) error
	// SiteConsul is set if the catalog is in the site's Consul.
	SiteConsul bool
	Homes      Homes
	// CA is the certificate of the cluster's authority.
	CA []byte
	// HTTPS is nil unless this machine answers those outside the cluster.
	HTTPS *HTTPS
	// Doctor checks the host. It is never called twice at once.
	Doctor func(context.Context) []model.Check
}

type server struct {
	Config
	// serving ends when the agent begins to stop.
	serving     context.Context
	requests    *quota
	watches     chan struct{}
	explaining  chan struct{}
	drawing     chan struct{}
	examination singleflight.Group
}

// Serve answers calls on l, a Unix socket, until ctx ends. It closes l.
func Serve(ctx context.Context, l net.Listener, cfg Config) error {
	s := &server{
		Config: cfg, serving: ctx, requests: newQuota(requestsPerUser),
		watches: make(chan struct{}, maxWatches), explaining: make(chan struct{}, 1), drawing: make(chan struct{}, maxDrawings),
	}
	routes := s.handler()
	var remote sync.WaitGroup
	defer remote.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if s.HTTPS != nil {
		remote.Go(func() { s.serveHTTPS(ctx, routes) })
	}
	web := newWebServer(routes)
	web.ConnContext = withCaller
	return serveUntil(ctx, web, &peerListener{Listener: l, open: newQuota(connectionsPerUser)})
}

func newWebServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       transferTime,
		WriteTimeout:      transferTime,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}

func serveUntil(ctx context.Context, web *http.Server, l net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(l) }()
	defer web.Close()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot serve on %s: %w", l.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	if err := web.Shutdown(grace); err != nil {
		slog.Warn("cutting off unfinished requests", "error", err)
	}
	<-failed
	return nil
}
