package resource

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"lull/model"
)

// Sources are what a declaration can draw on.
type Sources struct {
	// Files is the directory files/.
	Files fs.FS
	// Render fills in a template.
	Render func(text string) (string, error)
}

// find gives the name in Files of a file or directory that a role names.
func (s Sources) find(name string, wantDir bool) (string, error) {
	clean := path.Clean(name)
	if !fs.ValidPath(clean) {
		return "", fmt.Errorf("%q is outside files/; give a path within it", name)
	}
	info, err := fs.Stat(s.Files, clean)
	switch {
	case err != nil && strings.HasPrefix(clean, "files/"):
		return "", fmt.Errorf(`there is no files/%s; leave out "files/"`, clean)
	case err != nil:
		neighbours, _ := fs.Glob(s.Files, path.Join(path.Dir(clean), "*"))
		return "", fmt.Errorf("there is no files/%s; %s", clean, model.Suggest(clean, neighbours))
	case info.IsDir() && !wantDir:
		return "", fmt.Errorf(`files/%s is a directory; copy it with "directory"`, clean)
	case !info.IsDir() && wantDir:
		return "", fmt.Errorf(`files/%s is not a directory; copy it with "file"`, clean)
	}
	return clean, nil
}

func (s Sources) read(name string) (string, error) {
	name, err := s.find(name, false)
	if err != nil {
		return "", err
	}
	content, err := fs.ReadFile(s.Files, name)
	return string(content), err
}

// asUnixText undoes what a Windows editor adds.
func asUnixText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}
