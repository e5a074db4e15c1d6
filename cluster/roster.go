package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"lull/catalog"
	"lull/model"
)

// trustedFor is how long a member goes by its copy of the roster without hearing it confirmed,
// and so how long one that is cut off can serve a host that has been removed.
const trustedFor = 30 * time.Second

type storedRoster struct {
	Format int `json:"format"`
	catalog.Roster
}

// A rosterCopy is what a member knows of the roster. It never forgets a revocation, though a
// restored Consul may.
type rosterCopy struct {
	mu        sync.Mutex
	roster    catalog.Roster
	confirmed time.Time
	standings map[string]standing
	// saving keeps an older copy from being written over a newer one.
	saving sync.Mutex
	saved  *catalog.Roster
}

// A standing is a context that ends when a key is revoked.
type standing struct {
	ctx context.Context
	end context.CancelFunc
}

func newRosterCopy(roster catalog.Roster) *rosterCopy {
	return &rosterCopy{roster: roster, standings: map[string]standing{}}
}

// get returns a roster that must not be changed.
func (c *rosterCopy) get() catalog.Roster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roster
}

// confirm takes a roster that has just come from Consul.
func (c *rosterCopy) confirm(latest catalog.Roster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revoked := map[string]string{}
	maps.Copy(revoked, c.roster.Revoked)
	maps.Copy(revoked, latest.Revoked)
	// Only the wall clock counts the time that a machine sleeps.
	c.roster, c.confirmed = catalog.Roster{Members: latest.Members, Revoked: revoked}, time.Now().Round(0)
	for key, standing := range c.standings {
		if c.roster.Revokes(key) {
			standing.end()
		}
	}
}

func (c *rosterCopy) isFresh() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.confirmed).Abs() < trustedFor
}

// untilRevoked ends when the key is revoked, or has ended if it is.
func (c *rosterCopy) untilRevoked(key string) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, known := c.standings[key]
	if !known {
		s.ctx, s.end = context.WithCancel(context.Background())
		c.standings[key] = s
	}
	if c.roster.Revokes(key) {
		s.end()
	}
	return s.ctx
}

// learn acts on a roster that has just come from Consul, and keeps it for the next boot.
func (m *Member) learn(latest catalog.Roster) error {
	m.roster.confirm(latest)
	m.roster.saving.Lock()
	defer m.roster.saving.Unlock()
	current, saved := m.roster.get(), m.roster.saved
	if saved != nil && slices.Equal(saved.Members, current.Members) && maps.Equal(saved.Revoked, current.Revoked) {
		return nil
	}
	m.roster.saved = nil
	err := cmp.Or(m.saveRoster(), m.writeConsulServers())
	if err == nil {
		m.roster.saved = &current
	}
	return cannot("store the roster", err)
}

func (m *Member) saveRoster() error {
	text, err := json.MarshalIndent(storedRoster{model.Format, m.roster.get()}, "", "  ")
	if path := m.machine.statePath(rosterFile); err == nil && !holds(path, text) {
		err = writeSecret(path, text)
	}
	return err
}
