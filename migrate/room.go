package migrate

import (
	"fmt"

	"golang.org/x/sys/unix"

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
