package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/checkpoint-restore/go-criu/v7/crit"
	"github.com/checkpoint-restore/go-criu/v7/crit/images/fdinfo"
	"golang.org/x/sys/unix"

	"lull/migrate/pod"
)

// amendFiles gives the files that CRIU was told are external their names in the image. A
// restore opens such a file by its name, unless it inherits a descriptor under that name.
// It also has CRIU take the shared files at any size.
func amendFiles(dir string, luggage pod.Luggage, shared []string) error {
	file, err := os.OpenFile(filepath.Join(dir, "files.img"), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	coder := crit.New(file, file, "", false, false)
	image, err := coder.Decode(&fdinfo.FileEntry{})
	if err != nil {
		return fmt.Errorf("cannot read CRIU's list of files: %w", err)
	}
	names := map[string]string{}
	for _, packed := range luggage {
		names[packed.ID] = packed.Name
	}
	for _, entry := range image.Entries {
		regular := entry.Message.(*fdinfo.FileEntry).GetReg()
		if slices.Contains(shared, regular.GetName()) {
			regular.Size = nil
		}
		name, carried := names[regular.GetName()]
		if !carried {
			continue
		}
		regular.Name = &name
		// Lull compares the content, which says more.
		regular.Size, regular.Mode, regular.BuildId = nil, nil, nil
		// A stand-in is root's, and is opened through a link in /proc.
		*regular.Flags &^= unix.O_NOATIME | unix.O_NOFOLLOW
	}
	_, err = file.Seek(0, io.SeekStart)
	if err := errors.Join(err, file.Truncate(0)); err != nil {
		return err
	}
	return errors.Join(coder.Encode(image), file.Close())
}
