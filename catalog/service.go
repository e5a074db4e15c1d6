package catalog

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// The services are there for people, in Consul's UI. Lull itself reads only the records.
// Each host is an instance of one service. It also has a service of its own, since the UI's first
// list merges the tags of a service's instances, and older releases show an instance's in no list.
const (
	serviceName = "lull"
	// hostServicePrefix and a host's name make that of its own service.
	hostServicePrefix = serviceName + "-"
	checkID           = "lull-availability"
	checkName         = "Available for jobs"
	// checkEvery makes that every third heartbeat, since Consul's client rewrites a file each time.
	checkEvery = renewEvery * 5 / 2
	// listDelay is longer than a job takes to start.
	listDelay = 500 * time.Millisecond
	// maxMetaBytes is Consul's limit on one value of a service's metadata.
	maxMetaBytes = 512
	// maxReasonTagBytes leaves room in a row for the tags that follow.
	maxReasonTagBytes = 60
)

// A listing is what anyone may know of a host without a token.
type listing struct {
	tags           []string
	meta           map[string]string
	status, output string
}

func listingOf(host model.Host) listing {
	state, reason := string(host.State), publicReason(host)
	cores, mem := strconv.Itoa(host.Facts.Cores), model.FormatSize(host.Facts.MemBytes)
	l := listing{tags: []string{state}, status: checkStatus(host), output: state, meta: map[string]string{
		"state":   state,
		"reason":  reason,
		"cores":   cores,
		"memory":  mem,
		"cpu":     host.Facts.CPUModel,
		"kernel":  host.Facts.Kernel,
		"version": host.Version,
	}}
	for key, value := range l.meta {
		l.meta[key] = cut(value, maxMetaBytes)
	}
	if reason != "" {
		// The lists show tags, on one line. Metadata and output are only on an instance's own page.
		cause, _, _ := strings.Cut(reason, "; ")
		l.tags, l.output = append(l.tags, cut(cause, maxReasonTagBytes)), state+": "+reason
	}
	l.tags = append(l.tags, "cores="+cores, "memory="+mem)
	if gpus := len(host.Facts.GPUs); gpus > 0 {
		l.tags = append(l.tags, "gpus="+strconv.Itoa(gpus))
	}
	for _, role := range host.Roles {
		l.tags = append(l.tags, "role="+role)
	}
	return l
}

// publicReason leaves out which jobs a host runs, and how one failed there, which may name its owner's files.
func publicReason(host model.Host) string {
	if host.State == model.HostWorking {
		return ""
	}
	reason, _, _ := strings.Cut(host.Reason, ", lastly job ")
	return model.Printable(reason)
}

func cut(text string, bytes int) string {
	const more = "…"
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes-len(more)], "") + more
}

func checkStatus(host model.Host) string {
	switch {
	case host.TakesJobs():
		return api.HealthPassing
	case host.State == model.HostDown:
		return api.HealthCritical
	}
	return api.HealthWarning
}

// A service is one of the two under which a host is listed.
type service struct {
	name, checkID string
	port          int
}

func sharedService() service { return service{serviceName, checkID, model.AgentPort} }

func ownService(host string) service { return service{hostServicePrefix + host, checkID + "-alias", 0} }

// register lists this host under both services, and sets their checks.
func (c *Catalog) register(ctx context.Context, l listing) error {
	// The host's own goes first: an open UI shows the first change at once, and then looks again only after 2 s.
	// Its check is an alias, which follows the other and so needs no heartbeat. A site may allow Lull just the other service.
	err := c.registerService(ctx, ownService(c.node), l, api.AgentServiceCheck{AliasService: serviceName})
	if err != nil && !errors.Is(err, ErrDenied) {
		return err
	}
	if err := c.registerService(ctx, sharedService(), l, api.AgentServiceCheck{TTL: (2 * sessionTTL).String()}); err != nil {
		return err
	}
	return c.updateCheck(ctx, l)
}

func (c *Catalog) registerService(ctx context.Context, s service, l listing, check api.AgentServiceCheck) error {
	check.CheckID, check.Name, check.Status = s.checkID, checkName, l.status
	registration := &api.AgentServiceRegistration{Name: s.name, Port: s.port, Tags: l.tags, Meta: l.meta, Check: &check}
	return call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().ServiceRegisterOpts(registration, api.ServiceRegisterOpts{}.WithContext(ctx))
	})
}

// updateCheck goes no further than the local Consul agent unless something changed. New output
// under the same status is passed on at once only with check_update_interval set to 0.
func (c *Catalog) updateCheck(ctx context.Context, l listing) error {
	return call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().UpdateTTLOpts(checkID, l.output, l.status, new(api.QueryOptions).WithContext(ctx))
	})
}

// listVanished tells the servers' catalog what a silent host cannot, unless its record has changed
// since the given index. Its last tags would otherwise go on saying that it is free.
func (c *Catalog) listVanished(ctx context.Context, host model.Host, index uint64) {
	l := listingOf(host)
	for _, s := range []service{ownService(host.Name), sharedService()} {
		// The client's own types have fields that older servers refuse.
		type fields = map[string]any
		ops := []fields{
			{"KV": unchanged(hostsPrefix+host.Name, index)},
			{"Service": fields{"Verb": api.ServiceSet, "Node": host.Name, "Service": fields{
				"ID": s.name, "Service": s.name, "Port": s.port, "Tags": l.tags, "Meta": l.meta,
			}}},
			{"Check": fields{"Verb": api.CheckSet, "Check": fields{
				"Node": host.Name, "CheckID": s.checkID, "Name": checkName, "ServiceID": s.name, "ServiceName": s.name, "Status": l.status, "Output": l.output,
			}}},
		}
		// If this fails, the tags are stale, and Consul's own check of the node still shows it as down.
		_ = call(ctx, func(ctx context.Context) error {
			_, err := c.consul.Raw().Write("/v1/txn", ops, nil, writing(ctx))
			return err
		})
	}
}

// undoVanished withdraws this host's services if listVanished has rewritten them. The local Consul agent
// does not know of that, and would pass on nothing of a registration that is the same as its last.
func (c *Catalog) undoVanished(ctx context.Context) error {
	return call(ctx, func(ctx context.Context) error {
		node, _, err := c.consul.Catalog().Node(c.node, reading(ctx))
		if err != nil || node == nil {
			return err
		}
		for _, s := range []service{ownService(c.node), sharedService()} {
			if listed := node.Services[s.name]; listed != nil && listed.Meta["reason"] == reasonVanished {
				// It refuses a service that it does not have, and will then pass on all of the next registration.
				_ = c.consul.Agent().ServiceDeregisterOpts(s.name, new(api.QueryOptions).WithContext(ctx))
			}
		}
		return nil
	})
}
