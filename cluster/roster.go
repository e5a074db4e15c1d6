package cluster

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A roster is the server's directory of names in use. Each file holds that member's public key.
type roster string

func (m machine) roster() roster { return roster(m.statePath(rosterDir)) }

// path folds case, as Consul does with node names.
func (r roster) path(name string) string { return filepath.Join(string(r), strings.ToLower(name)) }

// heldByAnother reports whether the certificate's name is in use under a different key.
func (r roster) heldByAnother(member *x509.Certificate) (bool, error) {
	key, err := os.ReadFile(r.path(member.Subject.CommonName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !bytes.Equal(key, member.RawSubjectPublicKeyInfo), err
}

func (r roster) add(member *x509.Certificate) error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	return writeSecret(r.path(member.Subject.CommonName), member.RawSubjectPublicKeyInfo)
}

func (r roster) remove(name string) error { return os.RemoveAll(r.path(name)) }

// besides lists the members other than the one named.
func (r roster) besides(name string) ([]string, error) {
	entries, err := os.ReadDir(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if namePattern.MatchString(entry.Name()) && !strings.EqualFold(entry.Name(), name) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
