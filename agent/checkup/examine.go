package checkup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"lull/model"
)

// approachTime is kept back, to find out why a member did not answer.
const approachTime = 15 * time.Second

// An examination names its host, since one that is off may have lost its address to another.
type examination struct {
	Host   string        `json:"host"`
	Checks []model.Check `json:"checks"`
}

func (c *Checkup) serveExamine(w http.ResponseWriter, r *http.Request) {
	_ = json.NewEncoder(w).Encode(examination{c.Machine.Place.Name, c.Examine(r.Context())}) // if the asker has gone, there is no one to tell
}

// ChecksOf has a member examine itself, or says within the limit why it could not.
func (c *Checkup) ChecksOf(ctx context.Context, host model.Host, limit time.Duration) []model.Check {
	const name = "agent"
	unchecked := warning(name, fmt.Sprintf("not checked, since it is %s: %s", host.State, host.Reason), `switch it on, or run "lull doctor" there`)
	switch {
	case host.Name == c.Machine.Place.Name:
		return c.Examine(ctx)
	case host.State == model.HostAsleep:
		unchecked.Remedy = fmt.Sprintf(`run "sudo lull power wake %s" first`, host.Name)
		return []model.Check{unchecked}
	}
	asking, cancel := context.WithTimeout(ctx, limit-approachTime)
	defer cancel()
	var answer examination
	switch _, err := c.ask(asking, host.Place(), examinePath, nil, &answer); {
	case err == nil && answer.Host == host.Name:
		return answer.Checks
	case err == nil:
		unchecked.Detail = fmt.Sprintf("not checked, since %s has its address now", answer.Host)
		return []model.Check{unchecked}
	case errors.Is(err, errOlder):
		return []model.Check{warning(name, "not checked, since it runs an older release, "+host.Version, `upgrade Lull there, or run "lull doctor" there`)}
	case host.State != model.HostDown:
		unchecked = failure(name, "not checked: "+err.Error(), `run "lull doctor" there`)
	}
	r := round{self: c.profile()}
	r.visits = []visit{c.approach(ctx, r.self, host)}
	return slices.Concat([]model.Check{unchecked}, r.checkMembers(), r.checkFirewalls())
}
