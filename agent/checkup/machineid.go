package checkup

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"lull/model"
)

func (r round) checkMachineID() []model.Check {
	const name = "machine id"
	var twins []string
	compared := 0
	for _, host := range r.hosts {
		if host.Name == r.self.Name || host.MachineKey == "" || r.machineKey == "" {
			continue
		}
		if compared++; host.MachineKey == r.machineKey {
			twins = append(twins, host.Name)
		}
	}
	if len(twins) == 0 {
		return orPassed(nil, compared, name, "no other member has the same")
	}
	return []model.Check{warning(name,
		fmt.Sprintf("/etc/machine-id is the same on %s, as on machines imaged from one disk. Lull works, but their DHCP leases may collide", list(twins)),
		`on all but one, run "sudo rm -f /etc/machine-id /var/lib/dbus/machine-id && sudo systemd-machine-id-setup" and reboot`)}
}

// MachineKey hides the machine id, which machine-id(5) calls confidential, and differs from one cluster to the next.
func MachineKey(id, ca []byte) string {
	if id = bytes.TrimSpace(id); len(id) == 0 {
		return ""
	}
	hash := hmac.New(sha256.New, id)
	hash.Write(ca)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
