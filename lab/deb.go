package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// BuildDeb builds this checkout's packages in dir, an absolute path, and returns the path of
// lull's. CompatDeb and DrmaaDeb give the others. It writes nothing in the checkout.
func BuildDeb(ctx context.Context, dir string) (string, error) {
	checkout, err := findCheckout()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	deb, bin := filepath.Join(dir, "lull.deb"), filepath.Join(dir, "bin")
	// Go does not link a program again if it finds it up to date. Without these it only takes longer.
	_ = exec.CommandContext(ctx, "cp", "--recursive", "--no-target-directory", filepath.Join(checkout, "bin"), bin).Run()
	cmd := contained(ctx, "make", "--silent", "--directory", checkout, "deb", "BIN="+bin, "DEB="+deb,
		"COMPAT_DEB="+CompatDeb(deb), "DRMAA_DEB="+DrmaaDeb(deb))
	// The flags of a make that started this process are not meant for this one. Temporary files go
	// with dir, even if the build is killed.
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "TMPDIR="+dir)
	if _, err := output(cmd); err != nil {
		return "", fmt.Errorf("cannot build the package: %w", err)
	}
	return deb, nil
}

// CompatDeb gives the path of the package lull-compat that is built beside this package of lull.
func CompatDeb(deb string) string { return beside(deb, "lull-compat") }

// DrmaaDeb gives that of lull-drmaa.
func DrmaaDeb(deb string) string { return beside(deb, "lull-drmaa") }

func beside(deb, other string) string {
	dir, name := filepath.Split(deb)
	return dir + other + strings.TrimPrefix(name, "lull")
}

// findCheckout looks above this program, and then above the working directory.
func findCheckout() (string, error) {
	program, _ := os.Executable()
	workDir, _ := os.Getwd()
	for _, dir := range []string{program, workDir} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if exists(filepath.Join(dir, "packaging/lull.service")) {
				return dir, nil
			}
		}
	}
	return "", errors.New("cannot build the package: this is not a checkout of Lull; change to one, or pass --deb FILE")
}
