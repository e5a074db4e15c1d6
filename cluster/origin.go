package cluster

import (
	"encoding/json"
	"os"

	"lull/model"
)

// An origin is the machine that something on this disk was meant for.
type origin struct {
	Format int `json:"format"`
	hardware
	Host string `json:"host"`
	// Outlived is set once that machine has been found running beside this one.
	Outlived bool `json:"outlived,omitempty"`
}

func (m machine) asOrigin() origin {
	name, _ := m.name() // a bad name is as good a mark as any
	return origin{Format: model.Format, hardware: m.hardware(), Host: name}
}

// readOrigin takes a damaged file for a missing one.
func (m machine) readOrigin(file string) (stored origin, found bool) {
	text, err := os.ReadFile(m.statePath(file))
	return stored, err == nil && json.Unmarshal(text, &stored) == nil
}

func (m machine) writeOrigin(file string, o origin) error {
	text, err := json.MarshalIndent(o, "", "  ")
	if err != nil || holds(m.statePath(file), text) {
		return err
	}
	return writeSecret(m.statePath(file), text)
}
