package rollout

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"lull/model"
)

const (
	stateDir    = "/var/lib/lull/roles"
	memoryPath  = stateDir + "/state.json"
	stateFormat = 1
)

// memory is what the host knows of its own roles, with or without Consul.
type memory struct {
	Format int `json:"format"`
	// Finished is the last revision that ran to its end, even if with failures.
	Finished model.Revision `json:"finished"`
	// Begun is the last revision of which the host may have made a change.
	Begun model.Revision `json:"begun"`
	// Ran is the revision of the last run. Inherited has what had failed before its first.
	Ran       model.Revision    `json:"ran"`
	Inherited []string          `json:"inherited,omitempty"`
	Roles     []string          `json:"roles,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Standing  model.Standing    `json:"standing"`
	// Vacated is set while a worker may be changing packages.
	Vacated bool `json:"vacated,omitempty"`
}

func loadMemory() (m memory, err error) {
	text, err := os.ReadFile(memoryPath)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err == nil {
		err = model.DecodeStored(memoryPath, text, stateFormat, &m, "remove it, and the host converges anew")
	}
	return m, err
}

func (m memory) store() error {
	m.Format = stateFormat
	return writeJSON(memoryPath, m)
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Forget removes what a machine that has left its cluster still has of the roles and commands.
func Forget() error { return errors.Join(os.RemoveAll(stateDir), os.RemoveAll(errandsDir)) }
