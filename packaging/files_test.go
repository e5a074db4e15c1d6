//go:build system

package packaging

import (
	"debug/buildinfo"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A tree is the three packages' files, unpacked on this machine.
type tree struct {
	*testing.T
	root string
}

func inspect(t *testing.T, debs []string) {
	root := t.TempDir()
	for _, deb := range debs {
		tree{t, root}.run("dpkg-deb", "--extract", deb, root)
	}
	t.Run("lintian", func(t *testing.T) {
		said := tree{t, root}.run("lintian", append([]string{"--no-cfg", "--display-info", "--fail-on", "error,warning"}, debs...)...)
		if strings.Contains(said, "unused-override") {
			t.Errorf("an override is no longer needed:\n%s", said)
		}
	})
	t.Run("manual pages", func(t *testing.T) { manualPages(tree{t, root}) })
	t.Run("completion", func(t *testing.T) { completion(tree{t, root}) })
	t.Run("copyright", func(t *testing.T) { everyModuleIsCredited(tree{t, root}) })
	t.Run("links in the manual", func(t *testing.T) { linksLeadSomewhere(tree{t, root}) })
	t.Run("menu entries", func(t *testing.T) { tree{t, root}.sh("desktop-file-validate usr/share/applications/lull.desktop") })
}

func manualPages(t tree) {
	t.contains(t.sh("man lull"), "lull-submit(1)", "lull.yaml(5)")
	t.contains(t.sh("man lull submit"), "--ranks N", "lull submit --ranks 4", "#PBS")
	t.contains(t.sh("man lull-roles-push"), "EXAMPLES", "lull-roles(1)")
	t.contains(t.sh("man 8 lulld"), strings.Fields(t.sh(`lulld --help | grep -oP 'lulld \K\w+'`))...)
	t.contains(t.sh("man 5 lull.yaml"), strings.Split(t.sh(`grep -oP '^#\K\w+:.*' etc/lull/lull.yaml`), "\n")...)
	t.contains(t.sh("man qsub"), "-W block=true")
	// Cobra lists what it would complete, and ends with a line that begins with a colon.
	t.sh(`for command in $(lull __complete '' | grep -vE '^(:|help)' | cut -f1); do man --where "lull-$command"; done`)
}

func completion(t tree) {
	for typed, want := range map[string]string{"lull subm": "submit", "lull roles pu": "push", "lull submit --ran": "--ranks"} {
		for shell, script := range map[string]string{
			"bash": `. /usr/share/bash-completion/bash_completion; __load_completion lull
				COMP_LINE=$TYPED COMP_POINT=${#TYPED} COMP_WORDS=($TYPED); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
				$(complete -p lull | grep -oP -- '-F \K\S+') lull; echo "${COMPREPLY[@]}"`,
			"fish": `complete --do-complete $TYPED | cut -f1`,
			// Zsh completes only at a terminal.
			"zsh": `zmodload zsh/zpty; zpty shell zsh -f
				zpty -w shell "fpath+=(\$PWD/usr/share/zsh/vendor-completions); autoload compinit; compinit -uD; echo \$((6*7))ready"
				zpty -r shell said '*42ready*'
				zpty -w shell "$TYPED"$'\t\C-e >\C-aecho \C-ecompleted; exit'
				while zpty -r shell said; do :; done; awk '{print $NF}' completed`,
		} {
			if got := t.run("env", "TYPED="+typed, "timeout", "120", shell, "-c", script); got != want {
				t.Errorf("%s completes %q with %q, want %q", shell, typed, got, want)
			}
		}
	}
}

func everyModuleIsCredited(t tree) {
	for name, programs := range map[string]string{
		"lull":        "usr/bin/lull usr/sbin/lulld usr/libexec/lull/lull-pod usr/libexec/lull/lull-worker",
		"lull-compat": "usr/libexec/lull/lull-compat",
		"lull-drmaa":  "usr/lib/*/lull-drmaa/libdrmaa-core.so",
	} {
		copyright := t.sh("cat usr/share/doc/" + name + "/copyright")
		t.contains(copyright, "has not chosen a", "The Go Authors")
		for _, program := range strings.Fields(t.sh("echo " + programs)) {
			built, err := buildinfo.ReadFile(filepath.Join(t.root, program))
			if err != nil {
				t.Fatal(err)
			}
			for _, module := range built.Deps {
				if !strings.Contains(copyright, module.Path+"@"+module.Version+"\n") {
					t.Errorf("%s does not credit %s, which is in %s", name, module.Path, program)
				}
			}
		}
	}
}

func linksLeadSomewhere(t tree) {
	manual := os.DirFS(filepath.Join(t.root, "usr/share/doc/lull"))
	pages, _ := fs.Glob(manual, "*.md")
	t.contains(strings.Join(pages, " "), "README.md", "jobs.md")
	link := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range pages {
		for _, target := range link.FindAllStringSubmatch(t.sh("cat usr/share/doc/lull/"+page), -1) {
			if _, err := fs.Stat(manual, filepath.Clean(target[1])); err != nil {
				t.Errorf("%s links to %s, which is not in the package; ship it in packaging/build", page, target[1])
			}
		}
	}
}

// run runs a program in the tree, which it searches for programs, pages and completions.
func (t tree) run(program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = t.root, &complaints
	cmd.Env = []string{
		"PATH=" + t.root + "/usr/bin:" + t.root + "/usr/sbin:/usr/bin:/bin", "HOME=" + t.root, "LC_ALL=C.UTF-8", "TERM=dumb",
		"XDG_DATA_DIRS=" + t.root + "/usr/share", "MANPATH=" + t.root + "/usr/share/man", "MANWIDTH=300",
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

func (t tree) sh(script string) string {
	t.Helper()
	return t.run("sh", "-ec", script)
}

func (t tree) contains(text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%.3000s", want, text)
		}
	}
}
