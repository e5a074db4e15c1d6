package workdir

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
)

// A snapshot's blob holds two files. The index is in gob, since JSON mangles names that are not UTF-8.
const (
	format      = 1
	indexName   = "index"
	contentName = "content"
)

func writeIndex(w io.Writer, entries []entry) error {
	out := gob.NewEncoder(w)
	if err := out.Encode(format); err != nil {
		return err
	}
	return out.Encode(entries)
}

func readIndex(path string) (entries []entry, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := gob.NewDecoder(file)
	var version int
	if err := in.Decode(&version); err != nil {
		return nil, err
	}
	if version > format {
		return nil, fmt.Errorf("its snapshot has format %d, and this Lull reads up to format %d; upgrade Lull on this host", version, format)
	}
	err = in.Decode(&entries)
	return entries, err
}
