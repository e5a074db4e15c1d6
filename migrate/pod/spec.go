package pod

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"lull/migrate/overlay"
	"lull/migrate/podinit"
	"lull/model"
)

const (
	scriptPath = "/lull/script"
	// hostFilePath has a line for each rank, which is the form that both Open MPI and MPICH read.
	hostFilePath = "/lull/hostfile"
)

// A Spec is all that it takes to build a part's surroundings anew on another host.
// It is fixed when the part starts, and travels in its images.
type Spec struct {
	Job   model.JobID `json:"job"`
	Part  int         `json:"part"`
	Parts int         `json:"parts"`
	Owner model.Owner `json:"owner"`
	View  View        `json:"view"`
	// Masked is set if the job has a CPU level.
	Masked bool `json:"masked,omitempty"`
	// Files are put in the pod's root, by absolute path, for the owner to read and run.
	Files map[string][]byte `json:"files"`
}

// NewSpec describes a part that is about to start on this host.
func NewSpec(job model.Job, part int, launch model.Launch, sharedDirs []string) (Spec, error) {
	view, err := chooseView(job, sharedDirs)
	if err != nil {
		return Spec{}, err
	}
	files, err := accountFiles(job.Owner)
	if err != nil {
		return Spec{}, err
	}
	config := podinit.Config{
		Secret: launch.Secret, Dir: job.WorkDir.Path, Output: job.Output, Append: job.Restarts > 0,
		Umask: launch.Umask, StackLimit: launch.StackLimit,
	}
	if part == 0 {
		config.Command, config.Env = launch.Args, environment(job, launch.Env)
		if len(launch.Script) > 0 {
			config.Command = append([][]byte{[]byte(scriptPath)}, launch.Args...)
			files[scriptPath] = launch.Script
		}
	}
	if files[podinit.ConfigPath], err = json.Marshal(config); err != nil {
		return Spec{}, err
	}
	for i, p := range job.Parts {
		files[hostFilePath] = append(files[hostFilePath], strings.Repeat(overlay.HostName(i)+"\n", p.Ranks)...)
	}
	names, err := nameFiles(part, len(job.Parts))
	if err != nil {
		return Spec{}, err
	}
	maps.Copy(files, names)
	return Spec{Job: job.ID, Part: part, Parts: len(job.Parts), Owner: job.Owner, Masked: job.Request.CPULevel != "", View: view, Files: files}, nil
}

func (p Pod) specPath() string { return filepath.Join(p.Dir(), "spec.json") }

// StoreSpec keeps the spec for as long as the pod exists.
func (p Pod) StoreSpec(spec Spec) error {
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(p.specPath(), text, 0o600)
}

// Spec gives what StoreSpec kept.
func (p Pod) Spec() (spec Spec, err error) {
	text, err := os.ReadFile(p.specPath())
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	return spec, err
}
