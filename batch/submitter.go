package batch

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"
	"time"

	"lull/api"
)

// A Submitter is who submits a job, from where and when.
type Submitter struct {
	User, Home, Host, Dir string
	Env                   map[string]string
	Umask                 uint32
	StackLimit            uint64
	Now                   time.Time
	// Zone is the name of the time zone, such as Europe/Oslo, for --every. Here leaves it empty.
	Zone string
	// Resolve looks at the cluster's files for someone outside it. It is nil where they are this machine's.
	Resolve func(api.PathQuestion) (api.PathAnswer, error)
	// abroad has the variables of someone outside the cluster, of which a job gets only those that are named.
	abroad map[string]string
}

// SubmitterFor describes this process, or for a remote client a login of its user's in the cluster.
func SubmitterFor(ctx context.Context, client *api.Client) (Submitter, error) {
	if !client.Remote() {
		return Here()
	}
	account, err := client.Account(ctx)
	s := atHome(account, func(q api.PathQuestion) (api.PathAnswer, error) { return client.ResolvePath(ctx, q) })
	s.abroad = ownEnvironment()
	return s, err
}

// Anywhere stands in for a submitter where there is no cluster to ask, and takes each path on trust.
func Anywhere() Submitter {
	s := atHome(api.Account{User: "USER", Home: "/home/USER"}, func(q api.PathQuestion) (api.PathAnswer, error) { return onTrust(q), nil })
	s.abroad = ownEnvironment()
	return s
}

func onTrust(q api.PathQuestion) api.PathAnswer {
	if q.Path == "" {
		return api.PathAnswer{}
	}
	return api.PathAnswer{Path: path.Clean(q.Path)}
}

// atHome is someone who has just logged in, with Debian's defaults.
func atHome(account api.Account, resolve func(api.PathQuestion) (api.PathAnswer, error)) Submitter {
	return Submitter{
		User: account.User, Home: account.Home, Host: account.Host, Dir: account.Home,
		Env: map[string]string{
			"HOME": account.Home, "USER": account.User, "LOGNAME": account.User, "SHELL": cmp.Or(account.Shell, "/bin/sh"),
			"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8",
		},
		Umask: 0o022, StackLimit: 8 << 20, Now: time.Now(), Zone: "Local", Resolve: resolve,
	}
}

func ownEnvironment() map[string]string {
	values := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

// lookUp gives a variable that a job asks for by name. Another machine's HOME or PATH would be of no use to it.
func (s Submitter) lookUp(name string) (value string, set bool) {
	if value, set = s.Env[name]; !set {
		value, set = s.abroad[name]
	}
	return value, set
}

func (s Submitter) resolve(q api.PathQuestion) (api.PathAnswer, error) {
	if s.Resolve == nil {
		return ResolveHere(q), nil
	}
	answer, err := s.Resolve(q)
	if err != nil {
		answer = onTrust(q)
	}
	return answer, err
}
