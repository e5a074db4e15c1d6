package workdir

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"lull/blob"
)

const chunkSize = 64 << 10

// A section is where a packed file lies in a snapshot's content.
type section struct {
	Offset, Length int64
	Sum            [sha256.Size]byte
}

// pack writes each chunk of a file that is not all zeros, after its offset. Equal files pack alike,
// wherever their holes are.
func pack(ctx context.Context, w io.Writer, file *os.File, size int64) error {
	buffer := make([]byte, min(chunkSize, size))
	for offset := int64(0); offset < size; offset += chunkSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		// A file system that cannot find holes has them read instead.
		data, err := file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || data >= size {
			return nil
		}
		offset = max(offset, data-data%chunkSize)
		chunk := buffer[:min(chunkSize, size-offset)]
		if _, err := file.ReadAt(chunk, offset); err != nil {
			return err
		}
		if bytes.Count(chunk, []byte{0}) == len(chunk) {
			continue
		}
		if err := binary.Write(w, binary.BigEndian, offset); err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// unpack fills an empty file with what pack wrote.
func unpack(ctx context.Context, file *os.File, r io.Reader, size int64) error {
	buffer := make([]byte, min(chunkSize, size))
	for ctx.Err() == nil {
		var offset int64
		if err := binary.Read(r, binary.BigEndian, &offset); errors.Is(err, io.EOF) {
			return file.Truncate(size)
		} else if err != nil {
			return err
		}
		if offset < 0 || offset >= size {
			return blob.ErrDamaged
		}
		chunk := buffer[:min(chunkSize, size-offset)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
		if _, err := file.WriteAt(chunk, offset); err != nil {
			return err
		}
	}
	return ctx.Err()
}
