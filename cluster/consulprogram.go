package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	oldestConsul     = consulVersion(1_07)
	suggestedRelease = "1.21.5"
	versionTimeout   = 20 * time.Second
)

// A consulVersion is 100 times the major version, plus the minor.
type consulVersion int

func versionOf(ctx context.Context, program string) (consulVersion, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var output []byte
	var err error = syscall.ETXTBSY
	// A program that was just written is busy while any child of this process has yet to exec.
	for errors.Is(err, syscall.ETXTBSY) {
		command := exec.CommandContext(ctx, program, "version")
		command.WaitDelay = time.Second
		output, err = command.Output()
	}
	if err != nil {
		return 0, fmt.Errorf("it does not run here (%w)", err)
	}
	return parseVersion(string(output))
}

func parseVersion(output string) (consulVersion, error) {
	var major, minor uint8
	if _, err := fmt.Sscanf(output, "Consul v%d.%d", &major, &minor); err != nil {
		return 0, errors.New("it does not say that it is Consul")
	}
	version := 100*consulVersion(major) + consulVersion(minor)
	if version < oldestConsul {
		return 0, fmt.Errorf("it is Consul %d.%d, and Lull needs 1.7 or later", major, minor)
	}
	return version, nil
}

// findConsul returns the path of a usable Consul: the file given, or else the one on PATH.
func findConsul(ctx context.Context, given string) (string, error) {
	archive := fmt.Sprintf("consul_%s_linux_%s.zip", suggestedRelease, runtime.GOARCH)
	remedy := fmt.Sprintf(`get one with "wget https://releases.hashicorp.com/consul/%s/%s && unzip %[2]s consul", then run "sudo lull init --consul ./consul"`,
		suggestedRelease, archive)
	if given != "" {
		// A bare name means the file here, and not one on PATH.
		program, err := filepath.Abs(given)
		if err == nil {
			_, err = versionOf(ctx, program)
		}
		if err != nil {
			return "", badInput("--consul %q is unusable: %w; %s", given, err, remedy)
		}
		return program, nil
	}
	program, err := exec.LookPath("consul")
	if err != nil {
		return "", errors.New("there is no consul on PATH; " + remedy)
	}
	if _, err := versionOf(ctx, program); err != nil {
		return "", fmt.Errorf("%s is unusable: %w; %s", program, err, remedy)
	}
	return program, nil
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// copyConsul installs a local file, which Consul's own user might not be able to reach where it is.
func (m machine) copyConsul(path string) error {
	hash, err := hashFile(path)
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	return m.installConsul(program, hash)
}

// installConsul puts the program in place only if it has the given hash.
func (m machine) installConsul(program io.Reader, wantHash string) error {
	for _, dir := range []string{consulDir, consulBinDir} {
		if err := makeDir(m.path(dir), 0o755, os.Geteuid(), os.Getegid()); err != nil {
			return err
		}
	}
	file, err := renameio.NewPendingFile(m.path(consulProgram), renameio.WithTempDir(m.path(consulBinDir)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), program); err != nil {
		return fmt.Errorf("copying Consul to %s failed: %w; mend that and try again", consulBinDir, err)
	}
	if hex.EncodeToString(hash.Sum(nil)) != wantHash {
		return errors.New("the copy of Consul does not have the hash of the original; try again")
	}
	return file.CloseAtomicallyReplace()
}
