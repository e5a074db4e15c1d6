package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"lull/api"
	"lull/model"
)

func commandOn(ctx context.Context, input io.Reader, output io.Writer) *cobra.Command {
	cmd := new(cobra.Command)
	cmd.SetContext(ctx)
	cmd.SetIn(input)
	cmd.SetErr(output)
	return cmd
}

// openTerminal gives the person's end and the program's.
func openTerminal(t *testing.T, width int) (master, slave *os.File) {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = master.Close() })
	fd := int(master.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: 24}))
	slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	return master, slave
}

func TestOnlyAYesAtATerminalAllowsTheDownload(t *testing.T) {
	const url, endOfInput = "http://stand-in.invalid/consul.zip", "\x04"
	for typed, want := range map[string]bool{"y\n": true, " YES \n": true, "\n": false, "n\n": false, "yesterday\n": false, endOfInput: false} {
		master, slave := openTerminal(t, 80)
		_, err := master.WriteString(typed)
		got := mayFetch(t.Context(), commandOn(t.Context(), slave, slave), false)(url)
		must(t, err, slave.Close())
		shown, _ := io.ReadAll(master) // A terminal's end is an error.
		if got != want || !containsAll(string(shown), []string{url, "[y/N]"}) || strings.Contains(string(shown), "Downloading") != want {
			t.Errorf("%q gave %t, and showed %q", typed, got, shown)
		}
	}

	_, slave := openTerminal(t, 80)
	defer slave.Close()
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if mayFetch(interrupted, commandOn(interrupted, slave, slave), false)(url) {
		t.Error("an interrupt counts as a yes")
	}
	for _, option := range []bool{false, true} {
		if got := mayFetch(t.Context(), commandOn(t.Context(), strings.NewReader("y\n"), io.Discard), option)(url); got != option {
			t.Errorf("in a script, with the option %t, it gave %t", option, got)
		}
	}
}

func TestJoinWaitsForGoodOnlyWhenToldToReadItsInput(t *testing.T) {
	for want, args := range map[string][]string{"the token": {"-"}, "": nil} {
		synctest.Test(t, func(t *testing.T) {
			input, script := io.Pipe()
			late := time.AfterFunc(time.Hour, func() { fmt.Fprint(script, "\r\nthe token\r\n") })
			defer late.Stop()
			defer script.Close()
			if got, err := tokenFrom(commandOn(t.Context(), input, io.Discard), args); got != want || (err != nil) != (want == "") {
				t.Errorf("with the arguments %q: got %q, %v", args, got, err)
			}
		})
	}
}

func TestJoinReadsATokenThatWasWrappedAndNothingAfterIt(t *testing.T) {
	token := model.TokenText("lull1_", [57]byte{1}, [][32]byte{{2}})
	head, tail := token[:72], token[72:]
	for typed, want := range map[string]string{
		token + "\n": token,
		"\ufeff\r\n" + head + "\r\n " + tail + "\r\n": token,
		head + "\n\n":  head,
		"lull hosts\n": "lull hosts",
	} {
		if got := readToken(strings.NewReader(typed+"the next command\n"), io.Discard); got != want {
			t.Errorf("%q gave %q", typed, got)
		}
	}
}

func TestRemoveWarnsOfATokenThatItCannotRevoke(t *testing.T) {
	for _, onSite := range []bool{false, true} {
		sh := newShell(t)
		sh.answer(map[string]any{"status": api.Status{Member: true, SiteConsul: onSite}, "hosts": struct{}{}})
		if p := sh.succeeds("remove", "desk3"); strings.Contains(p.stderr.String(), "token for the site's Consul still works") != onSite {
			t.Errorf("on the site's Consul: %t: %s", onSite, p)
		}
	}
}
