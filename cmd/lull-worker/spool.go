package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"lull/model"
)

// writeSpool opens the file for each stretch, since only then does NFS show one host what others wrote.
// It lowers the Offset of a Fresh one to the file's size.
func writeSpool(spool *model.Spool) error {
	file, err := os.OpenFile(spool.File, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	var info os.FileInfo
	if !spool.Fresh {
		_, err = file.WriteAt(spool.Text, spool.Offset)
	} else if info, err = file.Stat(); err == nil {
		if spool.Offset = min(spool.Offset, info.Size()); info.Size() > spool.Offset {
			err = file.Truncate(spool.Offset)
		}
		syncDir(filepath.Dir(spool.File))
	}
	if err != nil {
		file.Close()
		return err
	}
	// A link to /dev/null cannot be synced.
	if err = syncAndClose(file); errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
