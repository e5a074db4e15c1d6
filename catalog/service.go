package catalog

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// The service is there for people, in Consul's UI. Lull itself reads only the records.
const (
	serviceName = "lull"
	checkID     = "lull-availability"
	// checkEvery makes that every third heartbeat, since Consul's client rewrites a file each time.
	checkEvery = renewEvery * 5 / 2
	// listDelay is longer than a job takes to start.
	listDelay = 500 * time.Millisecond
	// maxMetaBytes is Consul's limit on one value of a service's metadata.
	maxMetaBytes = 512
)

func (c *Catalog) registerService(ctx context.Context, host model.Host) error {
	cores, mem := strconv.Itoa(host.Facts.Cores), model.FormatSize(host.Facts.MemBytes)
	meta := map[string]string{
		"state":   string(host.State),
		"reason":  host.Reason,
		"cores":   cores,
		"memory":  mem,
		"cpu":     host.Facts.CPUModel,
		"kernel":  host.Facts.Kernel,
		"version": host.Version,
	}
	for key, value := range meta {
		meta[key] = strings.ToValidUTF8(value[:min(len(value), maxMetaBytes)], "")
	}
	service := &api.AgentServiceRegistration{
		Name: serviceName,
		Port: model.AgentPort,
		// The UI's lists show tags; metadata is only on an instance's own page.
		Tags: []string{string(host.State), "cores=" + cores, "memory=" + mem},
		Meta: meta,
		Check: &api.AgentServiceCheck{
			CheckID: checkID,
			Name:    "Available for jobs",
			TTL:     (2 * sessionTTL).String(),
			Status:  checkStatus(host),
		},
	}
	for _, role := range host.Roles {
		service.Tags = append(service.Tags, "role="+role)
	}
	return call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().ServiceRegisterOpts(service, api.ServiceRegisterOpts{}.WithContext(ctx))
	})
}

// updateCheck goes no further than the local Consul agent unless something changed. New output
// under the same status is passed on at once only with check_update_interval set to 0.
func (c *Catalog) updateCheck(ctx context.Context, host model.Host) error {
	output := string(host.State)
	if host.Reason != "" {
		output += ": " + host.Reason
	}
	return call(ctx, func(ctx context.Context) error {
		return c.consul.Agent().UpdateTTLOpts(checkID, output, checkStatus(host), new(api.QueryOptions).WithContext(ctx))
	})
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
