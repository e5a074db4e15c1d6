package migrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/model"
)

// diskFloor is the space that no image may take from the desktop. Placement leaves twice as much,
// but a part may have grown since.
const diskFloor = 512 << 20

// roomIn is the space left for images on the file system of a directory.
func roomIn(dir string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return 0
	}
	return max(int64(fs.Bavail)*fs.Bsize-diskFloor, 0)
}

// RoomToPromise is the space that the planner may count on, in whole GiB.
func RoomToPromise() int64 { return max(roomIn(ImagesDir)-diskFloor, 0) >> 30 << 30 }

func checkRoom(dir string, bytes int64) error {
	if room := roomIn(dir); room < bytes {
		return fmt.Errorf("the disk is full: the image needs %s, and may take %s", model.FormatSize(bytes), model.FormatSize(room))
	}
	return nil
}

// obtainImage is obtain for the image's own blob. It fetches that only if there is room for so many bytes.
func (m *Machine) obtainImage(ctx context.Context, p pod.Pod, image model.Image, bytes int64) error {
	if _, err := os.Stat(storeOf(p).Path(image.Hash)); err != nil {
		if err := checkRoom(ImagesDir, bytes); err != nil {
			return Unfit{err}
		}
	}
	return m.obtain(ctx, p, image, image.Hash)
}

// Copy fetches an image with all that goes with it, and keeps it through a power cut.
func (m *Machine) Copy(ctx context.Context, p pod.Pod, image model.Image) error {
	ctx, cancel := context.WithTimeout(ctx, checkpoint.Timeout(image.DiskBytes()))
	defer cancel()
	if err := m.obtainImage(ctx, p, image, image.DiskBytes()); err != nil {
		return err
	}
	saved, err := readDescription(storeOf(p).Path(image.Hash))
	if err != nil {
		return err
	}
	for _, hash := range []string{saved.Carried.Blob, image.Files} {
		if hash == "" {
			continue
		}
		if err := m.obtain(ctx, p, image, hash); err != nil {
			return err
		}
		if err := storeOf(p).Persist(hash); err != nil {
			return err
		}
	}
	return storeOf(p).Persist(image.Hash)
}

// KeepImages deletes all of a pod's images but the given ones.
func (m *Machine) KeepImages(p pod.Pod, hashes []string) error {
	m.prefetched.Delete(p)
	blobs, err := withCopies(storeOf(p), hashes)
	if err != nil {
		return err
	}
	return storeOf(p).KeepOnly(blobs)
}

// KeepStores deletes the images of all pods but the given ones and the self-test's.
func KeepStores(pods []pod.Pod) error {
	stores, err := os.ReadDir(ImagesDir)
	for _, store := range stores {
		if p := pod.Pod(store.Name()); p != pod.SelfTest && !slices.Contains(pods, p) {
			err = errors.Join(err, storeOf(p).KeepOnly(nil))
		}
	}
	return err
}
