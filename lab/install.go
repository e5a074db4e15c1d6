package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/model"
)

const (
	// settings make a desk small and quick to react, so that tests need not wait.
	settings = "cores: 2\nidle_after_logout: 2s\npark_after: 2s\nshort_stay: 1s\nlease: 8s\n"

	settingsPath = "/etc/lull/conf.d/lab.yaml"

	consulPath = "/usr/local/bin/consul"

	installLimit = 10 * time.Minute
	freeLimit    = 2 * time.Minute
)

// software holds the paths on this machine of what Up installs.
type software struct {
	debs   []string
	consul string
}

func (l *Lab) gatherSoftware(ctx context.Context, opts Options) (s software, err error) {
	deb := opts.Deb
	if deb == "" {
		fmt.Fprintln(opts.Log, "Building the packages")
		if deb, err = BuildDeb(ctx, l.dir); err != nil {
			return s, err
		}
	}
	s.debs = []string{deb}
	for _, other := range []string{CompatDeb(deb), DrmaaDeb(deb)} {
		if exists(other) {
			s.debs = append(s.debs, other)
		}
	}
	for _, deb := range s.debs {
		if _, err := output(contained(ctx, "dpkg-deb", "--info", "--", deb)); err != nil {
			return s, fmt.Errorf(`cannot use %s: %w; build a package with "make deb"`, deb, err)
		}
	}
	s.consul, err = Consul(ctx, opts.Log)
	return s, err
}

// installLull does what an admin would: installs the packages everywhere, and makes a cluster.
func (l *Lab) installLull(ctx context.Context, s software, log io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	fmt.Fprintln(log, "Installing Lull")
	err := forEach(ctx, l.Hosts(), func(ctx context.Context, host string) error {
		text := settings
		if host == Head {
			text += "take_jobs: false\n"
		}
		if err := l.WriteFile(ctx, host, Root, settingsPath, strings.NewReader(text), 0o644); err != nil {
			return err
		}
		return l.Install(ctx, host, s.debs...)
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(log, "Making the cluster")
	if err := l.makeCluster(ctx, s.consul); err != nil {
		return err
	}
	return l.WaitFree(ctx)
}

// Install installs packages from this machine on the host in one run of apt, over any that are there.
func (l *Lab) Install(ctx context.Context, host string, debs ...string) error {
	argv := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--reinstall", "--allow-downgrades"}
	for i, deb := range debs {
		path := fmt.Sprintf("/var/cache/lull-%d.deb", i)
		if err := l.CopyIn(ctx, host, deb, path, 0o644); err != nil {
			return err
		}
		argv = append(argv, path)
	}
	_, err := l.Run(ctx, host, Root, argv...)
	return err
}

func (l *Lab) makeCluster(ctx context.Context, consul string) error {
	if err := l.CopyIn(ctx, Head, consul, consulPath, 0o755); err != nil {
		return err
	}
	if _, err := l.Run(ctx, Head, Root, "lull", "init", "--consul", consulPath); err != nil {
		return err
	}
	token, err := l.Run(ctx, Head, Root, "lull", "invite")
	if err != nil {
		return err
	}
	return forEach(ctx, l.Desks(), func(ctx context.Context, desk string) error {
		if _, err := output(l.Command(ctx, desk, Root, "lull", "join", token)); err != nil {
			return fmt.Errorf("cannot join %s to the cluster: %w", desk, err)
		}
		return nil
	})
}

// WaitFree returns when "lull hosts" on Head shows every desk as free.
func (l *Lab) WaitFree(ctx context.Context) error {
	return Poll(ctx, freeLimit, func(ctx context.Context) error {
		out, err := l.Run(ctx, Head, Root, "lull", "hosts", "--json")
		if err != nil {
			return err
		}
		return checkFree(out, l.Desks())
	})
}

func checkFree(hostsJSON string, desks []string) error {
	var hosts []api.Host
	if err := json.Unmarshal([]byte(hostsJSON), &hosts); err != nil {
		return finalError{fmt.Errorf(`cannot read the output of "lull hosts --json": %w`, err)}
	}
	for _, desk := range desks {
		i := slices.IndexFunc(hosts, func(h api.Host) bool { return h.Name == desk })
		if i < 0 {
			return fmt.Errorf("%s is not among the cluster's hosts", desk)
		}
		if hosts[i].State != model.HostFree {
			return fmt.Errorf("%s is %s, not free: %s", desk, hosts[i].State, hosts[i].Reason)
		}
	}
	return nil
}

// WriteFile writes a file on the host as the user, and makes its directories. A relative path
// starts from the user's home.
func (l *Lab) WriteFile(ctx context.Context, host, user, path string, content io.Reader, mode os.FileMode) error {
	cmd := l.Command(ctx, host, user, "sh", "-ec",
		`umask 022; mkdir -p -- "$(dirname -- "$1")"; cat >"$1"; chmod -- "$2" "$1"`, "sh", path, fmt.Sprintf("%o", mode.Perm()))
	cmd.Stdin = content
	if _, err := output(cmd); err != nil {
		return fmt.Errorf("cannot write %s on %s: %w", path, host, err)
	}
	return nil
}

// CopyIn copies a file from this machine to the host, where root owns it.
func (l *Lab) CopyIn(ctx context.Context, host, from, to string, mode os.FileMode) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return l.WriteFile(ctx, host, Root, to, file, mode)
}
