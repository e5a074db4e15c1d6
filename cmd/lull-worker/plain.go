package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	digits    = "0123456789"
	nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
	// plainBytes mean nothing to a shell, but for = and % in a command's first word.
	plainBytes = nameBytes + " \t-+./,:@=%"
	// shellWords are the keywords and builtins of dash and bash.
	shellWords = " . : alias bg bind break builtin caller case cd chdir command compgen complete compopt continue coproc" +
		" declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts" +
		" hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return" +
		" select set shift shopt source suspend test then time times trap true type typeset ulimit umask unalias unset" +
		" until wait while "
)

// isShellName reports whether a shell would pass a variable of that name on.
func isShellName(name string) bool {
	return name != "" && strings.Trim(name, nameBytes) == "" && !strings.Contains(digits, name[:1])
}

// searchPath is empty where a shell would go by rules of its own.
func searchPath() []string {
	if path := os.Getenv("PATH"); !strings.Contains(path, "%") {
		return filepath.SplitList(path)
	}
	return nil
}

// plainCommand gives the program that a shell would run for the line, if that is all that it would do.
// Going without the shell halves the cost of a short task.
func plainCommand(line string, path []string) (program string, args []string) {
	if strings.Trim(line, plainBytes) != "" {
		return "", nil
	}
	args = strings.Fields(line)
	if len(args) == 0 {
		return "", nil
	}
	switch name := args[0]; {
	// As a group's leader, setsid would leave its command in the background.
	case strings.ContainsAny(name, "=%"), strings.Contains(shellWords, " "+name+" "), filepath.Base(name) == "setsid":
		return "", nil
	case strings.Contains(name, "/"):
		return name, args
	}
	for _, dir := range path {
		var stat unix.Stat_t
		if program := cmp.Or(dir, ".") + "/" + args[0]; unix.Stat(program, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			return program, args
		}
	}
	return "", nil
}
