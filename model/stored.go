package model

import (
	"encoding/json"
	"fmt"
)

// DecodeStored reads the text of a state file that has a field "format", unless that is past newest.
// The remedy is for a file that is damaged.
func DecodeStored(path string, text []byte, newest int, into any, remedy string) error {
	var header struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(text, &header) == nil && header.Format > newest {
		return fmt.Errorf("cannot read %s: it has format %d, and this release reads up to %d; install the newer Lull again", path, header.Format, newest)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("cannot read %s: %w; %s", path, err, remedy)
	}
	return nil
}
