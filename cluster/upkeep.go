package cluster

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"lull/catalog"
)

const (
	// tendEvery is well within trustedFor.
	tendEvery  = 5 * time.Second
	retryEvery = time.Second
	// checkInEvery spares the servers a member that no check-in helps.
	checkInEvery = 3 * time.Second
)

// Maintain keeps this machine a member until ctx ends: it follows the roster, renews the
// certificate, and regains the machine's place in a cluster that was restored. If the machine has
// been removed, it has it leave.
func (m *Member) Maintain(ctx context.Context, cat *catalog.Catalog) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		// This is for speed. The next round meets any error again.
		cat.WatchRoster(ctx, func(roster catalog.Roster) { _ = m.learn(roster) })
	})
	u := upkeep{Member: m, catalog: cat}
	for failing := false; ctx.Err() == nil; {
		err, pause := u.tend(ctx), tendEvery
		if err != nil {
			pause = retryEvery
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot confirm this machine's membership yet", "error", err)
		}
		failing = err != nil
		removed := m.roster.untilRevoked(m.enrolment().Key)
		if isRemoved(err) || removed.Err() != nil {
			m.giveUp(ctx)
			removed, pause = context.Background(), tendEvery
		}
		select {
		case <-ctx.Done():
		case <-removed.Done():
		case <-time.After(pause):
		}
	}
}

type upkeep struct {
	*Member
	catalog   *catalog.Catalog
	checkedIn time.Time
}

func (u *upkeep) tend(ctx context.Context) error {
	// Consul is out of reach with a certificate that has expired.
	renewalErr := u.renewIfDue(ctx)
	if isRemoved(renewalErr) {
		return renewalErr
	}
	roster, err := u.catalog.Roster(ctx)
	if err != nil {
		if refused := u.checkIn(ctx); isRemoved(refused) {
			return refused
		}
		return cmp.Or(renewalErr, err)
	}
	storingErr := u.learn(roster)
	if !slices.Contains(roster.Members, u.enrolment()) || !maps.Equal(roster.Revoked, u.roster.get().Revoked) {
		err = u.checkIn(ctx)
	} else if u.isServer() && len(roster.Current()) < len(roster.Members) {
		err = u.office.sweep(ctx)
	}
	return cmp.Or(err, renewalErr, storingErr)
}

func (u *upkeep) renewIfDue(ctx context.Context) error {
	if !isDue(u.leaf(), time.Now()) {
		return nil
	}
	if !u.isServer() {
		return cannot("renew the certificate", u.checkIn(ctx))
	}
	// After a long holiday every server's has expired, and Consul waits for them.
	certificate, err := u.stored.Authority.issue(u.ca, u.Name, &u.key.PublicKey, true, time.Now())
	if err == nil {
		err = u.install(ctx, certificate)
	}
	return cannot("renew the certificate", err)
}

func isDue(leaf *x509.Certificate, now time.Time) bool {
	return now.Before(leaf.NotBefore) || now.After(leaf.NotAfter.Add(renewAfter-certificateLife))
}

var errTooSoon = errors.New("the last try has only just failed")

func (u *upkeep) checkIn(ctx context.Context) error {
	if time.Since(u.checkedIn) < checkInEvery {
		return errTooSoon
	}
	u.checkedIn = time.Now()
	known := u.roster.get()
	renewed, err := askServers[renewal](ctx, u.Member, known.Servers(), checkInPath, checkIn{Address: u.Address, Revoked: known.Revoked})
	if err != nil {
		return err
	}
	if isDue(u.leaf(), time.Now()) {
		err = u.install(ctx, renewed.Certificate)
	}
	return cmp.Or(err, u.learn(renewed.Roster))
}

// install takes the certificate up last, so that it is still due if Consul has not been told.
func (m *Member) install(ctx context.Context, certificate []byte) error {
	leaf, err := x509.ParseCertificate(certificate)
	if err != nil {
		return err
	}
	if isDue(leaf, time.Now()) {
		return errors.New("a new one would be due at once; check the date here and on the servers")
	}
	if err := m.machine.writeConsulFile(consulCertFile, certificatePEM(certificate)); err != nil {
		return err
	}
	if err := m.machine.systemctl(ctx, "try-reload-or-restart", consulUnit); err != nil {
		return err
	}
	if err := writeSecret(m.machine.statePath(certificateFile), certificatePEM(certificate)); err != nil {
		return err
	}
	slog.Info("renewed the certificate", "until", leaf.NotAfter.Format(time.DateOnly))
	return m.present(certificate)
}

// giveUp ends this machine's parts, whose jobs have failed or run elsewhere, and erases the
// cluster's secrets. Leaving stops the agent, so it runs in a unit of its own.
func (m *Member) giveUp(ctx context.Context) {
	slog.Warn("this machine has been removed from the cluster, and is leaving it")
	err := m.machine.run(ctx, "systemd-run", "--collect", "--unit=lull-leave", commandProgram, "leave", "--force")
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot leave", "error", err)
	}
}

// CheckNotRemoved fails on a server of which another says that it has been removed. Its Consul
// must not start, since the leader would take it back as a peer. Any doubt lets it start.
func CheckNotRemoved(ctx context.Context) error { return thisMachine().checkNotRemoved(ctx) }

func (m machine) checkNotRemoved(ctx context.Context) error {
	if member, err := m.load(); err == nil && member.isServer() {
		_, failures := member.canvass(ctx, member.otherServers(), func(leaf *x509.Certificate) error { return checkPeer(leaf, member.ca, serverName) })
		if member.roster.get().Revokes(member.enrolment().Key) || slices.ContainsFunc(failures, isRemoved) {
			return errRemoved
		}
	}
	return nil
}
