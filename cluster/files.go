package cluster

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

const maxSecretBytes = 4 << 10

// makeDir sets the mode itself, whatever root's umask is.
func makeDir(path string, mode os.FileMode, uid, gid int) error {
	return cmp.Or(os.MkdirAll(path, mode), os.Chown(path, uid, gid), os.Chmod(path, mode))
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

// removeAll removes each of the paths, and stops at the first that it cannot.
func removeAll(paths ...string) error {
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

func holds(path string, data []byte) bool {
	present, err := os.ReadFile(path)
	return err == nil && bytes.Equal(present, data)
}

func writeSecret(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// readSecret reads a short text that only its reader may see.
func readSecret(path string) (string, error) {
	// Opening a pipe would otherwise wait for its writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("%w; check that path", err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > maxSecretBytes:
		return "", fmt.Errorf("%s is not a small regular file; put only the token in it", path)
	case info.Mode()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return "", fmt.Errorf(`%s is open to other users than root, and its token is as good as root's password; run "sudo chown root: %[1]s" and "sudo chmod 600 %[1]s"`, path)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSecretBytes))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), err
}
