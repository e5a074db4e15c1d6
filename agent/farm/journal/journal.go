// Package journal is a file of lines that grows by batches. After a crash, a batch is whole or absent.
//
// The first line gives the format. Each batch ends with a line of # and the CRC-32 of its other lines.
package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

const (
	header = "lull-journal 1\n"
	// A Ref has a line's length in its low bits, and its offset above them.
	lengthBits   = 22
	maxLineBytes = 1<<lengthBits - 1
)

// A Ref says where a line is. No line has the zero Ref.
type Ref int64

func refOf(offset int64, length int) Ref { return Ref(offset<<lengthBits | int64(length)) }

// A Journal is for one goroutine at a time, except for Sync and Section.
type Journal struct {
	file   *os.File
	out    *bufio.Writer
	sum    uint32
	size   int64
	sealed int64
}

// Create makes a new journal, for root alone.
func Create(path string) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	j := at(file, int64(len(header)))
	if _, err := file.WriteString(header); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// Open goes on after the last whole batch. It changes nothing before the next Append.
func Open(path string) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	size, err := intactSize(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the journal %s: %w", path, err), file.Close())
	}
	return at(file, size), nil
}

func at(file *os.File, size int64) *Journal {
	return &Journal{file: file, out: bufio.NewWriterSize(io.NewOffsetWriter(file, size), 64<<10), size: size, sealed: size}
}

func intactSize(file io.Reader) (int64, error) {
	first := make([]byte, len(header))
	if _, err := io.ReadFull(file, first); err != nil || string(first) != header {
		return 0, fmt.Errorf("it begins with %q, and this release knows %q; upgrade Lull on this host", first, header)
	}
	size, sum := int64(len(header)), uint32(0)
	intact, in := size, lines(file)
	for in.Scan() {
		line := in.Bytes()
		size += int64(len(line))
		switch {
		case line[0] != '#':
			sum = crc32.Update(sum, crc32.IEEETable, line)
		case string(line) == seal(sum):
			intact, sum = size, 0
		default:
			return intact, nil
		}
	}
	// A power cut can leave a long run of zeros.
	if errors.Is(in.Err(), bufio.ErrTooLong) {
		return intact, nil
	}
	return intact, in.Err()
}

func seal(sum uint32) string { return fmt.Sprintf("#%08x\n", sum) }

// lines gives whole lines, with their ends.
func lines(r io.Reader) *bufio.Scanner {
	in := bufio.NewScanner(r)
	in.Buffer(make([]byte, 64<<10), maxLineBytes)
	in.Split(func(data []byte, _ bool) (int, []byte, error) {
		if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		}
		return 0, nil, nil
	})
	return in
}

// HasTail reports whether the file goes on after its last whole batch.
func (j *Journal) HasTail() bool {
	n, _ := j.file.ReadAt(make([]byte, 1), j.sealed)
	return n > 0
}

// DropTail removes what a crash left after the last whole batch, lest some of it follow a new one.
func (j *Journal) DropTail() error { return j.file.Truncate(j.sealed) }

// Replay passes each line to apply, in order.
func (j *Journal) Replay(apply func(line []byte, ref Ref) error) error {
	offset := int64(len(header))
	in := lines(j.Section(offset, j.sealed))
	for ; in.Scan(); offset += int64(len(in.Bytes())) {
		if line := in.Bytes(); line[0] != '#' {
			if err := apply(line, refOf(offset, len(line))); err != nil {
				return err
			}
		}
	}
	return in.Err()
}

// Append adds a line, which has its only newline at its end, and does not begin with #. Seal reports a failure.
func (j *Journal) Append(line []byte) Ref {
	ref := refOf(j.size, len(line))
	_, _ = j.out.Write(line)
	j.sum, j.size = crc32.Update(j.sum, crc32.IEEETable, line), j.size+int64(len(line))
	return ref
}

// Seal ends the batch, if it has any lines. After a failure the journal must be opened anew.
func (j *Journal) Seal() error {
	if j.size == j.sealed {
		return nil
	}
	n, _ := j.out.WriteString(seal(j.sum))
	if err := j.out.Flush(); err != nil {
		return err
	}
	j.sum, j.size = 0, j.size+int64(n)
	j.sealed = j.size
	return nil
}

// Read gives a line back.
func (j *Journal) Read(ref Ref) ([]byte, error) {
	line, offset := make([]byte, ref&maxLineBytes), int64(ref>>lengthBits)
	if offset >= j.sealed {
		if err := j.out.Flush(); err != nil {
			return nil, err
		}
	}
	_, err := j.file.ReadAt(line, offset)
	return line, err
}

// Size is where the last batch ends.
func (j *Journal) Size() int64 { return j.sealed }

// Section reads the file's bytes between two sizes.
func (j *Journal) Section(from, to int64) *io.SectionReader {
	return io.NewSectionReader(j.file, from, to-from)
}

// Sync puts the batches so far beyond a power cut.
func (j *Journal) Sync() error { return j.file.Sync() }

// Close drops an unsealed batch.
func (j *Journal) Close() error { return j.file.Close() }
