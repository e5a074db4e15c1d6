package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"lull/api"
)

// A Workspace is a directory in Modeller's home to submit jobs from.
type Workspace struct {
	lab  *Lab
	name string
}

// NewWorkspace makes a directory of that name in Modeller's home.
func (l *Lab) NewWorkspace(ctx context.Context, name string) (Workspace, error) {
	_, err := l.Run(ctx, Head, Modeller, "mkdir", "--", name)
	return Workspace{l, name}, err
}

// Path is the workspace as the hosts see it.
func (w Workspace) Path() string { return path.Join("/home", Modeller, w.name) }

// File is the path on this machine of a file in the workspace.
func (w Workspace) File(name string) string {
	return filepath.Join(w.lab.HomeDir(), Modeller, w.name, name)
}

// Read gives a file's content, or nothing if it is not there yet.
func (w Workspace) Read(name string) string {
	text, _ := os.ReadFile(w.File(name))
	return string(text)
}

// Write makes a file that belongs to Modeller.
func (w Workspace) Write(ctx context.Context, name, content string) error {
	return w.lab.WriteFile(ctx, Head, Modeller, path.Join(w.Path(), name), strings.NewReader(content), 0o644)
}

// Run runs a command in the workspace, on Head as Modeller, and gives its output.
func (w Workspace) Run(ctx context.Context, argv ...string) (string, error) {
	return w.lab.Run(ctx, Head, Modeller, append([]string{"env", "--chdir", w.Path()}, argv...)...)
}

// Show is what "lull show" says of a job.
func (l *Lab) Show(ctx context.Context, id string) (job api.Job, err error) {
	out, err := l.Run(ctx, Head, Root, "lull", "show", "--json", id)
	if err != nil {
		return job, err
	}
	if err := json.Unmarshal([]byte(out), &job); err != nil {
		return job, fmt.Errorf("cannot read job %s: %w", id, err)
	}
	return job, nil
}
