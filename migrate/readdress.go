package migrate

import (
	"errors"
	"fmt"

	"lull/migrate/pod"
)

// Readdress has the pods that an earlier agent made send from the host's present address.
func (m *Machine) Readdress() (failures error) {
	for _, p := range pod.All() {
		network, err := p.Network()
		if err == nil {
			err = network.SendFrom(m.Place.Address)
			network.Namespace.Close()
		}
		if err != nil && !errors.Is(err, pod.ErrGone) {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", p, err))
		}
	}
	return failures
}
