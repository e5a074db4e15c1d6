package migrate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"lull/blob"
	"lull/migrate/pod"
	"lull/model"
)

// carried lists the files that travel with an image. Their copies are a blob of their own, which a
// host that has the same files never fetches.
type carried struct {
	Blob  string            `json:"blob"`
	Files []pod.CarriedFile `json:"files"`
	Bytes int64             `json:"bytes"`
}

func copyPath(dir string, index int) string { return filepath.Join(dir, strconv.Itoa(index)) }

// startCopies copies the files to a new blob while CRIU dumps, which keeps only one core busy.
func startCopies(ctx context.Context, timeout time.Duration, store blob.Store, luggage pod.Luggage) (await func() (carried, error)) {
	var files carried
	var copying errgroup.Group
	copying.Go(func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		files, err = pod.Bounded(ctx, func() (carried, error) { return storeCopies(store, luggage) })
		return err
	})
	return func() (carried, error) {
		err := copying.Wait()
		return files, err
	}
}

func storeCopies(store blob.Store, luggage pod.Luggage) (c carried, err error) {
	scratch, err := store.Scratch()
	if err != nil {
		return c, err
	}
	defer os.RemoveAll(scratch)
	for i, packed := range luggage {
		file, err := copyTo(copyPath(scratch, i), packed)
		if err != nil {
			return c, fmt.Errorf("cannot keep a copy of %s: %w", packed.Path, err)
		}
		c.Files = append(c.Files, file)
	}
	// No two images share a blob, so a failed save can delete its own.
	if err := os.WriteFile(filepath.Join(scratch, "unique"), []byte(rand.Text()), 0o600); err != nil {
		return c, err
	}
	if c.Blob, c.Bytes, err = store.Commit(scratch); err != nil {
		return c, fmt.Errorf("cannot store the job's programs and libraries: %w", err)
	}
	return c, nil
}

func copyTo(path string, packed pod.PackedFile) (pod.CarriedFile, error) {
	file := packed.CarriedFile
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return file, err
	}
	file.Size, file.Hash, err = pod.CopyAndHash(out, packed.Content)
	return file, errors.Join(err, out.Close())
}

// obtainStandIns gets the copies of the files that this host lacks, if there are any.
func (m *Machine) obtainStandIns(ctx context.Context, p pod.Pod, image model.Image, c carried, lacking []int) ([]pod.StandIn, error) {
	if len(lacking) == 0 {
		return nil, nil
	}
	if err := m.obtain(ctx, p, image, c.Blob); err != nil {
		return nil, fmt.Errorf("its %s is not the job's: %w", c.Files[lacking[0]].Path, err)
	}
	standIns := make([]pod.StandIn, len(lacking))
	for i, index := range lacking {
		standIns[i] = pod.StandIn{CarriedFile: c.Files[index], Copy: copyPath(storeOf(p).Path(c.Blob), index)}
	}
	return standIns, nil
}

// openStandIns runs in the helper, whose end closes the files.
func (t task) openStandIns() (map[string]*os.File, error) {
	if len(t.StandIns) == 0 {
		return nil, nil
	}
	scratch, err := storeOf(t.Pod).Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return pod.OpenStandIns(scratch, t.StandIns)
}

// withCopies adds to a list of images the blobs that go with them.
func withCopies(store blob.Store, images []string) (blobs []string, err error) {
	for _, hash := range images {
		saved, err := readDescription(store.Path(hash))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("cannot tell what goes with image %s: %w", hash, err)
		}
		blobs = append(blobs, hash, saved.Carried.Blob)
	}
	return blobs, nil
}

func sizeOf(luggage pod.Luggage) (bytes int64) {
	for _, file := range luggage {
		// A file server may refuse root, and the size need only be near.
		var stat unix.Statx_t
		if unix.Statx(int(file.Content.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_SIZE, &stat) == nil {
			bytes += int64(stat.Size)
		}
	}
	return bytes
}
