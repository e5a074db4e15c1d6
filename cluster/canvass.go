package cluster

import (
	"context"
	"crypto/x509"
	"sync"
	"time"

	"lull/catalog"
)

const canvassTimeout = 5 * time.Second

// A report is a member's copy of the roster.
type report struct {
	// speaker is taken from its certificate, since the address may have passed to another machine.
	speaker catalog.Enrolment
	roster  catalog.Roster
}

// canvass asks at all of the members' addresses at once, and needs no Consul. It hears those whose
// certificates have expired too, as they do while there is no server.
func (m *Member) canvass(ctx context.Context, members []catalog.Enrolment) (reports []report, failures []error) {
	ctx, cancel := context.WithTimeout(ctx, canvassTimeout)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, member := range members {
		asking.Go(func() {
			var speaker catalog.Enrolment
			client := m.clientTrusting(failoverTimeout, func(leaf *x509.Certificate) error {
				speaker = enrolmentOf(leaf)
				speaker.Address = member.Address
				return checkIssued(leaf, m.ca)
			})
			roster, err := ask[catalog.Roster](ctx, client, member.Address, rosterPath, nil)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures = append(failures, err)
			} else {
				reports = append(reports, report{speaker, roster})
			}
		})
	}
	asking.Wait()
	return reports, failures
}
