//go:build linux

package main

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/rivo/uniseg"

	"lull/model"
)

func checkFits(t *testing.T, what, text string, width int) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if uniseg.StringWidth(line) > width || strings.ContainsFunc(line, model.SteersTerminal) {
			t.Errorf("%s has a line that is not plain text within %d columns: %q", what, width, line)
		}
	}
}

func TestEveryReportFitsItsTerminalAndLosesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(awkwardAnswers())
	for _, line := range []string{
		"jobs", "show 1234567", "show 2", "why 1234567", "tasks 2", "tasks 2 --summary", "hosts", "hosts " + awkwardHost, "power", "reserve",
		"roles status", "roles history", "each --list", "token list", "top --once", "usage --by day", "usage --shares",
		"here", "away", "doctor", "doctor --all",
	} {
		checkFits(t, line, sh.succeeds(strings.Fields(line)...).stdout.String(), 1000)
		whole := sh.onTerminal(1000, line, "TERM=dumb")
		for _, width := range []int{80, 132} {
			shown := sh.onTerminal(width, line, "TERM=xterm", "NO_COLOR=1")
			checkFits(t, line, shown, width)
			for _, word := range strings.FieldsFunc(whole, func(r rune) bool { return unicode.IsSpace(r) || r == ',' }) {
				// A heading may be gone with its column, and a time may have run on.
				if strings.ContainsFunc(word, unicode.IsLower) && len(word) < width-2 && !strings.Contains(shown, word) {
					t.Errorf("at %d columns, lull %s loses or cuts %q", width, line, word)
				}
			}
		}
	}
}

func TestAPipeGetsOnePlainLineForEachRow(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = []string{"TERM=xterm", "COLUMNS=40"}
	sh.answer(awkwardAnswers())
	sh.succeeds("hosts", awkwardHost).prints(awkwardReason)
	if hosts := sh.succeeds("hosts").prints("its CPU lacks avx2, and", awkwardHost+",+40").stdout.String(); strings.Count(hosts, "\n") != 3 {
		t.Errorf("two hosts take these lines:\n%s", hosts)
	}
	sh.succeeds("show", "1234567").prints("LEFT BECAUSE", "01:00:00  "+awkwardReason, "failed on desk3: exited with status 9; its output is in "+awkwardPath)
}

func TestOnlyStatesAreColouredAndOnlyIfWanted(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.answer(awkwardAnswers())
	coloured := sh.onTerminal(80, "jobs", "TERM=xterm")
	if !strings.Contains(coloured, "\x1b[32mrunning\x1b[0m") || strings.Contains(coloured, "\x1b[31mfailed") {
		t.Errorf("got %q", coloured)
	}
	want := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")
	for _, env := range []string{"TERM=xterm NO_COLOR=1", "TERM=dumb"} {
		if got := sh.onTerminal(80, "jobs", strings.Fields(env)...); got != want {
			t.Errorf("with %s got %q; want %q", env, got, want)
		}
	}
}

func TestHowATableGivesWay(t *testing.T) {
	rows := table{{"NAME", "STATE", "REASON"}, {"海洋", "free", ""}, {"desk12", "down", `it vanished; try "lull power wake" now`}}
	for width, want := range map[int]string{
		0:  "NAME    STATE  REASON\n海洋    free\ndesk12  down   it vanished; try \"lull power wake\" now\n",
		40: "NAME    STATE  REASON\n海洋    free\ndesk12  down   it vanished; try\n               \"lull power wake\" now\n",
		30: "NAME    STATE  REASON\n海洋    free\ndesk12  down\n  reason: it vanished; try\n  \"lull power wake\" now\n",
	} {
		if got := rows.render(terminal{width: width}); got != want {
			t.Errorf("at %d columns got\n%swant\n%s", width, got, want)
		}
	}
	token := strings.Repeat("x", 200)
	for _, test := range [][2]string{
		{table{{token}}.render(terminal{width: 80}), token + "\n"},
		{listSome([]string{"desk1", "desk2", "desk3", "desk14"}, 18), "desk1,desk2,+2"},
		{clip("desk1,desk12,desk13", 14), "desk1,..."},
		{shorten("海洋モデル", 8), "海洋..."},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q; want %q", test[0], test[1])
		}
	}
}

func FuzzATableFitsAndKeepsItsText(f *testing.F) {
	f.Add(awkwardName, awkwardPath, awkwardReason, uint8(20))
	f.Add("", `  "a b`, ",,, ,/", uint8(0))
	f.Fuzz(func(t *testing.T, a, b, c string, extra uint8) {
		width, rows := 10+int(extra), table{{"x" + a, b + "x", c + "x"}, {"1", "2", "3"}}
		fitted := rows.render(terminal{width: width})
		for line := range strings.SplitSeq(fitted, "\n") {
			if widthOf(line) > width {
				t.Errorf("%q is wider than %d", line, width)
			}
		}
		if ink := strings.NewReplacer(" ", "", "\n", ""); len(ink.Replace(fitted)) != len(ink.Replace(rows.String())) {
			t.Errorf("%q is not all of %q", fitted, rows)
		}
	})
}
