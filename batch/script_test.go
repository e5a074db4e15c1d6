package batch

import (
	"bytes"
	"strings"
	"testing"

	"lull/model"
)

const clean = "#!/bin/sh\n#PBS -l nodes=2\nmpirun ./model\n"

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	for name, c := range map[string]struct{ saved, want string }{
		"clean":             {clean, clean},
		"CRLF":              {strings.ReplaceAll(clean, "\n", "\r\n"), clean},
		"converted twice":   {strings.ReplaceAll(clean, "\n", "\r\r\n"), clean},
		"CR alone":          {strings.ReplaceAll(clean, "\n", "\r"), clean},
		"BOM":               {"\ufeff" + clean, clean},
		"blank lines first": {"\ufeff\r\n  \n " + clean, clean},
		"no last newline":   {strings.TrimSuffix(clean, "\n"), clean},
		"no interpreter":    {"echo hi\n", "#!/bin/bash\necho hi\n"},
		"a meant CR":        {"#!/bin/sh\nprintf 'a\rb'\n", "#!/bin/sh\nprintf 'a\rb'\n"},
		"Latin-1":           {"#!/bin/sh\necho \xe9t\xe9\n", "#!/bin/sh\necho \xe9t\xe9\n"},
	} {
		script, err := Read(strings.NewReader(c.saved))
		if err != nil || string(script.Text) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, script.Text, err, c.want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for saved, cause := range map[string]string{
		"":                                "empty",
		"\ufeff \r\n":                     "empty",
		"\xff\xfe#\x00!\x00":              "UTF-16",
		"\xfe\xff\x00#\x00!":              "UTF-16",
		"#\x00!\x00/\x00b\x00":            "UTF-16",
		"\x00#\x00!\x00/\x00b":            "UTF-16",
		"\x7fELF\x02\x01\x01\x00\x00\x00": "binary",
		strings.Repeat("#", model.MaxLaunchBytes+1): "over the limit of 192K",
	} {
		if _, err := Read(strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v; want an error with %q", saved, err, cause)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "\ufeffecho\r\n", "\r#!\r\r\n", "#$ -V\r", "\xff\xfe"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		script, err := Read(bytes.NewReader(saved))
		if err != nil || len(script.Text) > model.MaxLaunchBytes {
			return
		}
		text := string(script.Text)
		if !strings.HasPrefix(text, "#!") || !strings.HasSuffix(text, "\n") || strings.Contains(text, "\r\n") || strings.Contains(text, "\x00") {
			t.Fatalf("%q cannot run", text)
		}
		again, err := Read(strings.NewReader(text))
		if err != nil || string(again.Text) != text {
			t.Fatalf("the clean script %q reads as %q, %v", text, again.Text, err)
		}
	})
}
