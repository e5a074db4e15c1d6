package cluster

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"

	"lull/model"
)

// hardwarePath is answered only to a caller with the member's own key.
const hardwarePath = "/v1/cluster/hardware"

// A suspicion keeps a machine from acting as the member whose disk it has. It destroys nothing.
type suspicion struct {
	name string
	// proven is false where a disk that has been moved would look the same.
	proven bool
}

func (s *suspicion) Error() string {
	const rejoin = `give it a host name of its own, and run "sudo lull join"`
	if s.proven {
		return fmt.Sprintf("this machine is a copy of %s, and does not act as it; %s", s.name, rejoin)
	}
	return fmt.Sprintf(`this machine has the disk of %s, or a copy, on other hardware; if it is %[1]s run "sudo lull reclaim", and if not, %s`, s.name, rejoin)
}

// loadVetted is load for whatever would speak to the cluster in the member's name.
func (m machine) loadVetted(ctx context.Context) (*Member, error) {
	member, err := m.load()
	if err == nil {
		member.suspect = member.suspicion(ctx)
	}
	return member, err
}

// suspicion is nil for the member itself, whose record of the hardware it then brings up to date.
func (m *Member) suspicion(ctx context.Context) *suspicion {
	now := m.machine.asOrigin()
	then, recorded := m.machine.readOrigin(originFile)
	if !recorded {
		// An earlier release joined, and kept no record.
		then.Host = m.Name
	}
	changed, renamed := then.differs(now.hardware), !strings.EqualFold(then.Host, now.Host)
	switch {
	case then.Outlived && (changed || then.isUnknown()):
		return &suspicion{name: m.Name, proven: true}
	case (changed || !recorded && renamed) && m.hasTwin(ctx):
		then.Format, then.Outlived = model.Format, true
		m.noteOrigin(then)
		return &suspicion{name: m.Name, proven: true}
	case changed && !now.isRepairOf(then.hardware, renamed):
		return &suspicion{name: m.Name}
	case !changed && now.lacksCardsOf(then.hardware):
		// The cards may yet show it to be a copy, whose name and disk must not be taken for the member's.
		return nil
	case !changed:
		now.hardware = now.remembering(then.hardware)
	}
	m.noteOrigin(now)
	return nil
}

// noteOrigin lets no full disk keep a member from starting.
func (m *Member) noteOrigin(o origin) {
	if err := m.machine.writeOrigin(originFile, o); err != nil {
		slog.Warn("cannot record this machine's hardware", "error", err)
	}
}

// hasTwin reports whether another machine answers with this member's key, where the roster has the member.
func (m *Member) hasTwin(ctx context.Context) bool { return m.isTwinAt(ctx, m.listedAddress()) }

func (m *Member) isTwinAt(ctx context.Context, address netip.Addr) bool {
	ctx, cancel := context.WithTimeout(ctx, canvassTimeout)
	defer cancel()
	client := m.clientTrusting(failoverTimeout, func(leaf *x509.Certificate) error {
		if !m.key.PublicKey.Equal(leaf.PublicKey) {
			return errors.New("it is another member")
		}
		return nil
	})
	theirs, err := ask[hardware](ctx, client, address, hardwarePath, nil)
	if _, earlierRelease := errors.AsType[*refusal](err); earlierRelease {
		return !isLocal(address)
	}
	return err == nil && theirs.differs(m.machine.hardware())
}

// listedAddress is where this member's copy of the roster has it.
func (m *Member) listedAddress() netip.Addr {
	listed, _ := m.roster.get().Find(m.Name)
	return cmp.Or(listed.Address, m.stored.Address)
}

// checkExpendable refuses to erase, on a guess, what may be a real member's and nowhere else.
func (m *Member) checkExpendable() error {
	if m.suspect.proven || !m.isServer() && !m.machine.holdsWork() {
		return nil
	}
	return fmt.Errorf(`this disk has the jobs' work or the server's records of %s, and may be that member's own; `+
		`if it is, run "sudo lull reclaim", and if it is a copy, switch %[1]s on or run "sudo lull leave --copy"`, m.Name)
}

func (m machine) holdsWork() bool {
	found := false
	for _, dir := range []string{partsDir, imagesDir, farmsDir} {
		_ = filepath.WalkDir(m.path(dir), func(_ string, entry fs.DirEntry, err error) error {
			found = found || err == nil && entry.Type().IsRegular()
			return nil
		})
	}
	return found
}

// checkMayJoin lets a copy join in a name of its own.
func (m machine) checkMayJoin(ctx context.Context) error {
	member, err := m.loadVetted(ctx)
	if err != nil || member.suspect == nil {
		return m.checkNoMember()
	}
	if name, _ := m.name(); strings.EqualFold(name, member.Name) {
		return member.suspect
	}
	return member.checkExpendable()
}

// claimKey drops a key that was made on other hardware. Two machines that applied with one key
// would have it revoked under the first.
func (m machine) claimKey() error {
	now := m.asOrigin()
	if then, recorded := m.readOrigin(originFile); !recorded || then.Outlived || then.differs(now.hardware) {
		if err := removeAll(m.statePath(keyFile)); err != nil {
			return err
		}
	}
	return m.writeOrigin(originFile, now)
}

// Reclaim has a machine that looks like a copy go on as the member whose disk it has.
func Reclaim(ctx context.Context) (*Member, error) {
	member, err := thisMachine().reclaim(ctx)
	return member, cannot("reclaim", err)
}

func (m machine) reclaim(ctx context.Context) (*Member, error) {
	unlock, err := m.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	member, err := m.load()
	if err != nil {
		return nil, err
	}
	if member.hasTwin(ctx) {
		return nil, fmt.Errorf(`%s is running at %s, so this machine is a copy; give it a host name of its own, and run "sudo lull join"`,
			member.Name, member.listedAddress())
	}
	if err := m.writeOrigin(originFile, m.asOrigin()); err != nil {
		return nil, err
	}
	// The agent's unit starts Consul's.
	return member, m.systemctl(ctx, "restart", agentUnit)
}
