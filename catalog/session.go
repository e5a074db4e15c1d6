package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	// sessionTTL is the least that Consul allows. It may let a silent session last twice as long.
	sessionTTL = 10 * time.Second
	renewEvery = sessionTTL / 3
	// lockDelay is not zero, which Consul reads as 15 seconds.
	lockDelay = time.Millisecond
)

var errSessionEnded = errors.New("the Consul session has ended")

// openSession makes a session that only silence ends. By default gossip's suspicion would too,
// and a busy desk is easily suspected.
func (c *Catalog) openSession(ctx context.Context, name string) (id string, err error) {
	entry := &api.SessionEntry{Name: name, TTL: sessionTTL.String(), LockDelay: lockDelay}
	err = call(ctx, func(ctx context.Context) error {
		id, _, err = c.consul.Session().CreateNoChecks(entry, writing(ctx))
		return err
	})
	return id, err
}

func (c *Catalog) renewSession(ctx context.Context, id string) error {
	var entry *api.SessionEntry
	err := call(ctx, func(ctx context.Context) (err error) {
		entry, _, err = c.consul.Session().Renew(id, writing(ctx))
		return err
	})
	if err == nil && entry == nil {
		return errSessionEnded
	}
	return err
}

// closeSession releases the session's keys, even if ctx has ended.
func (c *Catalog) closeSession(ctx context.Context, id string) {
	ctx, cancel := farewell(ctx)
	defer cancel()
	// If this fails, the session's TTL ends it.
	_, _ = c.consul.Session().Destroy(id, writing(ctx))
}
