package converge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFilesDirectoriesAndLinks(t *testing.T) {
	s := newSandbox(t)
	s.put(filepath.Join(s.roles, "files/raw"), "a\r\n\x00", 0o644)
	s.put(s.path("kept-mode"), "old", 0o640)
	s.write("kept-content", "mine")
	s.write("gone", "bye")
	s.write("was-a-file", "plain")
	s.converge(`
- {file: "@/a/b/new", content: hello}
- {directory: "@/a/b", mode: 750}
- {file: "@/kept-mode", source: raw}
- {file: "@/kept-content", mode: 600}
- {file: "@/empty"}
- {file: ["@/gone", "@/never/there"], state: absent}
- {link: "@/was-a-file", target: a/b}
`)
	s.equal("tree", tree(s.dir), "[a/:755 a/b/:750 a/b/new:644:hello empty:644: kept-content:600:mine kept-mode:640:a\r\n\x00 was-a-file->a/b]")
	s.equal("old content", []any{s.kept("kept-mode"), s.kept("gone"), s.kept("was-a-file")}, "[[old] [bye] [plain]]")
	s.fails(`- {file: "@/a", content: x}`, "is a directory")
	s.fails(`- {file: "@/no/parent", content: x}`, "there is no directory "+s.path("no"))
	s.fails(`- {file: "@/empty", owner: no-such-user}`, `there is no user "no-such-user"`)
	s.fails(`- {directory: "@/a", state: absent}`, "purge: true")
}

func TestADryRunShowsTheDiffAndKeepsNoState(t *testing.T) {
	s := newSandbox(t)
	s.write("conf", "a\nb\n")
	run := s.dryRun(`- {file: "@/conf", content: "a\nc\n", mode: 600}`)
	s.equal("changes", run.Resources[0].Changes, "[change content, change mode 0644 to 0600]")
	s.equal("diff", strings.HasSuffix(run.Resources[0].Diff, " a\n-b\n+c\n"), true)
	_, err := os.Stat(s.options.StateDir)
	s.equal("no state", os.IsNotExist(err), true)
}

func TestAFileIsReplacedWholeAndOnlyIfValid(t *testing.T) {
	s := newSandbox(t)
	s.write("it's conf", "good 1")
	reader, err := os.Open(s.path("it's conf"))
	s.must(err)
	defer reader.Close()
	role := func(content string) string {
		return `
- {file: "@/it's conf", content: ` + content + `, validate: "grep good %s", notify: "exec:restart"}
- {exec: restart, command: "echo >>@/restarts", refreshonly: true}`
	}
	s.equal("a bad version", states(s.run(role("bad"))), "failed skipped")
	s.equal("tree", tree(s.dir), "[it's conf:644:good 1]")
	s.equal("taking it back", states(s.run(role("good 1"))), "unchanged unchanged")
	for version := 2; version <= 14; version++ {
		s.converge(role(fmt.Sprint("good ", version)))
	}
	opened := make([]byte, 10)
	count, _ := reader.Read(opened)
	s.equal("what an earlier reader sees", string(opened[:count]), "good 1")
	kept := s.kept("it's conf")
	s.equal("the first and the last ten", []any{len(kept), kept[0], kept[1], kept[10]}, "[11 good 1 good 4 good 13]")
}

func TestATreeIsCopiedAndPurged(t *testing.T) {
	s := newSandbox(t)
	s.put(filepath.Join(s.roles, "files/tree/bin/tool"), "run", 0o700)
	s.put(filepath.Join(s.roles, "files/tree/.rc"), "rc", 0o600)
	s.put(filepath.Join(s.roles, "files/tree/own"), "overridden", 0o644)
	s.write("outside/precious", "safe")
	s.write("t/stray/deep/file", "stray")
	s.write("t/bin/old", "old")
	s.write("t/sub/stray", "")
	s.must(os.Symlink("../outside", s.path("t/link")))
	const role = `
- {directory: "@/t", source: tree, purge: true}
- {file: ["@/t/own", "@/t/sub/own"], content: own}
- {exec: "echo >@/t/made", creates: "@/t/made"}
- {directory: "@/fresh", source: tree, file_mode: 640}`
	s.converge(role)
	s.must(os.Chmod(s.path("t/made"), 0o644))
	s.equal("tree", tree(s.path("t")), "[.rc:644:rc bin/:755 bin/tool:755:run made:644:\n own:644:own sub/:755 sub/own:644:own]")
	s.equal("a new tree", tree(s.path("fresh")), "[.rc:640:rc bin/:755 bin/tool:640:run own:640:overridden]")
	s.equal("what was purged", []any{s.read("outside/precious"), s.kept("t/stray/deep/file"), s.kept("t/link")}, "[safe [stray] [../outside]]")
	s.converge(`- {directory: ["@/t", "@/fresh"], state: absent, purge: true}`)
	s.equal("after removal", tree(s.dir), "[outside/:755 outside/precious:644:safe]")
}

