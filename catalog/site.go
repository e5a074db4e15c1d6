package catalog

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/hashicorp/consul/api"
)

// probeKey is never stored. It stands for the keys under rootPrefix.
const probeKey = launchesPrefix + "probe"

const siteRules = `key_prefix %[1]q { policy = "write" }
key %[2]q { policy = %[3]q }
service %[4]q { policy = "write" }
service_prefix %[5]q { policy = "write" }
session%[6]s { policy = "write" }
node%[6]s { policy = "read" }
`

var errOpen = errors.New(`the site's Consul does not deny writes by default, so any user could forge a job as anyone; ` +
	`it needs ACLs with default_policy "deny", and no write access to keys for the anonymous or the agent's default token`)

// SitePolicy is the ACL policy that a member's token needs in a Consul that the site runs.
// Without a node, it serves any machine.
func SitePolicy(node string, server bool) string {
	nodes, roster := `_prefix ""`, "read"
	if node != "" {
		nodes = fmt.Sprintf(" %q", node)
	}
	if server {
		roster = "write"
	}
	return fmt.Sprintf(siteRules, rootPrefix, rosterKey, roster, serviceName, hostServicePrefix, nodes)
}

// CheckClosed fails if a caller with no token can get at Lull's keys. It tries, since the agent's
// default token and the anonymous one count as well as the default policy. It stores nothing.
func CheckClosed(ctx context.Context, config Config) error {
	own, err := Open(config)
	if err != nil {
		return err
	}
	defer own.hangUp()
	if own.allowsByDefault(ctx) {
		return errOpen
	}
	config.Through = func(t *http.Transport) http.RoundTripper { return tokenless{t} }
	anyone, err := Open(config)
	if err != nil {
		return err
	}
	defer anyone.hangUp()
	// The last key is one that no rule names, so the default policy decides.
	for _, key := range []string{probeKey, jobKey(jobsPrefix, 0), rosterKey, "lull-probe"} {
		if err := anyone.tryWriting(ctx, key); err == nil {
			return errOpen
		} else if !errors.Is(err, ErrDenied) {
			return err
		}
	}
	if _, err := anyone.get(ctx, probeKey); err == nil {
		return fmt.Errorf(`the site's Consul shows keys without a token, so any user could read every job's script and environment; `+
			`deny key_prefix %q to the anonymous and the agent's default token`, rootPrefix)
	} else if !errors.Is(err, ErrDenied) {
		return err
	}
	return nil
}

// allowsByDefault is for a site that shuts out only the anonymous token. Under a policy of allow,
// Lull's token may read the agent's settings.
func (c *Catalog) allowsByDefault(ctx context.Context) bool {
	type policy struct{ ACLDefaultPolicy string }
	var self struct {
		DebugConfig struct {
			policy
			// Later releases have it here.
			ACLResolverSettings policy
		}
	}
	_ = call(ctx, func(ctx context.Context) error {
		_, err := c.consul.Raw().Query("/v1/agent/self", &self, new(api.QueryOptions).WithContext(ctx))
		return err
	})
	return self.DebugConfig.ACLDefaultPolicy == "allow" || self.DebugConfig.ACLResolverSettings.ACLDefaultPolicy == "allow"
}

// tokenless also undoes what Consul's client takes from the environment.
type tokenless struct{ http.RoundTripper }

func (t tokenless) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("X-Consul-Token")
	return t.RoundTripper.RoundTrip(request)
}

