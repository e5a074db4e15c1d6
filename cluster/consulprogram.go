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
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	oldestConsul   = consulVersion(1_07)
	versionTimeout = 20 * time.Second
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
