package cluster

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

func zipOf(t *testing.T, name, content string) []byte {
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	must(fmt.Fprint(must(packer.Create(name)), content))
	check(t, packer.Close())
	return archive.Bytes()
}

func TestConsulIsFetchedOnlyWithLeaveAndRunOnlyWithTheRightHash(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	m := machine{root: t.TempDir()}
	archive := zipOf(t, "consul", "#!/bin/sh\necho Consul v1.21.5; : >"+m.path("ran")+"\n")
	var requests atomic.Int32
	releases := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(archive)
	}))
	defer releases.Close()
	genuine := release{releases.URL, fmt.Sprintf("%x", sha256.Sum256(archive))}
	obtain := func(from release, setup Setup) error {
		m.release = from
		_, err := m.obtainConsul(t.Context(), setup)
		return err
	}
	yes, no := Setup{MayFetch: func(string) bool { return true }}, Setup{MayFetch: func(string) bool { return false }}

	expectError(t, obtain(genuine, Setup{}), "--fetch-consul")
	expectError(t, obtain(genuine, no), releases.URL)
	expectError(t, obtain(release{url: releases.URL}, yes), "give --consul")
	if requests.Load() > 0 {
		t.Error("it was fetched without leave, or without a hash")
	}
	expectError(t, obtain(release{releases.URL + "/gone", genuine.hash}, yes), "404")
	expectError(t, obtain(release{releases.URL, "00"}, yes), "SHA-256")
	if _, err := os.Stat(m.path("ran")); err == nil {
		t.Error("a program with the wrong hash was run")
	}
	check(t, obtain(genuine, yes))

	m.write(t, "given.zip", string(archive))
	check(t, obtain(release{}, Setup{Consul: m.path("given.zip")}))
	m.write(t, "other.zip", string(zipOf(t, "nomad", "")))
	expectError(t, obtain(release{}, Setup{Consul: m.path("other.zip")}), "no file named consul")
}
