package converge

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lull/converge/site"
	"lull/model"
	"lull/model/needs"
)

// A sandbox is a directory that roles manage. In their text, @ stands for it.
type sandbox struct {
	*testing.T
	dir, roles string
	options    Options
}

func newSandbox(t *testing.T) *sandbox {
	s := &sandbox{T: t, dir: t.TempDir(), roles: t.TempDir(), options: Options{StateDir: filepath.Join(t.TempDir(), "state")}}
	s.must(os.Chmod(s.dir, 0o755))
	s.must(os.WriteFile(filepath.Join(s.roles, "site.yaml"), []byte("- roles: [a]\n"), 0o644))
	return s
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) put(path, content string, mode fs.FileMode) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(content), mode))
	s.must(os.Chmod(path, mode))
}

func (s *sandbox) write(name, content string) { s.put(s.path(name), content, 0o644) }

func (s *sandbox) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s *sandbox) plan(resources string) *site.Plan {
	s.Helper()
	s.put(filepath.Join(s.roles, "a.yaml"), "resources:\n"+strings.ReplaceAll(resources, "@", s.dir), 0o644)
	plan, err := site.Read(os.DirFS(s.roles)).CheckedPlan(needs.Facts{})
	s.must(err)
	return plan
}

func (s *sandbox) run(resources string) model.Convergence {
	s.Helper()
	run, err := Run(s.Context(), s.plan(resources), s.options)
	s.must(err)
	return run
}

func (s *sandbox) dryRun(resources string) model.Convergence {
	s.Helper()
	s.options.DryRun = true
	defer func() { s.options.DryRun = false }()
	return s.run(resources)
}

// converge holds roles to what is true of all: the dry run changes nothing and foretells the
// run, which fails nowhere, and leaves a second run nothing to do.
func (s *sandbox) converge(resources string) model.Convergence {
	s.Helper()
	before := tree(s.dir)
	foretold := s.dryRun(resources)
	s.equal("after the dry run", tree(s.dir), before)
	run := s.run(resources)
	s.equal("the dry run", states(foretold), states(run))
	if second := s.run(resources); run.Failed > 0 || run.Warnings != nil || second.Unchanged != len(second.Resources) {
		s.Fatalf("the first run gave %+v\nand the second %+v", run, second)
	}
	return run
}

func (s *sandbox) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (s *sandbox) fails(resources, reason string) {
	s.Helper()
	if run := s.run(resources); run.Failed != 1 || !strings.Contains(fmt.Sprint(run), reason) {
		s.Errorf("%s: want one failure with %q, got %+v", resources, reason, run)
	}
}

func states(run model.Convergence) string {
	var all []string
	for _, result := range run.Resources {
		all = append(all, string(result.State))
	}
	return strings.Join(all, " ")
}

// tree describes all that is beneath a directory.
func tree(dir string) (all []string) {
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch target, _ := os.Readlink(path); {
		case err != nil || path == dir:
		case target != "":
			all = append(all, name+"->"+target)
		case !info.Mode().IsRegular():
			all = append(all, fmt.Sprintf("%s/:%o", name, info.Mode().Perm()))
		default:
			content, _ := os.ReadFile(path)
			all = append(all, fmt.Sprintf("%s:%o:%s", name, info.Mode().Perm(), content))
		}
		return nil
	})
	return all
}

// kept lists the old contents of a path, the first first.
func (s *sandbox) kept(name string) (contents []string) {
	for _, version := range tree(filepath.Join(s.options.StateDir, "backups", s.path(name))) {
		_, content, _ := strings.Cut(version, ":600:")
		contents = append(contents, content)
	}
	return contents
}
