package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A Variant is something made from a throwaway copy of the hosts' root file system.
type Variant struct {
	// Name begins the name of its cache entry.
	Name string
	// Packages are fetched with all that the copy lacks for them, which has them in /mnt.
	Packages []string
	// Inside is a shell script that runs in the copy.
	Inside string
	// Outside runs next, on this machine, in the directory that is kept. $ROOT is the copy.
	Outside string
}

const makeVariant = `
	umask 022
	mkdir upper work "$ROOT"
	mount -t overlay -o "lowerdir=$1,upperdir=$PWD/upper,workdir=$PWD/work,index=off" overlay "$ROOT"
	mount --bind packages "$ROOT/mnt"
	mount -t proc proc "$ROOT/proc"
	chroot "$ROOT" sh -ec "$3"
	umount "$ROOT/mnt" "$ROOT/proc"
	cd "$2"
	sh -ec "$4"`

// Build returns the directory that Outside filled. It is cached, and built only once.
func (v Variant) Build(ctx context.Context, log io.Writer) (string, error) {
	if err := installTools(ctx, log); err != nil {
		return "", err
	}
	base, err := rootFS(ctx, log)
	if err != nil {
		return "", err
	}
	name := v.Name + "-" + digest(append([]string{base, makeVariant, v.Inside, v.Outside}, v.Packages...)...)
	return cached(ctx, name, func(ctx context.Context, scratch, result string) error {
		fmt.Fprintf(log, "Building %s, once\n", v.Name)
		if err := v.build(ctx, base, scratch, result); err != nil {
			return fmt.Errorf("cannot build %s: %w", v.Name, err)
		}
		return nil
	})
}

func (v Variant) build(ctx context.Context, base, scratch, result string) error {
	packages := filepath.Join(scratch, "packages")
	for _, dir := range []string{packages, result} {
		if err := makePublicDir(dir); err != nil {
			return err
		}
	}
	if len(v.Packages) > 0 {
		if err := download(ctx, base, scratch, packages, v.Packages); err != nil {
			return err
		}
	}
	cmd := contained(ctx, "sh", "-ec", makeVariant, "sh", base, result, v.Inside, v.Outside)
	cmd.Dir = scratch
	cmd.Env = append(os.Environ(), "PATH="+rootPath, "TMPDIR=/tmp", "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive", "ROOT="+filepath.Join(scratch, "root"))
	_, err := output(cmd)
	return err
}
