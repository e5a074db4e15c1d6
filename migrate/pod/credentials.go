package pod

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"lull/model"
)

// CheckCredentials makes sure that each thread of a frozen pod has its owner's rights and no more.
// It reads what the kernel holds, so it does not rest on the image or on CRIU.
func (p Pod) CheckCredentials(owner model.Owner) error {
	threads, err := p.Threads()
	if err != nil {
		return err
	}
	for _, thread := range threads {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
		if err != nil {
			return err
		}
		if excess := excessRights(string(status), owner); excess != "" {
			return fmt.Errorf("a restored thread has rights that %s does not (%s)", owner.Name, excess)
		}
	}
	return nil
}

// excessRights gives the first line of a thread's status that is not as the owner's should be.
func excessRights(status string, owner model.Owner) string {
	allowed := map[string][]uint32{
		"Uid": {owner.UID}, "Gid": {owner.GID}, "Groups": owner.Groups, "NoNewPrivs": {1},
		"CapInh": {0}, "CapPrm": {0}, "CapEff": {0}, "CapAmb": {0},
	}
	for line := range strings.Lines(status) {
		name, values, _ := strings.Cut(line, ":")
		want, matters := allowed[name]
		if !matters {
			continue
		}
		for _, value := range strings.Fields(values) {
			if number, err := strconv.ParseUint(value, 10, 32); err != nil || !slices.Contains(want, uint32(number)) {
				return strings.Join(strings.Fields(line), " ")
			}
		}
		delete(allowed, name)
	}
	for name := range allowed {
		return "no " + name
	}
	return ""
}
