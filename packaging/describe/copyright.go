package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preamble = `Lull's own code, documents and examples
=======================================

The copyright in them stays with their authors. The project has not chosen a
licence, so this file grants none.

The rest of this file credits the Go modules that are linked into this
package's programs, with the notices that they carry. Those licences apply to
the modules alone. "go mod download MODULE@VERSION" fetches a module's source.
`

// goNotice stands in where Go was installed without its LICENSE file, as Debian's is.
const goNotice = "Copyright 2009 The Go Authors, under the licence at https://go.dev/LICENSE"

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|copyright|notice|patents)(-[\w.-]+)?(\.txt|\.md)?$`)

// Debian's policy is to refer to its own copy of these licences, and not to repeat them.
var (
	apacheText = regexp.MustCompile(`(?s)Apache License\s+Version 2\.0, January 2004.*?(END OF TERMS AND CONDITIONS|any such warranty or additional liability\.)` +
		`(\s+END OF TERMS AND CONDITIONS)?(\s+APPENDIX: How to apply.*?within third-party archives\.)?`)
	mozillaText = regexp.MustCompile(`(?s)Mozilla Public License,? [vV]ersion 2\.0.*Exhibit B.*?Mozilla\s+Public\s+License,\s+v\.\s+2\.0\.`)
)

func referToDebian(notice string) string {
	notice = apacheText.ReplaceAllString(notice, "Apache License 2.0; see /usr/share/common-licenses/Apache-2.0")
	return mozillaText.ReplaceAllString(notice, "Mozilla Public License 2.0; see /usr/share/common-licenses/MPL-2.0")
}

// A module is one that is linked in.
type module struct {
	root string
	// dirs are those of its linked packages and their parents. Any may have a licence of its own.
	dirs map[string]bool
}

func writeCopyright(w io.Writer, programs []string) error {
	modules, err := linkedModules(programs)
	if err != nil {
		return err
	}
	toolchain, err := output("go", "env", "GOROOT", "GOVERSION")
	if err != nil {
		return err
	}
	goRoot, goVersion, _ := strings.Cut(strings.TrimSpace(string(toolchain)), "\n")
	notices, err := module{goRoot, map[string]bool{goRoot: true}}.notices()
	if err != nil {
		return err
	}
	text := preamble + section("Go's runtime and standard library, "+goVersion, cmp.Or(notices, "\n"+goNotice+"\n"))
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		if notices, err = modules[name].notices(); err != nil {
			return err
		}
		if notices == "" {
			return fmt.Errorf("cannot credit %s: it has no licence file; use another module", name)
		}
		text += section(name, notices)
	}
	_, err = io.WriteString(w, text)
	return err
}

func section(title, text string) string {
	return fmt.Sprintf("\n\n%s\n%s\n%s", title, strings.Repeat("=", len(title)), text)
}

// linkedModules gives each by its path and version.
func linkedModules(programs []string) (map[string]module, error) {
	listed, err := output("go", append([]string{"list", "-deps", "-json=Dir,Module"}, programs...)...)
	if err != nil {
		return nil, err
	}
	modules := map[string]module{}
	for packages := json.NewDecoder(bytes.NewReader(listed)); packages.More(); {
		var p struct {
			Dir    string
			Module *struct {
				Path, Version, Dir string
				Main               bool
			}
		}
		if err := packages.Decode(&p); err != nil {
			return nil, fmt.Errorf("cannot read Go's list of packages: %w", err)
		}
		if p.Module == nil || p.Module.Main {
			continue
		}
		name := p.Module.Path + "@" + p.Module.Version
		if modules[name].dirs == nil {
			modules[name] = module{p.Module.Dir, map[string]bool{}}
		}
		for dir := p.Dir; p.Module.Dir != "" && strings.HasPrefix(dir, p.Module.Dir); dir = filepath.Dir(dir) {
			modules[name].dirs[dir] = true
		}
	}
	return modules, nil
}

func (m module) notices() (string, error) {
	var all strings.Builder
	for _, dir := range slices.Sorted(maps.Keys(m.dirs)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			file := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(file)
			if err != nil {
				return "", err
			}
			notice := referToDebian(strings.ReplaceAll(string(text), "\r", ""))
			fmt.Fprintf(&all, "\n--- %s ---\n\n%s\n", strings.TrimPrefix(file, m.root+"/"), strings.TrimSpace(notice))
		}
	}
	return all.String(), nil
}
