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
	if m.isServer() {
		watching.Go(func() { m.mindRemoval(ctx) })
	}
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
