package resource

import (
	"context"
	"fmt"
	"strconv"
)

// A Group is a local group.
type Group struct {
	Name string `field:"group" doc:"A local group, by its name."`
	Presence
	GID    *int `field:"gid" doc:"Its id. Give one, so that it is the same on every host."`
	System bool `field:"system" doc:"Make it as a system group."`
}

func (g *Group) Check(Sources) []Flaw {
	var found flaws
	found.unlessAccountName("group", g.Name)
	return found
}

func (g *Group) Diff(ctx context.Context, h *Host) ([]Change, error) {
	entry, err := h.lookUp(ctx, "group", g.Name)
	switch {
	case err != nil, entry == nil && g.isAbsent():
		return nil, err
	case g.isAbsent():
		return []Change{{Summary: "remove", Apply: running("groupdel", "--", g.Name)}}, nil
	case entry == nil:
		argv := []string{"groupadd"}
		if g.System {
			argv = append(argv, "--system")
		}
		if g.GID != nil {
			argv = append(argv, "--gid", strconv.Itoa(*g.GID))
		}
		return []Change{{Summary: "create", Apply: running(append(argv, "--", g.Name)...)}}, nil
	case g.GID != nil && entry[idField] != strconv.Itoa(*g.GID):
		return []Change{{
			Summary: fmt.Sprintf("change gid %s to %d", entry[idField], *g.GID), Disruptive: true,
			Apply: running("groupmod", "--gid", strconv.Itoa(*g.GID), "--", g.Name),
		}}, nil
	}
	return nil, nil
}
