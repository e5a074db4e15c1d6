package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"lull/model"
	"lull/model/lifecycle"
)

const (
	stateDir    = "/var/lib/lull/parts"
	stateFormat = 1
)

type stateFile struct {
	Format int             `json:"format"`
	State  lifecycle.State `json:"state"`
}

func (p *part) statePath() string { return filepath.Join(stateDir, string(p.pod)+".json") }

// onlyRecordIsNew reports whether the state is as stored, but for the job's record.
func (p *part) onlyRecordIsNew() bool {
	state := p.state
	state.Job = p.storedJob
	text, err := json.Marshal(stateFile{stateFormat, state})
	return err == nil && bytes.Equal(text, p.stored)
}

// store writes the part's state, if it has changed.
func (p *part) store() error {
	text, err := json.Marshal(stateFile{stateFormat, p.state})
	if err != nil || bytes.Equal(text, p.stored) {
		return err
	}
	if err = renameio.WriteFile(p.statePath(), text, 0o600, renameio.WithTempDir(stateDir)); err == nil {
		p.stored, p.storedJob = text, p.state.Job
	}
	return err
}

func (p *part) unstore() error { return os.RemoveAll(p.statePath()) }

func loadStates() (map[model.JobID][]lifecycle.State, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	paths, err := filepath.Glob(filepath.Join(stateDir, "*.json"))
	states := map[model.JobID][]lifecycle.State{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue // its part has just been forgotten
		}
		if err != nil {
			return nil, err
		}
		var file stateFile
		if err := model.DecodeStored(path, text, stateFormat, &file, "removing it gives that part up"); err != nil {
			return nil, err
		}
		states[file.State.Job.ID] = append(states[file.State.Job.ID], file.State)
	}
	return states, err
}
