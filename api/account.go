package api

import (
	"context"
	"net/http"
)

// DevNull is the cluster's, whatever this machine calls its own.
const DevNull = "/dev/null"

// An Account is the caller as the cluster knows them.
type Account struct {
	User  string `json:"user"`
	Home  string `json:"home"`
	Shell string `json:"shell"`
	// Host is the machine that answered.
	Host string `json:"host"`
}

// A PathUse is what a job is to do with a path.
type PathUse string

// The uses.
const (
	AsDirectory PathUse = "directory"
	AsInput     PathUse = "input"
	AsOutput    PathUse = "output"
	AsProgram   PathUse = "program"
)

// A PathQuestion asks what a path in the cluster is to the caller.
type PathQuestion struct {
	Use PathUse `json:"use"`
	// Path is absolute, but a program's may be relative to WorkDir. For output, one that is empty is the default file in WorkDir, and a NUL
	// begins a part that depends on the job's number.
	Path    string `json:"path"`
	WorkDir string `json:"work_dir,omitempty"`
}

// A PathAnswer has the path with its symbolic links resolved, as a Submission needs it.
type PathAnswer struct {
	Path string `json:"path"`
	// Obstacle is why the job could not use it, if it could not.
	Obstacle string `json:"obstacle,omitempty"`
}

// Account says who the caller is in the cluster.
func (c *Client) Account(ctx context.Context) (Account, error) {
	return call[Account](ctx, c, RequestTime, http.MethodGet, "/account", nil)
}

// ResolvePath looks at a path in the cluster with the caller's rights. It changes nothing.
func (c *Client) ResolvePath(ctx context.Context, question PathQuestion) (PathAnswer, error) {
	return call[PathAnswer](ctx, c, RequestTime, http.MethodPost, "/paths", question)
}
