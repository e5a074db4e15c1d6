package migrate

import (
	"context"
	"errors"
	"os"
	"slices"

	"lull/migrate/checkpoint"
	"lull/migrate/pod"
	"lull/model"
)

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
