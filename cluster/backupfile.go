package cluster

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"lull/catalog"
)

// A backup file is a line with its format, a zip archive, and the SHA-256 of both.
const (
	backupHeader = "lull backup, format %d\n"
	backupFormat = 1

	clusterEntry   = "cluster.json"
	catalogEntry   = "catalog.json"
	revisionsEntry = "revisions"
)

// A backup is all that a cluster has besides its members' keys and its images.
type backup struct {
	Made      time.Time      `json:"made"`
	CA        []byte         `json:"ca"`
	Authority *authority     `json:"authority"`
	Roster    catalog.Roster `json:"roster"`

	catalog []byte
	// revisions has a directory for each of the hashes, and perhaps others.
	revisions fs.FS
	hashes    []string
}

func (b backup) write(name string) error {
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	sum := sha256.New()
	if err := b.encode(io.MultiWriter(file, sum)); err != nil {
		return err
	}
	if _, err := file.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (b backup) encode(w io.Writer) error {
	cluster, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, backupHeader, backupFormat); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	add := func(name string, content io.Reader) error {
		entry, err := archive.Create(name)
		if err == nil {
			_, err = io.Copy(entry, content)
		}
		return err
	}
	if err := cmp.Or(add(clusterEntry, bytes.NewReader(cluster)), add(catalogEntry, bytes.NewReader(b.catalog))); err != nil {
		return err
	}
	for _, hash := range b.hashes {
		err := fs.WalkDir(b.revisions, hash, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file, err := b.revisions.Open(name)
			if err != nil {
				return err
			}
			defer file.Close()
			return add(path.Join(revisionsEntry, name), file)
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// readBackup checks every byte. The file must stay open while the revisions are read.
func readBackup(file *os.File) (b backup, err error) {
	var format int
	info, err := file.Stat()
	if err == nil {
		_, err = fmt.Fscanf(io.NewSectionReader(file, 0, 64), backupHeader, &format)
	}
	switch {
	case err != nil || format < 1:
		return b, badInput(`%s is not a backup; give a file that "lull backup" wrote`, file.Name())
	case format > backupFormat:
		return b, badInput("%s has format %d, and this release reads up to %d; install the newer Lull first", file.Name(), format, backupFormat)
	}
	if b, err = decodeBackup(file, int64(len(fmt.Sprintf(backupHeader, format))), info.Size()-sha256.Size); err != nil {
		return b, badInput("%s is damaged (%v); use another copy, or an earlier backup", file.Name(), err)
	}
	return b, nil
}

// decodeBackup takes where the archive begins and ends.
func decodeBackup(file io.ReaderAt, begin, end int64) (b backup, err error) {
	sum, stored := sha256.New(), make([]byte, sha256.Size)
	if end < begin {
		return b, io.ErrUnexpectedEOF
	}
	_, sumErr := io.Copy(sum, io.NewSectionReader(file, 0, end))
	_, storedErr := file.ReadAt(stored, end)
	if err := cmp.Or(sumErr, storedErr); err != nil {
		return b, err
	}
	if !bytes.Equal(sum.Sum(nil), stored) {
		return b, errors.New("its checksum is wrong")
	}
	archive, err := zip.NewReader(io.NewSectionReader(file, begin, end-begin), end-begin)
	if err != nil {
		return b, err
	}
	cluster, clusterErr := fs.ReadFile(archive, clusterEntry)
	if err := cmp.Or(clusterErr, json.Unmarshal(cluster, &b)); err != nil {
		return b, err
	}
	if b.Authority == nil {
		return b, errors.New("it has no authority")
	}
	stock, _ := fs.ReadDir(archive, revisionsEntry) // a cluster may have no roles
	for _, revision := range stock {
		b.hashes = append(b.hashes, revision.Name())
	}
	if b.revisions, err = fs.Sub(archive, revisionsEntry); err == nil {
		b.catalog, err = fs.ReadFile(archive, catalogEntry)
	}
	return b, err
}

// copyRevisions puts the revisions in dir, in place of any there that have the same hash.
func (b backup) copyRevisions(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, hash := range b.hashes {
		revision, err := fs.Sub(b.revisions, hash)
		if err == nil {
			err = cmp.Or(os.RemoveAll(filepath.Join(dir, hash)), os.CopyFS(filepath.Join(dir, hash), revision))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
