package pod

import (
	"bytes"
	"os"
	"path/filepath"
)

// IsFrozen reports whether the pod has been told to stop. One that has gone has not.
func (p Pod) IsFrozen() bool {
	value, _ := os.ReadFile(filepath.Join(p.Cgroup(), "cgroup.freeze"))
	return bytes.HasPrefix(value, []byte("1"))
}
