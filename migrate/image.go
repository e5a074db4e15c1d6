package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"lull/migrate/pod"
	"lull/model"
)

// An image is CRIU's files and two of Lull's. Its description names a second blob, of carried files.
const (
	imageFormat     = 2
	descriptionName = "lull.json"
	// initName is the pod's init. It travels, so that an upgrade of Lull breaks no restore.
	initName = "lull-pod"
)

type description struct {
	Format  int            `json:"format"`
	Spec    pod.Spec       `json:"spec"`
	Clocks  pod.Clocks     `json:"clocks"`
	Deleted []string       `json:"deleted,omitempty"`
	Carried carried        `json:"carried"`
	Data    []pod.DataFile `json:"data,omitempty"`
}

// describe adds Lull's files to the pod's image in dir.
func describe(dir string, p pod.Pod, pid int, spec pod.Spec, used pod.Files, files carried) error {
	clocks, clocksErr := pod.ClocksOf(pid)
	program, programErr := pod.InitProgram(pid)
	data, dataErr := p.DataFiles(spec, used, files.Files)
	text, err := json.Marshal(description{Format: imageFormat, Spec: spec, Clocks: clocks, Deleted: used.Deleted(spec), Carried: files, Data: data})
	if err := errors.Join(clocksErr, programErr, dataErr, err); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, descriptionName), text, 0o600),
		os.WriteFile(filepath.Join(dir, initName), program, 0o600),
	)
}

func readDescription(dir string) (d description, err error) {
	text, err := os.ReadFile(filepath.Join(dir, descriptionName))
	if err != nil {
		return d, err
	}
	err = json.Unmarshal(text, &d)
	if d.Format > imageFormat {
		return d, Unfit{fmt.Errorf("the image has format %d, and its Lull reads up to %d; upgrade Lull there", d.Format, imageFormat)}
	}
	return d, err
}

// savedPath names the image that ended the pod. It is how a helper's result outlasts the agent
// that asked for it, and a power cut. A new pod of that name clears it.
func savedPath(p pod.Pod) string { return filepath.Join(string(storeOf(p)), "saved.json") }

func writeSaved(p pod.Pod, image model.Image) error {
	text, err := json.Marshal(image)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(savedPath(p), text, 0o600, renameio.WithTempDir(string(storeOf(p)))); err != nil {
		return err
	}
	return storeOf(p).Sync()
}

func readSaved(p pod.Pod) (image model.Image, err error) {
	text, err := os.ReadFile(savedPath(p))
	if err == nil {
		err = json.Unmarshal(text, &image)
	}
	return image, err
}

func forgetSaved(p pod.Pod) error { return os.RemoveAll(savedPath(p)) }
