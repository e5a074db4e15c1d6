//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// It checks types and compiles nothing, since on a cold cache that takes half a minute for each system.
func TestTheCommandIsSoundOnOtherSystems(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"windows", "darwin"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", ".")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0"), t.Output()
		listed, err := list.Output()
		must(t, err)
		positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
		for packages := json.NewDecoder(bytes.NewReader(listed)); packages.More(); {
			var p struct {
				ImportPath, Dir string
				GoFiles         []string
				ImportMap       map[string]string
			}
			must(t, packages.Decode(&p))
			if p.ImportPath == "unsafe" {
				continue
			}
			var files []*ast.File
			for _, name := range p.GoFiles {
				file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
				must(t, err)
				files = append(files, file)
			}
			config := types.Config{IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, "lull/"), Importer: importerFunc(func(path string) (*types.Package, error) {
				if vendored, ok := p.ImportMap[path]; ok {
					path = vendored
				}
				return checked[path], nil
			})}
			if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
				t.Fatalf("for %s: %v", system, err)
			}
		}
		if checked["lull/api"] == nil || checked["lull/batch"] == nil {
			t.Errorf("for %s, api or batch was not checked", system)
		}
	}
}
