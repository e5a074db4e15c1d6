package podinit

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The letters of the options that take a value.
const (
	rshValueOptions = "lkt"
	sshValueOptions = "BbcDEeFIiJLlmOoPpQRSWw"
)

// A login is a command line of rsh or ssh.
type login struct {
	host, user string
	// options has each letter that was given.
	options string
	command []string
}

// readLogin takes options before and after the host, as both programs do.
func readLogin(args []string, valueOptions string) (l login) {
	optionsEnded := false
	for ; len(args) > 0; args = args[1:] {
		word := args[0]
		switch {
		case word == "--" && !optionsEnded:
			optionsEnded = true
		case strings.HasPrefix(word, "-") && !optionsEnded:
			end := strings.IndexAny(word, valueOptions)
			if end < 0 {
				l.options += word[1:]
				continue
			}
			value := word[end+1:]
			if l.options += word[1 : end+1]; value == "" && len(args) > 1 {
				value, args = args[1], args[1:]
			}
			if word[end] == 'l' {
				l.user = value
			}
		case l.host == "":
			if l.host = word; strings.Contains(word, "@") {
				l.user, l.host, _ = strings.Cut(word, "@")
			}
		default:
			l.command = args
			return l
		}
	}
	return l
}

// isPod knows a pod by its name or its address. Both are in /etc/hosts, so no name server is asked.
func (c Config) isPod(host string) bool {
	host = strings.ToLower(host)
	return slices.ContainsFunc(append(c.Job.PodNames(), "localhost"), func(name string) bool {
		addresses, _ := net.LookupHost(name)
		return host == name || slices.Contains(addresses, host)
	})
}

// remoteShell gives an rsh or ssh that needs no keys for the job's pods, and leaves other hosts to the real one.
func remoteShell(name, valueOptions string) func(Config, []string) (int, error) {
	return func(config Config, args []string) (int, error) {
		l := readLogin(args, valueOptions)
		if !config.isPod(l.host) {
			return 0, fmt.Errorf("%q is not one of the hosts in $LULL_HOSTFILE, and %w", l.host, execNamesake(name, args))
		}
		if i := strings.IndexAny(l.options, "DLRWwJNOGs"); i >= 0 {
			return 0, fmt.Errorf("cannot honour -%c between a job's pods; give only a command, and reach their ports directly", l.options[i])
		}
		if l.user != "" && l.user != os.Getenv("USER") {
			return 0, fmt.Errorf("cannot act as %s: a job's pods have only its owner", l.user)
		}
		req, err := describeCaller(strings.Join(l.command, " "))
		if err != nil {
			return 0, err
		}
		if len(l.command) == 0 {
			req.Command = []byte("exec bash")
		}
		if name == "ssh" {
			req.Dir = os.Getenv("HOME")
		}
		if strings.Contains(l.options, "f") {
			return 0, inBackground(name, []string{"-n", l.host, "--", string(req.Command)})
		}
		ends := attachment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
		if strings.Contains(l.options, "n") {
			ends.stdin = strings.NewReader("")
		}
		return config.runIn(l.host, req, ends)
	}
}

// inBackground does without os/exec, which would hold a pidfd.
func inBackground(name string, args []string) error {
	_, err := syscall.ForkExec(ProgramPath, append([]string{name}, args...), &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	return err
}

// scp has the real one reach a pod through our ssh, by the protocol that needs no SFTP server.
func scp(config Config, args []string) (int, error) {
	if slices.ContainsFunc(args, func(word string) bool {
		host, _, remote := strings.Cut(word, ":")
		return remote && config.isPod(host[strings.Index(host, "@")+1:])
	}) {
		args = append([]string{"-O", "-S", BinDir + "/ssh"}, args...)
	}
	return 0, execNamesake("scp", args)
}

// execNamesake becomes the program that this one hides on the PATH. It returns only on failure.
func execNamesake(name string, args []string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && filepath.Clean(dir) != BinDir {
			return fmt.Errorf("%s cannot be run: %w", path, syscall.Exec(path, append([]string{name}, args...), os.Environ()))
		}
	}
	return errors.New("no other " + name + " is installed")
}
