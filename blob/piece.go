package blob

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"time"

	"github.com/minio/minlz"
)

// A stream is made of pieces. First come any from files that are still growing, each with its file's
// name. Then comes the manifest, and then the rest of each file in turn. An empty piece is a sign of life.

const (
	pageSize = 4 << 10
	// pieceSize has as many pages as header.Filled has bits.
	pieceSize = 64 * pageSize
	// packTime is about what packing a piece that shrinks takes on an old desktop.
	packTime = time.Millisecond
	// packRest is how many pieces go as they are after one that did not shrink.
	packRest = 16
)

// A header is followed by the name, and then by the pages that are not all zeros.
type header struct {
	Name uint16
	Size uint32
	// Packed is the length of those pages in the MinLZ format, or 0 if they are as they were.
	Packed uint32
	Filled uint64
}

type pieceWriter struct {
	out           *bufio.Writer
	zeros, packed []byte
	// wait is how long the wire has lately taken to accept a piece.
	wait time.Duration
	rest int
}

func newPieceWriter(w io.Writer) *pieceWriter {
	return &pieceWriter{out: bufio.NewWriter(w), zeros: make([]byte, pageSize), packed: make([]byte, minlz.MaxEncodedLen(pieceSize))}
}

// write sends up to pieceSize bytes, which it spoils.
func (w *pieceWriter) write(name string, data []byte) error {
	h := header{Size: uint32(len(data))}
	kept := data[:0]
	for i := 0; i*pageSize < len(data); i++ {
		if page := data[i*pageSize : min((i+1)*pageSize, len(data))]; !bytes.Equal(page, w.zeros[:len(page)]) {
			h.Filled, kept = h.Filled|1<<i, append(kept, page...)
		}
	}
	if packed := w.pack(kept); packed != nil {
		h.Packed, kept = uint32(len(packed)), packed
	}
	start := time.Now()
	err := w.frame(h, name, kept)
	if len(kept) > 0 {
		w.wait += (time.Since(start) - w.wait) / 16
	}
	return err
}

// pack gives nil unless the wire is slower than packing, and the pages shrink.
func (w *pieceWriter) pack(pages []byte) []byte {
	if w.rest--; w.rest >= 0 || w.wait < packTime || len(pages) == 0 {
		return nil
	}
	if packed, err := minlz.Encode(w.packed, pages, minlz.LevelFastest); err == nil && len(packed) < len(pages)-len(pages)/16 {
		return packed
	}
	w.rest = packRest
	return nil
}

func (w *pieceWriter) frame(h header, name string, content []byte) error {
	h.Name = uint16(len(name))
	// A bufio.Writer keeps its first error.
	_ = binary.Write(w.out, binary.BigEndian, h)
	_, _ = w.out.WriteString(name)
	_, err := w.out.Write(content)
	return err
}

type pieceReader struct {
	in            io.Reader
	pages, packed []byte
}

func newPieceReader(r io.Reader) *pieceReader {
	return &pieceReader{in: bufio.NewReader(r), pages: make([]byte, pieceSize), packed: make([]byte, pieceSize)}
}

// next gives the next header that has content, which is yet to be read.
func (r *pieceReader) next() (h header, name string, err error) {
	for h == (header{}) && err == nil {
		err = binary.Read(r.in, binary.BigEndian, &h)
	}
	text := make([]byte, h.Name)
	if err == nil {
		_, err = io.ReadFull(r.in, text)
	}
	return h, string(text), err
}

// filledPages reads a piece's content, and gives the pages that are not all zeros.
func (r *pieceReader) filledPages(h header) ([]byte, error) {
	count := (h.Size + pageSize - 1) / pageSize
	if h.Size == 0 || h.Size > pieceSize || h.Packed > pieceSize || h.Filled>>count != 0 {
		return nil, fmt.Errorf("%w: a piece's header is wrong", ErrDamaged)
	}
	size := bits.OnesCount64(h.Filled) * pageSize
	if h.Filled>>(count-1) != 0 {
		size -= int(count*pageSize - h.Size)
	}
	if h.Packed == 0 {
		_, err := io.ReadFull(r.in, r.pages[:size])
		return r.pages[:size], err
	}
	packed := r.packed[:h.Packed]
	if _, err := io.ReadFull(r.in, packed); err != nil {
		return nil, err
	}
	if length, err := minlz.DecodedLen(packed); err == nil && length == size {
		if pages, err := minlz.Decode(r.pages, packed); err == nil {
			return pages, nil
		}
	}
	return nil, fmt.Errorf("%w: a piece does not unpack", ErrDamaged)
}
