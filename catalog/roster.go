package catalog

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// rosterKey is outside rootPrefix, since members may read it and only servers write it.
const rosterKey = "lull-roster"

// ErrNoRoster means that Consul has lost its data.
var ErrNoRoster = errors.New(`the servers' Consul has lost its data; run "sudo lull restore --force" with a backup on a server`)

// A Roster says who belongs to the cluster, and who no longer does.
type Roster struct {
	Members []Enrolment `json:"members"`
	// Revoked has the key of every former member, with the authority's proof that it was revoked.
	Revoked map[string]string `json:"revoked,omitempty"`
}

// An Enrolment ties a name to the key of the machine that holds it.
type Enrolment struct {
	Name string `json:"name"`
	// Key identifies the public key, in 32 hexadecimal digits.
	Key     string     `json:"key"`
	Address netip.Addr `json:"address"`
	Server  bool       `json:"server,omitempty"`
}

// Place is the member's name and address.
func (e Enrolment) Place() model.Place { return model.Place{Name: e.Name, Address: e.Address} }

// Find folds case, as Consul does with node names.
func (r Roster) Find(name string) (Enrolment, bool) {
	if i := slices.IndexFunc(r.Members, func(e Enrolment) bool { return strings.EqualFold(e.Name, name) }); i >= 0 {
		return r.Members[i], true
	}
	return Enrolment{}, false
}

// Revokes reports whether the key is a former member's.
func (r Roster) Revokes(key string) bool { return r.Revoked[key] != "" }

// Current leaves out the members whose removal has begun.
func (r Roster) Current() []Enrolment {
	return slices.DeleteFunc(slices.Clone(r.Members), func(e Enrolment) bool { return r.Revokes(e.Key) })
}

// Servers lists the current members that are servers.
func (r Roster) Servers() []Enrolment {
	return slices.DeleteFunc(r.Current(), func(e Enrolment) bool { return !e.Server })
}

// Put adds a member, in place of any that has its name.
func (r *Roster) Put(member Enrolment) {
	r.Members = append(slices.DeleteFunc(r.Members, func(e Enrolment) bool { return strings.EqualFold(e.Name, member.Name) }), member)
	slices.SortFunc(r.Members, func(a, b Enrolment) int { return strings.Compare(a.Name, b.Name) })
}

// Revoke is for good: nothing takes a key off the list.
func (r *Roster) Revoke(key, proof string) {
	if r.Revoked == nil {
		r.Revoked = map[string]string{}
	}
	r.Revoked[key] = proof
}

// Roster reads the roster.
func (c *Catalog) Roster(ctx context.Context) (Roster, error) {
	roster, index, err := read[Roster](ctx, c, rosterKey)
	if err == nil && index == 0 {
		err = ErrNoRoster
	}
	return roster, err
}

// WatchRoster watches what Roster returns, and is silent where that fails.
func (c *Catalog) WatchRoster(ctx context.Context, changed func(Roster)) {
	watch(ctx, rosterKey, c.sparingly(rosterKey), func(pairs api.KVPairs) bool {
		if roster, err := recordOf[Roster](sole(pairs)); err == nil && len(pairs) > 0 {
			changed(roster)
		}
		return true
	})
}

// A RosterReader is for one goroutine that reads the roster every few seconds. The roster has
// every member, and every member does so: it is fetched only when it has changed.
type RosterReader struct {
	read   query
	pair   *api.KVPair
	roster Roster
}

// RosterReader does no I/O.
func (c *Catalog) RosterReader() *RosterReader { return &RosterReader{read: c.sparingly(rosterKey)} }

// Read is Catalog.Roster, but its result must not be changed.
func (r *RosterReader) Read(ctx context.Context) (Roster, error) {
	pairs, _, err := r.read.after(ctx, 0)
	switch pair := sole(pairs); {
	case err != nil:
		return Roster{}, err
	case pair == nil:
		return Roster{}, ErrNoRoster
	case pair != r.pair:
		roster, err := recordOf[Roster](pair)
		if err != nil {
			return Roster{}, err
		}
		r.pair, r.roster = pair, roster
	}
	return r.roster, nil
}

// UpdateRoster applies change to the stored roster, afresh each time that another server gets in first.
func (a *Admin) UpdateRoster(ctx context.Context, change func(*Roster) error) (Roster, error) {
	return update(ctx, a.Catalog, rosterKey, change)
}

// Expect gives a member that has no record one that says that it is down, so that the planner
// waits for its report and does not take it for removed.
func (a *Admin) Expect(ctx context.Context, member Enrolment) error {
	key, host := hostsPrefix+member.Name, model.Host{Name: member.Name, Address: member.Address}
	err := a.set(ctx, key, down(host, "it has not reported since the cluster was restored", time.Now()), unchanged(key, 0))
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// StrikeOff removes a member from the roster together with its records, its drain and its
// assignments. If the name has passed to another machine meanwhile, it does nothing.
func (a *Admin) StrikeOff(ctx context.Context, member Enrolment) error {
	for {
		roster, index, err := read[Roster](ctx, a.Catalog, rosterKey)
		i := slices.IndexFunc(roster.Members, func(e Enrolment) bool { return e.Key == member.Key })
		if err != nil || i < 0 {
			return err
		}
		roster.Members = slices.Delete(roster.Members, i, i+1)
		err = a.set(ctx, rosterKey, roster, append(removeRecordsOf(member.Name), unchanged(rosterKey, index))...)
		if !errors.Is(err, ErrConflict) {
			return err
		}
		pause(ctx, racePause)
	}
}

func removeRecordsOf(host string) []*api.KVTxnOp {
	return []*api.KVTxnOp{
		remove(hostsPrefix + host), remove(drainsPrefix + host), remove(standingsPrefix + host), remove(strikesPrefix + host),
		{Verb: api.KVDeleteTree, Key: assignmentsOf(host)},
	}
}
