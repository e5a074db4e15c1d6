//go:build system

package workdir

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyTheOwnersRightsAreUsed(t *testing.T) {
	j := newJob(t)
	secret := j.in("../secret")
	must(t, os.WriteFile(secret, []byte("classified"), 0o600))
	must(t, os.WriteFile(j.in("../public"), []byte("outside"), 0o644))
	must(t, os.Link(secret, j.in("hard")))
	must(t, os.Mkdir(j.in("lost+found"), 0o700))
	j.sh("ln -s ../secret soft; ln -s ../public out; printf mine >a")
	j.storesNothing("cannot read it")

	j.age()
	hash, _, err := Snapshot(t.Context(), j.store, nobody, j.path, j.started, 1<<20)
	must(t, err)
	content, err := os.ReadFile(filepath.Join(j.store.Path(hash), contentName))
	if err != nil || !bytes.Equal(content[8:], []byte("mine")) {
		t.Fatalf("the snapshot holds %q, %v", content, err)
	}
	saved := j.picture()
	j.sh("ln -sf ../secret a")
	_, err = PutBack(t.Context(), j.store, hash, nobody, j.path, aside)
	must(t, err)
	same(t, j.picture(), saved)
	if j.stat("a").Uid != nobody.UID || j.stat(aside).Uid != nobody.UID {
		t.Error("root made files")
	}
}

func TestAnotherUsersFiles(t *testing.T) {
	j := newJob(t)
	must(t, os.Mkdir(j.in("theirs"), 0o755))
	must(t, os.WriteFile(j.in("theirs/a"), []byte("1"), 0o644))
	must(t, os.WriteFile(j.in("program"), []byte("1"), 0o755))
	must(t, unix.Chmod(j.in("program"), 0o6755))
	j.save()
	j.sh("rm -f program")
	must(t, j.tryBack())
	if mode := j.stat("program").Mode &^ unix.S_IFMT; mode != 0o755 {
		t.Errorf("the copy of their program has mode %o", mode)
	}
	must(t, os.WriteFile(j.in("theirs/a"), []byte("2"), 0))
	if err := j.refuses("another user"); !errors.Is(err, ErrCannotGoBack) {
		t.Errorf("%v is not final", err)
	}
}

func TestMounts(t *testing.T) {
	if os.Getenv("OWN_MOUNTS") == "" {
		again := exec.Command(os.Args[0], "-test.run=^TestMounts$", "-test.timeout=30s")
		again.Env = append(os.Environ(), "OWN_MOUNTS=1")
		again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	j := newJob(t)
	mount := func(path string) {
		must(t, unix.Mount("tmpfs", j.in(path), "tmpfs", 0, "size=1m,uid=65534"))
		t.Cleanup(func() { must(t, unix.Unmount(j.in(path), unix.MNT_DETACH)) })
	}
	mount(".")
	j.sh("mkdir scratch d; yes | head -c 600000 >big")
	mount("scratch")
	j.sh("printf 1 >scratch/a")
	j.save()
	_ = j.refuses("free some space")

	j.sh("rm big; printf 2 >scratch/a")
	must(t, j.tryBack())
	same(t, j.files("scratch"), files{"a": "2"})

	mount("d")
	_ = j.refuses(`mounted on "d"`)
}
