package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
)

// RestoreOptions may all be left out.
type RestoreOptions struct {
	// Setup is as for Init, but the backup's address comes first if this machine has it.
	Setup
	// Force lets a member of the backup's cluster be made its only server.
	Force bool
}

// A Restored says what Restore did.
type Restored struct {
	Server *Member
	// Made is when the backup was.
	Made time.Time
	// Retired are the other servers, which must join again.
	Retired []string
	// Removed had left the cluster since the backup, and stay out.
	Removed []string
	// Unheard are members again on the word of the backup alone, as no member answered.
	Unheard []string
	// Kept is set if the site's Consul still had the cluster's records, which are newer than the backup's.
	Kept bool
}

// Restore makes this machine the only server of the cluster in a backup.
func Restore(ctx context.Context, file string, options RestoreOptions) (Restored, error) {
	restored, err := thisMachine().restore(ctx, file, options)
	return restored, cannot("restore", err)
}

// A restoration is one run of Restore.
type restoration struct {
	Restored
	machine machine
	options RestoreOptions
	backup  backup
	program string
	// formerKey is this machine's, if it is a member.
	formerKey string
	// roster is the backup's, brought up to date. newcomers joined since, and answered are up.
	roster              catalog.Roster
	newcomers, answered []catalog.Enrolment
}

func (m machine) restore(ctx context.Context, name string, options RestoreOptions) (Restored, error) {
	if err := RequireRoot(); err != nil {
		return Restored{}, err
	}
	file, err := os.Open(name)
	if err != nil {
		return Restored{}, badInput(`%w; give a file that "lull backup" wrote`, err)
	}
	defer file.Close()
	r := &restoration{machine: m, options: options}
	if r.backup, err = readBackup(file); err != nil {
		return Restored{}, err
	}
	r.Made = r.backup.Made
	_, err = m.enrol(ctx, func() error { return r.prepare(ctx) }, func(string) (*Member, error) { return r.Server, r.carryOut(ctx) })
	return r.Restored, err
}

// prepare finds every reason to refuse, and changes nothing.
func (r *restoration) prepare(ctx context.Context) error {
	if err := r.checkMembership(ctx); err != nil {
		return err
	}
	if err := model.DecodeStored("the backup's records", r.backup.catalog, model.Format, new(struct{}), "use another backup"); err != nil {
		return inputError{err}
	}
	name, err := r.machine.name()
	if err != nil {
		return err
	}
	address, err := r.address()
	if err != nil {
		return err
	}
	site, err := r.machine.site(r.options.Setup, r.backup.Authority.OnSite)
	if err != nil {
		return err
	}
	if r.Server, err = r.machine.found(name, address, r.backup.Authority, r.backup.CA, site); err != nil {
		return err
	}
	if r.Server.onSite() {
		err = r.inspectSite(ctx, site)
	} else {
		err = r.findConsul(ctx)
	}
	if err != nil {
		return err
	}
	r.catchUp(ctx)
	if err := cmp.Or(r.checkNoServerRuns(ctx), r.checkSiteIsQuiet()); err != nil {
		return err
	}
	return r.takeOver()
}

func (r *restoration) findConsul(ctx context.Context) (err error) {
	if _, err := os.Stat(r.machine.path(consulProgram)); err == nil && r.options.Consul == "" {
		r.options.Consul = r.machine.path(consulProgram)
	}
	r.program, err = r.machine.obtainConsul(ctx, r.options.Setup)
	return err
}

func (r *restoration) checkMembership(ctx context.Context) error {
	isMember := r.machine.checkNoMember() != nil
	// An attempt that was killed may have left a key too, and an agent that answers with it.
	switch member, err := r.machine.loadVetted(ctx); {
	case err != nil:
	case member.suspect != nil:
		return fmt.Errorf(`this machine has the disk of %s, or a copy, on other hardware; first run "sudo lull reclaim" if it is %[1]s, or else "sudo lull leave"`, member.Name)
	case bytes.Equal(member.stored.CA, r.backup.CA):
		r.formerKey = member.enrolment().Key
		r.backup.Authority.takeOver(&r.backup.Roster, member.roster.get().Revoked)
	case isMember:
		return errors.New(`this machine is a member of another cluster; "sudo lull leave" takes it out`)
	}
	if isMember && !r.options.Force {
		return errors.New("this machine is still a member; give --force to replace all that it has of the cluster with the backup")
	}
	return nil
}

// address prefers one at which members look for a server.
func (r *restoration) address() (netip.Addr, error) {
	if r.options.Address != "" {
		return givenAddress(r.options.Address)
	}
	for _, server := range r.backup.Roster.Members {
		if server.Server && isLocal(server.Address) {
			return server.Address, nil
		}
	}
	return mainAddress()
}

