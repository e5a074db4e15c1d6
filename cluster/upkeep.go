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
	// warnEvery is for a failure whose cause keeps changing.
	warnEvery = time.Minute
)

// Maintain keeps this machine a member until ctx ends: it follows the roster, renews the
// certificate, follows the machine's address, and regains its place in a cluster that was restored.
// If the machine has been removed, it has it leave.
func (m *Member) Maintain(ctx context.Context, cat *catalog.Catalog) {
	if m.suspect != nil {
		slog.Error("this machine takes no part in the cluster", "error", m.suspect)
		return
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	moved := m.listedAddress() != m.Address
	watching.Go(func() { m.readdressJobs(ctx, cat, moved) })
	if !m.stored.FixedAddress {
		watching.Go(func() { m.followAddress(ctx) })
	}
	watching.Go(func() {
		// This is for speed. The next round meets any error again.
		cat.WatchRoster(ctx, func(roster catalog.Roster) { _ = m.learn(roster) })
	})
	if m.isServer() && !m.onSite() {
		watching.Go(func() { m.mindRemoval(ctx) })
	}
	u := upkeep{Member: m, rosters: cat.RosterReader()}
	for ctx.Err() == nil {
		err, pause := u.tend(ctx), tendEvery
		if err != nil {
			pause = retryEvery
		}
		if ctx.Err() == nil {
			u.warn(err)
		}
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
	rosters   *catalog.RosterReader
	checkedIn time.Time
	// checkInErr stands until the next check-in.
	checkInErr error
	warning    string
	warned     time.Time
}

// warn logs each new cause, since the first after a boot is seldom the one that lasts.
func (u *upkeep) warn(err error) {
	if err == nil {
		u.warning, u.warned = "", time.Time{}
	} else if err.Error() != u.warning && time.Since(u.warned) > warnEvery {
		slog.Warn("cannot confirm this machine's membership yet", "error", err)
		u.warning, u.warned = err.Error(), time.Now()
	}
}

func (u *upkeep) tend(ctx context.Context) error {
	if err := u.moveConsul(ctx); err != nil {
		return cannot("give Consul this machine's address", err)
	}
	// Consul is out of reach with a certificate that has expired.
	renewalErr := u.renewIfDue(ctx)
	if isRemoved(renewalErr) {
		return renewalErr
	}
	roster, err := u.rosters.Read(ctx)
	if err != nil {
		// A server knows why Consul fails this machine.
		if refused, ok := errors.AsType[*refusal](u.checkIn(ctx)); ok {
			return refused
		}
		return cmp.Or(renewalErr, err)
	}
	u.refused.Store(nil)
	storingErr := u.learn(roster)
	if listed := u.listedAddress(); listed != u.Address {
		u.rival.Store(&listed)
	}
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

func (u *upkeep) checkIn(ctx context.Context) error {
	if time.Since(u.checkedIn) >= checkInEvery {
		u.checkedIn = time.Now()
		u.checkInErr = u.checkInNow(ctx)
	}
	return u.checkInErr
}

func (m *Member) checkInNow(ctx context.Context) error {
	known := m.roster.get()
	renewed, err := askServers[renewal](ctx, m, known.Servers(), checkInPath, checkIn{Address: m.Address, Revoked: known.Revoked})
	refused, _ := errors.AsType[*refusal](err)
	m.refused.Store(refused)
	if err != nil {
		return err
	}
	if isDue(m.leaf(), time.Now()) {
		err = m.install(ctx, renewed.Certificate)
	}
	return cmp.Or(err, m.learn(renewed.Roster))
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
	if err := m.recertifyConsul(ctx, certificate); err != nil {
		return err
	}
	if err := writeSecret(m.machine.statePath(certificateFile), certificatePEM(certificate)); err != nil {
		return err
	}
	slog.Info("renewed the certificate", "until", leaf.NotAfter.Format(time.DateOnly))
	return m.present(certificate)
}

func (m *Member) recertifyConsul(ctx context.Context, certificate []byte) error {
	if m.onSite() {
		return nil
	}
	if err := m.machine.writeConsulFile(consulCertFile, certificatePEM(certificate)); err != nil {
		return err
	}
	return m.machine.systemctl(ctx, "try-reload-or-restart", consulUnit)
}
