package site

import (
	"archive/zip"
	"io"
	"io/fs"

	"lull/model"
)

// Limits of files/.
const maxSourceBytes, maxSources = 64 << 20, 50_000

// survey lists what is in files/, which must be the same on a host as it is here.
func (s *Site) survey() {
	var total int64
	_ = fs.WalkDir(s.dir, s.filesDir, func(name string, item fs.DirEntry, err error) error { // it notes its errors
		var info fs.FileInfo
		if err == nil {
			info, err = fs.Stat(s.dir, name)
		}
		switch where := (position{file: name}); {
		case err != nil:
			s.found.note(where, "cannot read it: %v; mend or remove it", cause(err))
		case item.IsDir() && item.Name() == ".git":
			return fs.SkipDir
		case !item.IsDir() && !info.Mode().IsRegular():
			s.found.note(where, `it is neither a file, a link to one, nor a directory; remove it, and declare a "link" if hosts need one`)
		case info.Size() > maxSourceBytes:
			s.found.note(where, "it is over the limit of %s; ship it as a package", model.FormatSize(maxSourceBytes))
		case total+info.Size() > model.MaxRolesBytes-maxTextBytes || len(s.paths) > maxSources:
			s.found.note(position{file: s.filesDir}, "it is over the limit of %s or %d files; ship the bulk as a package",
				model.FormatSize(model.MaxRolesBytes-maxTextBytes), maxSources)
			return fs.SkipAll
		default:
			s.paths, total = append(s.paths, name), total+info.Size()
		}
		return nil
	})
}

// Pack writes the directory as a zip archive, which Read can take again. Equal directories give
// equal archives.
func (s *Site) Pack(w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, name := range s.paths {
		if err := s.packOne(archive, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (s *Site) packOne(archive *zip.Writer, name string) error {
	file, err := s.dir.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name}
	if info.IsDir() {
		header.Name += "/"
		_, err := archive.CreateHeader(header)
		return err
	}
	header.SetMode(0o644 | info.Mode()&0o100)
	member, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(member, file)
	}
	return err
}
