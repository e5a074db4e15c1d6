package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// consulRelease is Debian 11, the last to have Consul.
const consulRelease = "bullseye"

// Consul returns the path of a Consul program named "consul": the one on PATH, else conda-forge's
// if micromamba is here, else Debian 11's. It fetches either only once, and says so to log.
func Consul(ctx context.Context, log io.Writer) (string, error) {
	if path, err := exec.LookPath("consul"); err == nil {
		return filepath.Abs(path)
	}
	origin, fetch := "debian", fetchDebianConsul
	if _, err := exec.LookPath("micromamba"); err == nil {
		origin, fetch = "conda-forge", fetchCondaConsul
	}
	dir, err := cached(ctx, "consul-"+origin, func(ctx context.Context, scratch, result string) error {
		fmt.Fprintln(log, "Fetching Consul from", origin)
		program, err := fetch(ctx, scratch)
		if err != nil {
			return fmt.Errorf("cannot fetch Consul from %s: %w; put a consul program on PATH instead", origin, err)
		}
		if err := makePublicDir(result); err != nil {
			return err
		}
		return os.Rename(program, filepath.Join(result, "consul"))
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "consul"), nil
}

func fetchCondaConsul(ctx context.Context, scratch string) (string, error) {
	prefix := filepath.Join(scratch, "env")
	cmd := contained(ctx, "micromamba", "create", "--yes", "--prefix", prefix,
		"--root-prefix", filepath.Join(scratch, "mamba"), "--override-channels", "--channel", "conda-forge", "consul")
	// It would list this short-lived environment in the user's home, so it gets a home with
	// nothing but their settings.
	for _, name := range []string{".condarc", ".mambarc"} {
		if err := os.Symlink(filepath.Join(os.Getenv("HOME"), name), filepath.Join(scratch, name)); err != nil {
			return "", err
		}
	}
	cmd.Env = append(os.Environ(), "HOME="+scratch, "XDG_CACHE_HOME="+scratch)
	_, err := output(cmd)
	return filepath.Join(prefix, "bin/consul"), err
}

// fetchDebianConsul has apt download and verify the package, with sources and indexes of its own.
func fetchDebianConsul(ctx context.Context, scratch string) (string, error) {
	debian, err := findArchive(ctx)
	if err != nil {
		return "", err
	}
	sources := filepath.Join(scratch, "sources.list")
	if err := os.WriteFile(sources, []byte(debian.source(consulRelease, keyring)+"\n"), 0o600); err != nil {
		return "", err
	}
	private := []string{
		"-o", "Dir::Etc::SourceList=" + sources, "-o", "Dir::Etc::SourceParts=/dev/null",
		"-o", "Dir::State::Lists=" + filepath.Join(scratch, "lists"), "-o", "Dir::Cache=" + scratch,
		"-o", "APT::Default-Release=", "-o", "APT::Sandbox::User=root",
	}
	if err := makePublicDir(filepath.Join(scratch, "lists/partial")); err != nil {
		return "", err
	}
	for _, argv := range [][]string{
		append([]string{"apt-get", "update", "--error-on=any"}, private...),
		append([]string{"apt-get", "download", "consul"}, private...),
		{"sh", "-c", "dpkg-deb --extract consul_*.deb package"},
	} {
		cmd := contained(ctx, argv[0], argv[1:]...)
		cmd.Dir = scratch
		if _, err := output(cmd); err != nil {
			return "", err
		}
	}
	return filepath.Join(scratch, "package/usr/bin/consul"), nil
}