func TestATreeLeavesToOtherResourcesWhatIsTheirs(t *testing.T) {
	s := newSandbox(t)
	for _, name := range []string{"key", "data/seed", "plugins/overridden", "was-a-file/inner", ".git/config"} {
		s.put(filepath.Join(s.roles, "files/app", name), "app", 0o644)
	}
	s.put(filepath.Join(s.roles, "files/plugins/own"), "own", 0o644)
	s.write("data/users.nc", "precious")
	s.write("was-a-file", "")
	s.converge(`
- {directory: "@", source: app, purge: true}
- {file: "@/key", mode: 640}
- {directory: "@/data", mode: 770}
- {directory: "@/plugins", source: plugins, purge: true}`)
	s.equal("tree", tree(s.dir), "[data/:770 data/seed:644:app data/users.nc:644:precious key:640:app "+
		"plugins/:755 plugins/own:644:own was-a-file/:755 was-a-file/inner:644:app]")
	s.fails(`  [{directory: "@", source: app}, {line: a, path: "@/key", text: b}]`, "make that edit in files/app/key")
}

func TestADryRunKnowsWhatCannotWork(t *testing.T) {
	s := newSandbox(t)
	run := s.dryRun(`
- {file: "@/a", owner: no-such-user}
- {file: "@/no/parent"}
- {exec: "mkdir @/later"}
- {file: "@/later/b"}`)
	s.equal("states", states(run), "failed failed changed changed")
	s.equal("warnings", len(run.Warnings) == 1 && strings.Contains(run.Warnings[0], "later/b fails unless an earlier change"), true)
}

func TestResourcesThatUndoEachOtherAreNamed(t *testing.T) {
	s := newSandbox(t)
	s.write("conf", "")
	run := s.run(`  [{line: a, path: "@/conf", text: x=1, match: x=}, {line: b, path: "@/conf", text: x=2, match: x=}]`)
	s.equal("warnings", len(run.Warnings) == 1 && strings.HasPrefix(run.Warnings[0], "line:a is due to change again"), true)
}

func TestNothingIsWrittenThroughALinkThatAUserCouldHaveMade(t *testing.T) {
	s := newSandbox(t)
	s.put(filepath.Join(s.roles, "files/tree/secret"), "new", 0o644)
	s.put(s.path("victim/secret"), "safe", 0o600)
	s.must(os.Mkdir(s.path("open"), 0o777))
	s.must(os.Chmod(s.path("open"), 0o777))
	plant := func() {
		s.must(os.RemoveAll(s.path("open/file")))
		s.must(os.RemoveAll(s.path("open/dir")))
		s.must(os.Symlink("../victim/secret", s.path("open/file")))
		s.must(os.Symlink(s.path("victim"), s.path("open/dir")))
	}
	plant()
	s.must(os.Symlink("../victim/secret", s.path("open/.lull-new.file")))
	s.must(os.Link(s.path("victim/secret"), s.path("open/hard")))
	s.must(syscall.Mkfifo(s.path("open/pipe"), 0o644))
	for role, reason := range map[string]string{
		`- {file: "@/open/dir/secret", content: new}`:            "symbolic link",
		`- {file: "@/open/dir/secret", state: absent}`:           "symbolic link",
		`- {directory: "@/open/dir/sub/sub"}`:                    "symbolic link",
		`- {link: "@/open/dir/secret", target: a}`:               "symbolic link",
		`- {file: "@/open/file", mode: 666}`:                     "symbolic link",
		`- {line: a, path: "@/open/file", text: new}`:            "symbolic link",
		`- {directory: "@/open/dir", state: absent, purge: yes}`: "symbolic link",
		`- {file: "@/open/hard", mode: 666}`:                     "hard links",
		`- {line: a, path: "@/open/pipe", text: new}`:            "special file",
	} {
		s.fails(role, reason)
	}
	s.converge(`
- {file: ["@/open/file", "@/open/hard", "@/open/pipe"], content: new, mode: 666}
- {directory: "@/open/dir", mode: 777, source: tree, purge: true}`)
	s.equal("the victim", tree(s.path("victim")), "[secret:600:safe]")
	s.equal("in the links' place", s.read("open/file")+s.read("open/dir/secret"), "newnew")

	s.must(os.Symlink("victim", s.path("roots-own")))
	s.converge(`- {file: "@/roots-own/wanted", content: new}`)
	s.equal("through a link like /lib", s.read("victim/wanted"), "new")
}

