package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func FuzzTextNeverBecomesARequest(f *testing.F) {
	f.Add(".so /etc/passwd\n'br\n  a \\fB b\n\n\té\r.x")
	request := regexp.MustCompile(`(?m)^[.'].*`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range append(readSettings(text), passage{Text: text}) {
			for _, line := range request.FindAllString(literal(p.Text)+"\n"+prose(p.Text)+"\n"+lines(p.Text), -1) {
				if !strings.Contains(".EX .EE .PP .br", line) {
					t.Errorf("%q gives the request %q", text, line)
				}
			}
		}
	})
}

func TestSettingsKeepTheirComments(t *testing.T) {
	got := readSettings("# About.\n#\n# More.\n\n# Limits.\n#max_cores: 2\n#max_jobs: 3\n")
	want := []passage{{Text: "About.\n\nMore.\n"}, {"Limits.\n", []string{"max_cores: 2", "max_jobs: 3"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoticesAreKeptAroundALicenceThatDebianHas(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"LICENSE":       "Copyright A\r\nApache License\n  Version 2.0, January 2004\nmany terms\nEND OF TERMS AND CONDITIONS\nCopyright B\n",
		"NOTICE.txt":    "Copyright C",
		"license-of.go": "package code",
	} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const want = "\n--- LICENSE ---\n\nCopyright A\nApache License 2.0; see /usr/share/common-licenses/Apache-2.0\nCopyright B\n" +
		"\n--- NOTICE.txt ---\n\nCopyright C\n"
	if got, err := (module{root, map[string]bool{root: true}}).notices(); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
