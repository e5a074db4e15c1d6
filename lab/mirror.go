package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Mirror fetches Debian's packages of those names, with all that the hosts lack for them, and
// returns the URI at which the hosts find them as a flat, unsigned repository. The hosts
// themselves have no way out to Debian.
func (l *Lab) Mirror(ctx context.Context, names ...string) (string, error) {
	name := "mirror-" + digest(append([]string{l.record.RootFS}, names...)...)
	dir, err := cached(ctx, name, func(ctx context.Context, scratch, result string) error {
		return l.download(ctx, scratch, result, names)
	})
	if err == nil {
		_, err = output(exec.CommandContext(ctx, "cp", "--archive", "--no-target-directory", dir, filepath.Join(l.HomeDir(), "."+name)))
	}
	if err != nil {
		return "", fmt.Errorf("cannot fetch %v for the lab: %w", names, err)
	}
	return "file:/home/." + name, nil
}

// download runs this machine's apt with the hosts' sources, settings and installed packages.
func (l *Lab) download(ctx context.Context, scratch, result string, names []string) error {
	settings := fmt.Sprintf(`Dir::Etc "%[1]s/etc/apt"; Dir::State::status "%[1]s/var/lib/dpkg/status";
		Dir::State "%[2]s"; Dir::Cache "%[2]s"; Dir::Cache::archives "%[3]s"; Dir::Log "%[2]s";
		Debug::NoLocking "true"; APT::Sandbox::User "root"; Acquire::Languages "none";`, l.record.RootFS, scratch, result)
	for _, dir := range []string{filepath.Join(scratch, "lists"), result} {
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
		rm -rf partial
		# In a URI, apt would take the %3a of an epoch for a colon.
		for deb in *%3a*; do [ ! -e "$deb" ] || mv "$deb" "$(echo "$deb" | tr % _)"; done
		apt-ftparchive packages . >Packages`, "sh"}, names...)...)
	cmd.Dir, cmd.Env = result, append(os.Environ(), "APT_CONFIG="+filepath.Join(scratch, "apt.conf"))
	_, err := output(cmd)
	return err
}
