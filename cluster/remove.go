package cluster

import (
	"context"
	"net/http"
)

// Remove revokes another member, whatever state it is in.
func (m *Member) Remove(ctx context.Context, name string) error {
	if m.suspect != nil {
		return refuse(http.StatusConflict, "%v", m.suspect)
	}
	if name == m.Name {
		return refuse(http.StatusConflict, `it is this machine; run "sudo lull leave"`)
	}
	// A server would lose its vote halfway through its own removal, so it is asked only if it is the last, and refuses.
	servers := m.roster.get().Servers()
	if len(servers) > 1 {
		servers = without(servers, name)
	}
	_, err := askServers[struct{}](ctx, m, servers, removePath, removal{Name: name})
	return err
}
