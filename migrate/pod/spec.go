package pod

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"lull/migrate/overlay"
	"lull/migrate/podinit"
	"lull/migrate/podinit/step"
	"lull/model"
	"lull/model/dialect"
)

const scriptPath = "/lull/script"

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
	// Logs are the output files to which other jobs may append too.
	Logs []string `json:"logs,omitempty"`
	// Worker is set for a farm's worker.
	Worker bool `json:"worker,omitempty"`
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
	config := newConfig(job, launch)
	variables, hostFiles := dialect.Surroundings(job, config.Job.PodNames())
	if part == 0 {
		config.Command, config.Env = launch.Args, environment(job, config, launch.Env, variables)
		if len(launch.Script) > 0 {
			config.Command = append([][]byte{[]byte(scriptPath)}, launch.Args...)
			files[scriptPath] = launch.Script
		}
	}
	if files[podinit.ConfigPath], err = json.Marshal(config); err != nil {
		return Spec{}, err
	}
	files[podinit.HostFilePath], files["/etc/profile"] = hostFile(config.Job), []byte(profile)
	names, err := nameFiles(part, len(job.Parts))
	if err != nil {
		return Spec{}, err
	}
	maps.Copy(files, names)
	maps.Copy(files, hostFiles)
	spec := Spec{Job: job.ID, Part: part, Parts: len(job.Parts), Owner: job.Owner, Masked: job.Request.CPULevel != "", Worker: job.IsWorker(), View: view, Files: files}
	if job.Append || job.Task != nil {
		spec.Logs = []string{job.Output, job.ErrorOutput}
	}
	return spec, nil
}

// newConfig is the same for all of a job's pods.
func newConfig(job model.Job, launch model.Launch) podinit.Config {
	config := podinit.Config{
		Secret: launch.Secret, Dir: job.WorkDir.Path, Umask: launch.Umask, StackLimit: launch.StackLimit, PVM: launch.PVM,
		Input: launch.Input, Output: job.Output, ErrorOutput: job.ErrorOutput, Append: job.Append || job.Restarts > 0,
		Job: step.Job{
			ID: int64(job.ID), Name: job.Name, Threads: job.Request.Threads, PBSPro: job.Dialect == model.PBSPro,
			StartDir: cmp.Or(launch.StartDir, job.WorkDir.Path),
		},
	}
	for i, p := range job.Parts {
		config.Job.Pods = append(config.Job.Pods, step.Pod{Name: overlay.HostName(i), Ranks: p.Ranks})
	}
	if job.Dialect != "" {
		config.TempDir = fmt.Sprintf("/tmp/lull-%d", job.ID)
	}
	// Grid Engine's parallel environments for MPI leave this file.
	if job.Dialect == model.GridEngine || job.Dialect == model.DQS {
		config.TempFiles = map[string][]byte{"machines": hostFile(config.Job)}
	}
	return config
}

func hostFile(job step.Job) (text []byte) {
	for _, pod := range job.Pods {
		text = append(text, strings.Repeat(pod.Name+"\n", pod.Ranks)...)
	}
	return text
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
