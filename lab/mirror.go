package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Mirror fetches Debian's packages of those names, with all that the hosts lack for them, and
// returns the URI at which the hosts find them as a flat, unsigned repository. The hosts
// themselves have no way out to Debian.
func (l *Lab) Mirror(ctx context.Context, names ...string) (string, error) {
	dir, err := cachedMirror(ctx, l.record.RootFS, names)
	name := "." + filepath.Base(dir)
	if err == nil {
		_, err = output(exec.CommandContext(ctx, "cp", "--archive", "--no-target-directory", dir, filepath.Join(l.HomeDir(), name)))
	}
	if err != nil {
		return "", fmt.Errorf("cannot fetch %v for the lab: %w", names, err)
	}
	return "file:/home/" + name, nil
}

// Unpack fetches packages as Mirror does, and returns a directory in which the hosts find their
// files, to lay over their own. That takes no time, where installing takes seconds on each host,
// but no maintainer script runs. A name such as "pvm/bookworm" is taken from that release, without
// what it depends on.
func (l *Lab) Unpack(ctx context.Context, names ...string) (string, error) {
	dir, err := cachedUnpacked(ctx, l.record.RootFS, names)
	name := "." + filepath.Base(dir)
	if shown := filepath.Join(l.HomeDir(), name); err == nil && !exists(shown) {
		// Links fail if the lab and the cache are on different file systems.
		_, err = output(exec.CommandContext(ctx, "sh", "-c", `cp -aT --link "$@" 2>/dev/null || cp -aT "$@"`, "sh", dir, shown))
	}
	if err != nil {
		return "", fmt.Errorf("cannot unpack %v for the lab: %w", names, err)
	}
	return "/home/" + name, nil
}

// Prefetch fills the cache with the hosts' root file system, and with what these calls of Mirror
// and Unpack will want. It needs no lab.
func Prefetch(ctx context.Context, log io.Writer, mirrored, unpacked [][]string) error {
	if err := installTools(ctx, log); err != nil {
		return err
	}
	root, err := rootFS(ctx, log)
	if err != nil {
		return err
	}
	for _, names := range mirrored {
		if _, err := cachedMirror(ctx, root, names); err != nil {
			return fmt.Errorf("cannot fetch %v for the lab: %w", names, err)
		}
	}
	for _, names := range unpacked {
		if _, err := cachedUnpacked(ctx, root, names); err != nil {
			return fmt.Errorf("cannot unpack %v for the lab: %w", names, err)
		}
	}
	return nil
}

func cachedMirror(ctx context.Context, root string, names []string) (string, error) {
	return cached(ctx, "mirror-"+digest(append([]string{root}, names...)...), func(ctx context.Context, scratch, result string) error {
		return download(ctx, root, scratch, result, names)
	})
}

func cachedUnpacked(ctx context.Context, root string, names []string) (string, error) {
	return cached(ctx, "unpacked-"+digest(append([]string{root}, names...)...), func(ctx context.Context, scratch, result string) error {
		debs := filepath.Join(scratch, "debs")
		if err := download(ctx, root, scratch, debs, names); err != nil {
			return err
		}
		_, err := output(contained(ctx, "sh", "-ec",
			`umask 022; mkdir "$2"; printf '%s\0' "$1"/*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb --extract {} "$2"`, "sh", debs, result))
		return err
	})
}

// download runs this machine's apt with the sources, settings and installed packages of a root file
// system. The caller holds the cache's lock, which also guards the indexes that downloads share.
func download(ctx context.Context, root, scratch, result string, names []string) error {
	var current, older []string
	releases := map[string]bool{}
	for _, name := range names {
		if _, other, found := strings.Cut(name, "/"); found {
			older, releases[other] = append(older, name), true
		} else {
			current = append(current, name)
		}
	}
	for other := range releases {
		debian, err := findArchive(ctx)
		if err == nil {
			err = os.WriteFile(filepath.Join(scratch, other+".list"), []byte(debian.source(other, keyring)+"\n"), 0o600)
		}
		if err != nil {
			return err
		}
	}
	indexes := filepath.Join(filepath.Dir(root), "indexes")
	settings := fmt.Sprintf(`Dir::Etc "%[1]s/etc/apt"; Dir::Etc::SourceParts "%[2]s"; Dir::State::status "%[1]s/var/lib/dpkg/status";
		Dir::State "%[2]s"; Dir::State::lists "%[4]s"; APT::Get::List-Cleanup "false"; Dir::Cache "%[2]s"; Dir::Cache::archives "%[3]s"; Dir::Log "%[2]s";
		Debug::NoLocking "true"; APT::Sandbox::User "root"; Acquire::Languages "none";`, root, scratch, result, indexes)
	for _, dir := range []string{indexes, result} {
		if err := makePublicDir(dir); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(scratch, "apt.conf"), []byte(settings+"\n"), 0o600); err != nil {
		return err
	}
	cmd := contained(ctx, "sh", append([]string{"-ec", `
		umask 022
		apt-get update --error-on=any
		apt-get install --download-only --yes --no-install-recommends "$@"
		[ -z "$LAB_OLDER" ] || apt-get download $LAB_OLDER
		rm -rf partial
		# In a URI, apt would take the %3a of an epoch for a colon.
		for deb in *%3a*; do [ ! -e "$deb" ] || mv "$deb" "$(echo "$deb" | tr % _)"; done
		apt-ftparchive packages . >Packages`, "sh"}, current...)...)
	cmd.Dir, cmd.Env = result, append(os.Environ(), "APT_CONFIG="+filepath.Join(scratch, "apt.conf"), "LAB_OLDER="+strings.Join(older, " "))
	_, err := output(cmd)
	return err
}