// tryWriting sends a write that is sure to be rolled back. Consul checks the rights first.
func (c *Catalog) tryWriting(ctx context.Context, key string) error {
	_, err := c.transact(ctx, unchanged(key, math.MaxInt64), &api.KVTxnOp{Verb: api.KVSet, Key: key})
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// MissingRight names the first thing in SitePolicy that the token may not do, if there is one.
func (c *Catalog) MissingRight(ctx context.Context, server bool) (string, error) {
	type right struct {
		name string
		try  func(context.Context) error
	}
	rights := []right{
		{"write the keys under " + rootPrefix, func(ctx context.Context) error { return c.tryWriting(ctx, probeKey) }},
		{"read the key " + rosterKey, func(ctx context.Context) error {
			_, err := c.get(ctx, rosterKey)
			return err
		}},
		{"make a session on this node", func(ctx context.Context) error {
			session, err := c.openSession(ctx, "lull probe")
			if err == nil {
				c.closeSession(ctx, session)
			}
			return err
		}},
		{"register the service " + serviceName, c.tryRegistering},
	}
	if server {
		rights = append(rights, right{"write the key " + rosterKey, func(ctx context.Context) error { return c.tryWriting(ctx, rosterKey) }})
	}
	for _, right := range rights {
		if err := right.try(ctx); errors.Is(err, ErrDenied) {
			return right.name, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

func (c *Catalog) tryRegistering(ctx context.Context) error {
	service := &api.AgentServiceRegistration{ID: serviceName + ".probe", Name: serviceName}
	err := call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().ServiceRegisterOpts(service, api.ServiceRegisterOpts{}.WithContext(ctx))
	})
	if err != nil {
		return err
	}
	return c.deregister(context.WithoutCancel(ctx), service.ID)
}

func (c *Catalog) deregister(ctx context.Context, id string) error {
	return call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().ServiceDeregisterOpts(id, new(api.QueryOptions).WithContext(ctx))
	})
}

// Unlist takes this host's services out of a Consul agent that will outlive it.
func (c *Catalog) Unlist(ctx context.Context) error {
	return errors.Join(c.deregister(ctx, ownService(c.node).name), c.deregister(ctx, sharedService().name))
}

// Tidy removes what this host has written since it was struck off, as a token that is the
// site's lets it. If the name is on the roster, it does nothing.
func (c *Catalog) Tidy(ctx context.Context) error {
	roster, index, err := read[Roster](ctx, c, rosterKey)
	if _, held := roster.Find(c.node); err != nil || held {
		return err
	}
	_, err = c.transact(ctx, append(removeRecordsOf(c.node), unchanged(rosterKey, index))...)
	return err
}

// IsVacant reports whether Consul has none of the keys that a cluster would use.
func (c *Catalog) IsVacant(ctx context.Context) (bool, error) {
	var names []string
	roster, err := c.get(ctx, rosterKey)
	if err == nil {
		err = call(ctx, func(ctx context.Context) (err error) {
			names, _, err = c.consul.KV().Keys(rootPrefix, "/", reading(ctx))
			return err
		})
	}
	return roster == nil && len(names) == 0, err
}

// Erase removes all of the cluster's keys, if the holder of the key is its only member.
func (a *Admin) Erase(ctx context.Context, key string) error {
	roster, index, err := read[Roster](ctx, a.Catalog, rosterKey)
	if members := roster.Current(); err != nil || len(members) != 1 || members[0].Key != key {
		return err
	}
	_, err = a.transact(ctx, unchanged(rosterKey, index), remove(rosterKey), &api.KVTxnOp{Verb: api.KVDeleteTree, Key: rootPrefix})
	return err
}

// TLSFiles are the settings with which Consul's own commands speak TLS.
type TLSFiles struct {
	CAFile     string `json:"ca_file,omitempty"`
	CAPath     string `json:"ca_path,omitempty"`
	CertFile   string `json:"cert_file,omitempty"`
	KeyFile    string `json:"key_file,omitempty"`
	ServerName string `json:"server_name,omitempty"`
}

// Config reads the files. The server must be named as the host is, unless ServerName is set.
func (f TLSFiles) Config(host string) (*tls.Config, error) {
	return api.SetupTLSConfig(&api.TLSConfig{Address: cmp.Or(f.ServerName, host), CAFile: f.CAFile, CAPath: f.CAPath, CertFile: f.CertFile, KeyFile: f.KeyFile})
}
