package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// catalogTimeout is for reading or writing every record, with all the ended jobs.
const catalogTimeout = 5 * time.Minute

// Backup writes all that Restore needs to a file that only root can read. It disturbs nothing.
func Backup(ctx context.Context, file string) (warning string, err error) {
	warning, err = thisMachine().backUp(ctx, file)
	return warning, cannot("back up", err)
}

func (m machine) backUp(ctx context.Context, file string) (warning string, err error) {
	server, err := m.loadServer(ctx)
	if err != nil {
		return "", err
	}
	// The new file takes the place of whatever has the name, even a device or a link.
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return "", badInput("%s is not a regular file; give the name of one", file)
	}
	if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() || file == "" {
		return "", badInput("there is no directory for %q; make it first", file)
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	admin := server.office.admin
	b := backup{Made: time.Now(), CA: server.stored.CA, Authority: server.stored.Authority, revisions: os.DirFS(m.path(revisionsDir))}
	if b.catalog, err = admin.Export(ctx); err != nil {
		return "", err
	}
	// These come second, so that they cover whatever the records refer to.
	roster, rosterErr := admin.Roster(ctx)
	rollout, rolloutErr := admin.Rollout(ctx)
	if err := cmp.Or(rosterErr, rolloutErr); err != nil {
		return "", err
	}
	b.Roster = roster
	for _, revision := range rollout.Revisions {
		if _, err := fs.Stat(b.revisions, revision.Hash); err != nil {
			warning = fmt.Sprintf("the backup lacks revision %d of the roles, which this server has yet to fetch; back up again later", revision.Number)
		} else if !slices.Contains(b.hashes, revision.Hash) {
			b.hashes = append(b.hashes, revision.Hash)
		}
	}
	if err := b.write(file); err != nil {
		return "", fmt.Errorf("%w; mend that, or give another file", err)
	}
	return warning, nil
}
