//go:build system

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"lull/lab"
)

// A repository is a signed apt repository in the lab's /home, made with this machine's tools.
type repository struct {
	*story
	dir, keyring string
	// uri is where the hosts find it.
	uri string
}

// newRepository also takes Debian's own sources, which are out of reach, from the hosts.
func (s *story) newRepository() repository {
	s.Helper()
	dir, err := os.MkdirTemp(s.lab.HomeDir(), ".repository-")
	s.must(err)
	s.must(os.Chmod(dir, 0o755))
	// A test's own directory can be too long for gpg's socket.
	keyring, err := os.MkdirTemp("", "gpg")
	s.must(err)
	r := repository{s, dir, keyring, "file:/home/" + filepath.Base(dir)}
	s.Cleanup(func() {
		r.shell("gpgconf --kill gpg-agent")
		s.must(os.RemoveAll(keyring))
	})
	r.shell("gpg --batch --passphrase '' --quick-generate-key 'Test repository' ed25519 sign never; gpg --armor --export >key.asc")
	s.withoutSources()
	return r
}

func (s *story) withoutSources() {
	for _, host := range s.lab.Hosts() {
		s.root(host, "rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/keyrings/*")
	}
}

func (r repository) shell(script string) {
	r.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GNUPGHOME="+r.keyring)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// add builds a package. Its files are given as paths and contents in turn.
func (r repository) add(name, version, control string, files ...string) {
	r.Helper()
	if !strings.Contains(control, "Architecture:") {
		control += "\nArchitecture: all"
	}
	tree := filepath.Join(r.dir, "tree")
	control = "Package: " + name + "\nVersion: " + version + "\nMaintainer: Tests <root@localhost>\nDescription: for a test\n" + strings.TrimSpace(control) + "\n"
	for file := range slices.Chunk(append(files, "DEBIAN/control", control), 2) {
		path, mode := filepath.Join(tree, file[0]), os.FileMode(0o644)
		if strings.HasPrefix(file[1], "#!") || strings.HasPrefix(file[1], "\x7fELF") {
			mode = 0o755
		}
		r.must(os.MkdirAll(filepath.Dir(path), 0o755))
		r.must(os.WriteFile(path, []byte(file[1]), mode))
	}
	r.shell("chmod -R a+rX tree; dpkg-deb -Zgzip --root-owner-group --build tree .; rm -r tree")
}

// publish gives the resource that declares the repository.
func (r repository) publish() string {
	r.Helper()
	r.shell("rm -f InRelease; apt-ftparchive packages . >Packages; apt-ftparchive release . | gpg --clearsign >signed; mv signed InRelease")
	key, err := os.ReadFile(filepath.Join(r.dir, "key.asc"))
	r.must(err)
	r.write("roles/files/key.asc", string(key))
	return "- {apt_source: local, uri: '" + r.uri + "', suites: ./, key: key.asc}\n"
}

// installed gives the state and version of each of the packages that dpkg knows.
func (s *story) installed(host string, packages ...string) string {
	s.Helper()
	return s.as(lab.Root, host, `echo $(dpkg-query -Wf '${Package}:${db:Status-Abbrev}${Version} ' `+strings.Join(packages, " ")+` 2>/dev/null | sed 's/[^ ]*:un //g')`)
}
