package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"lull/catalog"
)

// inspectSite goes by the roster in the site's Consul, if it has one: the loss of Lull's server takes no record with it.
func (r *restoration) inspectSite(ctx context.Context, site siteAccess) error {
	cat, err := site.open(ctx, r.Server.Name, true)
	if err != nil {
		return err
	}
	roster, err := cat.Roster(ctx)
	switch {
	case errors.Is(err, catalog.ErrNoRoster):
		return nil
	case err != nil:
		return err
	case !overlap(roster, r.backup.Roster):
		return errors.New("the site's Consul holds another cluster than the backup's; use that one's backup, or another Consul")
	}
	r.backup.Authority.takeOver(&roster, r.backup.Roster.Revoked)
	r.backup.Roster, r.Kept = roster, true
	return nil
}

// checkSiteIsQuiet is needed because Lull cannot shut members out of the site's Consul while it puts
// the records back. An agent that starts meanwhile waits for the roster.
func (r *restoration) checkSiteIsQuiet() error {
	var running []string
	for _, member := range r.answered {
		if member.Key != r.formerKey {
			running = append(running, member.Name)
		}
	}
	if !r.Server.onSite() || r.Kept || len(running) == 0 {
		return nil
	}
	return fmt.Errorf(`agents would use the records while they are put back; run "sudo systemctl stop lull" on %s, and start them afterwards`, strings.Join(running, ", "))
}

func (r *restoration) carryOutOnSite(ctx context.Context) error {
	office, self := r.Server.office, r.Server.enrolment()
	if !r.Kept {
		importing, cancel := context.WithTimeout(ctx, catalogTimeout)
		defer cancel()
		if err := office.admin.Import(importing, r.backup.catalog); err != nil {
			return err
		}
		for _, member := range r.members() {
			if err := office.admin.Expect(ctx, member); err != nil {
				return err
			}
		}
	}
	_, err := office.admin.UpdateRoster(ctx, func(roster *catalog.Roster) error {
		if !r.Kept {
			*roster = r.roster
		}
		r.backup.Authority.takeOver(roster, r.roster.Revoked)
		roster.Put(self)
		return nil
	})
	if err != nil {
		return err
	}
	return r.Server.open(ctx, r.members()...)
}
