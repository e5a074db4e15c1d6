package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	keyring  = "/usr/share/keyrings/debian-archive-keyring.gpg"
	aptLimit = 20 * time.Minute
)

// A Tool is a file that this machine must have, and the Debian package that brings it.
type Tool struct{ File, Package string }

// installTools installs whichever of the packages that the lab needs are missing from this machine.
func installTools(ctx context.Context, log io.Writer) error {
	return InstallMissing(ctx, log,
		Tool{"/usr/bin/systemd-nspawn", "systemd-container"},
		Tool{"/usr/bin/mmdebstrap", "mmdebstrap"},
		Tool{"/usr/bin/make", "make"},
		Tool{"/usr/bin/apt-ftparchive", "apt-utils"},
		// An early Debian 12 has the package, but without this key.
		Tool{"/usr/share/keyrings/debian-archive-" + release + "-automatic.gpg", "debian-archive-keyring"},
	)
}

// InstallMissing installs those of the tools that this machine lacks, and says so to log.
func InstallMissing(ctx context.Context, log io.Writer, tools ...Tool) error {
	var missing []string
	for _, tool := range tools {
		if !exists(tool.File) {
			missing = append(missing, tool.Package)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	names := strings.Join(missing, " ")
	fmt.Fprintln(log, "Installing", names)
	updateIndexes(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Ctrl-C waits for this, since an interrupted dpkg needs repair by hand.
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), aptLimit)
	defer cancel()
	cmd := exec.CommandContext(bounded, "apt-get", append([]string{
		"install", "--yes", "--no-install-recommends", "--no-remove", "-o", "DPkg::Lock::Timeout=300"}, missing...)...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := output(cmd); err != nil {
		return fmt.Errorf("cannot install %s with apt: %w", names, err)
	}
	return context.Cause(ctx)
}

// updateIndexes ignores failure: one broken source fails the update, though the others are fetched.
// If Debian's own was the one, the step that needs it says so.
func updateIndexes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, aptLimit)
	defer cancel()
	_ = exec.CommandContext(ctx, "apt-get", "update").Run()
}

// An archive is how this machine reaches Debian's packages.
type archive struct {
	mirror string
	// settings is in the syntax of apt.conf.
	settings string
}

func findArchive(ctx context.Context) (archive, error) {
	mirror, err := findMirror(ctx)
	if err != nil {
		// apt knows a source's origin only once it has the index, which a new machine may lack.
		updateIndexes(ctx)
		if mirror, err = findMirror(ctx); err != nil {
			return archive{}, fmt.Errorf("cannot find this machine's Debian mirror: %w", err)
		}
	}
	settings, err := output(exec.CommandContext(ctx, "apt-config", "dump", "--no-empty",
		"Acquire::http", "Acquire::https", "Acquire::Retries", "Acquire::ForceIPv4", "Acquire::ForceIPv6",
		"Acquire::Check-Valid-Until", "Acquire::Check-Date"))
	if err != nil {
		return archive{}, fmt.Errorf("cannot read apt's settings: %w", err)
	}
	return archive{mirror: mirror, settings: settings + "\n"}, nil
}

func findMirror(ctx context.Context) (string, error) {
	mirrors, err := output(exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"))
	if err != nil {
		return "", err
	}
	if first, _, _ := strings.Cut(mirrors, "\n"); first != "" {
		return first, nil
	}
	return "", errors.New(`apt has no working source for Debian itself; see what "apt-get update" says`)
}

// source is a line for sources.list.
func (a archive) source(suite, keys string) string {
	return fmt.Sprintf("deb [signed-by=%s] %s %s main", keys, a.mirror, suite)
}