// catchUp asks the members what has become of the roster since the backup, and then those that
// they name. Anyone may pass on a revocation, which has its proof, but only a member is believed
// about who joined.
func (r *restoration) catchUp(ctx context.Context) {
	r.roster = r.backup.Roster
	var asked []catalog.Enrolment
	reports := map[catalog.Enrolment]catalog.Roster{}
	for round := r.roster.Current(); len(round) > 0; {
		asked = append(asked, round...)
		var next []catalog.Enrolment
		answers, _ := r.Server.canvass(ctx, round)
		for _, heard := range answers {
			reports[heard.speaker] = heard.roster
			r.backup.Authority.takeOver(&r.roster, heard.roster.Revoked)
			next = append(next, heard.roster.Current()...)
		}
		round = nil
		for _, member := range next {
			if !slices.Contains(asked, member) && !slices.Contains(round, member) {
				round = append(round, member)
			}
		}
	}
	for speaker, report := range reports {
		if !r.roster.Revokes(speaker.Key) {
			r.answered = append(r.answered, speaker)
			r.newcomers = append(r.newcomers, report.Members...)
		}
	}
	r.newcomers = slices.DeleteFunc(r.newcomers, func(e catalog.Enrolment) bool {
		return r.roster.Revokes(e.Key) || slices.ContainsFunc(r.roster.Members, func(known catalog.Enrolment) bool { return known.Key == e.Key })
	})
}

// checkNoServerRuns also asks each one's Consul, which goes on while its agent is stopped.
func (r *restoration) checkNoServerRuns(ctx context.Context) error {
	running := slices.Clone(r.answered)
	for _, server := range r.members() {
		// What runs at this machine's address is about to be stopped.
		if server.Server && server.Address != r.Server.Address && !r.Server.onSite() {
			if leaf, err := r.Server.consulsCertificate(ctx, server.Address); err == nil {
				running = append(running, enrolmentOf(leaf))
			}
		}
	}
	for _, member := range running {
		if member.Server && member.Key != r.formerKey && !r.roster.Revokes(member.Key) {
			return fmt.Errorf(`%s is still a server; if the cluster works, join it with "sudo lull join --server", `+
				`and if not, switch %[1]s off, or run "sudo lull restore --force" there`, member.Name)
		}
	}
	return nil
}

// takeOver revokes every other server. Its Raft log is longer than the new one, and would replace it.
func (r *restoration) takeOver() error {
	self := r.Server.enrolment()
	// A desk that is off would lose its images on finding that its name had been taken.
	desks := slices.DeleteFunc(r.members(), func(member catalog.Enrolment) bool { return member.Server })
	for _, member := range slices.Concat(r.answered, desks) {
		if member.Key != r.formerKey && strings.EqualFold(member.Name, self.Name) {
			return fmt.Errorf(`another member is named %s; rename this machine with "hostnamectl set-hostname"`, self.Name)
		}
	}
	for _, member := range slices.Concat(r.roster.Members, r.newcomers) {
		isSelf := strings.EqualFold(member.Name, self.Name) || member.Key == r.formerKey
		switch {
		case isSelf:
		case r.roster.Revokes(member.Key):
			if !slices.Contains(namesOf(r.newcomers), member.Name) {
				r.Removed = append(r.Removed, member.Name)
			}
		case member.Server:
			r.Retired = append(r.Retired, member.Name)
		case len(r.answered) == 0 && !r.Kept:
			r.Unheard = append(r.Unheard, member.Name)
		}
		if isSelf || member.Server {
			r.backup.Authority.revoke(&r.roster, member.Key)
		}
	}
	r.roster.Put(self)
	return nil
}

// members has one holder for each name.
func (r *restoration) members() []catalog.Enrolment {
	all := catalog.Roster{Members: r.roster.Current()}
	for _, member := range r.newcomers {
		if _, taken := all.Find(member.Name); !taken && !r.roster.Revokes(member.Key) {
			all.Put(member)
		}
	}
	return all.Members
}

// carryOut makes no member's token before the records are whole, and the agent is no member until the end.
func (r *restoration) carryOut(ctx context.Context) error {
	if err := r.backup.copyRevisions(r.machine.path(revisionsDir)); err != nil {
		return err
	}
	if r.Server.onSite() {
		return r.carryOutOnSite(ctx)
	}
	if err := r.machine.copyConsul(r.program); err != nil {
		return err
	}
	if err := r.Server.startAlone(ctx, r.roster); err != nil {
		return err
	}
	office := r.Server.office
	importing, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	if err := office.admin.Import(importing, r.backup.catalog); err != nil {
		return err
	}
	if err := office.sweep(ctx); err != nil {
		return err
	}
	members := r.members()
	for _, member := range members {
		if err := office.admin.Expect(ctx, member); err != nil {
			return err
		}
	}
	if err := r.Server.open(ctx, members...); err != nil {
		return err
	}
	for _, member := range r.answered {
		office.greet(ctx, member)
	}
	return nil
}