func TestLinesAndBlocks(t *testing.T) {
	s := newSandbox(t)
	for _, c := range []struct{ before, fields, after string }{
		{"a\nb", `text: c`, "a\nb\nc\n"},
		{"}\na\n}", `text: "}"`, "}\na\n}"},
		{"#Port 22\nx\nPort 23\n", `text: Port 24, match: "^#?Port "`, "Port 24\nx\n"},
		{"a\r\nb=1\r\n", `text: b=2, match: "^b=.$"`, "a\r\nb=2\r\n"},
		{"a\nb\nab\n", `match: b, state: absent`, "a\n"},
		{"a\n", `block: "b\nc\n"`, "a\n# BEGIN lull: x\nb\nc\n# END lull: x\n"},
		{"; BEGIN lull: x\nold\n; END lull: x\nz\n", `block: new, comment: ";"`, "; BEGIN lull: x\nnew\n; END lull: x\nz\n"},
		{"a\n# BEGIN lull: x\nb\n# END lull: x\nz\n", `state: absent`, "a\nz\n"},
	} {
		s.put(s.path("conf"), c.before, 0o664)
		s.converge(`- {line: x, path: "@/conf", ` + c.fields + `}`)
		s.equal(c.fields, tree(s.dir), "[conf:664:"+c.after+"]")
	}
	s.write("conf", "# BEGIN lull: x\nthe rest of the file\n")
	s.fails(`- {line: x, path: "@/conf", block: b}`, "half of the block's markers")
	s.fails(`- {line: x, path: "@/none", text: b}`, "create: true")
	s.converge(`- {line: x, path: "@/none", text: b, create: true}`)
}

func TestSensitiveContentShowsNowhereAndIsPrivate(t *testing.T) {
	s := newSandbox(t)
	s.put(filepath.Join(s.roles, "files/keys/key"), "hunter2", 0o644)
	s.write("was-public", "hunter1")
	s.write("public", "")
	const role = `
- {file: "@/was-public", content: hunter2, sensitive: true}
- {directory: "@/keys", source: keys, sensitive: true}
- {line: a, path: "@/private", text: hunter2, create: true, sensitive: true}
- {line: b, path: "@/private", text: harmless}
- {file: "@/invalid", content: hunter2, sensitive: true, validate: "cat %s; false"}
- {line: c, path: "@/public", text: hunter2, sensitive: true}
- {exec: login, command: "cat /proc/$$/cmdline >@/arguments; echo hunter2; false", sensitive: true}`
	said := fmt.Sprint(s.dryRun(role), s.run(role), s.read("arguments"))
	s.equal("states", states(s.run(role)), "unchanged unchanged unchanged unchanged failed failed failed")
	if strings.Contains(said, "hunter") || !strings.Contains(said, "LULL_COMMAND") {
		t.Errorf("the runs said %s", said)
	}
	s.must(os.Remove(s.path("arguments")))
	s.equal("tree", tree(s.dir), "[keys/:700 keys/key:600:hunter2 private:600:hunter2\nharmless\n public:644: was-public:600:hunter2]")
	s.equal("the backup", s.kept("was-public"), "[hunter1]")
}
