package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
	"lull/model/clock"
)

// lookEvery is also how long a new address must last before a desk takes it up.
const lookEvery = 2 * time.Second

// currentAddress is where the others should reach this member now. With no route, as early in a
// boot, the last known address is the best guess.
func (m *Member) currentAddress(last netip.Addr) netip.Addr {
	if m.stored.FixedAddress {
		return m.stored.Address
	}
	for _, server := range m.roster.get().Servers() {
		address, err := addressTowards(server.Address)
		switch {
		case err != nil:
		case address != last && isLocal(last) && isSideDoor(address):
			// A VPN that a user has switched on does not make the lab's address wrong.
			return last
		default:
			return address
		}
	}
	return last
}

// followAddress restarts the agent when DHCP, or another cable, has given this machine another
// address. Parts are only frozen for that moment.
func (m *Member) followAddress(ctx context.Context) {
	for seen := m.Address; clock.Sleep(ctx, lookEvery); {
		before := seen
		if seen = m.currentAddress(m.Address); seen == m.Address || seen != before {
			continue
		}
		slog.Info("this machine's address has changed, so the agent restarts", "from", m.Address, "to", seen)
		if err := m.machine.run(ctx, "systemctl", "--no-block", "restart", agentUnit); err != nil && ctx.Err() == nil {
			slog.Error("cannot restart the agent", "error", err)
		}
	}
}

// consulAddress overrides what earlier releases put in the main file.
func (m *Member) consulAddress() []byte {
	text, _ := json.Marshal(settings{"bind_addr": m.Address.String()}) // a string cannot fail
	return text
}

// moveConsul has Consul listen at this member's address, which it takes up only as it starts.
func (m *Member) moveConsul(ctx context.Context) error {
	path := m.machine.path(consulAddressFile)
	if m.onSite() || m.stored.FixedAddress || holds(path, m.consulAddress()) {
		return nil
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && m.listedAddress() == m.Address {
		// An upgrade does not disturb Consul.
		return m.machine.writeConsulFile(consulAddressFile, m.consulAddress())
	}
	// In this order, an agent that dies halfway leaves no Consul running at the old address.
	if err := m.machine.systemctl(ctx, "stop", consulUnit); err != nil {
		return err
	}
	err := m.machine.writeConsulFile(consulAddressFile, m.consulAddress())
	return errors.Join(err, m.machine.systemctl(ctx, "start", consulUnit))
}

// readdressJobs tells the other hosts of this one's jobs where to find its parts, images and journals.
func (m *Member) readdressJobs(ctx context.Context, cat *catalog.Catalog, moved bool) {
	pauses, farms := []time.Duration{0}, []model.JobID(nil)
	if moved {
		// For a moment the planner may go on handing out the old address.
		pauses, farms = append(pauses, tendEvery, trustedFor), m.machine.farms()
	}
	for _, pause := range pauses {
		for clock.Sleep(ctx, pause) && cat.Readdress(ctx, m.Address, farms...) != nil {
			pause = retryEvery
		}
		farms = nil
	}
}

// farms lists those whose journal is here. No assignment names one that has ended.
func (m machine) farms() (ids []model.JobID) {
	journals, _ := os.ReadDir(m.path(farmsDir))
	for _, journal := range journals {
		number, _, _ := strings.Cut(journal.Name(), "-")
		if id, err := strconv.ParseInt(number, 10, 64); err == nil {
			ids = append(ids, model.JobID(id))
		}
	}
	return ids
}
