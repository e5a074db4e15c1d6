// Package resource holds the things that a role can declare, one file to a kind, and what they
// share: safe paths, commands, accounts and apt.
//
// A kind is a struct. Its tags define the YAML, the JSON Schema and the checks:
//
//	field:"NAME[,required][,path][,literal]"  path must be absolute; literal is not a template
//	enum:"a|b"                                the first is the default, unless it is empty
//	doc:"…"
//
// The field that has the kind's own name is the title.
package resource

import (
	"context"
	"path"
	"strings"
)

// A Resource is one thing that a host should have.
type Resource interface {
	// Check reports what is wrong with the declaration on any host.
	Check(Sources) []Flaw
	// Diff reports how the host differs. It changes nothing that a role manages.
	Diff(context.Context, *Host) ([]Change, error)
}

// A Refresher can be notified.
type Refresher interface {
	// Refresh is Diff for a resource that has been notified.
	Refresh(context.Context, *Host) ([]Change, error)
}

// A Change is one difference, and its cure.
type Change struct {
	Summary string
	Diff    string
	// Disruptive is set if a person or a job on the host would notice.
	Disruptive bool
	// Replaces lists the installed packages whose files it removes or overwrites.
	Replaces []string
	// Doubt is why Apply will fail, unless an earlier resource sees to that.
	Doubt error
	Apply func(context.Context) error
}

// Untouched wraps the error of an Apply that has changed nothing.
type Untouched struct{ error }

func (u Untouched) Unwrap() error { return u.error }

// A Use is how much of a path a resource manages. On one path, lower uses come first.
type Use int

// The uses of a path.
const (
	MountsOn Use = iota
	// OwnsTree is a directory or a link, beneath which other paths can lie.
	OwnsTree
	OwnsFile
	// OwnsAccess is a file of which only the owner and mode are managed.
	OwnsAccess
	EditsPart
	// Creates only keeps a purge away.
	Creates
)

// A Footprint is a path that a resource manages.
type Footprint struct {
	Path   string
	Use    Use
	Absent bool
	// Fills is set if it also decides all that is beneath the path.
	Fills bool
}

// A Located resource manages paths.
type Located interface{ Footprints() []Footprint }

// Secrecy is part of the kinds that can hold a secret.
type Secrecy struct {
	Sensitive bool `field:"sensitive" doc:"Keep the content out of diffs and logs, and from ordinary users."`
}

// IsPassive reports whether a resource's Diff only reads files and settings.
func IsPassive(r Resource) bool {
	switch r.(type) {
	case *Exec, *Package, *Service:
		return false
	}
	return true
}

// Presence is part of the kinds that either exist or do not.
type Presence struct {
	State string `field:"state" enum:"present|absent" doc:"absent removes it."`
}

const absent = "absent"

func (p Presence) isAbsent() bool { return p.State == absent }

func (p Presence) footprint(path string, use Use) Footprint {
	return Footprint{Path: path, Use: use, Absent: p.isAbsent()}
}

// Kinds gives a blank resource of each kind, by name.
func Kinds() map[string]Resource {
	return map[string]Resource{
		"package": new(Package), "apt_source": new(AptSource), "file": new(File), "directory": new(Directory),
		"link": new(Link), "line": new(Line), "service": new(Service), "exec": new(Exec), "user": new(User),
		"group": new(Group), "ssh_key": new(SSHKey), "mount": new(Mount), "cron": new(Cron), "sysctl": new(Sysctl),
	}
}

// Canonical gives one spelling to the titles that mean the same resource.
func Canonical(kind, title string) string {
	switch kind {
	case "file", "directory", "link", "mount":
		if path.IsAbs(title) && !strings.Contains(title+"/", "/../") {
			return path.Clean(title)
		}
	case "service":
		return strings.TrimSuffix(title, ".service")
	case "package":
		return strings.ToLower(title)
	}
	return title
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
