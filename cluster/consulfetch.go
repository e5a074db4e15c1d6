package cluster

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	suggestedRelease = "1.21.5"
	// consulScratchDir is not under /tmp, where programs may not be allowed to run.
	consulScratchDir = consulDir + "/download"
	// maxConsulBytes is for the program and for its archive.
	maxConsulBytes = 1 << 30
)

// A release is an archive of Consul. It is fetched only if its hash is known.
type release struct{ url, hash string }

func officialRelease() release {
	return release{
		url: fmt.Sprintf("https://releases.hashicorp.com/consul/%s/consul_%[1]s_linux_%s.zip", suggestedRelease, runtime.GOARCH),
		hash: map[string]string{
			"amd64": "2dfb63fcabe9f15b956cf408248d9ebe36cfd662ca182352942a3bd4e5d5faca",
			"arm64": "e7d198f9eb8c5846c1d6371985be1ba356e7aa73e6d63e2196f44ae771b87861",
		}[runtime.GOARCH],
	}
}

// obtainConsul returns the path of a usable Consul: the program or archive that was given, or the one
// on PATH, or with the admin's leave the suggested release. The caller removes consulScratchDir.
func (m machine) obtainConsul(ctx context.Context, setup Setup) (string, error) {
	file, remedy := setup.Consul, "give --consul with the program, or with an archive such as "+m.release.url
	if file != "" {
		program, err := m.unpackConsul(ctx, file)
		if err != nil {
			return "", badInput("--consul %q is unusable: %w; %s", file, err, remedy)
		}
		return program, nil
	}
	lack := errors.New("there is no consul on PATH")
	if found, err := exec.LookPath("consul"); err == nil {
		if _, err = versionOf(ctx, found); err == nil {
			return found, nil
		}
		lack = fmt.Errorf("%s is unusable: %w", found, err)
	}
	if m.release.hash == "" {
		return "", fmt.Errorf("%w; %s", lack, remedy)
	}
	if setup.MayFetch == nil || !setup.MayFetch(m.release.url) {
		return "", fmt.Errorf("%w; add --fetch-consul to download it, or %s", lack, remedy)
	}
	file, err := m.download(ctx)
	if err == nil {
		file, err = m.unpackConsul(ctx, file)
	}
	if err != nil {
		return "", fmt.Errorf("fetching %s failed: %w; download it on another machine, and give it with --consul", m.release.url, err)
	}
	return file, nil
}

func (m machine) download(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.release.url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // the outer one only repeats the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the answer has the status %d", response.StatusCode)
	}
	archive, err := m.writeScratch("consul.zip", response.Body)
	if err != nil {
		return "", err
	}
	hash, err := hashFile(archive)
	if err == nil && hash != m.release.hash {
		err = errors.New("it does not have the SHA-256 that Lull expects")
	}
	return archive, err
}

// unpackConsul takes a program as it is, and from a zip archive the file named consul.
func (m machine) unpackConsul(ctx context.Context, file string) (string, error) {
	// A bare name means the file here, and not one on PATH.
	program, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(program); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("there is no such file")
	}
	if archive, err := zip.OpenReader(program); err == nil {
		defer archive.Close()
		packed, err := archive.Open("consul")
		if err != nil {
			return "", errors.New("the archive has no file named consul")
		}
		if program, err = m.writeScratch("consul", packed); err != nil {
			return "", err
		}
	}
	_, err = versionOf(ctx, program)
	return program, err
}

func (m machine) writeScratch(name string, content io.Reader) (string, error) {
	if err := os.MkdirAll(m.path(consulScratchDir), 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(m.path(consulScratchDir), name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return "", err
	}
	size, err := io.Copy(file, io.LimitReader(content, maxConsulBytes))
	if size == maxConsulBytes {
		err = errors.New("it is larger than any Consul")
	}
	return path, errors.Join(err, file.Close())
}
