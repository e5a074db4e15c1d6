package pod

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"lull/migrate/overlay"
)

// nameFiles gives a pod its own names, and the way to the host's. They stay as they are when the
// part moves, since a restore fails on an open file that has changed size.
func nameFiles(part, parts int) (map[string][]byte, error) {
	hosts, hostsErr := readIfThere("/etc/hosts")
	resolver, resolverErr := readIfThere("/etc/resolv.conf")
	return map[string][]byte{
		"/etc/hostname":      []byte(overlay.HostName(part) + "\n"),
		"/etc/hosts":         []byte(podHosts(hosts, parts)),
		"/etc/nsswitch.conf": []byte("passwd: files\ngroup: files\nhosts: files dns\n"),
		"/etc/resolv.conf":   []byte(podResolver(resolver)),
	}, errors.Join(hostsErr, resolverErr)
}

func readIfThere(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return string(text), err
}

// podHosts lists the job's pods, and those of the host's names that a pod can reach. Debian gives
// a host's own name a loopback address, which in a pod would lead to the pod.
func podHosts(hosts string, parts int) string {
	text, own := "127.0.0.1 localhost\n", []string{"localhost"}
	for part := range parts {
		text, own = text+fmt.Sprintln(overlay.Address(part), overlay.HostName(part)), append(own, overlay.HostName(part))
	}
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		words := slices.DeleteFunc(strings.Fields(line), func(name string) bool { return slices.Contains(own, strings.ToLower(name)) })
		if len(words) > 1 && reachable(words[0]) {
			text += strings.Join(words, " ") + "\n"
		}
	}
	return text
}

// podResolver puts the relay first, which asks only the first of its host's servers. The others
// follow as spares. The search list and options are the host's.
func podResolver(resolver string) string {
	text, first := "nameserver "+overlay.Resolver+"\n", true
	for line := range strings.Lines(resolver) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		keep := slices.Contains([]string{"search", "domain", "options"}, words[0])
		if address, _ := netip.ParseAddr(words[1]); words[0] == "nameserver" && address.Is4() {
			keep, first = !first && overlay.IsOutside(address), false
		}
		if keep {
			text += strings.Join(words, " ") + "\n"
		}
	}
	return text
}

func reachable(address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && overlay.IsOutside(parsed)
}
