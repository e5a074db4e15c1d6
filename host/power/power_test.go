package power

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestACardIsArmedOnlyIfItCanBe(t *testing.T) {
	if size := unsafe.Sizeof(wakeOnLAN{}); size != 20 {
		t.Fatalf("the kernel writes 20 bytes, and there are %d", size)
	}
	const onLink = 1
	for _, c := range []struct {
		supported, enabled, after uint32
		refusal                   string
	}{
		{unix.WAKE_MAGIC | onLink, onLink, unix.WAKE_MAGIC | onLink, ""},
		{unix.WAKE_MAGIC, unix.WAKE_MAGIC, unix.WAKE_MAGIC, ""},
		{onLink, 0, 0, "offers no Wake-on-LAN"},
		{unix.WAKE_MAGIC | wakeMagicSecure, wakeMagicSecure, wakeMagicSecure, "SecureOn"},
	} {
		enabled := c.enabled
		err := armCard("eth0", func(settings *wakeOnLAN) error {
			if settings.command == unix.ETHTOOL_SWOL {
				enabled = settings.enabled
			}
			settings.supported, settings.enabled = c.supported, enabled
			return nil
		})
		if enabled != c.after || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %b, %v", c, enabled, err)
		}
	}
}

func TestAPasswordIsReadHoweverItWasSavedButOnlyIfPrivate(t *testing.T) {
	for _, c := range []struct {
		name, text        string
		mode              os.FileMode
		password, refusal string
	}{
		{"desk1", "a b ", 0o600, "a b ", ""},
		{"desk1", "\ufeffsecret\r\n\r\n", 0o400, "secret", ""},
		{"_default", "secret\n", 0o600, "secret", ""},
		{"desk2", "secret\n", 0o600, "", "there is no password"},
		{"desk1", "secret\n", 0o640, "", "users can get at"},
		{"desk1", "admin\nsecret\n", 0o600, "", "is not one line"},
		{"desk1", strings.Repeat("secret", 4), 0o600, "", "1 to 20 bytes"},
		{"desk1", "\n", 0o600, "", "1 to 20 bytes"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, c.name)
		if os.WriteFile(path, []byte(c.text), 0o600) != nil || os.Chmod(path, c.mode) != nil {
			t.Fatal("cannot write", path)
		}
		password, err := ReadPassword(dir, "desk1")
		if err == nil && (password != c.password || c.refusal != "") ||
			err != nil && (c.refusal == "" || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%+v: got %q, %v", c, password, err)
		}
	}
}
